//! The shim: this same binary, standing between us and a child.
//!
//! Its stdin is a socket to us. When that closes, as it does even if we are killed with SIGKILL,
//! the shim kills the child and everything that the child started. On Linux it is a subreaper, so
//! descendants that left the session are found too; elsewhere it reaches the process group.
//!
//! In a scope it is the first process in and the last out, so it can still read the counters.
//! `systemd-run` exits 1 for its own failures too: only the shim's [`Report`] says how a child ended.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use std::{io, thread};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use super::cgroup::{Cgroup, Meter};
use super::report::{Exit, Report};
use crate::platform::{Platform, proc_path, read_proc};

/// The first argument that makes this binary a shim. `pty` or `pipe`, its scope's name or nothing,
/// the stdin file and the command follow.
pub const ARGUMENT: &str = "--internal-shim";
/// The shim's process name. Since it differs from ours, `pkill agent-loop` leaves the shim alive to clean up.
pub(super) const NAME: &str = "loop-shim";
/// The time between SIGTERM and SIGKILL, and also how long killed processes may take to vanish.
pub(super) const GRACE: Duration = Duration::from_secs(2);
/// How often a scope's counters are read. A child that has hit a limit may well go on trying for ever.
const COUNTER_INTERVAL: Duration = Duration::from_millis(250);

/// What the shim can be told, as one byte.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Order {
    Terminate = b'T',
    Kill = b'K',
}

pub fn main(args: &[OsString]) -> ExitCode {
    let [output, unit, stdin, program, args @ ..] = args else {
        return ExitCode::FAILURE;
    };
    let Ok(mut parent_socket) = io::stdin().as_fd().try_clone_to_owned().map(File::from) else {
        return ExitCode::FAILURE;
    };
    let cgroup = if unit.is_empty() {
        None
    } else {
        Cgroup::own().filter(|own| unit == own.name())
    };
    let meter = cgroup.clone().map(Meter::start);
    let run = || {
        if !unit.is_empty() && meter.is_none() {
            return Err(io::Error::other("it was not put in its scope"));
        }
        let mut command = Command::new(program);
        command
            .args(args)
            .stdin(open_stdin(stdin)?)
            .process_group(0);
        supervise(
            command,
            output == "pty",
            parent_socket.try_clone()?,
            meter.clone(),
        )
    };
    let exit = run().unwrap_or_else(|error| Exit::NotStarted(error.to_string()));
    let report = Report {
        exit,
        counters: meter.as_ref().map(Meter::read),
        cgroup,
    };
    let sent = serde_json::to_vec(&report)
        .map_err(Into::into)
        .and_then(|bytes| parent_socket.write_all(&bytes));
    // This kills any process that forked too fast to be found, and the shim itself.
    if let Some(cgroup) = &report.cgroup {
        cgroup.kill();
    }
    if sent.is_ok() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

/// The file may be a pipe whose writer has been killed, and a plain `open` would then wait for ever.
fn open_stdin(path: &OsStr) -> io::Result<File> {
    let file = File::options()
        .read(true)
        .custom_flags(OFlag::O_NONBLOCK.bits())
        .open(path)?;
    fcntl(&file, FcntlArg::F_SETFL(OFlag::empty()))?;
    Ok(file)
}

fn supervise(
    mut command: Command,
    wants_terminal: bool,
    parent_socket: File,
    meter: Option<Meter>,
) -> io::Result<Exit> {
    // A new session gets no signal sent to our group, and has no terminal for a child to prompt on.
    nix::unistd::setsid()?;
    if Platform::current() == Platform::Linux {
        adopt_orphans()?;
    }

    let copier = if wants_terminal {
        Some(attach_terminal(&mut command)?)
    } else {
        None
    };
    let is_scoped = meter.is_some();
    // The thread starts before the child, which may use up the tasks that a scope allows.
    let (announce, started) = mpsc::channel();
    spawn_thread(move || {
        if let Ok(target) = started.recv() {
            await_orders(&parent_socket, target, meter.as_ref());
        }
    })?;
    let child = if is_scoped {
        with_highest_oom_score(|| command.spawn())
    } else {
        command.spawn()
    };
    let target = Pid::from_raw(child?.id() as i32);
    // The command holds the terminal open.
    drop(command);
    // Signals are blocked only now, since a child inherits the mask.
    block_signals();
    let _ = announce.send(target);

    let exit = loop {
        match waitpid(None, None) {
            Ok(WaitStatus::Exited(pid, code)) if pid == target => break Exit::Code(code),
            Ok(WaitStatus::Signaled(pid, signal, _)) if pid == target => {
                break Exit::Signal(signal as i32);
            }
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => break Exit::NotStarted(error.to_string()),
        }
    };
    kill_descendants(target);
    if let Some(copier) = copier {
        let _ = copier.join();
    }
    Ok(exit)
}

fn attach_terminal(command: &mut Command) -> io::Result<JoinHandle<()>> {
    let size = nix::pty::Winsize {
        ws_row: 50,
        ws_col: 10_000,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    let terminal = nix::pty::openpty(&size, None)?;
    command
        .stdout(Stdio::from(terminal.slave.try_clone()?))
        .stderr(Stdio::from(terminal.slave.try_clone()?));
    let mut master = File::from(terminal.master.try_clone()?);
    let mut stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    // A closed terminal reads as an error rather than as the end.
    spawn_thread(move || drop(io::copy(&mut master, &mut stdout)))
}

fn spawn_thread(work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    thread::Builder::new().spawn(|| {
        block_signals();
        work();
    })
}

fn block_signals() {
    let _ = SigSet::from_iter([Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP]).thread_block();
}

/// The process that `start` spawns inherits this score, so the kernel kills it before the shim when memory runs out.
fn with_highest_oom_score<T>(start: impl FnOnce() -> T) -> T {
    let Some(score) = proc_path("self/oom_score_adj") else {
        return start();
    };
    let own = std::fs::read(&score).and_then(|own| std::fs::write(&score, "1000").map(|()| own));
    let started = start();
    let _ = own.and_then(|own| std::fs::write(&score, own));
    started
}

/// Ends the child when told to, when the parent's socket closes, or when it has hit a limit.
fn await_orders(mut parent_socket: &File, target: Pid, meter: Option<&Meter>) {
    let mut patience = meter.map(|_| COUNTER_INTERVAL);
    let mut is_terminating = false;
    loop {
        let timeout = patience
            .and_then(|time| time.try_into().ok())
            .unwrap_or(PollTimeout::NONE);
        let mut order = [0];
        match poll(
            &mut [PollFd::new(parent_socket.as_fd(), PollFlags::POLLIN)],
            timeout,
        ) {
            Err(Errno::EINTR) => {}
            Ok(0)
                if is_terminating
                    || meter.is_some_and(|meter| meter.read().exhaustion().is_some()) =>
            {
                break;
            }
            Ok(0) => {}
            _ if !matches!(parent_socket.read(&mut order), Ok(1)) => {
                // Nobody is left to report to.
                if let Some(meter) = meter {
                    meter.cgroup.kill();
                }
                break;
            }
            _ if order == [Order::Terminate as u8] => {
                let _ = kill(target, Signal::SIGTERM);
                patience = Some(GRACE);
                is_terminating = true;
            }
            _ => break,
        }
    }
    let _ = killpg(target, Signal::SIGKILL);
    let _ = kill(target, Signal::SIGKILL);
}

/// Kills descendants until none is left. The children of each killed process become the shim's own.
fn kill_descendants(target: Pid) {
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

#[cfg(not(target_os = "linux"))]
fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

/// Reads every process's parent, since not all kernels have `/proc/self/task/*/children`.
fn children() -> Vec<Pid> {
    let me = std::process::id().to_string();
    let child = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = read_proc(format!("{pid}/stat"))?;
        let (_, after_name) = stat.rsplit_once(") ")?;
        let parent = after_name.split(' ').nth(1)?;
        (parent == me).then(|| Pid::from_raw(pid))
    };
    match proc_path("").map(std::fs::read_dir) {
        Some(Ok(entries)) => entries.flatten().filter_map(child).collect(),
        Some(Err(_)) | None => Vec::new(),
    }
}
