//! An open target with its ledger and its outbox.

pub mod about;
pub mod artifacts;
mod delivery;
pub mod effect;
mod exclusions;
pub mod lease;
pub mod live_log;
pub mod logs;
pub mod managed_ci;
pub mod outbox;
pub mod own_comments;
pub mod policy;
mod proposal;
mod recording;
pub mod reviewed_changes;
pub mod scope;
mod sending;
pub mod summary;

use std::rc::Rc;

use anyhow::{Context, Result};
use secrecy::ExposeSecret;

use self::live_log::LiveLog;
use self::outbox::Outbox;
pub use self::recording::plan_size_limit;
use self::scope::ChangeScope;
use crate::config::Settings;
use crate::engine::{
    Commits, Entry, HeadStatus, Policy, Record, RequirementId, Sha, State, Subject,
};
use crate::ledger::{History, Link};
use crate::process::environment;
use crate::text::Secrets;
use crate::workflow::env::command::{CommandEnv, Intent};
use crate::workflow::targets::{
    Conversation, Delivery, Observation, Range, Target, TargetCommon, TargetName, TaskSpec,
};

pub struct Session {
    env: CommandEnv,
    name: TargetName,
    intent: Intent,
    target: Target,
    task_spec: TaskSpec,
    scope: Rc<ChangeScope>,
    subject: Subject,
    history: History,
    /// Includes the records that are still in the outbox.
    state: Rc<State>,
    /// The records that this invocation appended. GitHub may not list a comment at once after taking it.
    written: Vec<Link>,
    outbox: Outbox,
    notes: Vec<String>,
}

impl Session {
    pub async fn open(mut env: CommandEnv, name: &TargetName, intent: Intent) -> Result<Self> {
        let (target, observation) = Target::open(&env, name, intent).await?;
        let common = target.common();
        if intent == Intent::Write {
            env.emit = LiveLog::of(&common.journal).beside(env.emit);
        }
        let scope = ChangeScope::new(common.mirror.clone(), &common.settings)?;
        let outbox = Outbox::new(common.journal.clone(), intent);
        let written = match intent {
            Intent::Write => outbox.waiting_records()?,
            Intent::Read => Vec::new(),
        };
        let mut session = Self {
            env,
            name: name.clone(),
            intent,
            target,
            task_spec: TaskSpec::default(),
            scope: Rc::new(scope),
            subject: Subject::default(),
            history: History::default(),
            state: Rc::default(),
            written,
            outbox,
            notes: Vec::new(),
        };
        if let Some(loss) = session.common().mirror.loss.clone() {
            session.note(loss);
        }
        session.take_observation(observation).await?;
        Ok(session)
    }

    pub fn env(&self) -> &CommandEnv {
        &self.env
    }

    pub fn name(&self) -> &TargetName {
        &self.name
    }

    pub fn intent(&self) -> Intent {
        self.intent
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    pub fn task_spec(&self) -> &TaskSpec {
        &self.task_spec
    }

    pub fn scope(&self) -> &Rc<ChangeScope> {
        &self.scope
    }

    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn state(&self) -> &Rc<State> {
        &self.state
    }

    pub fn outbox(&self) -> &Outbox {
        &self.outbox
    }

    pub fn outbox_mut(&mut self) -> &mut Outbox {
        &mut self.outbox
    }

    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    pub fn common(&self) -> &TargetCommon {
        self.target.common()
    }

    pub fn settings(&self) -> &Settings {
        &self.common().settings
    }

    pub fn head(&self) -> &Sha {
        &self.subject.head
    }

    pub fn conversation(&self) -> Result<&Conversation> {
        self.target
            .conversation()
            .context("a local run has no comments")
    }

    pub fn head_status<'a>(&'a self, policy: &'a Policy) -> HeadStatus<'a> {
        HeadStatus::new(&self.state, &self.subject, policy)
    }

    /// Whether the head comes from a fork that nobody has vouched for.
    pub fn is_untrusted(&self) -> bool {
        self.target.is_untrusted(self.head(), &self.state)
    }

    pub fn has_written(&self) -> bool {
        !self.written.is_empty()
    }

    pub fn has_written_a_fix(&self) -> bool {
        let mut entries = self.written.iter().map(|link| &link.record.entry);
        entries.any(|entry| matches!(entry, Entry::Fix(fix) if fix.commits.is_some()))
    }

    /// A hash of each name that the target's repository goes by.
    pub fn repository_keys(&self) -> Vec<String> {
        let thread = self.target.conversation().map(|it| &it.thread);
        let hosted = thread.map(|thread| thread.repo.to_string().to_lowercase());
        let clone = self.common().repository.as_ref().map(|it| it.identity());
        let names = hosted.into_iter().chain(clone);
        names.map(|name| crate::text::digest(&[&name])).collect()
    }

    /// The value of `--branch` that means this target later, if it needs one.
    pub fn branch(&self) -> Option<String> {
        let mut flags = self.target.place_flags(self.name()).into_iter();
        flags
            .find(|(flag, _)| *flag == "branch")
            .map(|(_, name)| name)
    }

    pub fn secrets(&self) -> Secrets {
        let mut secrets = environment::secrets();
        for agent in self.settings().agents.values() {
            if let Some(key) = agent.api_key_env.as_deref().and_then(environment::variable) {
                secrets.add(key.trim());
            }
        }
        if let Some(conversation) = self.target.conversation() {
            secrets.add(conversation.client.access.token.expose_secret());
            secrets = secrets.hiding(environment::home_path());
        }
        secrets
    }

    /// Prints a note once, and keeps it for the result.
    pub fn note(&mut self, text: String) {
        if !self.notes.contains(&text) {
            self.env.note(&text);
            self.notes.push(text);
        }
    }

    /// Puts commits that are no fix on the branch.
    pub async fn put_on_branch(&mut self, commits: &Commits) -> Result<Delivery> {
        self.target.deliver(commits, true).await
    }

    /// Starts the fetches that the next observation would otherwise wait for.
    pub fn look_ahead(&mut self) {
        self.target.look_ahead();
    }

    /// Reads the target's head and its ledger again.
    pub async fn observe(&mut self) -> Result<()> {
        let observation = self.target.observe().await?;
        self.take_observation(observation).await
    }

    /// Lets a review count whatever instructions it was given. `status` and `verify` are not told the instructions.
    pub fn accept_any_instructions(&mut self) {
        self.subject.instructions = None;
    }

    /// Excludes the files that the last round on this head excluded.
    pub fn accept_recorded_exclusions(&mut self) {
        if let Some(round) = self.state.rounds.last()
            && round.subject.head == self.subject.head
        {
            self.subject
                .excluded
                .extend_from_slice(&round.subject.excluded);
        }
    }

    /// Adds a record to the state alone, for a command that may not write to the ledger.
    pub fn assume(&mut self, record: &Record) {
        Rc::make_mut(&mut self.state).apply(record);
    }

    async fn take_observation(&mut self, observation: Observation) -> Result<()> {
        let Observation {
            range,
            mut history,
            mut task_spec,
        } = observation;
        for link in &self.written {
            history.push(link.clone());
        }
        for note in history.notes.drain(..).chain(task_spec.notes.drain(..)) {
            self.note(note);
        }
        self.task_spec = task_spec;
        self.subject = match range {
            Some(Range { head, merge_base }) => self.code_subject(head, merge_base).await?,
            None => {
                let hash = history.state().plan().map(|(hash, _)| hash.clone());
                self.plan_subject(hash.unwrap_or_default())
            }
        };
        let mut state =
            State::fold_for(&self.subject.head, &history.records, history.damage.clone());
        if let Some(conversation) = self.target.conversation() {
            state.lift_requests_but(&conversation.thread.change_requests);
        }
        self.state = Rc::new(state);
        self.history = history;
        if self.target.work().is_some() {
            // The result of `work` lists the changed files, from the diff that this caches.
            self.scope.change(&self.subject).await?;
        }
        Ok(())
    }

    async fn code_subject(&self, head: Sha, base: Sha) -> Result<Subject> {
        Ok(Subject {
            plan: self
                .task_spec
                .plan
                .as_ref()
                .map(|plan| plan.subject.clone()),
            requirements: self.requirement_ids(),
            ..self.scope.subject(head, base).await?
        })
    }

    fn plan_subject(&self, hash: Sha) -> Subject {
        Subject {
            requirements: self.requirement_ids(),
            instructions: self.scope.instructions.clone(),
            ..Subject::head_only(hash)
        }
    }

    fn requirement_ids(&self) -> Vec<RequirementId> {
        self.task_spec
            .requirements
            .iter()
            .map(|requirement| requirement.id.clone())
            .collect()
    }
}
