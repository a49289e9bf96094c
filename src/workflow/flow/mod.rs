//! The flows of a server. Each has a task that keeps it moving, and every step is on disk before it is taken.

mod panes;
mod presets;
mod relay;
mod round;
mod runner;
mod start;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use jiff::Timestamp;
pub use panes::Spawn;
pub use presets::preset_among;
use serde_json::{Value, json};
pub use start::Start;
use tokio::sync::Notify;

use self::panes::Panes;
use crate::config::{Layer, SeatSpec, Settings};
use crate::engine::flow::{Command, Flow, Refusal, ReviewerMode, RoleChoice};
use crate::engine::{Event, FlowId};
use crate::error::{failure, usage};
use crate::seat::Seat;
use crate::seat::pane::{Engine, Homes};
use crate::store::{Dirs, Journal};
use crate::workflow::env::command::CommandEnv;
use crate::workflow::env::working_tree::WorkingTree;
use crate::workflow::targets::{no_such_flow, read_flow, write_flow};

/// A flow as the API has it.
pub(super) fn shown(flow: &Flow, journal: &Journal) -> Value {
    let mut shown = json!(flow);
    shown.as_object_mut().map(|keys| keys.remove("bookmarks"));
    (shown["run"], shown["waysOn"]) = (json!(journal.name()), json!(flow.ways_on()));
    shown
}

/// The agent that keeps its transcripts where this one is.
pub fn engine_of(transcript: &Path) -> Option<&'static str> {
    Homes::from_environment()
        .conversation(transcript)
        .map(|conversation| conversation.engine.name())
}

fn spec_of(casting: &RoleChoice) -> Result<SeatSpec> {
    casting
        .seat()
        .parse()
        .map_err(|problem: String| usage(problem, "a role is {engine, model, effort}"))
}

fn seat_of(casting: &RoleChoice, settings: &Settings) -> Result<Seat> {
    let spec = spec_of(casting)?;
    if spec.choice.effort != casting.effort.clone().filter(|effort| !effort.is_empty()) {
        return Err(usage(
            format!("`{}` has no valid effort", casting.seat()),
            "give a word such as high",
        ));
    }
    Seat::new(&spec, settings)
}

/// What all flows share.
struct FlowEnv {
    dirs: Dirs,
    homes: Homes,
    panes: Panes,
    /// For the server's own log.
    emit: Rc<dyn Fn(Event)>,
}

impl FlowEnv {
    /// The settings are read anew each time, so that changing them needs no restart.
    fn env(&self, dir: &Path, emit: Rc<dyn Fn(Event)>) -> Result<CommandEnv> {
        Ok(CommandEnv {
            dirs: self.dirs.clone(),
            ..CommandEnv::new(
                dir.into(),
                Layer::default(),
                "agent-loop serve".into(),
                emit,
            )?
        })
    }

    /// Without the repository's, which the implementer can edit, and which could name any program for a pane.
    fn own_settings(&self) -> Result<Settings> {
        self.env(Path::new("/"), Rc::new(drop))?
            .own_layers()
            .settings()
    }

    async fn check_roles(&self, flow: &Flow) -> Result<()> {
        Engine::of(&seat_of(&flow.roles.implementer, &self.own_settings()?)?)?;
        check_reviewer(
            self.env(&flow.cwd, Rc::new(drop))?,
            &flow.roles.reviewer,
            flow.reviewer_mode,
        )
        .await
    }
}

pub async fn check_reviewer(
    env: CommandEnv,
    reviewer: &RoleChoice,
    mode: ReviewerMode,
) -> Result<()> {
    let reviewer = seat_of(reviewer, &WorkingTree::open(env).await?.settings)?;
    if reviewer.is_host() || reviewer.is_bot() {
        return Err(usage(
            format!("{} cannot review a flow", reviewer.name),
            "name an agent, such as claude or codex",
        ));
    }
    let has_efforts = reviewer
        .vendor()
        .is_some_and(|vendor| vendor.pane.is_some());
    if has_efforts || mode == ReviewerMode::Pane {
        Engine::of(&reviewer).map(drop)
    } else {
        Ok(())
    }
}

/// A flow, and its file.
struct StoredFlow {
    journal: Journal,
    flow: RefCell<Flow>,
    changed: Notify,
}

impl StoredFlow {
    fn get(&self) -> Flow {
        self.flow.borrow().clone()
    }

    /// A change that cannot be saved does not happen.
    fn update<T>(&self, change: impl FnOnce(&mut Flow) -> T) -> Result<T> {
        let mut flow = self.get();
        let result = change(&mut flow);
        if flow != *self.flow.borrow() {
            write_flow(&self.journal, &flow)?;
            self.flow.replace(flow);
            self.changed.notify_one();
        }
        Ok(result)
    }
}

pub struct Flows {
    around: Rc<FlowEnv>,
    all: RefCell<BTreeMap<FlowId, Rc<StoredFlow>>>,
}

impl Flows {
    /// Every stored flow goes on from where it stood.
    pub fn open(dirs: Dirs, emit: Rc<dyn Fn(Event)>) -> Self {
        let around = Rc::new(FlowEnv {
            panes: Panes::under(&dirs),
            homes: Homes::from_environment(),
            dirs,
            emit,
        });
        let flows = Self {
            around,
            all: RefCell::default(),
        };
        for journal in Journal::all(&flows.around.dirs) {
            match read_flow(&journal) {
                Ok(Some(flow)) => flows.take_on(journal, flow),
                Ok(None) => {}
                Err(error) => {
                    (flows.around.emit)(Event::Note(format!("a flow is left out: {error:#}")))
                }
            }
        }
        flows
    }

    fn take_on(&self, journal: Journal, flow: Flow) {
        let (id, stored) = (
            flow.id.clone(),
            Rc::new(StoredFlow {
                journal,
                flow: flow.into(),
                changed: Notify::new(),
            }),
        );
        self.all.borrow_mut().insert(id, stored.clone());
        tokio::task::spawn_local(runner::run(self.around.clone(), stored));
    }

    /// Newest first.
    pub fn list(&self) -> Vec<Value> {
        let mut all: Vec<Rc<StoredFlow>> = self.all.borrow().values().cloned().collect();
        all.sort_by_key(|stored| std::cmp::Reverse(stored.flow.borrow().created_at));
        all.iter()
            .map(|stored| shown(&stored.flow.borrow(), &stored.journal))
            .collect()
    }

    /// The flow that is going on with this implementer.
    fn open_flow_of(&self, transcript: &Path) -> Option<FlowId> {
        let is_it = |flow: &Flow| !flow.state.is_over() && flow.implementer_path == transcript;
        self.all
            .borrow()
            .iter()
            .find(|(_, stored)| is_it(&stored.flow.borrow()))
            .map(|(id, _)| id.clone())
    }

    fn require_only_flow(&self, flow: &Flow) -> Result<()> {
        match self
            .open_flow_of(&flow.implementer_path)
            .filter(|other| *other != flow.id && !flow.state.is_over())
        {
            Some(other) => Err(failure(
                format!("this implementer has an open flow, {other}"),
                format!("close it first: agent-loop flow close {other}"),
            )),
            None => Ok(()),
        }
    }

    pub fn require(&self, id: &FlowId) -> Result<()> {
        self.find(id).map(drop)
    }

    fn find(&self, id: &FlowId) -> Result<Rc<StoredFlow>> {
        let stored = self.all.borrow().get(id).cloned();
        stored.ok_or_else(|| no_such_flow(id))
    }

    /// Returns the flow as it then is, or with `dry_run` would be.
    pub async fn steer(&self, id: &FlowId, command: Command, dry_run: bool) -> Result<Value> {
        let stored = self.find(id)?;
        let obeyed = || {
            let mut flow = stored.get();
            match flow.obey(command.clone(), Timestamp::now()) {
                Ok(()) => self.require_only_flow(&flow).map(|()| flow),
                Err(Refusal::BadValue(problem)) => {
                    Err(usage(problem, "correct it, and send it again"))
                }
                Err(Refusal::Needs(states)) => {
                    let hint = match flow.ways_on() {
                        [] => "there is nothing to do to it now".into(),
                        ways => format!("what it takes now is {}", ways.join(" or ")),
                    };
                    Err(failure(
                        format!(
                            "that needs the state {states}, and flow {id} is in {}",
                            flow.state
                        ),
                        hint,
                    ))
                }
            }
        };
        if matches!(command, Command::SetRoles { .. }) {
            self.around.check_roles(&obeyed()?).await?;
        }
        // Anew, since it may have moved during that check.
        let flow = obeyed()?;
        if !dry_run {
            stored.update(|stored| stored.clone_from(&flow))?;
        }
        Ok(shown(&flow, &stored.journal))
    }
}
