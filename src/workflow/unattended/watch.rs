//! Which of a repository's labelled pull requests and issues have something to be done.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::engine::Sha;
use crate::github::{ApiError, CommentId, Labelled, RepoName};
use crate::ledger::marker;
use crate::store::Journal;
use crate::workflow::env::command::CommandEnv;
use crate::workflow::targets::{Connection, journal_of};

/// How a target stood when it was last dealt with. It decides only what is looked at, and never a verdict.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Memo {
    Stopped {
        head: Option<Sha>,
        last_comment: u64,
        awaits_answer: bool,
        retry_at: Option<Timestamp>,
        /// A digest of the flags and settings.
        terms: String,
    },
    /// Its label is a stranger's.
    Refused { updated_at: String },
}

/// What makes a stopped target due, besides a change on GitHub.
pub struct Occasion<'a> {
    /// Targets that stopped under other flags or settings are; `None` for a listing, which has none of its own.
    pub terms: Option<&'a str>,
    /// Those that were to be tried again by this time are.
    pub time: Timestamp,
}

impl Memo {
    fn is_outdated(&self, target: &Labelled, occasion: &Occasion<'_>) -> bool {
        match self {
            Self::Refused { updated_at } => *updated_at != target.updated_at,
            Self::Stopped {
                head,
                last_comment,
                awaits_answer,
                retry_at,
                terms,
            } => {
                let is_ruling = |body: &str| match marker::is_marked(body) {
                    true => body.starts_with("**Decision:**"),
                    false => *awaits_answer || body.to_lowercase().contains("human reviewer"),
                };
                let is_chatter = |(id, body): &&(CommentId, String)| {
                    id.0 > *last_comment && !marker::is_marked(body)
                };
                retry_at.is_some_and(|time| time <= occasion.time)
                    || occasion.terms.is_some_and(|now| now != terms)
                    // Only the last few comments are listed, so these could hide a ruling.
                    || target.comments.iter().filter(is_chatter).count() >= Labelled::COMMENTS
                    || (target.head.is_some() && target.head != *head)
                    || target.comments.iter().any(|(id, body)| id.0 > *last_comment && is_ruling(body))
            }
        }
    }
}

pub struct Watchlist {
    env: CommandEnv,
    connection: Connection,
    label: String,
    journal: Journal,
}

impl Watchlist {
    const FILE: &str = "watch";

    pub async fn open(env: CommandEnv, repo: Option<&RepoName>, label: &str) -> Result<Self> {
        let connection = Connection::open(&env, repo).await?;
        let journal = journal_of(
            &env,
            &connection.client,
            &format!("{} watch {label}", connection.repo),
        );
        Ok(Self {
            env,
            connection,
            label: label.to_owned(),
            journal,
        })
    }

    pub fn repo(&self) -> &RepoName {
        &self.connection.repo
    }

    fn memos(&self) -> Result<BTreeMap<u32, Memo>> {
        Ok(self.journal.read(Self::FILE)?.unwrap_or_default())
    }

    /// It costs one request if nothing is due. `is_skipped` are the targets that are in hand already.
    pub async fn due(
        &self,
        occasion: &Occasion<'_>,
        is_skipped: impl Fn(&Labelled) -> bool,
    ) -> Result<Vec<Labelled>> {
        let (labelled, mut memos) = (
            self.connection
                .client
                .labelled(self.repo(), &self.label)
                .await?,
            self.memos()?,
        );
        // Taking the label off and putting it on again asks for another look.
        memos.retain(|number, _| labelled.iter().any(|target| target.number == *number));
        let (mut due, mut writers) = (Vec::new(), BTreeMap::new());
        for target in labelled.into_iter().filter(|target| !is_skipped(target)) {
            if memos
                .get(&target.number)
                .is_some_and(|memo| !memo.is_outdated(&target, occasion))
            {
                continue;
            }
            if self.is_vouched_for(&target, &mut writers).await? {
                due.push(target);
            } else {
                self.env.note(format!(
                    "{} is skipped: its label was not set by somebody with write access",
                    target.url
                ));
                memos.insert(
                    target.number,
                    Memo::Refused {
                        updated_at: target.updated_at,
                    },
                );
            }
        }
        self.journal.write(Self::FILE, &memos).map(|()| due)
    }

    async fn is_vouched_for(
        &self,
        target: &Labelled,
        writers: &mut BTreeMap<String, bool>,
    ) -> Result<bool> {
        let Connection {
            client,
            repo,
            trusted_authors,
            ..
        } = &self.connection;
        let voucher = match client.labeller(repo, target.number, &self.label).await {
            Err(ApiError::Refused { .. }) => {
                self.env.note(format!(
                    "{repo} does not say who set a label, so it counts only where the author has write access"
                ));
                target.author.clone()
            }
            labeller => labeller?,
        };
        let Some(login) = voucher else {
            return Ok(false);
        };
        if !writers.contains_key(&login) {
            let is_writer = trusted_authors.contains(&login)
                || client.has_write_access(repo, &login).await? == Some(true);
            writers.insert(login.clone(), is_writer);
        }
        Ok(writers[&login])
    }

    /// `target` is as it was listed before the run, so that what people did meanwhile is not missed.
    pub fn note_result(
        &self,
        target: &Labelled,
        terms: &str,
        code: u8,
        result: &Value,
    ) -> Result<()> {
        let after = |minutes| Some(Timestamp::now() + SignedDuration::from_mins(minutes));
        let retry_at = match (code, result["stop_reason"].as_str()) {
            (_, Some("locked" | "interrupted")) => return Ok(()),
            (3, _) => result["resume_at"]
                .as_str()
                .and_then(|time| time.parse().ok())
                .or(after(60)),
            (6, _) => after(15),
            (0 | 4 | 5, _) => None,
            _ => after(60),
        };
        let head = result["head_sha"]
            .as_str()
            .filter(|_| result["pr"].is_number())
            .map(Sha::new)
            .or(target.head.clone());
        let last_comment = target
            .comments
            .iter()
            .map(|(id, _)| id.0)
            .max()
            .unwrap_or(0);
        let mut memos = self.memos()?;
        memos.insert(
            target.number,
            Memo::Stopped {
                head,
                last_comment,
                awaits_answer: result["question"].is_string(),
                retry_at,
                terms: terms.into(),
            },
        );
        self.journal.write(Self::FILE, &memos)
    }
}
