//! Finds the process that holds a conversation, and its pane.

use std::path::{Path, PathBuf};

use nix::unistd::{Pid, getsid};
use serde_json::Value;

use super::engine::Engine;
use super::homes::{Conversation, Homes};
use crate::platform::{proc_path, read_proc};
use crate::process::tmux;
use crate::process::tmux::Pane;
use crate::seat::vendor::ProcessNotes;
use crate::store;

pub enum PaneLocation {
    In(Pane),
    /// The agent is suspended in this pane, or in the background, so keys would go to something else.
    Behind(Pane),
    /// This process holds the conversation, in no pane that we can see. A second process would fork it.
    OutsideTmux(u32),
    Nowhere,
}

/// The agents' processes on this machine, and the conversations that they hold.
#[derive(Default)]
pub struct RunningAgents {
    panes: Vec<Pane>,
    /// Processes, each with the id of a conversation that it says it holds.
    by_id: Vec<(u32, String)>,
    /// Processes, each with a transcript that it has open for writing.
    by_file: Vec<(u32, PathBuf)>,
    /// The transcripts that a daemon, such as codex's, has open. A daemon has no terminal, and keeps
    /// transcripts open after their client has quit.
    served: Vec<PathBuf>,
    /// The processes on a terminal that may be clients of a daemon, each with its folder.
    clients: Vec<(u32, PathBuf)>,
}

impl RunningAgents {
    /// Outside Linux, only the CLIs that write process notes are found.
    pub async fn take(homes: &Homes) -> Self {
        let mut agents = Self {
            panes: tmux::panes().await,
            ..Self::default()
        };
        for engine in Engine::all() {
            if let Some(notes) = &engine.support.process_notes {
                let files = store::entries(&homes.home(engine).join(notes.folder));
                agents.by_id.extend(
                    files
                        .iter()
                        .filter_map(|file| read_process_note(file, notes)),
                );
            }
        }
        for dir in proc_path("").iter().flat_map(|all| store::entries(all)) {
            if let Some(pid) = dir.file_name().and_then(|name| name.to_str()?.parse().ok()) {
                agents.add_process(pid, &dir);
            }
        }
        agents
    }

    /// `dir` is the process's folder in `/proc`.
    fn add_process(&mut self, pid: u32, dir: &Path) {
        let words = command_line(pid).unwrap_or_default();
        if !runs_an_agent(&words) {
            return;
        }
        // A process note is newer than the command line: /clear and /resume change the conversation.
        if self.by_id.iter().all(|(other, _)| *other != pid) {
            for pair in words.windows(2) {
                if introduces_session_id(&pair[0]) {
                    self.by_id.push((pid, pair[1].clone()));
                }
            }
        }
        if Terminal::of(pid) == Some(Terminal::Absent) {
            self.served.extend(transcripts_written(dir));
            return;
        }
        self.by_file
            .extend(transcripts_written(dir).map(|path| (pid, path)));
        if may_be_daemons_client(&words)
            && let Ok(folder) = dir.join("cwd").read_link()
        {
            self.clients.push((pid, folder));
        }
    }

    /// `spawned` holds the id and the pid of each pane that we opened for this conversation.
    pub fn find(&self, conversation: &Conversation, spawned: &[(String, u32)]) -> PaneLocation {
        let id = conversation.id();
        let mut holders = Vec::new();
        for (pid, named) in &self.by_id {
            if *named == id {
                holders.push(*pid);
            }
        }
        for (pid, path) in &self.by_file {
            if *path == conversation.path {
                holders.push(*pid);
            }
        }
        if holders.is_empty() && spawned.is_empty() {
            holders = self.only_client(conversation).unwrap_or_default();
        }
        let has_moved_on = |pane: &Pane| {
            conversation.engine.support.process_notes.is_some()
                && self
                    .by_id
                    .iter()
                    .any(|(pid, named)| session_of(*pid) == Some(pane.pid) && *named != id)
        };
        let holds_it = |pane: &&Pane| {
            holders.iter().any(|pid| session_of(*pid) == Some(pane.pid))
                || (spawned.contains(&(pane.name.pane_id.clone(), pane.pid)) && !has_moved_on(pane))
        };
        let is_behind = |pane: &Pane| {
            let mut in_pane = holders
                .iter()
                .filter(|pid| session_of(**pid) == Some(pane.pid))
                .peekable();
            in_pane.peek().is_some()
                && in_pane.all(|pid| Terminal::of(*pid) == Some(Terminal::Behind))
        };
        match self
            .panes
            .iter()
            .filter(|pane| !pane.is_dead)
            .find(holds_it)
        {
            Some(pane) if is_behind(pane) => PaneLocation::Behind(pane.clone()),
            Some(pane) => PaneLocation::In(pane.clone()),
            None => holders
                .first()
                .map_or(PaneLocation::Nowhere, |pid| PaneLocation::OutsideTmux(*pid)),
        }
    }

    /// Nothing says which client shows which of a daemon's conversations. So we match only the sole client in a
    /// folder with that folder's latest conversation. Any other conversation is resumed in a new window.
    fn only_client(&self, conversation: &Conversation) -> Option<Vec<u32>> {
        if !self.served.contains(&conversation.path) {
            return None;
        }
        let folder = conversation.dir()?.canonicalize().ok()?;
        let is_here = |path: &&PathBuf| {
            Conversation {
                engine: conversation.engine,
                path: path.into(),
            }
            .dir()
                == conversation.dir()
        };
        let latest = self.served.iter().filter(is_here).max_by_key(|path| {
            path.metadata()
                .and_then(|metadata| metadata.modified())
                .ok()
        })?;
        let holds_another = |pid: &u32| {
            let mut holders = self
                .by_id
                .iter()
                .map(|(pid, _)| *pid)
                .chain(self.by_file.iter().map(|(pid, _)| *pid));
            holders.any(|holder| session_of(holder) == session_of(*pid))
        };
        let clients: Vec<u32> = self
            .clients
            .iter()
            .filter(|(pid, client_folder)| *client_folder == folder && !holds_another(pid))
            .map(|(pid, _)| *pid)
            .collect();
        let is_one = clients
            .windows(2)
            .all(|pair| session_of(pair[0]) == session_of(pair[1]));
        (is_one && *latest == conversation.path).then_some(clients)
    }

    /// The transcript that the program in this pane is writing.
    pub fn transcript_in(&self, pane_pid: u32) -> Option<&Path> {
        self.by_file
            .iter()
            .find(|(pid, _)| session_of(*pid) == Some(pane_pid))
            .map(|(_, path)| path.as_path())
    }
}

/// Every process on a pane's terminal is in the session that the pane's first process leads.
fn session_of(pid: u32) -> Option<u32> {
    getsid(Some(Pid::from_raw(
        pid.try_into().ok().filter(|pid| *pid > 0)?,
    )))
    .ok()?
    .as_raw()
    .try_into()
    .ok()
}

/// How a process stands to its terminal.
#[derive(PartialEq, Eq)]
enum Terminal {
    Absent,
    /// The keys go to its process group.
    InFront,
    Behind,
}

impl Terminal {
    /// `None` where there is no `/proc`.
    fn of(pid: u32) -> Option<Self> {
        let stat = read_proc(format!("{pid}/stat"))?;
        match stat.rsplit(") ").next()?.split(' ').collect::<Vec<_>>()[..] {
            [_, _, _, _, "0", ..] => Some(Self::Absent),
            [state, _, group, _, _, foreground, ..] if state != "T" && group == foreground => {
                Some(Self::InFront)
            }
            _ => Some(Self::Behind),
        }
    }
}

/// `None` where there is no `/proc`.
fn command_line(pid: u32) -> Option<Vec<String>> {
    let words = read_proc(format!("{pid}/cmdline"))?;
    Some(words.split_terminator('\0').map(Into::into).collect())
}

/// The program, or the script of an interpreter, has an agent's name somewhere in its path.
fn runs_an_agent(words: &[String]) -> bool {
    let is_agent = |word: &String| {
        !word.ends_with(".jsonl")
            && Engine::all().any(|engine| word.contains(engine.vendor.program))
    };
    words.iter().take(2).any(is_agent)
}

fn may_be_daemons_client(words: &[String]) -> bool {
    let mut engines =
        Engine::all().filter(|engine| engine.support.open_transcript_prefix.is_some());
    engines.any(|engine| {
        words
            .iter()
            .take(2)
            .any(|word| word.ends_with(engine.vendor.program))
    })
}

/// Whether a conversation's id follows this word on some engine's command line.
fn introduces_session_id(word: &str) -> bool {
    Engine::all().any(|Engine { support, .. }| {
        let chooses_id = support
            .chosen_session
            .as_ref()
            .is_some_and(|chosen| chosen.flag == word);
        chooses_id || support.resume_words.contains(&word)
    })
}

/// A process that was killed leaves its note behind, and its pid may have gone to another program.
fn read_process_note(file: &Path, format: &ProcessNotes) -> Option<(u32, String)> {
    let note: Value = serde_json::from_slice(&store::read(file).ok()??).ok()?;
    let pid = note[format.pid_key].as_u64()?.try_into().ok()?;
    let is_running =
        session_of(pid).is_some() && command_line(pid).is_none_or(|words| runs_an_agent(&words));
    is_running.then_some((pid, note[format.session_key].as_str()?.to_owned()))
}

fn transcripts_written(process: &Path) -> impl Iterator<Item = PathBuf> {
    // The link's own permissions tell how the file was opened.
    let is_written = |link: &PathBuf| {
        link.symlink_metadata()
            .is_ok_and(|metadata| !metadata.permissions().readonly())
    };
    let files = store::entries(&process.join("fd"))
        .into_iter()
        .filter(is_written)
        .filter_map(|link| link.read_link().ok());
    files.filter(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Engine::all()
            .filter_map(|engine| engine.support.open_transcript_prefix)
            .any(|prefix| name.starts_with(prefix))
    })
}

/// For a CLI that chooses its own transcript, and was started in `dir` at `since`: the transcript that it has open,
/// or else the oldest new transcript of that folder that is not `taken`.
pub async fn new_transcript(
    homes: &Homes,
    pane_pid: u32,
    dir: &Path,
    since: jiff::Timestamp,
    taken: &[PathBuf],
) -> Option<Conversation> {
    if let Some(path) = RunningAgents::take(homes).await.transcript_in(pane_pid) {
        return homes.conversation(path);
    }
    // A file's dates are a tick behind the clock.
    let since = since - jiff::SignedDuration::from_millis(20);
    let is_new = |path: &Path| {
        let born = path
            .metadata()
            .and_then(|metadata| metadata.created())
            .ok()
            .and_then(|time| jiff::Timestamp::try_from(time).ok());
        born.is_none_or(|born| born >= since)
    };
    let mut recent: Vec<_> = Engine::all()
        .filter(|engine| engine.support.chosen_session.is_none())
        .flat_map(|engine| homes.recent(engine))
        .filter(|(changed, _)| *changed >= since)
        .collect();
    recent.sort_by_key(|(changed, _)| std::cmp::Reverse(*changed));
    recent
        .into_iter()
        .map(|(_, conversation)| conversation)
        .rfind(|conversation| {
            is_new(&conversation.path)
                && !taken.contains(&conversation.path)
                && conversation.dir().as_deref() == Some(dir)
        })
}
