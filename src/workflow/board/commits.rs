//! The commits of a run's rounds, in its mirror.

use anyhow::Result;
use serde_json::Value;

use super::last_result::LastResult;
use crate::engine::Sha;
use crate::git::{Mirror, is_commit_id};

pub struct RunCommits<'a> {
    pub mirror: Mirror,
    last: &'a LastResult,
}

impl<'a> RunCommits<'a> {
    /// `None` if the run has no mirror, as after `clean`.
    pub async fn open(last: &'a LastResult) -> Result<Option<Self>> {
        let Some(home) = last
            .mirror
            .as_ref()
            .filter(|home| Mirror::path_in(home).exists())
        else {
            return Ok(None);
        };
        let mirror = Mirror::open(home, None).await?;
        Ok(Some(Self { mirror, last }))
    }

    /// The head that the run last saw.
    pub fn head(&self) -> Option<Sha> {
        commit(&self.last.result["head_sha"])
    }

    pub fn head_of(&self, round: u32) -> Option<Sha> {
        let found = self.rounds().rfind(|it| it["round_number"] == round)?;
        commit(&found["head_sha"])
    }

    pub fn head_before(&self, round: u32) -> Option<Sha> {
        let found = self
            .rounds()
            .take_while(|it| it["round_number"] != round)
            .last()?;
        commit(&found["head_sha"])
    }

    pub fn base_of(&self, round: Option<u32>) -> Option<Sha> {
        let recorded = round.and_then(|round| self.last.about.bases.get(&round));
        recorded
            .cloned()
            .filter(is_commit_id)
            .or_else(|| commit(&self.last.result["base_sha"]))
    }

    fn rounds(&self) -> impl DoubleEndedIterator<Item = &'a Value> + use<'a> {
        self.last.result["rounds"].as_array().into_iter().flatten()
    }
}

/// The text comes from a ledger and goes on git's command line, so it must be a commit id.
fn commit(text: &Value) -> Option<Sha> {
    text.as_str().map(Sha::new).filter(is_commit_id)
}
