//! The environment in which the server acts on a run.

use std::rc::Rc;

use anyhow::Result;

use crate::store::Dirs;
use crate::workflow::env::command::CommandEnv;
use crate::workflow::targets::address::RunAddress;

/// The command that others are shown as the holder of a run's lock.
pub const SERVER: &str = "agent-loop serve";

pub fn server_env(dirs: &Dirs, address: &RunAddress) -> Result<CommandEnv> {
    address.env(dirs.clone(), SERVER.into(), Rc::new(drop))
}
