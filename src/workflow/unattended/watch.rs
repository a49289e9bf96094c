//! Which of a repository's labelled pull requests and issues have something to be done.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::exit::Exit;
use super::resting::{self, Aim};
use crate::engine::{Sha, comment_command};
use crate::github::{ApiError, Labelled, RepoName};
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
        #[serde(default)]
        change_requests: Vec<String>,
    },
    /// The label was set by somebody without write access.
    Refused { updated_at: String },
}

/// What makes a stopped target due, besides a change on GitHub.
pub struct Occasion<'a> {
    /// A digest of the flags and settings: targets that stopped under others are due. `None` for a listing.
    pub terms: Option<&'a str>,
    /// Set for a listing. It starts no run that would find out that nothing is due, so it reads the ledger of each
    /// target that this machine does not know.
    pub aim: Option<Aim>,
    /// Targets whose retry time is at or before this time are due.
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
                change_requests,
            } => {
                let is_ruling = |body: &str| {
                    if marker::is_marked(body) {
                        body.starts_with("**Decision:**")
                    } else {
                        *awaits_answer
                            || comment_command::opens(body)
                            || body.to_lowercase().contains("human reviewer")
                    }
                };
                let new_comments = || {
                    let comments = target.comments.iter();
                    comments
                        .filter(|(id, _)| id.0 > *last_comment)
                        .map(|(_, body)| body)
                };
                // Only the last few comments are listed, so this many by people could hide a ruling.
                let by_people = new_comments().filter(|body| !marker::is_marked(body));
                let may_hide_ruling = by_people.count() >= Labelled::COMMENTS;
                let has_new_head = target.head.is_some() && target.head != *head;
                retry_at.is_some_and(|time| time <= occasion.time)
                    || occasion.terms.is_some_and(|now| now != terms)
                    || may_hide_ruling
                    || has_new_head
                    || target.change_requests != *change_requests
                    || new_comments().any(|body| is_ruling(body))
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

    /// Costs one request if nothing is due. `is_skipped` picks the targets that the caller has in hand already.
    pub async fn due(
        &self,
        occasion: &Occasion<'_>,
        is_skipped: impl Fn(&Labelled) -> bool,
    ) -> Result<Vec<Labelled>> {
        let labelled = self
            .connection
            .client
            .labelled(self.repo(), &self.label)
            .await?;
        let mut memos = self.memos()?;
        // Taking the label off and putting it on again asks for another look.
        memos.retain(|number, _| labelled.iter().any(|target| target.number == *number));
        let mut due = Vec::new();
        let mut writers = BTreeMap::new();
        for target in labelled.into_iter().filter(|target| !is_skipped(target)) {
            if memos
                .get(&target.number)
                .is_some_and(|memo| !memo.is_outdated(&target, occasion))
            {
                continue;
            }
            if self.is_vouched_for(&target, &mut writers).await? {
                let is_known = matches!(memos.get(&target.number), Some(Memo::Stopped { .. }));
                let aim = occasion.aim.filter(|_| !is_known);
                if !self.is_at_rest(&target, aim).await {
                    due.push(target);
                }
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
        self.journal.write(Self::FILE, &memos)?;
        Ok(due)
    }

    /// A target that cannot be read is due, so that its own run says what is wrong.
    async fn is_at_rest(&self, target: &Labelled, aim: Option<Aim>) -> bool {
        let Some(aim) = aim else {
            return false;
        };
        let at_rest = resting::is_at_rest(&self.env, self.repo(), target, aim);
        Box::pin(at_rest).await.unwrap_or(false)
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
        exit: Exit,
        result: &Value,
    ) -> Result<()> {
        let after = |minutes| Some(Timestamp::now() + SignedDuration::from_mins(minutes));
        let retry_at = match (exit, result["stop_reason"].as_str()) {
            (_, Some("locked" | "interrupted")) => return Ok(()),
            (Exit::Quota, _) => result["resume_at"]
                .as_str()
                .and_then(|time| time.parse().ok())
                .or(after(60)),
            (Exit::Unfinished, _) => after(15),
            (Exit::Done | Exit::NotApproved | Exit::Waiting, _) => None,
            _ => after(60),
        };
        let head = match result["head_sha"].as_str() {
            Some(head) if result["pr"].is_number() => Some(Sha::new(head)),
            _ => target.head.clone(),
        };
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
                change_requests: target.change_requests.clone(),
            },
        );
        self.journal.write(Self::FILE, &memos)
    }
}
