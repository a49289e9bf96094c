//! An open target with its ledger: observing it, and adding records to it.

pub mod artifacts;
pub mod effects;
pub mod exclusions;
pub mod lease;
pub mod live_log;
pub mod policy;
pub mod proposal;
pub mod recording;
pub mod scope;

use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result};
use effects::Effect;
use jiff::Timestamp;
use lease::Lease;
use scope::ChangeScope;
use serde::{Deserialize, Serialize};

use super::board;
use crate::config::{Layers, Settings};
use crate::engine::{
    Event, HeadStatus, Policy, Record, RequirementId, RoundState, Sha, State, Stop, Subject,
    SubjectKind,
};
use crate::ledger;
use crate::ledger::{History, Link};
use crate::report::{Commands, Ending, FollowUpsView, Outcome, StopReason};
use crate::text::Secrets;
use crate::workflow::env::command::{CommandEnv, Intent};
use crate::workflow::targets::{
    Conversation, Observation, Range, Target, TargetCommon, TargetName, TaskSpec,
};

pub struct Session {
    pub env: CommandEnv,
    pub name: TargetName,
    pub intent: Intent,
    pub target: Target,
    pub task_spec: TaskSpec,
    pub scope: Rc<ChangeScope>,
    pub subject: Subject,
    pub history: History,
    /// Includes the records that are still in the outbox.
    pub state: Rc<State>,
    /// What this invocation appended. GitHub may not list a comment at once after taking it.
    written: Vec<Link>,
    /// The effects that this invocation queued and has not tried, which need no looking up.
    pub unsent: HashSet<String>,
    /// The comments other than records that this invocation has queued.
    pub posted: HashSet<String>,
    /// It is open only to take in a reply that the host has handed in.
    pub only_collects: bool,
    pub lease: Option<Lease>,
    pub follow_ups: Option<FollowUpsView>,
    pub notes: Vec<String>,
}

/// `run.json`: how a run last stood, for `status --all`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunSummary {
    pub target: String,
    pub commands: Commands,
    pub dir: PathBuf,
    pub updated_at: Timestamp,
    pub state: RoundState,
    pub stop_reason: Option<StopReason>,
    pub round_number: u32,
    pub head_sha: Sha,
}

impl RunSummary {
    pub const FILE: &str = "run";
}

impl Session {
    pub async fn open(mut env: CommandEnv, name: &TargetName, intent: Intent) -> Result<Self> {
        let (target, observation) = Target::open(&env, name, intent).await?;
        if intent == Intent::Write {
            env.emit = board::LiveLog::of(&target.common().journal).beside(env.emit);
        }
        let scope = Rc::new(ChangeScope::new(
            target.common().mirror.clone(),
            &target.common().settings,
        )?);
        let (subject, history, state, task_spec) = Default::default();
        let mut session = Self {
            env,
            name: name.clone(),
            intent,
            target,
            task_spec,
            posted: HashSet::new(),
            follow_ups: None,
            lease: None,
            only_collects: false,
            scope,
            subject,
            history,
            state,
            written: Vec::new(),
            unsent: HashSet::new(),
            notes: Vec::new(),
        };
        if intent == Intent::Write {
            let waiting = session.common().journal.outbox::<Effect>()?;
            session.written.extend(
                waiting
                    .into_iter()
                    .filter_map(|queued| queued.effect.into_link()),
            );
        }
        session.absorb(observation).await?;
        Ok(session)
    }

    pub fn common(&self) -> &TargetCommon {
        self.target.common()
    }

    pub fn settings(&self) -> &Settings {
        &self.common().settings
    }

    pub fn layers(&self) -> &Layers {
        &self.common().layers
    }

    pub fn head(&self) -> &Sha {
        &self.subject.head
    }

    /// What names the target to another command, with a blank before.
    pub fn steer_args(&self) -> &str {
        &self.common().steer_args
    }

    pub fn conversation(&self) -> Result<&Conversation> {
        self.target
            .conversation()
            .context("a local run has no comments")
    }

    pub fn subject_kind(&self) -> SubjectKind {
        self.target.subject_kind()
    }

    pub fn head_status<'a>(&'a self, policy: &'a Policy) -> HeadStatus<'a> {
        HeadStatus::new(&self.state, &self.subject, policy)
    }

    pub fn secrets(&self) -> Secrets {
        let mut secrets = crate::process::environment::secrets();
        let key_names = self
            .settings()
            .agents
            .values()
            .filter_map(|agent| agent.api_key_env.as_deref());
        key_names
            .filter_map(crate::process::environment::variable)
            .for_each(|key| secrets.add(key.trim()));
        if let Some(conversation) = self.target.conversation() {
            secrets.add(secrecy::ExposeSecret::expose_secret(
                &conversation.client.access.token,
            ));
        }
        secrets
    }

    /// Says something once, and keeps it for the result.
    pub fn note(&mut self, text: String) {
        if !self.notes.contains(&text) {
            self.env.note(&text);
            self.notes.push(text);
        }
    }

    pub async fn observe(&mut self) -> Result<()> {
        let observation = self.target.observe().await?;
        self.absorb(observation).await
    }

    async fn absorb(
        &mut self,
        Observation {
            range,
            mut history,
            mut task_spec,
        }: Observation,
    ) -> Result<()> {
        for link in &self.written {
            history.push(link.clone());
        }
        history
            .notes
            .drain(..)
            .chain(task_spec.notes.drain(..))
            .for_each(|note| self.note(note));
        self.task_spec = task_spec;
        self.subject = match range {
            Some(Range { head, merge_base }) => self.code_subject(head, merge_base).await?,
            None => self.plan_subject(
                history
                    .state()
                    .plan()
                    .map(|(hash, _)| hash.clone())
                    .unwrap_or_default(),
            ),
        };
        self.state = Rc::new(State::fold_for(
            &self.subject.head,
            &history.records,
            history.damage.clone(),
        ));
        self.history = history;
        if self.target.work().is_some() {
            self.scope.change(&self.subject).await?;
        }
        Ok(())
    }

    pub async fn code_subject(&self, head: Sha, base: Sha) -> Result<Subject> {
        let plan = self
            .task_spec
            .plan
            .as_ref()
            .map(|plan| plan.subject.clone());
        Ok(Subject {
            plan,
            requirements: self.requirements(),
            ..self.scope.subject(head, base).await?
        })
    }

    pub fn plan_subject(&self, hash: Sha) -> Subject {
        Subject {
            requirements: self.requirements(),
            instructions: self.scope.instructions.clone(),
            ..Subject::head_only(hash)
        }
    }

    pub fn requirements(&self) -> Vec<RequirementId> {
        self.task_spec
            .requirements
            .iter()
            .map(|requirement| requirement.id.clone())
            .collect()
    }

    /// Puts a record in the outbox. From then on it survives a kill.
    pub fn append(&mut self, mut record: Record, policy: &Policy) -> Result<()> {
        if self.state.contains(&record.id) {
            return Ok(());
        }
        self.state.bind(&mut record);
        let link = self.history.link(record);
        let mut state = State::clone(&self.state);
        state.apply(&link.record);
        let mut bodies = match self.target.conversation() {
            None => Vec::new(),
            Some(conversation) => {
                let head_status = HeadStatus::new(&state, &link.record.subject, policy);
                ledger::compose(
                    &link,
                    &self.history,
                    &head_status,
                    conversation.trust.signer.as_ref(),
                )?
            }
        };
        let body = bodies.pop().unwrap_or_default();
        bodies
            .into_iter()
            .try_for_each(|sidecar| self.post(sidecar))?;
        self.enqueue(
            link.record.id.to_string(),
            &Effect::Append {
                link: Box::new(link.clone()),
                body,
            },
        )?;
        (self.env.emit)(Event::Recorded(Box::new(link.record.clone())));
        self.state = Rc::new(state);
        self.history.push(link.clone());
        self.written.push(link);
        Ok(())
    }

    pub fn has_written(&self) -> bool {
        !self.written.is_empty()
    }

    pub fn summary(&self) -> Option<RunSummary> {
        self.common().journal.read(RunSummary::FILE).ok().flatten()
    }

    /// Those of the last run, else the target's plain loop.
    pub fn commands(&self) -> Commands {
        let plans_first = self.target.issue().is_some() && self.subject_kind() == SubjectKind::Plan;
        let plain = format!(
            "{}{}",
            self.common().loop_command,
            if plans_first { " --plan-first" } else { "" }
        );
        self.with_decide(
            self.summary()
                .map_or_else(|| Commands::all(&plain), |summary| summary.commands),
        )
    }

    pub fn with_decide(&self, commands: Commands) -> Commands {
        Commands {
            decide: format!("agent-loop decide{}", self.steer_args()),
            ..commands
        }
    }

    pub fn outcome(
        &self,
        policy: &Policy,
        ending: Option<&Ending>,
        commands: &Commands,
    ) -> Outcome {
        let mut outcome = Outcome::new(
            &self.common().name,
            &self.head_status(policy),
            ending,
            commands,
        );
        outcome.notes.extend_from_slice(&self.notes);
        let change_requests = self.change_requests(policy);
        outcome.ready_to_merge &= change_requests.is_empty();
        outcome.changes_requested_by = change_requests
            .into_iter()
            .map(|request| request.author.unwrap_or_else(|| "ghost".into()))
            .collect();
        if let Target::Pull(pull) = &self.target {
            outcome.merge_command = pull.merge_command(&self.subject.head).filter(|_| {
                outcome.ready_to_merge && outcome.stop_reason != Some(StopReason::Merged)
            });
        }
        if let Some(issue) = self.target.issue() {
            issue.tell_of_pull(&mut outcome);
        }
        if matches!(ending, Some(Ending::Stop(Stop::Host(_)))) {
            self.awaited_requests(policy)
                .first()
                .into_iter()
                .for_each(|request| outcome.await_host(&request.dir, request.command()));
        }
        outcome.approved_followups.clone_from(&self.follow_ups);
        outcome.plan_file = self.target.work().map(|work| work.plan_file.clone());
        outcome.changed_files = self
            .target
            .work()
            .and_then(|_| self.scope.changed_files(&self.subject));
        outcome
    }

    pub fn save_summary(&self, outcome: &Outcome, commands: &Commands) -> Result<()> {
        let summary = RunSummary {
            target: outcome.target.clone(),
            commands: self.with_decide(commands.clone()),
            dir: self.env.dir.clone(),
            updated_at: Timestamp::now(),
            state: outcome.state,
            stop_reason: outcome.stop_reason,
            round_number: outcome.round_number,
            head_sha: outcome.head_sha.clone(),
        };
        self.common().journal.write(RunSummary::FILE, &summary)?;
        self.show(outcome);
        Ok(())
    }
}
