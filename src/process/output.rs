//! Runs a short command to its end, and collects its output.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::io::{AsyncRead, AsyncReadExt};

use super::capture::Tail;
use super::child::{Child, Stream};
use super::clock;
use super::launch::Launch;
use super::report::Exit;

/// Whether a short command runs under the shim.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Supervision {
    /// The command dies with us, descendants included, and has no terminal.
    Shim,
    /// The command only reads, or needs the terminal for a passphrase.
    Direct,
    /// The command changes the user's files, so it runs to its end whatever happens to us.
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
        clock::timeout(deadline, run)
            .await
            .with_context(|| format!("no answer within {} s", deadline.as_secs()))?
    }

    async fn output_under_shim(&self, limit: usize) -> Result<Output> {
        let mut child = Child::spawn(self)?;
        let mut stdout = Vec::new();
        let mut stderr = Tail::default();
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
        match &self.stdin {
            Some(file) => command.stdin(std::fs::File::open(file)?),
            None => command.stdin(Stdio::null()),
        };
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
}

async fn read_all(pipe: Option<impl AsyncRead + Unpin>, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let pipe = pipe.context("the pipe is missing")?;
    pipe.take(limit as u64 + 1).read_to_end(&mut bytes).await?;
    if bytes.len() > limit {
        bail!(TooMuchOutput(limit));
    }
    Ok(bytes)
}
