//! A flow's subject: from its fixed base to a snapshot of the implementer's working tree.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::common::{Claim, Observation, TaskSpec};
use super::flow_files::{journal_of_flow, kept_settings, no_such_flow, read_flow};
use super::local::{ImportedRange, Local, LocalParts};
use super::location::{Head, RunLocation};
use super::name::{FlowRef, LocalRange, TargetName};
use crate::config::Layer;
use crate::engine::FlowId;
use crate::engine::flow::{Flow, FlowRound, RoleChoice};
use crate::error::{Failure, FailureKind};
use crate::seat::pane::Homes;
use crate::store::Journal;
use crate::workflow::env::command::{CommandEnv, Intent};

/// Somebody is waiting in a pane, so a reviewer gets less time than in other runs.
const REVIEW_TIMEOUT: &str = "30m";

pub struct FlowTarget {
    pub(super) local: Local,
    pub(super) flow: Flow,
}

impl FlowTarget {
    pub(super) async fn open(
        env: &CommandEnv,
        name: &FlowRef,
        intent: Intent,
    ) -> Result<(Self, Observation)> {
        let id = &name.id;
        let journal = journal_of_flow(&env.dirs, id);
        let flow = read_flow(&journal)?.ok_or_else(|| no_such_flow(id))?;
        let env = env_of(env, &flow, &journal)?;
        let base = &flow.base_ref;
        let range = LocalRange::typed(Some(base.as_str()), false);
        let location = RunLocation::find(&env, &range).await?;
        let claim = Claim::take(&env, flow.title(), journal, intent)
            .map_err(|error| with_hint_if_locked(error, id))?;
        let imported = ImportedRange::import(&env, &location, &claim.journal, &range, base).await?;
        // The implementer writes in the user's tree, so no settings are read from there.
        let layers = imported.layers(&env, None).await?;
        // A snapshot's parent is the base, so one tree gives one commit whatever the implementer commits or rebases.
        let snapshot = match &name.snapshot {
            Some(snapshot) if imported.mirror.has(snapshot).await? => snapshot.clone(),
            _ => {
                location
                    .repository
                    .snapshot(base, &imported.mirror, None)
                    .await?
            }
        };
        let parts = LocalParts {
            claim,
            repository: location.repository,
            head: Head::Fixed(snapshot),
            imported,
            layers,
            place_flags: Vec::new(),
            steer_args: format!(" --flow {id}"),
            loop_command: "agent-loop flow list".into(),
        };
        let target = Self {
            local: Local::new(&env, parts)?,
            flow,
        };
        let mut observation = target.observe().await?;
        let left_out = target.local.notes_on_snapshot().await?;
        observation.history.notes.extend(left_out);
        Ok((target, observation))
    }

    pub(super) async fn observe(&self) -> Result<Observation> {
        Ok(Observation {
            task_spec: self.task_spec(),
            ..self.local.observe().await?
        })
    }

    /// A person's note on the round instructs the reviewer. The implementer's note only describes the task.
    fn task_spec(&self) -> TaskSpec {
        let round = self.flow.rounds.last();
        TaskSpec {
            task: round.and_then(FlowRound::summary).cloned(),
            guidance: round.and_then(FlowRound::persons_note).cloned(),
            ..TaskSpec::default()
        }
    }

    pub(super) fn lasting_name(&self) -> TargetName {
        TargetName::Flow(FlowRef {
            id: self.flow.id.clone(),
            snapshot: None,
        })
    }
}

/// The command's environment, moved to the flow's folder and given the flow's seats and settings.
fn env_of(env: &CommandEnv, flow: &Flow, journal: &Journal) -> Result<CommandEnv> {
    let seats = json!({
        "coder": implementer_of(flow).seat(),
        "reviewers": [flow.roles.reviewer.seat()],
        "max_rounds": u32::MAX,
    });
    let mut stronger = Vec::from_iter(kept_settings(journal)?);
    stronger.extend(env.stronger.iter().cloned());
    // Only the last layer, which holds the command's own flags, overrides the flow's seats.
    stronger.insert(stronger.len().saturating_sub(1), Layer::from_flags(seats));
    Ok(CommandEnv {
        dir: flow.cwd.clone(),
        defaults: Some(Layer::from_flags(json!({"timeout": REVIEW_TIMEOUT}))),
        stronger,
        ..env.clone()
    })
}

fn with_hint_if_locked(error: anyhow::Error, id: &FlowId) -> anyhow::Error {
    match Failure::within(&error) {
        Some(failure) if failure.kind == FailureKind::Locked => {
            let hint =
                format!("wait for its review to end, or run: agent-loop flow cancel-round {id}");
            Failure {
                hint,
                ..failure.clone()
            }
            .into()
        }
        _ => error,
    }
}

/// The name of the agent in whose folder this transcript lies.
pub fn engine_of(transcript: &Path) -> Option<&'static str> {
    let conversation = Homes::from_environment().conversation(transcript)?;
    Some(conversation.engine.name())
}

/// The agent in the implementer's pane. If the transcript is another agent's than the role names, the transcript wins.
pub fn implementer_of(flow: &Flow) -> RoleChoice {
    let role = &flow.roles.implementer;
    match engine_of(&flow.implementer_path) {
        Some(engine) if engine != role.engine => RoleChoice {
            engine: engine.into(),
            ..RoleChoice::default()
        },
        _ => role.clone(),
    }
}
