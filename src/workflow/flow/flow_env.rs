//! What all flows of a server share: its folders, its settings and its panes.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use jiff::Timestamp;

use super::panes::{Panes, Spawned, find};
use super::roles::{check_reviewer, seat_of};
use crate::config::{Layer, Settings};
use crate::engine::Event;
use crate::engine::flow::{Flow, RoleChoice};
use crate::git::Repository;
use crate::process::tmux::Pane;
use crate::seat::pane::locate::{PaneLocation, RunningAgents};
use crate::seat::pane::{Conversation, Engine, Homes, Opening, Session};
use crate::store::Dirs;
use crate::workflow::env::command::CommandEnv;

pub(super) struct FlowEnv {
    pub dirs: Dirs,
    pub homes: Homes,
    pub panes: Panes,
    /// For the server's own log.
    pub emit: Rc<dyn Fn(Event)>,
}

impl FlowEnv {
    pub fn new(dirs: Dirs, emit: Rc<dyn Fn(Event)>) -> Self {
        Self {
            panes: Panes::under(&dirs),
            homes: Homes::from_environment(),
            dirs,
            emit,
        }
    }

    /// The settings are read anew each time, so that changing them needs no restart.
    pub fn command_env(&self, dir: &Path, emit: Rc<dyn Fn(Event)>) -> Result<CommandEnv> {
        Ok(CommandEnv {
            dirs: self.dirs.clone(),
            ..CommandEnv::new(
                dir.into(),
                Layer::default(),
                "agent-loop serve".into(),
                emit,
            )?
        })
    }

    /// The user's settings without the repository's file. The implementer can edit that file, and could name any
    /// program for a pane in it.
    pub fn own_settings(&self) -> Result<Settings> {
        self.command_env(Path::new("/"), Rc::new(drop))?
            .own_layers()
            .settings()
    }

    pub async fn locate(&self, conversation: &Conversation) -> PaneLocation {
        find(
            &RunningAgents::take(&self.homes).await,
            &self.panes.stored(),
            conversation,
        )
    }

    pub async fn open_pane(
        &self,
        role: &RoleChoice,
        cwd: &Path,
        session: Session<'_>,
        args: Vec<OsString>,
        src: Option<PathBuf>,
    ) -> Result<(Pane, Option<PathBuf>)> {
        let settings = &self.own_settings()?;
        let seat = seat_of(role, settings)?;
        let head = match Repository::discover(cwd).await? {
            Some(repository) => repository.commit("HEAD").await?,
            None => None,
        };
        let started_at = Timestamp::now();
        let empty_folder = &self.panes.dir().join("no-gh-login");
        let opening = Opening {
            seat: &seat,
            settings,
            engine: Engine::of(&seat)?,
            dir: cwd,
            empty_folder,
            purpose: "code",
            variables: &[],
            args,
        };
        let opened = opening.open(session, &self.homes).await?;
        let name = opened.pane.name.clone();
        let pid = opened.pane.pid;
        let transcript = opened.transcript.clone();
        self.panes.save(&Spawned {
            window_name: name.window_name,
            pane_id: name.pane_id,
            pid,
            cwd: cwd.into(),
            transcript,
            src,
            started_at,
            head,
        })?;
        Ok((opened.pane, opened.transcript))
    }

    pub async fn check_roles(&self, flow: &Flow) -> Result<()> {
        Engine::of(&seat_of(&flow.roles.implementer, &self.own_settings()?)?)?;
        check_reviewer(
            self.command_env(&flow.cwd, Rc::new(drop))?,
            &flow.roles.reviewer,
            flow.reviewer_mode,
        )
        .await
    }
}
