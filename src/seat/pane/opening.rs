//! Starts an agent's terminal interface in a new tmux window.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::engine::Engine;
use super::homes::{Conversation, Homes};
use crate::config::Settings;
use crate::process::environment::variable;
use crate::process::tmux::Pane;
use crate::process::{Environment, tmux};
use crate::seat::definition::Seat;
use crate::seat::vendor;

/// How to start an agent's terminal interface.
pub struct Opening<'a> {
    pub seat: &'a Seat,
    pub settings: &'a Settings,
    pub engine: Engine,
    pub dir: &'a Path,
    /// Where `gh` finds no login.
    pub empty_folder: &'a Path,
    /// What the window is for, in a word.
    pub purpose: &'a str,
    pub variables: &'a [(&'a str, String)],
    pub args: Vec<OsString>,
}

/// Which conversation a pane is to hold.
pub enum Session<'a> {
    New,
    Resumed(&'a Conversation),
}

pub struct Opened {
    pub pane: Pane,
    /// `None` if the CLI chooses the file itself, when it gets its first message.
    pub transcript: Option<PathBuf>,
}

impl Opening<'_> {
    pub async fn open(self, session: Session<'_>, homes: &Homes) -> Result<Opened> {
        self.seat.require_installed()?;
        let support = self.engine.support;
        let mut words = vec![self.seat.executable()];
        words.extend(self.seat.settings.command[1..].iter().map(Into::into));
        let transcript = match (session, &support.chosen_session) {
            (Session::New, None) => None,
            (Session::New, Some(chosen)) => {
                let random = fastrand::u128(..).to_le_bytes();
                let id = uuid::Builder::from_random_bytes(random)
                    .into_uuid()
                    .to_string();
                let path = homes
                    .transcripts(self.engine)
                    .join((chosen.transcript)(self.dir, &id));
                words.extend([chosen.flag.into(), id.into()]);
                Some(path)
            }
            (Session::Resumed(conversation), _) => {
                words.extend([support.resume_words[0].into(), conversation.id().into()]);
                Some(conversation.path.clone())
            }
        };
        let choice = self.seat.models().swap_remove(0);
        if let Some(model) = choice.model {
            words.extend(["--model".into(), model.into()]);
        }
        if let Some(effort) = choice.effort {
            words.extend((support.effort_args)(&effort).map(Into::into));
        }
        let environment = self.environment();
        words.extend(self.args);

        let name = format!(
            "{}-{}-{:06x}",
            self.engine.name(),
            self.purpose,
            fastrand::u32(..1 << 24)
        );
        let pane = tmux::open(&name, self.dir, &environment, &words).await?;
        Ok(Opened { pane, transcript })
    }

    fn environment(&self) -> Environment {
        let mut environment = self.seat.environment(self.settings, self.empty_folder);
        // A tmux server that was running before us has an environment of its own. These variables must agree with
        // ours, or the agent would not be found, or would write its transcript elsewhere. `ps` shows their values, so
        // none may be a secret.
        for name in ["PATH", "HOME"].into_iter().chain(vendor::home_variables()) {
            match variable(name) {
                Some(value) => environment.set(name, value),
                None => environment.remove(&[name]),
            };
        }
        for (name, value) in self.variables {
            environment.set(name, value);
        }
        environment
    }
}
