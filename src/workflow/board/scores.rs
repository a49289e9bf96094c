//! The scorecard of all repositories, or of one. The record of finished runs holds only hashes, so the names come from
//! the runs that are still on this machine.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::RunIndex;
use crate::error::missing;
use crate::workflow::stats::{FinishedRun, finished_runs, sum_of};

impl RunIndex {
    pub fn scores(&self, repository: Option<&str>) -> Result<Value> {
        let mut keys_by_name: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for card in self.cards() {
            if let Some(name) = &card.repository {
                keys_by_name
                    .entry(name.clone())
                    .or_default()
                    .extend_from_slice(&card.repository_keys);
            }
        }
        for keys in keys_by_name.values_mut() {
            keys.sort();
            keys.dedup();
        }
        let mut runs = finished_runs(&self.dirs)?;
        keys_by_name.retain(|_, keys| runs.iter().any(|run| run.is_in(keys)));
        let is_named = |run: &&FinishedRun| keys_by_name.values().any(|keys| run.is_in(keys));
        let unnamed_runs = runs.len() - runs.iter().filter(is_named).count();
        if let Some(name) = repository {
            let keys = keys_by_name.get(name).ok_or_else(|| {
                missing(
                    format!("no finished run is known of {name}"),
                    "choose another repository",
                )
            })?;
            runs.retain(|run| run.is_in(keys));
        }
        let mut scores = sum_of(runs).as_json();
        scores["repositories"] = json!(Vec::from_iter(keys_by_name.keys()));
        scores["unnamed_runs"] = json!(unnamed_runs);
        Ok(scores)
    }
}
