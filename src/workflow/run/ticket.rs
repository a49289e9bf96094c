//! `ticket.json` in the folder of a request to the host: how to go on with the request's run.

use std::rc::Rc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Run;
use super::options::RunOptions;
use crate::engine::{Event, Policy};
use crate::seat::host::HostRequest;
use crate::store;
use crate::store::Dirs;
use crate::workflow::env::command::Intent;
use crate::workflow::session::Session;
use crate::workflow::steer::outcome::awaited_requests;
use crate::workflow::targets::address::RunAddress;
use crate::workflow::targets::{TargetName, WorkRef};

const FILE: &str = "ticket.json";

#[derive(Serialize, Deserialize)]
pub struct Ticket {
    #[serde(flatten)]
    address: RunAddress,
    #[serde(rename = "purpose")]
    options: RunOptions,
}

impl Ticket {
    /// `None` for a request whose answer only the command that made it can take in.
    pub fn of(request: &HostRequest) -> Result<Option<Self>> {
        store::read_json(&request.dir.join(FILE))
    }

    /// Opens the run only to take in the host's answer. It will call no agent.
    pub async fn open(self, command_line: String, emit: Rc<dyn Fn(Event)>) -> Result<Run> {
        let mut env = self
            .address
            .env(Dirs::from_environment()?, command_line, emit)?;
        env.only_collects = true;
        let session = Session::open(env, &self.address.target, Intent::Write).await?;
        Run::new(session, self.options).await
    }
}

pub(super) fn write_all(session: &Session, options: &RunOptions, policy: &Policy) -> Result<()> {
    let target = match session.target().work() {
        Some(work) => TargetName::Work(WorkRef {
            task: Some(work.task.clone()),
            half: Some(work.half),
        }),
        None => session.name().clone(),
    };
    let ticket = Ticket {
        address: RunAddress::new(target, session.env(), None),
        options: options.clone(),
    };
    for request in awaited_requests(session, policy) {
        store::write_json(&request.dir.join(FILE), &ticket)?;
    }
    Ok(())
}
