//! An open target with its ledger: observing it, and adding records to it.

use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::effects::Effect;
use super::scope::Scope;
use super::target::{Observation, Site, Target};
use super::{Intent, Setup, TargetName};
use crate::config::{Layers, Settings};
use crate::engine::{Event, Policy, Record, RoundState, Sha, Standing, State, Subject};
use crate::ledger::{self, History, Link};
use crate::report::{Commands, Ending, Outcome, StopReason};
use crate::text::{Secrets, digest};

pub struct Session {
    pub(super) setup: Setup,
    pub(super) target: Target,
    pub(super) scope: Rc<Scope>,
    pub(super) subject: Subject,
    pub(super) history: History,
    /// Includes the records that are still in the outbox.
    pub(super) state: Rc<State>,
    /// What this invocation appended. GitHub may not list a comment at once after taking it.
    written: Vec<Link>,
    /// The effects that this invocation queued and has not tried, which need no looking up.
    pub(super) unsent: HashSet<String>,
    notes: Vec<String>,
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
    pub async fn open(setup: Setup, name: &TargetName, intent: Intent) -> Result<Self> {
        let (target, observation) = Target::open(&setup, name, intent).await?;
        let scope = Rc::new(Scope::new(target.site().mirror.clone(), &target.site().settings)?);
        let (subject, history, state) = Default::default();
        let mut session = Self {
            setup,
            target,
            scope,
            subject,
            history,
            state,
            written: Vec::new(),
            unsent: HashSet::new(),
            notes: Vec::new(),
        };
        if intent == Intent::Write {
            let waiting = session.site().journal.outbox::<Effect>()?;
            session.written.extend(waiting.into_iter().filter_map(|queued| queued.effect.into_link()));
        }
        session.absorb(observation).await?;
        Ok(session)
    }

    pub(super) fn site(&self) -> &Site {
        self.target.site()
    }

    pub fn settings(&self) -> &Settings {
        &self.site().settings
    }

    pub fn layers(&self) -> &Layers {
        &self.site().layers
    }

    pub fn head(&self) -> &Sha {
        &self.subject.head
    }

    /// What names the target to another command, with a blank before.
    pub fn steer_args(&self) -> &str {
        &self.site().steer_args
    }

    pub(super) fn standing<'a>(&'a self, policy: &'a Policy) -> Standing<'a> {
        Standing::new(&self.state, &self.subject, policy)
    }

    pub(super) fn secrets(&self) -> Secrets {
        let mut secrets = crate::process::environment::secrets();
        if let Target::Pull(pull) = &self.target {
            secrets.add(secrecy::ExposeSecret::expose_secret(&pull.conversation.client.access.token));
        }
        secrets
    }

    /// Says something once, and keeps it for the result.
    pub(super) fn note(&mut self, text: String) {
        if !self.notes.contains(&text) {
            self.setup.note(&text);
            self.notes.push(text);
        }
    }

    pub(super) async fn observe(&mut self) -> Result<()> {
        let observation = self.target.observe().await?;
        self.absorb(observation).await
    }

    async fn absorb(&mut self, Observation { head, merge_base, mut history }: Observation) -> Result<()> {
        for link in &self.written {
            history.push(link.clone());
        }
        std::mem::take(&mut history.notes).into_iter().for_each(|note| self.note(note));
        self.subject = self.scope.subject(head, merge_base).await?;
        self.state = Rc::new(State::fold_for(&self.subject.head, &history.records, history.damage.clone()));
        self.history = history;
        Ok(())
    }

    /// Puts a record in the outbox. From then on it survives a kill.
    pub(super) fn append(&mut self, mut record: Record, policy: &Policy) -> Result<()> {
        if self.state.contains(&record.id) {
            return Ok(());
        }
        self.state.bind(&mut record);
        let link = self.history.link(record);
        let mut state = State::clone(&self.state);
        state.apply(&link.record);
        let mut bodies = match &self.target {
            Target::Local(_) => Vec::new(),
            Target::Pull(pull) => {
                let standing = Standing::new(&state, &link.record.subject, policy);
                ledger::compose(&link, &self.history, &standing, pull.conversation.trust.signer.as_ref())?
            }
        };
        let body = bodies.pop().unwrap_or_default();
        for body in bodies {
            self.enqueue(digest(&[&body]), &Effect::Sidecar { body })?;
        }
        self.enqueue(link.record.id.to_string(), &Effect::Append { link: Box::new(link.clone()), body })?;
        (self.setup.emit)(Event::Recorded(Box::new(link.record.clone())));
        self.state = Rc::new(state);
        self.history.push(link.clone());
        self.written.push(link);
        Ok(())
    }

    pub(super) fn has_written(&self) -> bool {
        !self.written.is_empty()
    }

    pub(super) fn summary(&self) -> Option<RunSummary> {
        self.site().journal.read(RunSummary::FILE).ok().flatten()
    }

    /// Those of the last run, else the target's plain loop.
    pub(super) fn commands(&self) -> Commands {
        self.with_decide(
            self.summary().map_or_else(|| Commands::all(&self.site().loop_command), |summary| summary.commands),
        )
    }

    pub(super) fn with_decide(&self, commands: Commands) -> Commands {
        Commands { decide: format!("agent-loop decide{}", self.steer_args()), ..commands }
    }

    pub(super) fn outcome(&self, policy: &Policy, ending: Option<&Ending>, commands: &Commands) -> Outcome {
        let mut outcome = Outcome::new(&self.site().name, &self.standing(policy), ending, commands);
        outcome.notes.clone_from(&self.notes);
        if let Target::Pull(pull) = &self.target {
            outcome.merge_command = pull.merge_command(&self.subject.head).filter(|_| outcome.ready_to_merge);
        }
        outcome
    }

    pub(super) fn save_summary(&self, outcome: &Outcome, commands: &Commands) -> Result<()> {
        let summary = RunSummary {
            target: outcome.target.clone(),
            commands: self.with_decide(commands.clone()),
            dir: self.setup.dir.clone(),
            updated_at: Timestamp::now(),
            state: outcome.state,
            stop_reason: outcome.stop_reason,
            round_number: outcome.round_number,
            head_sha: outcome.head_sha.clone(),
        };
        self.site().journal.write(RunSummary::FILE, &summary)
    }
}
