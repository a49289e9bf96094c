//! Describes a process that is to be started.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use super::environment;
use super::environment::Environment;
use super::scope::Scope;

/// A program, and how to start it.
#[derive(Debug, Clone, Default)]
pub struct Launch {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub dir: Option<PathBuf>,
    pub environment: Environment,
    /// A file rather than a pipe, so that a child that never reads it cannot block us.
    pub stdin: Option<PathBuf>,
    /// Give the child a terminal for output, which then all arrives as stdout.
    pub pty: bool,
    /// Holds the child to limits. Only a child under the shim can have a scope.
    pub scope: Option<Arc<Scope>>,
}

impl Launch {
    pub fn new(
        program: impl Into<OsString>,
        args: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        Self {
            program: program.into(),
            args: args.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    pub(super) fn prepare(&self, command: &mut tokio::process::Command) {
        tracing::debug!(program = ?self.program, args = environment::secrets().scrub(&format!("{:?}", self.args)), dir = ?self.dir, "starting");
        self.environment.apply(command.as_std_mut());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(dir) = &self.dir {
            command.current_dir(dir).env("PWD", dir);
        }
    }
}
