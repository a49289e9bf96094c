//! Finds the process that holds a conversation, and its pane.

use std::path::{Path, PathBuf};

use nix::unistd::{Pid, getsid};
use serde_json::Value;

use super::{Conversation, Engine, Homes};
use crate::process::tmux::Pane;
use crate::store;

pub enum PaneLocation {
    In(Pane),
    /// It is suspended there, or in the background, so keys would go to something else.
    Behind(Pane),
    /// This process holds it, in no pane that we can see. A second one would fork the conversation.
    OutsideTmux(u32),
    Nowhere,
}

/// What runs on this machine, as far as it tells of conversations.
#[derive(Default)]
pub struct RunningAgents {
    panes: Vec<Pane>,
    /// Processes, each with the id of a conversation that it says it holds.
    by_id: Vec<(u32, String)>,
    /// Processes, each with a transcript that it has open for writing.
    by_file: Vec<(u32, PathBuf)>,
    /// The transcripts that codex's daemon has open. It has no terminal, and keeps them after their client has quit.
    served: Vec<PathBuf>,
    /// The codex processes on a terminal, each with its folder.
    clients: Vec<(u32, PathBuf)>,
}

impl RunningAgents {
    /// Outside Linux only claude, which notes its sessions in files, is found.
    pub async fn take(homes: &Homes) -> Self {
        let mut census = Self {
            panes: crate::process::tmux::panes().await,
            ..Self::default()
        };
        census.by_id.extend(
            store::entries(&homes.claude_processes())
                .iter()
                .filter_map(|file| noted_by_claude(file)),
        );
        for dir in store::entries(Path::new("/proc")) {
            let Some(pid) = dir.file_name().and_then(|name| name.to_str()?.parse().ok()) else {
                continue;
            };
            let words = command_line(pid).unwrap_or_default();
            if !runs_an_agent(&words) {
                continue;
            }
            // claude's own note is newer than its command line: /clear and /resume change the conversation.
            if census.by_id.iter().all(|(other, _)| *other != pid) {
                let named = words.windows(2).filter(|pair| {
                    ["--session-id", "--resume", "-r", "resume"].contains(&&*pair[0])
                });
                census
                    .by_id
                    .extend(named.map(|pair| (pid, pair[1].clone())));
            }
            if Terminal::of(pid) == Some(Terminal::Absent) {
                census.served.extend(transcripts_written(&dir));
                continue;
            }
            census
                .by_file
                .extend(transcripts_written(&dir).map(|path| (pid, path)));
            let is_codex = words.iter().take(2).any(|word| word.ends_with("codex"));
            census.clients.extend(
                dir.join("cwd")
                    .read_link()
                    .ok()
                    .filter(|_| is_codex)
                    .map(|folder| (pid, folder)),
            );
        }
        census
    }

    /// `spawned` are the panes that we opened for it.
    pub fn find(&self, conversation: &Conversation, spawned: &[(String, u32)]) -> PaneLocation {
        let id = conversation.id();
        let holders = (self
            .by_id
            .iter()
            .filter(|(_, named)| *named == id)
            .map(|(pid, _)| *pid))
        .chain(
            self.by_file
                .iter()
                .filter(|(_, path)| *path == conversation.path)
                .map(|(pid, _)| *pid),
        );
        let mut holders: Vec<u32> = holders.collect();
        if holders.is_empty() && spawned.is_empty() {
            holders = self.only_client(conversation).unwrap_or_default();
        }
        let has_moved_on = |pane: &Pane| {
            conversation.engine == Engine::Claude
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

    /// Nothing says which client shows which of the daemon's conversations. So it takes the only client in the
    /// folder, and the folder's latest conversation. Any other is resumed in a new window, which cannot be the wrong one.
    fn only_client(&self, conversation: &Conversation) -> Option<Vec<u32>> {
        let folder = self
            .served
            .contains(&conversation.path)
            .then(|| conversation.dir())??
            .canonicalize()
            .ok()?;
        let is_here = |path: &&PathBuf| {
            Conversation {
                engine: Engine::Codex,
                path: path.into(),
            }
            .dir()
                == conversation.dir()
        };
        let latest = self
            .served
            .iter()
            .filter(is_here)
            .max_by_key(|path| path.metadata().and_then(|it| it.modified()).ok())?;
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
            .filter(|(pid, its)| *its == folder && !holds_another(pid))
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
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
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
    let bytes = std::fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    Some(
        String::from_utf8_lossy(&bytes)
            .split_terminator('\0')
            .map(Into::into)
            .collect(),
    )
}

/// The program, or the script of an interpreter, has an agent's name somewhere in its path.
fn runs_an_agent(words: &[String]) -> bool {
    let is_agent = |word: &String| {
        !word.ends_with(".jsonl") && (word.contains("claude") || word.contains("codex"))
    };
    words.iter().take(2).any(is_agent)
}

/// A claude that was killed leaves its note behind, and its id may have gone to another program.
fn noted_by_claude(file: &Path) -> Option<(u32, String)> {
    let note: Value = serde_json::from_slice(&store::read(file).ok()??).ok()?;
    let pid = note["pid"].as_u64()?.try_into().ok()?;
    let is_running =
        session_of(pid).is_some() && command_line(pid).is_none_or(|words| runs_an_agent(&words));
    is_running.then_some((pid, note["sessionId"].as_str()?.to_owned()))
}

fn transcripts_written(process: &Path) -> impl Iterator<Item = PathBuf> {
    // The link's own permissions tell how the file was opened.
    let is_written = |link: &PathBuf| {
        link.symlink_metadata()
            .is_ok_and(|it| !it.permissions().readonly())
    };
    let files = store::entries(&process.join("fd"))
        .into_iter()
        .filter(is_written)
        .filter_map(|link| link.read_link().ok());
    files.filter(|path| {
        path.file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with("rollout-"))
    })
}

/// The transcript of a codex that was started in `dir` at `since`: the one that it has open, or else the oldest
/// new one of that folder that is not `taken`.
pub async fn codex_transcript(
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
            .and_then(|it| it.created())
            .ok()
            .and_then(|time| jiff::Timestamp::try_from(time).ok());
        born.is_none_or(|born| born >= since)
    };
    let changed = homes
        .recent(Engine::Codex)
        .into_iter()
        .take_while(|(changed, _)| *changed >= since);
    changed
        .map(|(_, it)| it)
        .filter(|it| {
            is_new(&it.path) && !taken.contains(&it.path) && it.dir().as_deref() == Some(dir)
        })
        .last()
}
