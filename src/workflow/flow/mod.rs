//! The flows of a server. Each has a task that keeps it moving, and every step is on disk before it is taken.

mod conversations;
mod flow_env;
mod panes;
mod presets;
mod roles;
mod runner;
mod spawn;
mod start;
mod stored;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::Value;

use self::flow_env::FlowEnv;
pub use self::presets::preset_among;
pub use self::spawn::Spawn;
pub use self::start::{Check, Checked, Start};
use self::stored::StoredFlow;
pub(super) use self::stored::as_json;
use crate::engine::flow::{Command, Flow, Refusal};
use crate::engine::{Event, FlowId};
use crate::error::{failure, usage};
use crate::store::{Dirs, Journal};
pub use crate::workflow::targets::engine_of;
use crate::workflow::targets::{no_such_flow, read_flow};

pub struct Flows {
    env: Rc<FlowEnv>,
    all: RefCell<BTreeMap<FlowId, Rc<StoredFlow>>>,
}

impl Flows {
    /// Every stored flow goes on from where it stood.
    pub fn open(dirs: Dirs, emit: Rc<dyn Fn(Event)>) -> Self {
        let flows = Self {
            env: Rc::new(FlowEnv::new(dirs, emit)),
            all: RefCell::default(),
        };
        for journal in Journal::all(&flows.env.dirs) {
            match read_flow(&journal) {
                Ok(Some(flow)) => flows.start_running(journal, flow),
                Ok(None) => {}
                Err(error) => {
                    (flows.env.emit)(Event::Note(format!("a flow is left out: {error:#}")))
                }
            }
        }
        flows
    }

    fn start_running(&self, journal: Journal, flow: Flow) {
        let id = flow.id.clone();
        let stored = Rc::new(StoredFlow::new(journal, flow));
        self.all.borrow_mut().insert(id, stored.clone());
        tokio::task::spawn_local(runner::run(self.env.clone(), stored));
    }

    /// Newest first.
    pub fn list(&self) -> Vec<Value> {
        let mut all: Vec<Rc<StoredFlow>> = self.all.borrow().values().cloned().collect();
        all.sort_by_key(|stored| std::cmp::Reverse(stored.created_at()));
        all.iter()
            .map(|stored| as_json(&stored.get(), stored.journal()))
            .collect()
    }

    /// The open flow whose implementer writes this transcript.
    fn open_flow_of(&self, transcript: &Path) -> Option<FlowId> {
        let all = self.all.borrow();
        let (id, _) = all
            .iter()
            .find(|(_, stored)| stored.is_open_with(transcript))?;
        Some(id.clone())
    }

    fn has_had_flow(&self, transcript: &Path) -> bool {
        let all = self.all.borrow();
        all.values()
            .any(|stored| stored.get().implementer_path == transcript)
    }

    fn require_only_flow(&self, flow: &Flow) -> Result<()> {
        match self.open_flow_of(&flow.implementer_path) {
            Some(other) if other != flow.id && !flow.state.is_over() => Err(failure(
                format!("this implementer has an open flow, {other}"),
                format!("close it first: agent-loop flow close {other}"),
            )),
            _ => Ok(()),
        }
    }
    pub fn require(&self, id: &FlowId) -> Result<()> {
        self.find(id).map(drop)
    }

    fn find(&self, id: &FlowId) -> Result<Rc<StoredFlow>> {
        let stored = self.all.borrow().get(id).cloned();
        stored.ok_or_else(|| no_such_flow(id))
    }

    /// Applies a person's command, and returns the changed flow. A dry run saves nothing.
    pub async fn steer(&self, id: &FlowId, command: Command, dry_run: bool) -> Result<Value> {
        let stored = self.find(id)?;
        if matches!(command, Command::SetRoles { .. }) {
            let changed = self.after_command(stored.get(), command.clone())?;
            self.env.check_roles(&changed).await?;
        }
        // The flow is read again, since it may have moved during the check of the roles.
        let flow = self.after_command(stored.get(), command)?;
        if !dry_run {
            stored.update(|stored| stored.clone_from(&flow))?;
        }
        Ok(as_json(&flow, stored.journal()))
    }

    /// The flow as the command would leave it. Nothing is saved.
    fn after_command(&self, mut flow: Flow, command: Command) -> Result<Flow> {
        match flow.obey(command, Timestamp::now()) {
            Ok(()) => {
                self.require_only_flow(&flow)?;
                Ok(flow)
            }
            Err(Refusal::BadValue(problem)) => Err(usage(problem, "correct it, and send it again")),
            Err(Refusal::Needs(states)) => {
                let message = format!(
                    "that needs the state {states}, and flow {} is in {}",
                    flow.id, flow.state
                );
                let hint = match flow.ways_on() {
                    [] => "there is nothing to do to it now".into(),
                    ways => format!("what it takes now is {}", ways.join(" or ")),
                };
                Err(failure(message, hint))
            }
        }
    }
}
