//! One run's folder: replies that are not yet recorded, and effects that are not yet confirmed.
//! It saves work from being lost or repeated, and never decides a verdict.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Dirs, Lock, entries, read_json, remove_file, write_json};
use crate::error::{Failure, FailureKind};
use crate::platform::read_proc;

#[derive(Debug, Clone)]
pub struct Journal {
    dir: PathBuf,
}

/// The lock by which one process owns a run.
pub struct RunLock {
    lock: Lock,
    journal: Journal,
}

/// Clears the holder's note, since a server process outlives its lock and must not seem to hold it.
impl Drop for RunLock {
    fn drop(&mut self) {
        let _ = self.lock.sign("");
        self.journal.notify_watchers();
    }
}

/// An effect in the outbox.
pub struct Queued<T> {
    pub identity: String,
    pub effect: T,
    path: PathBuf,
}

impl<T> Queued<T> {
    pub fn confirm(self) -> Result<()> {
        remove_file(&self.path)
    }
}

impl Journal {
    /// Creates nothing until something is written.
    pub fn of(dirs: &Dirs, run: &str) -> Self {
        Self::at(dirs.runs().join(run))
    }

    pub fn at(dir: PathBuf) -> Self {
        Self { dir }
    }

    pub fn all(dirs: &Dirs) -> Vec<Self> {
        entries(&dirs.runs())
            .into_iter()
            .filter(|dir| dir.is_dir())
            .map(Self::at)
            .collect()
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn name(&self) -> String {
        self.dir
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    pub fn logs(&self) -> PathBuf {
        self.dir.join("logs")
    }

    pub fn repairs(&self) -> PathBuf {
        self.dir.join("repairs")
    }

    /// The host's request folders.
    pub fn requests(&self) -> PathBuf {
        self.dir.join("requests")
    }

    /// The checkouts that the host's requests name.
    pub fn host_checkouts(&self) -> PathBuf {
        self.dir.join("host")
    }

    pub fn coder_checkout(&self) -> PathBuf {
        self.dir.join("coder")
    }

    pub fn lock_file(&self) -> PathBuf {
        self.dir.join("lock")
    }

    /// Tells whoever watches the folder of all runs that this run has changed.
    pub fn notify_watchers(&self) {
        let _ = std::fs::File::open(&self.dir)
            .and_then(|dir| dir.set_modified(std::time::SystemTime::now()));
    }

    pub fn try_lock(&self) -> Result<Option<Lock>> {
        Lock::try_take(&self.lock_file())
    }

    /// Makes this the only run on `target`. The error names the process that already holds it.
    pub fn lock(&self, target: &str, command: &str) -> Result<RunLock> {
        let Some(mut lock) = self.try_lock()? else {
            let holder = std::fs::read_to_string(self.lock_file()).unwrap_or_default();
            let message = format!("another run holds {target}: {holder}");
            return Err(Failure::of(
                FailureKind::Locked,
                message,
                "wait for it to end, or stop it; `agent-loop status` shows how far it is",
            )
            .into());
        };
        lock.sign(&format!(
            "process {}, since {:.0}, `{command}`",
            std::process::id(),
            jiff::Timestamp::now()
        ))?;
        self.notify_watchers();
        Ok(RunLock {
            lock,
            journal: self.clone(),
        })
    }

    /// The process that is running on this target, if one is. Asking takes no lock, since that
    /// could make a real run fail to get the lock.
    pub fn holder(&self) -> Option<u32> {
        let note = std::fs::read_to_string(self.lock_file()).ok()?;
        let pid: u32 = note
            .strip_prefix("process ")?
            .split(',')
            .next()?
            .parse()
            .ok()?;
        let exists =
            nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid.try_into().ok()?), None).is_ok();
        // In a container, nothing may ever reap a detached run.
        let is_zombie = read_proc(format!("{pid}/stat")).is_some_and(|stat| stat.contains(") Z "));
        (exists && !is_zombie).then_some(pid)
    }

    /// Whether the run's lock was taken by the server, which has other runs too.
    pub fn is_held_by_server(&self) -> bool {
        let note = std::fs::read_to_string(self.lock_file()).unwrap_or_default();
        let command = note.split_once('`').map_or("", |(_, command)| command);
        let mut words = command.trim_end_matches('`').split(' ').skip(1);
        words.find(|word| !word.starts_with('-')) == Some("serve")
    }

    fn file(&self, name: &str) -> PathBuf {
        self.dir.join(format!("{name}.json"))
    }

    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        read_json(&self.file(name))
    }

    pub fn changed_at(&self, name: &str) -> Option<jiff::Timestamp> {
        let metadata = self.file(name).metadata().ok()?;
        metadata.modified().ok()?.try_into().ok()
    }

    pub fn write(&self, name: &str, data: &impl Serialize) -> Result<()> {
        write_json(&self.file(name), data)
    }

    pub fn turn<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.read(&format!("turns/{key}"))
    }

    pub fn has_turn(&self, key: &str) -> bool {
        self.file(&format!("turns/{key}")).exists()
    }

    pub fn save_turn(&self, key: &str, reply: &impl Serialize) -> Result<()> {
        self.write(&format!("turns/{key}"), reply)
    }

    /// Removes a saved reply, so that the same request is sent again.
    pub fn forget_turn(&self, key: &str) -> Result<()> {
        self.remove(&format!("turns/{key}"))
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        remove_file(&self.file(name))
    }

    /// Puts an effect at the end of the outbox, unless an effect of that identity is waiting.
    /// Returns whether the effect was added.
    pub fn enqueue(&self, identity: &str, effect: &impl Serialize) -> Result<bool> {
        let waiting = self.outbox_files();
        let names = || waiting.iter().filter_map(|path| place_and_identity(path));
        if names().any(|(_, queued)| queued == identity) {
            return Ok(false);
        }
        let place = names().map(|(place, _)| place).max().unwrap_or(0) + 1;
        self.write(&format!("outbox/{place:06}-{identity}"), effect)?;
        Ok(true)
    }

    /// The waiting effects, oldest first.
    pub fn outbox<T: DeserializeOwned>(&self) -> Result<Vec<Queued<T>>> {
        let mut queued = Vec::new();
        for path in self.outbox_files() {
            let identity = place_and_identity(&path)
                .map(|(_, identity)| identity.to_owned())
                .unwrap_or_default();
            if let Some(effect) = read_json(&path)? {
                queued.push(Queued {
                    identity,
                    effect,
                    path,
                });
            }
        }
        Ok(queued)
    }

    pub fn outbox_files(&self) -> Vec<PathBuf> {
        entries(&self.dir.join("outbox"))
            .into_iter()
            .filter(|path| place_and_identity(path).is_some())
            .collect()
    }
}

fn place_and_identity(path: &Path) -> Option<(u32, &str)> {
    let (place, identity) = path
        .file_name()?
        .to_str()?
        .strip_suffix(".json")?
        .split_once('-')?;
    Some((place.parse().ok()?, identity))
}
