//! A child under the shim, as its parent sees it.

use std::fs::File;
use std::io;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{ChildStderr, ChildStdout, Command};

use super::clock;
use super::launch::Launch;
use super::report::{Exit, Report};
use super::scope::Scope;
use super::shim;
use super::shim::Order;
use crate::engine::containment::Counters;
use crate::platform::proc_path;

/// How long output is still read after the shim has gone, should a stray process hold the pipes.
const LEAKED_PIPE_WAIT: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Dropping this kills the child and all its descendants.
pub struct Child {
    shim: tokio::process::Child,
    /// A socket, used as a plain file because agents' sandboxes forbid most socket calls.
    shim_socket: Option<File>,
    scope_handle: ScopeHandle,
    stdout: Pipe<ChildStdout>,
    stderr: Pipe<ChildStderr>,
}

/// Reaches a scope from outside, for when the shim inside it is killed or starved.
struct ScopeHandle {
    scope: Option<Arc<Scope>>,
    counters: Option<Counters>,
}

impl ScopeHandle {
    /// Keeps the counters first, since they vanish with the last process.
    fn kill_all(&mut self) {
        if let Some(meter) = self.scope.as_deref().and_then(Scope::meter) {
            self.counters.get_or_insert_with(|| meter.read());
            meter.cgroup.kill();
        }
    }
}

struct Pipe<R> {
    reader: Option<R>,
    buffer: Vec<u8>,
}

impl<R: AsyncRead + Unpin> Pipe<R> {
    fn new(reader: Option<R>) -> Self {
        Self {
            reader,
            buffer: vec![0; 64 * 1024],
        }
    }

    async fn fill(&mut self) -> usize {
        let Some(reader) = &mut self.reader else {
            return std::future::pending().await;
        };
        let length = reader.read(&mut self.buffer).await.unwrap_or(0);
        if length == 0 {
            self.reader = None;
        }
        length
    }
}

impl Child {
    pub fn spawn(launch: &Launch) -> Result<Self> {
        let (shim_socket, theirs) = UnixStream::pair()?;
        let mut command = shim_command(launch.scope.as_deref())?;
        command
            .arg(shim::ARGUMENT)
            .arg(if launch.pty { "pty" } else { "pipe" });
        command.arg(launch.scope.as_deref().map_or("", Scope::unit));
        command
            .arg(launch.stdin.as_deref().unwrap_or(Path::new("/dev/null")))
            .arg(&launch.program)
            .args(&launch.args);
        launch.prepare(command.stdin(OwnedFd::from(theirs)));
        let mut shim = command
            .spawn()
            .with_context(|| format!("cannot start {}", launch.program.display()))?;
        Ok(Self {
            stdout: Pipe::new(shim.stdout.take()),
            stderr: Pipe::new(shim.stderr.take()),
            shim,
            shim_socket: Some(OwnedFd::from(shim_socket).into()),
            scope_handle: ScopeHandle {
                scope: launch.scope.clone(),
                counters: None,
            },
        })
    }

    /// The shim's process id.
    pub fn pid(&self) -> Option<u32> {
        self.shim.id()
    }

    /// The next piece of output, or `None` once the child has ended. Safe to cancel.
    pub async fn read(&mut self) -> Option<(Stream, &[u8])> {
        while self.stdout.reader.is_some() || self.stderr.reader.is_some() {
            let gone = async {
                let _ = self.shim.wait().await;
                self.scope_handle.kill_all();
                clock::sleep(LEAKED_PIPE_WAIT).await;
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
    pub async fn stop(self) -> Report {
        self.end(Order::Terminate).await
    }

    /// SIGKILL at once. Returns once everything is gone.
    pub async fn kill(self) -> Report {
        self.end(Order::Kill).await
    }

    async fn end(mut self, order: Order) -> Report {
        if let Some(socket) = &mut self.shim_socket {
            let _ = socket.write_all(&[order as u8]);
        }
        let drain = async { while self.read().await.is_some() {} };
        // A shim that is throttled along with its scope cannot obey.
        if clock::timeout(shim::GRACE * 3, drain).await.is_err() {
            self.scope_handle.kill_all();
            let _ = self.shim.start_kill();
        }
        self.wait().await
    }

    pub async fn wait(mut self) -> Report {
        let status = self.shim.wait().await;
        self.scope_handle.kill_all();
        let mut report = Vec::new();
        if let Some(socket) = &mut self.shim_socket {
            let _ = socket.read_to_end(&mut report);
        }
        // With no report, the status is the shim's own or the launcher's, and must not pass for the child's.
        serde_json::from_slice(&report).unwrap_or_else(|_| {
            let exit = match status.map(Exit::from) {
                Ok(Exit::Signal(signal)) => Exit::Signal(signal),
                _ if self.scope_handle.scope.is_some() => {
                    Exit::NotStarted("systemd-run made no scope for it".into())
                }
                _ => Exit::NotStarted("its supervisor failed".into()),
            };
            Report {
                exit,
                counters: self.scope_handle.counters,
                cgroup: None,
            }
        })
    }
}

impl Drop for Child {
    /// Blocks for the few milliseconds in which the shim kills all descendants, so that nothing
    /// is still running when we exit.
    fn drop(&mut self) {
        self.shim_socket = None;
        self.stdout.reader = None;
        self.stderr.reader = None;
        self.scope_handle.kill_all();
        let deadline = Instant::now() + shim::GRACE;
        while matches!(self.shim.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// On Linux, `/proc/PID/exe` still works after an upgrade has replaced our file.
fn shim_command(scope: Option<&Scope>) -> io::Result<Command> {
    // The launcher of a scope is another process, in which `/proc/self` would mean the launcher.
    let own_folder = proc_path("self").and_then(|link| proc_path(link.read_link().ok()?));
    let program = match own_folder {
        Some(folder) => folder.join("exe"),
        None => std::env::current_exe()?,
    };
    if let Some(scope) = scope {
        let mut launcher = scope.launcher();
        launcher.arg(program);
        return Ok(launcher);
    }
    let mut command = Command::new(program);
    command.arg0(shim::NAME);
    Ok(command)
}
