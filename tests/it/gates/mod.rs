//! A pass means what it would mean in the user's own checkout of the commit, and a failure that is not the code's
//! costs no coder.

#![expect(
    clippy::unwrap_used,
    reason = "a set-up that cannot be made should fail the test on the spot"
)]

mod clones;
mod environments;
mod failures;
mod own_settings;

use std::path::PathBuf;

use crate::support::*;

const FILE: &str = ".agent-loop.toml";

/// A world in which only the gate can object.
fn lenient(base: &[(&str, &str)]) -> World {
    let world = World::with_base(base);
    world.agent("rev", Call::approve);
    world
}

/// A program of this machine. A full run does not accept that it is missing.
fn installed(name: &str) -> Option<PathBuf> {
    let found = which::which(name).ok();
    assert!(
        found.is_some() || std::env::var_os("AGENT_LOOP_FULL_MATRIX").is_none(),
        "{name} is not installed"
    );
    found
}

fn gate(command: &str) -> String {
    format!("test_command = '''{command} '''\n")
}
