//! A fix loses nothing, leaks nothing, and is a commit that the project accepts.

#![expect(
    clippy::unwrap_used,
    reason = "a set-up that cannot be made should fail the test on the spot"
)]

mod damage;
mod git_settings;
mod house_rules;
mod screening;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use nix::sys::signal::Signal;

use crate::support::*;

const FILE: &str = ".agent-loop.toml";

/// What the commits since `start` do to which files.
fn changes_since(place: &Place, start: &str) -> String {
    place.git(&format!("log --format= --name-status {start}..HEAD"))
}

/// A coder that runs this script, and then gives the honest reply.
fn coder_runs(world: &World, script: &str) {
    let script = script.to_owned();
    world.agent("dev", move |call| {
        format!("{{ {script}\n}} >&2\n{}", honest_coder(call))
    });
}

fn write_script(place: &Place, path: &str, text: &str) {
    place.write(path, format!("#!/bin/sh\n{text}\n"));
    std::fs::set_permissions(place.repo.join(path), PermissionsExt::from_mode(0o755)).unwrap();
}

/// The folder in which the state file with this ending lies.
fn folder_of(world: &World, ending: &str) -> PathBuf {
    world.state_files(ending)[0]
        .parent()
        .map(Path::to_owned)
        .unwrap()
}
