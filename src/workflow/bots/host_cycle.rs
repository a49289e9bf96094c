//! A cycle in which the host makes the fix: it verifies its commit here before it pushes.

use anyhow::{Context, Result};
use serde::Serialize;

use super::hook::PendingHostFix;
use crate::engine::bots::items_to_fix;
use crate::engine::{Role, Sha, Stop};
use crate::error::failure;
use crate::report::Ending;
use crate::report::threads::{host_receipt, summary};
use crate::store::Journal;
use crate::text::{clip, list, one_line};
use crate::workflow::env::command::Intent;
use crate::workflow::env::working_tree::WorkingTree;
use crate::workflow::run::Run;

/// `risks.json`: what the host has said that its fixes may change.
const RISKS: &str = "risks";

#[derive(Serialize)]
pub struct CycleSummary {
    pub commit: Sha,
    pub verification: Verification,
    pub may_push: bool,
    pub output_tail: String,
    pub semantic_risks: Vec<String>,
    pub receipt: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verification {
    Passed,
    Failed,
    Skipped,
}

impl CycleSummary {
    pub fn has_failed(&self) -> bool {
        self.verification == Verification::Failed
    }
}

pub fn declared_risks(journal: &Journal) -> Result<Vec<String>> {
    Ok(journal.read(RISKS)?.unwrap_or_default())
}

impl Run {
    /// Where only bots review, `threads` is the command.
    pub fn summary_command(&self) -> Option<String> {
        let again = &self.options.commands.again;
        again
            .starts_with("agent-loop threads ")
            .then(|| format!("{again} --cycle-summary"))
    }

    /// Tells the hooks whether the host is in the middle of a fix.
    pub async fn mind_host(&self, ending: &Ending) -> Result<()> {
        let (common, dirs) = (self.session.common(), &self.session.env.dirs);
        let (Some(repository), Some(command)) = (&common.repository, self.summary_command()) else {
            return Ok(());
        };
        let request = self
            .session
            .awaited_requests(&self.policy)
            .into_iter()
            .find(|it| it.saved.role == Some(Role::Coder));
        let pull = self
            .session
            .conversation()?
            .thread
            .pull
            .as_ref()
            .context("there is no pull request")?;
        let known = PendingHostFix::of(dirs, repository.root())?
            .filter(|known| known.run == common.journal.dir());
        match request.filter(|_| matches!(ending, Ending::Stop(Stop::Host(_)))) {
            Some(request) => {
                let known = known.filter(|known| known.request == request.saved.key);
                let post = PendingHostFix {
                    run: common.journal.dir().into(),
                    request: request.saved.key,
                    since: jiff::Timestamp::now(),
                    branch: pull.head_branch.clone(),
                    has_profile: common.settings.checks.is_some()
                        || common.settings.test_command.is_some(),
                    command,
                    verified: known.and_then(|known| known.verified),
                    untold: Some(
                        anstream::adapter::strip_str(&summary(&self.outcome(Some(ending))))
                            .to_string(),
                    ),
                };
                post.save(dirs, repository.root())
            }
            None if known.is_some() => PendingHostFix::remove(dirs, repository.root()),
            None => Ok(()),
        }
    }

    /// Runs the gate on the commit in the host's tree. A dry run only says what it would run.
    pub async fn summarise_cycle(&mut self, risks: &[String]) -> Result<CycleSummary> {
        let (session, common) = (&self.session, self.session.common());
        let elsewhere = || {
            failure(
                format!("this is not a clone of {}", common.name),
                "run it where you made the fix",
            )
        };
        let repository = common.repository.as_ref().ok_or_else(elsewhere)?;
        let commit = repository.commit("HEAD").await?.ok_or_else(elsewhere)?;
        let edited = repository.modified_files().await?;
        if !edited.is_empty() {
            let message = format!(
                "these edits are not committed, so would be tested and not pushed: {}",
                clip(&list(edited), 300)
            );
            return Err(failure(message, "commit them, then run this again"));
        }
        let checks = common.settings.gate_checks();
        let mut tree = WorkingTree::open(session.env.clone()).await?;
        tree.settings = session.settings().clone();
        let outcome = match checks.is_empty() || session.intent == Intent::Read {
            true => None,
            false => Some(tree.run_checks(&checks, &|_, _| ()).await?),
        };
        let verification = match &outcome {
            None => Verification::Skipped,
            Some(outcome) if outcome.passed() => Verification::Passed,
            Some(_) => Verification::Failed,
        };
        let may_push = verification != Verification::Failed && session.intent == Intent::Write;
        let mut semantic_risks = declared_risks(&common.journal)?;
        for risk in risks
            .iter()
            .map(|risk| session.secrets().scrub(&one_line(risk)))
        {
            semantic_risks.extend((!semantic_risks.contains(&risk)).then_some(risk));
        }
        if session.intent == Intent::Write {
            common.journal.write(RISKS, &semantic_risks)?;
            if let Some(post) = PendingHostFix::of(&session.env.dirs, repository.root())? {
                let verified = may_push.then(|| commit.clone());
                PendingHostFix {
                    verified,
                    untold: None,
                    ..post
                }
                .save(&session.env.dirs, repository.root())?;
            }
        }
        let head_status = session.head_status(&self.policy);
        let parts: Vec<_> = outcome
            .iter()
            .flat_map(|it| &it.checks)
            .map(|check| check.part.clone())
            .collect();
        Ok(CycleSummary {
            receipt: host_receipt(
                &head_status,
                &items_to_fix(&head_status, &self.bot_poller.opinions),
                &commit,
                &parts,
                &semantic_risks,
            ),
            output_tail: outcome
                .filter(|it| !it.passed())
                .map(|it| it.output_tail())
                .unwrap_or_default(),
            commit,
            verification,
            may_push,
            semantic_risks,
        })
    }
}
