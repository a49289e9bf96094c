//! Starts an agent in a new pane.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use base64::Engine as _;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Flows;
use super::panes::STARTUP;
use super::roles::seat_of;
use crate::engine::flow::RoleChoice;
use crate::error::{unavailable, usage};
use crate::process::clock::Instant;
use crate::process::tmux;
use crate::seat::pane::post::Obstacle;
use crate::seat::pane::{Engine, Session, post};
use crate::store;
use crate::text::with_home;

/// How long an agent may take to write its transcript, once it shows its input box.
const FIRST_WRITE: Duration = Duration::from_secs(10);
/// tmux takes a command of 16 kB at most.
const LONGEST_ARGUMENT: usize = 8_000;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Spawn {
    #[serde(flatten)]
    pub role: RoleChoice,
    pub cwd: PathBuf,
    pub prompt: Option<String>,
    /// codex's speed tier.
    pub fast: Option<bool>,
    pub src: Option<PathBuf>,
    /// Another name for `src`.
    pub parent: Option<PathBuf>,
    #[serde(default)]
    pub images: Vec<Image>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Image {
    mime: String,
    base64: String,
}

/// The folder that a request names, with a leading `~` expanded.
pub(super) fn folder(named: &Path) -> Result<PathBuf> {
    let path = with_home(named);
    match path.canonicalize() {
        Ok(dir) if path.is_absolute() && dir.is_dir() => Ok(dir),
        _ => Err(usage(
            format!("`{}` is not a folder", named.display()),
            "give an absolute path, or one that starts with ~/",
        )),
    }
}

impl Flows {
    pub async fn spawn(&self, request: Spawn) -> Result<Value> {
        let env = &self.env;
        let engine = Engine::of(&seat_of(&request.role, &env.own_settings()?)?)?;
        let cwd = folder(&request.cwd)?;
        let src = self.source_of(&request)?;
        let args = self.arguments(&request, engine)?;
        let will_write = args.iter().any(|arg| arg == "--");
        let (pane, mut path) = env
            .open_pane(&request.role, &cwd, Session::New, args, src)
            .await?;

        let deadline = Instant::now() + STARTUP;
        let window = &pane.name.window_name;
        let mut obstacle = post::obstacle(&pane, STARTUP).await?;
        let deadline = deadline.min(Instant::now() + FIRST_WRITE);
        while path.is_none() && will_write && obstacle.is_none() && Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(100)).await;
            let all_spawned = env.panes.all(&env.homes).await;
            path = all_spawned
                .into_iter()
                .find(|spawned| spawned.window_name == *window)
                .and_then(|spawned| spawned.transcript);
            obstacle = post::obstacle(&pane, Duration::ZERO)
                .await?
                .filter(|obstacle| *obstacle != Obstacle::NoInputBox);
        }
        let waiting = obstacle
            .as_ref()
            .map(|obstacle| format!("The tmux window {window} {obstacle}."));
        match obstacle {
            Some(Obstacle::Ended(_)) => Err(unavailable(
                waiting.unwrap_or_default(),
                "`agent-loop doctor` checks the agents",
            )),
            _ => Ok(
                json!({"ok": true, "target": format!("{}:{window}", tmux::SESSION), "path": path, "waiting": waiting}),
            ),
        }
    }

    /// The transcript of the conversation that asked for the new agent, if the request names one.
    fn source_of(&self, request: &Spawn) -> Result<Option<PathBuf>> {
        let path: &Path = match request.src.as_ref().or(request.parent.as_ref()) {
            Some(path) if !path.as_os_str().is_empty() => path,
            _ => return Ok(None),
        };
        match self.env.homes.conversation(path) {
            Some(conversation) if conversation.path.exists() => Ok(Some(conversation.path)),
            _ => Err(usage(
                format!("`src` is no transcript: {}", path.display()),
                "give the path of your own, or leave it out",
            )),
        }
    }

    /// The agent's arguments. The prompt is one of them, so that it waits behind whatever the CLI asks first: we
    /// answer no question for the user.
    fn arguments(&self, request: &Spawn, engine: Engine) -> Result<Vec<OsString>> {
        let folder = self
            .env
            .panes
            .dir()
            .join(format!("input-{:016x}", fastrand::u64(..)));
        let mut args = Vec::<OsString>::new();
        let mut prompt = request.prompt.clone().unwrap_or_default().replace('\0', "");
        args.extend(engine.speed_args(request.fast)?);
        for (number, Image { mime, base64 }) in (1..).zip(&request.images) {
            let ending = mime
                .strip_prefix("image/")
                .filter(|kind| ["png", "jpeg", "gif", "webp"].contains(kind));
            let decoded = base64::engine::general_purpose::STANDARD.decode(base64);
            let (Some(ending), Ok(bytes)) = (ending, decoded) else {
                return Err(usage(
                    format!("image {number} cannot be read"),
                    "an image is {mime, base64}: a PNG, JPEG, GIF or WebP",
                ));
            };
            let file = folder.join(format!("image-{number}.{ending}"));
            store::write(&file, bytes)?;
            match engine.image_flag() {
                None => prompt += &format!("\n{}", file.display()),
                Some(flag) => args.extend([flag.into(), file.into()]),
            }
        }
        if prompt.len() > LONGEST_ARGUMENT {
            store::write(&folder.join("task.md"), &prompt)?;
            prompt = format!(
                "Your task is in {}. Read all of it, and do it.",
                folder.join("task.md").display()
            );
        }
        if !prompt.trim().is_empty() {
            args.extend(["--".into(), prompt.into()]);
        }
        Ok(args)
    }
}
