//! A child under the shim, as its parent sees it.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{ChildStderr, ChildStdout, Command};

use super::{Exit, Launch, shim};

/// How long output is still read after the shim has gone, should a stray process hold the pipes.
const LEAKED_PIPE_WAIT: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Dropping it kills the child and all its descendants.
pub struct Child {
    shim: tokio::process::Child,
    lifeline: UnixStream,
    stdout: Pipe<ChildStdout>,
    stderr: Pipe<ChildStderr>,
}

struct Pipe<R> {
    reader: Option<R>,
    buffer: Vec<u8>,
}

impl<R: AsyncRead + Unpin> Pipe<R> {
    fn new(reader: Option<R>) -> Self {
        Self { reader, buffer: vec![0; 64 * 1024] }
    }

    async fn fill(&mut self) -> usize {
        let Some(reader) = &mut self.reader else { return std::future::pending().await };
        let length = reader.read(&mut self.buffer).await.unwrap_or(0);
        if length == 0 {
            self.reader = None;
        }
        length
    }
}

impl Child {
    pub fn spawn(launch: &Launch) -> Result<Self> {
        let (lifeline, theirs) = UnixStream::pair()?;
        let mut command = Command::new(own_binary()?);
        command.arg0(shim::NAME).arg(shim::ARGUMENT).arg(if launch.pty { "pty" } else { "pipe" });
        command.arg(launch.stdin.as_deref().unwrap_or(Path::new("/dev/null"))).arg(&launch.program).args(&launch.args);
        launch.prepare(command.stdin(OwnedFd::from(theirs)));
        let mut shim = command.spawn().with_context(|| format!("cannot start {}", launch.program.display()))?;
        Ok(Self { stdout: Pipe::new(shim.stdout.take()), stderr: Pipe::new(shim.stderr.take()), shim, lifeline })
    }

    /// The next piece of output, or `None` once the child has ended. Safe to cancel.
    pub async fn read(&mut self) -> Option<(Stream, &[u8])> {
        while self.stdout.reader.is_some() || self.stderr.reader.is_some() {
            let gone = async {
                let _ = self.shim.wait().await;
                tokio::time::sleep(LEAKED_PIPE_WAIT).await;
            };
            let (stream, length) = tokio::select! {
                length = self.stdout.fill() => (Stream::Stdout, length),
                length = self.stderr.fill() => (Stream::Stderr, length),
                () = gone => return None,
            };
            match stream {
                _ if length == 0 => {}
                Stream::Stdout => return Some((stream, &self.stdout.buffer[..length])),
                Stream::Stderr => return Some((stream, &self.stderr.buffer[..length])),
            }
        }
        None
    }

    /// SIGTERM, and SIGKILL after a grace period. Returns once everything is gone.
    pub async fn stop(mut self) -> Exit {
        let _ = self.lifeline.write_all(b"T");
        while self.read().await.is_some() {}
        self.wait().await
    }

    /// SIGKILL at once. Returns once everything is gone.
    pub async fn kill(mut self) -> Exit {
        let _ = self.lifeline.shutdown(Shutdown::Write);
        while self.read().await.is_some() {}
        self.wait().await
    }

    pub async fn wait(mut self) -> Exit {
        let status = self.shim.wait().await;
        let mut report = Vec::new();
        let _ = self.lifeline.read_to_end(&mut report);
        // No report means that the shim itself was killed, which must not pass for success.
        serde_json::from_slice(&report).unwrap_or(match status.map(Exit::from) {
            Ok(Exit::Signal(signal)) => Exit::Signal(signal),
            _ => Exit::NotStarted("its supervisor failed".into()),
        })
    }
}

impl Drop for Child {
    /// Blocks for the few milliseconds of the sweep, so that nothing is still running when we exit.
    fn drop(&mut self) {
        let _ = self.lifeline.shutdown(Shutdown::Both);
        (self.stdout.reader, self.stderr.reader) = (None, None);
        let deadline = Instant::now() + shim::GRACE;
        while matches!(self.shim.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// On Linux the link still works after an upgrade has replaced the file.
fn own_binary() -> io::Result<PathBuf> {
    let link = Path::new("/proc/self/exe");
    if link.exists() { Ok(link.into()) } else { std::env::current_exe() }
}
