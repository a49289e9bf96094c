//! Starts child processes, and makes sure that none outlives its purpose.

mod capture;
mod cgroup;
mod child;
pub mod environment;
pub mod scope;
pub mod shim;
pub mod tmux;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
pub use capture::{CappedLog, Lines, Tail};
pub use child::{Child, Stream};
pub use environment::Environment;
pub use shim::{Exit, Report};
use tokio::io::{AsyncRead, AsyncReadExt};

/// A program, and how to start it.
#[derive(Debug, Clone, Default)]
pub struct Launch {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub dir: Option<PathBuf>,
    pub environment: Environment,
    /// A file rather than a pipe, so that a child that never reads it cannot block us.
    pub stdin: Option<PathBuf>,
    /// Give it a terminal for output, which then all arrives as stdout.
    pub pty: bool,
    /// Holds it to limits. Only a [`Child`] can have one.
    pub scope: Option<Arc<scope::Scope>>,
}

/// Whether a short command runs under the shim.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Supervision {
    /// It dies with us, descendants included, and has no terminal.
    Shim,
    /// It only reads, or needs the terminal for a passphrase.
    Direct,
    /// It changes the user's files, so it runs to its end whatever happens to us.
    Uninterruptible,
}

#[derive(Debug)]
pub struct Output {
    pub exit: Exit,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// A command printed more than its caller can hold.
#[derive(Debug, thiserror::Error)]
#[error("it printed more than {0} bytes")]
pub struct TooMuchOutput(pub usize);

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

    /// Runs a command to its end, within a deadline and a limit on its stdout.
    pub async fn output(
        &self,
        supervision: Supervision,
        deadline: Duration,
        limit: usize,
    ) -> Result<Output> {
        let run = async {
            match supervision {
                Supervision::Shim => self.output_under_shim(limit).await,
                Supervision::Direct | Supervision::Uninterruptible => {
                    self.output_directly(supervision, limit).await
                }
            }
        };
        tokio::time::timeout(deadline, run)
            .await
            .with_context(|| format!("no answer within {} s", deadline.as_secs()))?
    }

    async fn output_under_shim(&self, limit: usize) -> Result<Output> {
        let mut child = Child::spawn(self)?;
        let (mut stdout, mut stderr) = (Vec::new(), Tail::default());
        while let Some((stream, bytes)) = child.read().await {
            match stream {
                Stream::Stdout if stdout.len() + bytes.len() > limit => bail!(TooMuchOutput(limit)),
                Stream::Stdout => stdout.extend_from_slice(bytes),
                Stream::Stderr => stderr.push(bytes),
            }
        }
        Ok(Output {
            exit: child.wait().await.exit,
            stdout,
            stderr: stderr.text(),
        })
    }

    async fn output_directly(&self, supervision: Supervision, limit: usize) -> Result<Output> {
        let mut command = tokio::process::Command::new(&self.program);
        self.prepare(command.args(&self.args));
        command.stdin(
            self.stdin
                .as_ref()
                .map(std::fs::File::open)
                .transpose()?
                .map_or_else(Stdio::null, Stdio::from),
        );
        if supervision == Supervision::Direct {
            command.kill_on_drop(true);
        } else {
            command.process_group(0);
        }
        let mut child = match command.spawn() {
            Ok(child) => child,
            Err(error) => {
                return Ok(Output {
                    exit: Exit::NotStarted(error.to_string()),
                    stdout: Vec::new(),
                    stderr: String::new(),
                });
            }
        };
        let (stdout, stderr) = tokio::try_join!(
            read_all(child.stdout.take(), limit),
            read_all(child.stderr.take(), 16 << 20)
        )?;
        Ok(Output {
            exit: child.wait().await?.into(),
            stdout,
            stderr: String::from_utf8_lossy(&stderr).into_owned(),
        })
    }

    fn prepare(&self, command: &mut tokio::process::Command) {
        tracing::debug!(program = ?self.program, args = environment::secrets().scrub(&format!("{:?}", self.args)), dir = ?self.dir, "starting");
        self.environment.apply(command.as_std_mut());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(dir) = &self.dir {
            command.current_dir(dir).env("PWD", dir);
        }
    }
}

async fn read_all(pipe: Option<impl AsyncRead + Unpin>, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if pipe
        .context("the pipe is missing")?
        .take(limit as u64 + 1)
        .read_to_end(&mut bytes)
        .await?
        > limit
    {
        bail!(TooMuchOutput(limit));
    }
    Ok(bytes)
}
