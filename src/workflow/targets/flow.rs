//! A flow's subject: from its fixed base to a snapshot of the implementer's working tree.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::local::{Head, Local, LocalRange, RunLocation};
use super::{Observation, TaskSpec};
use crate::config::Layer;
use crate::engine::flow::{Flow, RoleChoice};
use crate::engine::{FlowId, Sha};
use crate::error::{Failure, FailureKind, missing};
use crate::store::{Dirs, Journal};
use crate::workflow::env::command::{CommandEnv, Intent};
use crate::workflow::flow::engine_of;

const FILE: &str = "flow";
/// `settings.json`: the untracked settings as the flow began. Later ones could be the implementer's own choice of
/// reviewer and gate.
const OWN_SETTINGS: &str = "settings";
/// Somebody is waiting in a pane, so a reviewer gets less time than in other runs.
const REVIEW_TIMEOUT: &str = "30m";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FlowRef {
    pub id: FlowId,
    /// With none, one is taken now.
    pub snapshot: Option<Sha>,
}

pub fn journal_of_flow(dirs: &Dirs, id: &FlowId) -> Journal {
    Journal::of(dirs, &format!("flow-{}", crate::store::slug(id.as_str())))
}

pub fn no_such_flow(id: &FlowId) -> anyhow::Error {
    missing(
        format!("there is no flow {id}"),
        "`agent-loop flow list` shows them",
    )
}

pub fn read_flow(journal: &Journal) -> Result<Option<Flow>> {
    journal.read(FILE)
}

pub fn write_flow(journal: &Journal, flow: &Flow) -> Result<()> {
    journal
        .write(FILE, flow)
        .inspect(|()| journal.notify_watchers())
}

pub fn keep_settings(journal: &Journal, untracked: Option<Layer>) -> Result<()> {
    untracked.map_or(Ok(()), |layer| journal.write(OWN_SETTINGS, &layer.tree()))
}

/// The implementer's note is material, and a person's is an instruction.
pub(super) fn task_spec_of(flow: &Flow) -> TaskSpec {
    let note = |is_steered| {
        flow.rounds
            .last()
            .filter(|round| round.is_steered == is_steered)?
            .ready_note
            .clone()
    };
    TaskSpec {
        task: note(false),
        guidance: note(true),
        ..TaskSpec::default()
    }
}

/// Who is in the pane. The transcript knows better than the role that was given.
pub fn implementer_of(flow: &Flow) -> RoleChoice {
    let role = &flow.roles.implementer;
    match engine_of(&flow.implementer_path).filter(|engine| *engine != role.engine) {
        Some(engine) => RoleChoice {
            engine: engine.into(),
            ..RoleChoice::default()
        },
        None => role.clone(),
    }
}

impl Local {
    pub(super) async fn open_flow(
        env: &CommandEnv,
        name: &FlowRef,
        intent: Intent,
    ) -> Result<(Self, Observation)> {
        let (id, journal) = (&name.id, journal_of_flow(&env.dirs, &name.id));
        let flow = read_flow(&journal)?.ok_or_else(|| no_such_flow(id))?;
        let mut env = CommandEnv {
            dir: flow.cwd.clone(),
            ..env.clone()
        };
        env.defaults = Some(Layer::from_flags(json!({"timeout": REVIEW_TIMEOUT})));
        let seats = json!({
            "coder": implementer_of(&flow).seat(), "reviewers": [flow.roles.reviewer.seat()],
            "max_rounds": u32::MAX,
        });
        env.stronger
            .splice(0..0, journal.read(OWN_SETTINGS)?.map(Layer::from_flags));
        // Only the command's own flags are stronger.
        env.stronger.insert(
            env.stronger.len().saturating_sub(1),
            Layer::from_flags(seats),
        );

        let base = flow.base_ref.clone();
        let range = LocalRange::typed(Some(base.as_str()), false);
        let mut location = RunLocation::find(&env, &range).await?;
        (location.head, location.name) = (Head::Snapshot(base.clone()), flow.title());
        let (mut local, _) = Self::open_at(&env, location, journal, &range, None, intent)
            .await
            .map_err(|error| match Failure::within(&error) {
                Some(held) if held.kind == FailureKind::Locked => Failure {
                    hint: format!(
                        "wait for its review to end, or run: agent-loop flow cancel-round {id}"
                    ),
                    ..held.clone()
                }
                .into(),
                _ => error,
            })?;

        // With the base for a parent, one tree is one commit, whatever the implementer commits or rebases.
        let snapshot = match &name.snapshot {
            Some(snapshot) if local.common.mirror.has(snapshot).await? => snapshot.clone(),
            _ => {
                local
                    .repository
                    .snapshot(&base, &local.common.mirror, None)
                    .await?
            }
        };
        (local.head, local.flow, local.is_empty) = (Head::Snapshot(snapshot), Some(flow), false);
        (local.common.steer_args, local.common.loop_command) =
            (format!(" --flow {id}"), "agent-loop flow list".into());
        let mut observation = local.observe().await?;
        observation
            .history
            .notes
            .extend(local.note_on_nested_repositories().await?);
        Ok((local, observation))
    }
}
