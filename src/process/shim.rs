//! The shim: this same binary, standing between us and a child.
//!
//! Its stdin is a socket to us. When that closes, as it does even if we are killed with SIGKILL,
//! the shim kills the child and everything that the child started. On Linux it is a subreaper, so
//! descendants that left the session are found too; elsewhere it reaches the process group.

use std::ffi::OsString;
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::{SigSet, Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

/// The first argument that makes this binary a shim. `pty` or `pipe`, the stdin file and the
/// command follow.
pub const ARGUMENT: &str = "--internal-shim";
/// Its process name. With one of its own, `pkill agent-loop` leaves the shim alive to clean up.
pub(super) const NAME: &str = "loop-shim";
/// Between SIGTERM and SIGKILL, and again for the killed to vanish.
pub(super) const GRACE: Duration = Duration::from_secs(2);

/// How a child ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    NotStarted(String),
}

impl Exit {
    pub fn code(&self) -> Option<i32> {
        if let Self::Code(code) = self { Some(*code) } else { None }
    }

    pub fn success(&self) -> bool {
        self.code() == Some(0)
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        status.code().map_or_else(|| Self::Signal(status.signal().unwrap_or_default()), Self::Code)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(formatter, "exited with {code}"),
            Self::Signal(signal) => write!(formatter, "was killed by signal {signal}"),
            Self::NotStarted(why) => write!(formatter, "could not start: {why}"),
        }
    }
}

pub fn main(args: &[OsString]) -> ExitCode {
    let run = || -> io::Result<()> {
        let mut lifeline = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        let exit = supervise(args, &lifeline).unwrap_or_else(|error| Exit::NotStarted(error.to_string()));
        lifeline.write_all(&serde_json::to_vec(&exit)?)
    };
    if run().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn supervise(args: &[OsString], lifeline: &UnixStream) -> io::Result<Exit> {
    let [output, stdin, program, args @ ..] = args else { return Err(io::ErrorKind::InvalidInput.into()) };
    // Out of reach of signals to our group, and with no terminal for a child to prompt on.
    nix::unistd::setsid()?;
    adopt_orphans()?;

    let mut command = Command::new(program);
    command.args(args).stdin(File::open(stdin)?).process_group(0);
    let copier = if output == "pty" { Some(attach_terminal(&mut command)?) } else { None };
    let target = Pid::from_raw(command.spawn()?.id() as i32);
    // It holds the terminal open.
    drop(command);

    // Only now, since a child inherits the mask.
    SigSet::from_iter([Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP]).thread_block()?;
    let lifeline = lifeline.try_clone()?;
    thread::spawn(move || obey(lifeline, target));

    let exit = loop {
        match waitpid(None, None) {
            Ok(WaitStatus::Exited(pid, code)) if pid == target => break Exit::Code(code),
            Ok(WaitStatus::Signaled(pid, signal, _)) if pid == target => break Exit::Signal(signal as i32),
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => break Exit::NotStarted(error.to_string()),
        }
    };
    sweep(target);
    if let Some(copier) = copier {
        let _ = copier.join();
    }
    Ok(exit)
}

fn attach_terminal(command: &mut Command) -> io::Result<JoinHandle<()>> {
    let size = nix::pty::Winsize { ws_row: 50, ws_col: 10_000, ws_xpixel: 0, ws_ypixel: 0 };
    let terminal = nix::pty::openpty(&size, None)?;
    command.stdout(Stdio::from(terminal.slave.try_clone()?)).stderr(Stdio::from(terminal.slave.try_clone()?));
    let mut master = File::from(terminal.master.try_clone()?);
    let mut stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    // A closed terminal reads as an error rather than as the end.
    Ok(thread::spawn(move || drop(io::copy(&mut master, &mut stdout))))
}

/// A byte asks for a polite end; a closed socket means now.
fn obey(mut lifeline: UnixStream, target: Pid) {
    if matches!(lifeline.read(&mut [0]), Ok(1)) {
        let _ = kill(target, Signal::SIGTERM);
        let _ = lifeline.set_read_timeout(Some(GRACE));
        let _ = lifeline.read(&mut [0]);
    }
    let _ = killpg(target, Signal::SIGKILL);
    let _ = kill(target, Signal::SIGKILL);
}

/// Kills descendants until none is left. Each death hands us the next generation.
fn sweep(target: Pid) {
    let _ = killpg(target, Signal::SIGKILL);
    let deadline = Instant::now() + GRACE;
    while let Ok(status) = waitpid(None, Some(WaitPidFlag::WNOHANG)) {
        if status == WaitStatus::StillAlive {
            if Instant::now() > deadline {
                return;
            }
            for child in children() {
                let _ = kill(child, Signal::SIGKILL);
            }
            thread::sleep(Duration::from_millis(1));
        }
    }
}

#[cfg(target_os = "linux")]
fn adopt_orphans() -> io::Result<()> {
    nix::sys::prctl::set_name(&std::ffi::CString::new(NAME)?)?;
    Ok(nix::sys::prctl::set_child_subreaper(true)?)
}

/// Reads every process's parent, since not all kernels have `/proc/self/task/*/children`.
#[cfg(target_os = "linux")]
fn children() -> Vec<Pid> {
    let me = std::process::id().to_string();
    let child = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let is_mine = String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(1)? == me;
        is_mine.then(|| Pid::from_raw(pid))
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}

#[cfg(not(target_os = "linux"))]
fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn children() -> Vec<Pid> {
    Vec::new()
}
