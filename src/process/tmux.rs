//! The user's tmux server, found as tmux itself finds it: by `TMUX`, else `TMUX_TMPDIR`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::environment::Environment;
use super::launch::Launch;
use super::output::Supervision;
use super::report::Exit;
use crate::engine::PaneRef;
use crate::error::failure;

/// The session that holds the windows that we open.
pub const SESSION: &str = "agent-loop";
const PATIENCE: Duration = Duration::from_secs(15);
/// The window's name comes last, since it may hold anything.
const FORMAT: &str = "#{pane_id} #{pane_pid} #{pane_dead} #{pane_in_mode} #{pane_synchronized} #{alternate_on} \
    #{cursor_flag} #{cursor_x} #{cursor_y} #{pane_current_command}|#{window_name}";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Pane {
    pub name: PaneRef,
    /// The process that the pane was started with, which leads the terminal's session.
    pub pid: u32,
    pub is_dead: bool,
    /// Keys would go to copy mode, or to other panes as well.
    pub diverts_keys: bool,
    pub is_full_screen: bool,
    pub shows_cursor: bool,
    pub cursor_column: usize,
    pub cursor_row: usize,
    /// The program in the foreground.
    pub command: String,
}

impl Pane {
    fn parse(line: &str) -> Option<Self> {
        let (facts, window) = line.split_once('|')?;
        let [
            id,
            pid,
            dead,
            in_mode,
            synchronized,
            alternate,
            cursor,
            column,
            row,
            command,
        ] = facts.splitn(10, ' ').collect::<Vec<_>>().try_into().ok()?;
        Some(Self {
            name: PaneRef {
                pane_id: id.into(),
                window_name: window.into(),
            },
            pid: pid.parse().ok()?,
            is_dead: dead == "1",
            diverts_keys: in_mode != "0" || synchronized == "1",
            is_full_screen: alternate == "1",
            shows_cursor: cursor == "1",
            cursor_column: column.parse().ok()?,
            cursor_row: row.parse().ok()?,
            command: command.into(),
        })
    }

    /// The pane as it is now, with the rows of its screen and their colours. `None` if the pane is gone.
    /// The pid is compared too, since a new server uses the same ids again.
    pub async fn look(&self) -> Result<Option<(Self, String)>> {
        let id = self.name.pane_id.as_str();
        let words = [
            "display-message",
            "-p",
            "-t",
            id,
            FORMAT,
            ";",
            "capture-pane",
            "-p",
            "-e",
            "-t",
            id,
        ];
        let Ok(text) = run(&words, None).await? else {
            return Ok(None);
        };
        let (facts, screen) = text.split_once('\n').unwrap_or((&text, ""));
        Ok(Self::parse(facts)
            .filter(|pane| pane.pid == self.pid)
            .map(|pane| (pane, screen.to_owned())))
    }

    /// A bracketed paste, if the program has asked for those, and then keys. tmux does both or neither, whatever
    /// happens to us. `typed` must not end in a semicolon.
    pub async fn paste_and_type(&self, text: &str, typed: &str) -> Result<()> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, text)?;
        let id = self.name.pane_id.as_str();
        let buffer = format!("agent-loop-{:08x}", fastrand::u32(..));
        require(&["load-buffer", "-b", &buffer, "-"], Some(file.path())).await?;
        let paste = ["paste-buffer", "-d", "-p", "-b", &buffer, "-t", id];
        require(
            &[&paste[..], &[";", "send-keys", "-t", id, "-l", "--", typed]].concat(),
            None,
        )
        .await
        .map(drop)
    }

    pub async fn press_enter(&self) -> Result<()> {
        require(&["send-keys", "-t", &self.name.pane_id, "Enter"], None)
            .await
            .map(drop)
    }
}

/// Empty if tmux is not installed, or no server runs.
pub async fn panes() -> Vec<Pane> {
    let listed = run(&["list-panes", "-a", "-F", FORMAT], None)
        .await
        .ok()
        .and_then(Result::ok);
    listed
        .unwrap_or_default()
        .lines()
        .filter_map(Pane::parse)
        .collect()
}

/// Opens a window that stays after its program has ended. No shell is involved, then or later. `name` must be new.
pub async fn open(
    name: &str,
    dir: &Path,
    environment: &Environment,
    command: &[OsString],
) -> Result<Pane> {
    let session = format!("={SESSION}:");
    let window = format!("={SESSION}:={name}");
    let mut rest = os_strings(&["-d", "-P", "-F", FORMAT, "-n", name, "-c"]);
    rest.push(literal(&without_formats(dir)));
    rest.push("--".into());
    for word in environment.as_command().iter().chain(command) {
        rest.push(literal(word));
    }
    rest.extend(os_strings(&[
        ";",
        "set-option",
        "-w",
        "-t",
        &window,
        "remain-on-exit",
        "on",
    ]));
    let with_rest = |first: &[&str]| [os_strings(first), rest.clone()].concat();
    let add = with_rest(&["new-window", "-t", &session]);
    let create = with_rest(&["new-session", "-s", SESSION, "-x", "160", "-y", "50"]);
    // Somebody else may create the session between the first two tries.
    let mut complaint = String::new();
    for words in [&add, &create, &add] {
        match run(words, None).await? {
            Ok(line) => {
                return Pane::parse(line.trim_end()).context("tmux did not describe the new pane");
            }
            Err(stderr) => complaint += &stderr,
        }
    }
    Err(failure(
        format!(
            "tmux opened no window: {}",
            crate::text::one_line(&complaint)
        ),
        "check that `tmux new-session` works",
    ))
}

fn os_strings(words: &[&str]) -> Vec<OsString> {
    words.iter().map(OsString::from).collect()
}

/// tmux expands `#` in a folder's name, unless it is doubled.
fn without_formats(dir: &Path) -> OsString {
    let parts: Vec<&[u8]> = dir
        .as_os_str()
        .as_bytes()
        .split(|byte| *byte == b'#')
        .collect();
    OsString::from_vec(parts.join(&b"##"[..]))
}

/// tmux takes a word that ends in a semicolon for the end of a command.
fn literal(word: &OsStr) -> OsString {
    word.as_bytes().strip_suffix(b";").map_or_else(
        || word.into(),
        |rest| OsString::from_vec([rest, b"\\;"].concat()),
    )
}

async fn require(words: &[impl AsRef<OsStr>], stdin: Option<&Path>) -> Result<String> {
    run(words, stdin)
        .await?
        .or_else(|stderr| bail!("tmux failed: {}", stderr.trim()))
}

/// tmux's stdout, or its stderr if it failed.
async fn run(words: &[impl AsRef<OsStr>], stdin: Option<&Path>) -> Result<Result<String, String>> {
    // Without -u, and outside a UTF-8 locale, tmux prints underscores for all that is not ASCII.
    let words = [OsStr::new("-u")]
        .into_iter()
        .chain(words.iter().map(AsRef::as_ref));
    let launch = Launch {
        stdin: stdin.map(Into::into),
        ..Launch::new("tmux", words)
    };
    // This command may start the server, which must outlive us.
    let output = launch
        .output(Supervision::Uninterruptible, PATIENCE, 4 << 20)
        .await
        .context("tmux failed")?;
    match output.exit {
        Exit::NotStarted(why) => Err(failure(
            format!("cannot run tmux: {why}"),
            "install tmux 3.0 or newer",
        )),
        exit if exit.success() => Ok(Ok(String::from_utf8_lossy(&output.stdout).into_owned())),
        _ => Ok(Err(output.stderr)),
    }
}
