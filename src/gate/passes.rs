//! Remembers the trees on which the gate has passed.
//! A failure is never kept: its cause may have been the machine.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::GateOutcome;
use super::manifests::fingerprint;
use crate::config::Settings;
use crate::git::{Pool, RefCopies};
use crate::store;
use crate::text::{digest, sorted_json};

pub struct Passes {
    dir: PathBuf,
    /// All that decides a result, apart from the tree.
    gate: String,
}

impl Passes {
    /// Passes are kept beside the gate's checkouts, so that `clean` removes both.
    pub fn of(pool: &Pool, settings: &Settings, copied: &[PathBuf], refs: &RefCopies) -> Self {
        // The user's own files may be links, which `fingerprint` would not read.
        let copied = fingerprint(
            Path::new("/"),
            copied.iter().filter_map(|file| file.canonicalize().ok()),
        );
        let gate = json!([
            settings.gate_checks(),
            settings.test_workdir,
            settings.setup_command,
            copied,
            refs.as_str()
        ]);
        Self {
            dir: pool.dir().join("passes"),
            gate: sorted_json(&gate).to_string(),
        }
    }

    pub fn find(&self, tree: &str) -> Option<GateOutcome> {
        let mut outcome: GateOutcome = store::read_json(&self.file(tree)).ok().flatten()?;
        for check in &mut outcome.checks {
            check.part.reused = true;
        }
        Some(outcome)
    }

    pub fn keep(&self, tree: &str, outcome: &GateOutcome) -> Result<()> {
        if outcome.passed() {
            store::write_json(&self.file(tree), outcome)
        } else {
            Ok(())
        }
    }

    fn file(&self, tree: &str) -> PathBuf {
        self.dir
            .join(format!("{}.json", digest(&[tree, &self.gate])))
    }
}
