//! The last steps of a pull request: holding its CI back and starting it once, and the merge.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use crate::engine::ci::{CiRules, CiVerdict, MANAGED_STATUS};
use crate::engine::{Action, Choice, Clearance, Sha};
use crate::error::{failure, usage};
use crate::github::{ApiError, Client};
use crate::text::{decode_file, digest, list};
use crate::workflow::env::command::Intent;
use crate::workflow::run::Run;
use crate::workflow::session::Session;
use crate::workflow::session::effects::Effect;
use crate::workflow::targets::{Conversation, Target};

pub const WORKFLOW: &str = "ci.yml";
const LABEL: &str = "agent-loop-managed";

impl Session {
    /// The base's workflow, if it and the settings are fit for managed CI.
    pub async fn managed_workflow(&self) -> Result<String> {
        let (common, path) = (self.common(), format!(".github/workflows/{WORKFLOW}"));
        if common.settings.managed_ci_trusted_actor.is_none() {
            let hint = "pass --managed-ci-trusted-actor, as in 'github-actions[bot]'";
            return Err(usage(
                "managed CI needs to know whose status to believe",
                hint,
            ));
        }
        let workflow = decode_file(
            &common
                .mirror
                .file(&common.base_tip, &path)
                .await?
                .unwrap_or_default(),
        );
        match list(
            [LABEL, MANAGED_STATUS, "expected_head_sha"]
                .into_iter()
                .filter(|word| !workflow.contains(word)),
        ) {
            missing if missing.is_empty() => Ok(workflow),
            missing => Err(failure(
                format!("{path} on the base is not set up for managed CI: it lacks {missing}"),
                "start from docs/samples/managed-ci.yml, or leave --managed-ci out",
            )),
        }
    }

    /// Before anything is pushed.
    pub async fn hold_ci_back(&self) -> Result<()> {
        self.managed_workflow().await?;
        let Target::Pull(pull) = &self.target else {
            return Ok(());
        };
        let Conversation { client, thread, .. } = &pull.conversation;
        if thread.pull.as_ref().is_some_and(|pull| pull.is_fork) {
            return Err(usage(
                "a fork's branch cannot be dispatched on, so its CI cannot be managed",
                "leave --managed-ci out",
            ));
        }
        let mut pauses = Client::PAUSES
            .iter()
            .filter(|_| self.intent == Intent::Write);
        while let Some(pause) = pauses.next() {
            match client.add_label(thread, LABEL).await {
                Err(ApiError::Uncertain(_)) if pauses.clone().next().is_some() => {
                    tokio::time::sleep(*pause).await
                }
                result => return Ok(result?),
            }
        }
        Ok(())
    }

    /// The label makes the workflow skip its tests, and what is left may well pass.
    pub fn require_ci_not_held(&self, rules: &CiRules) -> Result<()> {
        let thread = &self.conversation()?.thread;
        let is_held = !thread.closed
            && thread
                .labels
                .iter()
                .any(|label| label.eq_ignore_ascii_case(LABEL));
        if is_held && rules.merges && rules.managed_by.is_none() {
            return Err(usage(
                format!(
                    "the label {LABEL} holds this pull request's CI back, so its checks prove nothing"
                ),
                "add --managed-ci, or remove the label and have CI run",
            ));
        }
        Ok(())
    }

    /// A head that has moved since is not tested.
    pub async fn dispatch(&self, head: &Sha) -> Result<()> {
        let Target::Pull(pull) = &self.target else {
            return Ok(());
        };
        let Conversation { client, thread, .. } = &pull.conversation;
        if head != self.head() || !self.settings().managed_ci {
            return Ok(());
        }
        let mut inputs = json!({"pr_number": thread.number.to_string(), "expected_head_sha": head});
        if self
            .managed_workflow()
            .await?
            .contains("AGENT_LOOP_MANAGED_CI_V2")
        {
            (inputs["protocol_version"], inputs["managed_nonce"]) =
                ("2".into(), digest(&[head.as_str()]).into());
        }
        Ok(client
            .dispatch(thread, WORKFLOW, pull.branch()?, &inputs)
            .await?)
    }
}

impl Run {
    /// Does one of the actions that come alone, and need no task.
    pub async fn land(&mut self, action: Action) -> Result<()> {
        match &action {
            Action::Merge(clearance) => self.merge(clearance).await,
            Action::AwaitCi => self.await_ci().await,
            Action::Waive(item) => {
                if self.session.conversation()?.thread.viewer_can_write != Some(false) {
                    let dismissal = vec![Choice::Dismiss(item.clone())];
                    self.session
                        .decide(dismissal, "Its check is ignored.", &self.policy)
                        .await?;
                }
                self.facts.tried.push(action);
                Ok(())
            }
            _ => {
                let (Conversation { client, thread, .. }, head) =
                    (self.session.conversation()?, self.session.head().clone());
                if !client.was_dispatched(thread, WORKFLOW, &head).await? {
                    self.session
                        .enqueue(format!("dispatch{head}"), &Effect::Dispatch { head })?;
                }
                self.facts.tried.push(action);
                Ok(())
            }
        }
    }

    /// It is never put in the outbox: only a run that was told to merge may do so, on what it has just seen.
    async fn merge(&mut self, clearance: &Clearance) -> Result<()> {
        if self.ci_verdict() == Some(CiVerdict::NoCi) {
            let waited = self.session.settings().ci_startup_timeout.0.as_secs_f64();
            self.session.note(format!(
                "no check appeared within {waited} s, so the repository is taken to have no CI"
            ));
        }
        let Conversation { client, thread, .. } = self.session.conversation()?;
        match client
            .merge(
                thread,
                clearance.head(),
                self.session.settings().merge_method,
            )
            .await?
        {
            Ok(()) => self.facts.merged = true,
            Err(refusal) => {
                let is_last = self.facts.refusals.len() + 1
                    >= self
                        .policy
                        .ci
                        .as_ref()
                        .context("there is no pull request")?
                        .merge_attempts;
                if refusal.may_pass && !is_last {
                    let pause =
                        Duration::from_secs(if self.facts.refusals.is_empty() { 1 } else { 5 });
                    tokio::time::sleep(pause.min(self.session.settings().ci_poll_interval.0)).await;
                }
                self.facts.refusals.push(refusal);
            }
        }
        Ok(())
    }
}
