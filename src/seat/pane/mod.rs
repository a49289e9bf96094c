//! An agent's own terminal interface, in a tmux pane: it is spoken to by pasting, and heard in its transcript.

mod homes;
pub mod locate;
pub mod post;
pub(super) mod reviewer;
mod screen;
#[cfg(test)]
mod tests;
mod transcript;
mod words;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
pub use homes::{Conversation, Homes};
use serde::{Deserialize, Serialize};
pub use transcript::{Heard, Listener};
pub use words::answers;

use super::{Agent, Seat};
use crate::config::Settings;
use crate::error::usage;
use crate::process::environment::variable;
use crate::process::tmux;
use crate::process::tmux::Pane;
use crate::text::list;

/// A tmux server that was running before us has an environment of its own. These must agree with ours, or
/// the agent would not be found, or write its transcript elsewhere. None is a secret, as `ps` shows them.
const SHARED_VARIABLES: [&str; 4] = ["PATH", "HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"];

/// The agents whose terminal interface and transcript we know.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    Claude,
    Codex,
}

impl Engine {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }

    /// Also checks the seat's effort, which the CLI would refuse where nobody is looking.
    pub fn of(seat: &Seat) -> Result<Self> {
        let (engine, efforts) = match seat.agent {
            Agent::Claude => (Self::Claude, &["low", "medium", "high", "xhigh", "max"][..]),
            Agent::Codex => (Self::Codex, &["low", "medium", "high", "xhigh"][..]),
            _ => {
                return Err(usage(
                    format!("{} cannot sit in a pane", seat.name),
                    "name claude or codex",
                ));
            }
        };
        match seat
            .spec
            .choice
            .effort
            .as_deref()
            .filter(|effort| !efforts.contains(effort))
        {
            Some(effort) => Err(usage(
                format!("{} has no effort `{effort}`", engine.name()),
                format!("choose from {}", list(efforts)),
            )),
            None => Ok(engine),
        }
    }
}

/// How to start an agent's terminal interface.
pub struct Opening<'a> {
    pub seat: &'a Seat,
    pub settings: &'a Settings,
    pub engine: Engine,
    pub dir: &'a Path,
    /// Where `gh` finds no login.
    pub empty_folder: &'a Path,
    /// What the window is for, in a word.
    pub options: &'a str,
    pub variables: &'a [(&'a str, &'a str)],
    pub args: Vec<OsString>,
}

/// Which conversation a pane is to hold.
pub enum Session<'a> {
    New,
    Resumed(&'a Conversation),
}

pub struct Opened {
    pub pane: Pane,
    /// codex chooses its own, once it is first spoken to.
    pub transcript: Option<PathBuf>,
}

impl Opening<'_> {
    pub async fn open(self, session: Session<'_>, homes: &Homes) -> Result<Opened> {
        self.seat.require_installed()?;
        let command = &self.seat.settings.command;
        let mut words: Vec<OsString> = vec![
            self.seat
                .program()
                .map_or_else(|| command[0].clone().into(), Into::into),
        ];
        let mut push = |more: &[&str]| words.extend(more.iter().map(OsString::from));
        command[1..].iter().for_each(|word| push(&[word]));
        let transcript = match (session, self.engine) {
            (Session::New, Engine::Codex) => None,
            (Session::New, Engine::Claude) => {
                let id = uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes())
                    .into_uuid()
                    .to_string();
                push(&["--session-id", &id]);
                Some(homes.claude_transcript(self.dir, &id))
            }
            (Session::Resumed(conversation), engine) => {
                push(&[
                    if engine == Engine::Claude {
                        "--resume"
                    } else {
                        "resume"
                    },
                    &conversation.id(),
                ]);
                Some(conversation.path.clone())
            }
        };
        let choice = self.seat.models().swap_remove(0);
        choice
            .model
            .iter()
            .for_each(|model| push(&["--model", model]));
        choice.effort.iter().for_each(|effort| match self.engine {
            Engine::Claude => push(&["--effort", effort]),
            Engine::Codex => push(&["-c", &format!("model_reasoning_effort={effort}")]),
        });
        words.extend(self.args);

        let mut environment = self.seat.environment(self.settings, self.empty_folder);
        for name in SHARED_VARIABLES {
            match variable(name) {
                Some(value) => environment.set(name, value),
                None => environment.remove(&[name]),
            };
        }
        for (name, value) in self.variables {
            environment.set(name, value);
        }
        let name = format!(
            "{}-{}-{:06x}",
            self.engine.name(),
            self.options,
            fastrand::u32(..1 << 24)
        );
        Ok(Opened {
            pane: tmux::open(&name, self.dir, &environment, &words).await?,
            transcript,
        })
    }
}
