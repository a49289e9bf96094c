//! Starts agents in panes, and remembers which pane holds which conversation.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use base64::Engine as _;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{FlowEnv, Flows, seat_of};
use crate::engine::flow::RoleChoice;
use crate::error::{unavailable, usage};
use crate::process::tmux;
use crate::process::tmux::Pane;
use crate::seat::pane::locate::{PaneLocation, RunningAgents};
use crate::seat::pane::post::Obstacle;
use crate::seat::pane::{Conversation, Engine, Homes, Opening, Session, locate, post};
use crate::store;
use crate::store::Dirs;

/// How long a CLI may take to show its input box.
pub(super) const STARTUP: Duration = Duration::from_secs(60);
/// How long codex may then take to write its transcript.
const FIRST_WRITE: Duration = Duration::from_secs(10);
/// tmux takes a command of 16 kB at most.
const LONGEST_ARGUMENT: usize = 8_000;
const RECENT: usize = 40;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Spawn {
    #[serde(flatten)]
    pub casting: RoleChoice,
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

/// `panes/WINDOW.json`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Spawned {
    window_name: String,
    pane_id: String,
    pid: u32,
    pub cwd: PathBuf,
    transcript: Option<PathBuf>,
    src: Option<PathBuf>,
    started_at: Timestamp,
}

impl Spawned {
    pub fn holds(&self, conversation: &Conversation) -> bool {
        self.transcript.as_ref() == Some(&conversation.path)
    }
}

pub(super) struct Panes {
    dir: PathBuf,
}

impl Panes {
    pub fn under(dirs: &Dirs) -> Self {
        Self { dir: dirs.panes() }
    }

    fn save(&self, spawned: &Spawned) -> Result<()> {
        store::write_json(
            &self.dir.join(format!("{}.json", spawned.window_name)),
            spawned,
        )
    }

    fn stored(&self) -> Vec<Spawned> {
        store::entries(&self.dir)
            .iter()
            .filter_map(|file| store::read_json(file).ok()?)
            .collect()
    }

    /// With the transcripts that have appeared since they were spawned.
    pub async fn all(&self, homes: &Homes) -> Vec<Spawned> {
        let mut all = self.stored();
        let mut taken: Vec<PathBuf> = all.iter().filter_map(|it| it.transcript.clone()).collect();
        let live = if taken.len() < all.len() {
            tmux::panes().await
        } else {
            Vec::new()
        };
        for spawned in all.iter_mut().filter(|it| it.transcript.is_none()) {
            if live
                .iter()
                .any(|pane| pane.pid == spawned.pid && !pane.is_dead)
                && let Some(found) = locate::new_transcript(
                    homes,
                    spawned.pid,
                    &spawned.cwd,
                    spawned.started_at,
                    &taken,
                )
                .await
            {
                taken.push(found.path.clone());
                spawned.transcript = Some(found.path);
                let _ = self.save(spawned);
            }
        }
        all
    }
}

pub(super) fn src_among(all: &[Spawned], conversation: &Conversation) -> Option<PathBuf> {
    all.iter()
        .filter(|it| it.holds(conversation))
        .find_map(|it| it.src.clone())
}

fn find(census: &RunningAgents, all: &[Spawned], conversation: &Conversation) -> PaneLocation {
    let ours: Vec<_> = all
        .iter()
        .filter(|it| it.holds(conversation))
        .map(|it| (it.pane_id.clone(), it.pid))
        .collect();
    census.find(conversation, &ours)
}

impl FlowEnv {
    pub(super) async fn whereabouts(&self, conversation: &Conversation) -> PaneLocation {
        find(
            &RunningAgents::take(&self.homes).await,
            &self.panes.stored(),
            conversation,
        )
    }

    pub(super) async fn open_pane(
        &self,
        casting: &RoleChoice,
        cwd: &Path,
        session: Session<'_>,
        args: Vec<OsString>,
        src: Option<PathBuf>,
    ) -> Result<(Pane, Option<PathBuf>)> {
        let settings = &self.own_settings()?;
        let (seat, started_at) = (seat_of(casting, settings)?, Timestamp::now());
        let empty_folder = &self.panes.dir.join("no-gh-login");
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
        let (name, pid, transcript) = (
            opened.pane.name.clone(),
            opened.pane.pid,
            opened.transcript.clone(),
        );
        self.panes.save(&Spawned {
            window_name: name.window_name,
            pane_id: name.pane_id,
            pid,
            cwd: cwd.into(),
            transcript,
            src,
            started_at,
        })?;
        Ok((opened.pane, opened.transcript))
    }

    /// The prompt is an argument, so that it waits behind whatever the CLI asks first. We answer no question for the user.
    fn arguments(&self, order: &Spawn, engine: Engine) -> Result<Vec<OsString>> {
        let folder = self
            .panes
            .dir
            .join(format!("input-{:016x}", fastrand::u64(..)));
        let (mut args, mut prompt) = (
            Vec::<OsString>::new(),
            order.prompt.clone().unwrap_or_default().replace('\0', ""),
        );
        args.extend(engine.speed_args(order.fast)?);
        for (number, Image { mime, base64 }) in (1..).zip(&order.images) {
            let ending = mime
                .strip_prefix("image/")
                .filter(|kind| ["png", "jpeg", "gif", "webp"].contains(kind));
            let (Some(ending), Ok(bytes)) = (
                ending,
                base64::engine::general_purpose::STANDARD.decode(base64),
            ) else {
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

impl Flows {
    pub async fn spawn(&self, order: Spawn) -> Result<Value> {
        let around = &self.around;
        let engine = Engine::of(&seat_of(&order.casting, &around.own_settings()?)?)?;
        let cwd = order
            .cwd
            .canonicalize()
            .ok()
            .filter(|dir| order.cwd.is_absolute() && dir.is_dir());
        let cwd = cwd.ok_or_else(|| {
            usage(
                format!("`{}` is not a folder", order.cwd.display()),
                "give `cwd` as an absolute path",
            )
        })?;
        let parent = |path: &PathBuf| {
            let conversation = around
                .homes
                .conversation(path)
                .filter(|it| it.path.exists());
            conversation.map(|it| it.path).ok_or_else(|| {
                usage(
                    format!("`src` is no transcript: {}", path.display()),
                    "give the path of your own, or leave it out",
                )
            })
        };
        let src = order
            .src
            .as_ref()
            .or(order.parent.as_ref())
            .filter(|path| !path.as_os_str().is_empty())
            .map(parent)
            .transpose()?;
        let args = around.arguments(&order, engine)?;
        let will_write = args.iter().any(|arg| arg == "--");
        let (pane, mut path) = around
            .open_pane(&order.casting, &cwd, Session::New, args, src)
            .await?;

        let (deadline, window) = (
            tokio::time::Instant::now() + STARTUP,
            &pane.name.window_name,
        );
        let mut obstacle = post::obstacle(&pane, STARTUP).await?;
        let deadline = deadline.min(tokio::time::Instant::now() + FIRST_WRITE);
        while path.is_none()
            && will_write
            && obstacle.is_none()
            && tokio::time::Instant::now() < deadline
        {
            tokio::time::sleep(Duration::from_millis(100)).await;
            path = around
                .panes
                .all(&around.homes)
                .await
                .into_iter()
                .find(|it| it.window_name == *window)
                .and_then(|it| it.transcript);
            obstacle = post::obstacle(&pane, Duration::ZERO)
                .await?
                .filter(|it| *it != Obstacle::NoInputBox);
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

    /// Those that could be an implementer, newest first.
    pub async fn conversations(&self) -> Vec<Value> {
        let (around, homes) = (&self.around, &self.around.homes);
        let (spawned, census) = (
            around.panes.all(homes).await,
            RunningAgents::take(homes).await,
        );
        let mut recent: Vec<_> = Engine::all()
            .flat_map(|engine| homes.recent(engine))
            .collect();
        let unwritten = spawned
            .iter()
            .filter_map(|it| Some((it.started_at, homes.conversation(it.transcript.as_ref()?)?)));
        recent.extend(unwritten.filter(|(_, it)| {
            !it.path.exists() && matches!(find(&census, &spawned, it), PaneLocation::In(_))
        }));
        recent.sort_by_key(|(changed, _)| std::cmp::Reverse(*changed));
        let describe = |(changed, conversation): (Timestamp, Conversation)| {
            let cwd = conversation.dir().or_else(|| {
                spawned
                    .iter()
                    .find(|it| it.holds(&conversation))
                    .map(|it| it.cwd.clone())
            })?;
            let pane = if let PaneLocation::In(pane) | PaneLocation::Behind(pane) =
                find(&census, &spawned, &conversation)
            {
                Some(pane.name)
            } else {
                None
            };
            // Our own reviewers and coders leave transcripts too.
            [&around.dirs.cache, &around.dirs.state].iter().all(|ours| !cwd.starts_with(ours)).then(|| {
                json!({
                    "engine": conversation.engine, "path": conversation.path, "cwd": cwd, "title": conversation.title(), "updatedAt": changed,
                    "pane": pane, "src": src_among(&spawned, &conversation), "flow": self.open_flow_of(&conversation.path),
                })
            })
        };
        recent
            .into_iter()
            .take(RECENT * 10)
            .filter_map(describe)
            .take(RECENT)
            .collect()
    }
}
