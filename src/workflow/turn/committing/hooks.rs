//! Finds the repository's commit hooks, and takes those that git tracks from the base.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::engine::Sha;
use crate::git::{HooksFolder, Mirror, Pool, Repository, Slot};
use crate::store;
use crate::text::{list, shell_quote};
use crate::workflow::session::Session;

/// husky installs wrappers here, which run the scripts in the folder above with `sh -e`.
const HUSKY_WRAPPERS: &str = ".husky/_";
const HUSKY: &str = ".husky";
/// Where projects keep hooks for their members to install.
const USUAL_FOLDERS: [&str; 2] = [HUSKY, ".githooks"];
/// The journal's note that the user has been told of hooks that are not run.
const TOLD: &str = "hooks-tip";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HookKind {
    PreCommit,
    CommitMsg,
    PrePush,
}

enum Place {
    /// A file that no commit can change.
    Installed(PathBuf),
    /// A path in the repository.
    Tracked(PathBuf),
}

/// The hooks that are to be run.
#[derive(Default)]
pub struct Hooks {
    commands: Vec<(HookKind, String)>,
    /// The branch that the hooks take the fix to be on.
    pub branch: Option<String>,
    /// Holds the base's copies for as long as they may be run.
    _base_checkout: Option<Slot>,
}

impl HookKind {
    const ALL: [Self; 3] = [Self::PreCommit, Self::CommitMsg, Self::PrePush];

    pub fn name(self) -> &'static str {
        match self {
            Self::PreCommit => "pre-commit",
            Self::CommitMsg => "commit-msg",
            Self::PrePush => "pre-push",
        }
    }
}

impl Hooks {
    pub async fn find(session: &mut Session) -> Result<Self> {
        let wanted = session.settings().commit_hooks;
        if wanted == Some(false) {
            return Ok(Self::default());
        }
        let common = session.common();
        let on_base = async |path: &Path| has_file(&common.mirror, &common.base_tip, path).await;
        let found = places(common.repository.as_ref(), on_base).await?;
        if wanted.is_none() {
            if !found.is_empty() && common.journal.read::<bool>(TOLD)?.is_none() {
                common.journal.write(TOLD, &true)?;
                session.note(format!(
                    "this repository's hooks ({}) are not run on fixes; `commit_hooks = true` in the settings runs them",
                    list(found.iter().map(|(kind, _)| kind.name()))
                ));
            }
            return Ok(Self::default());
        }
        let mut base_checkout = None;
        let mut commands = Vec::new();
        for (kind, place) in found {
            let command = match place {
                Place::Installed(file) => shell_quote(&file.to_string_lossy()),
                Place::Tracked(path) => {
                    let pool = Pool::for_scripts(common.mirror.home());
                    let slot = match base_checkout.take() {
                        Some(slot) => slot,
                        None => pool.take(&common.mirror, &common.base_tip, &[]).await?,
                    };
                    tracked_command(base_checkout.insert(slot).checkout.path(), &path)?
                }
            };
            commands.push((kind, command));
        }
        if commands.is_empty() {
            session.note(
                "commit_hooks is set, and no hook is installed in your clone or kept on the base"
                    .into(),
            );
        }
        Ok(Self {
            commands,
            branch: session.target().head_branch(),
            _base_checkout: base_checkout,
        })
    }

    /// The shell command that starts this hook. Its arguments may be appended.
    pub fn command(&self, kind: HookKind) -> Option<&str> {
        let found = self.commands.iter().find(|(known, _)| *known == kind);
        found.map(|(_, command)| command.as_str())
    }
}

/// Whether the working tree of this repository has any hook that `commit_hooks` would run.
pub async fn has_hooks(repository: &Repository) -> Result<bool> {
    let in_tree = async |path: &Path| Ok(repository.root().join(path).is_file());
    Ok(!places(Some(repository), in_tree).await?.is_empty())
}

async fn has_file(mirror: &Mirror, commit: &Sha, path: &Path) -> Result<bool> {
    let top = mirror.top_level(commit).await?;
    let may_have = top.iter().any(|name| path.starts_with(name));
    Ok(may_have
        && mirror
            .file(commit, &path.to_string_lossy())
            .await?
            .is_some())
}

/// Each hook that the user's git would run. Where it would run none, as in a fresh clone, those in the usual folders.
async fn places(
    repository: Option<&Repository>,
    is_trusted: impl AsyncFn(&Path) -> Result<bool>,
) -> Result<Vec<(HookKind, Place)>> {
    let mut found = Vec::new();
    if let Some(repository) = repository {
        let folder = repository.hooks_folder().await?;
        for kind in HookKind::ALL {
            match place_in(&folder, kind, repository) {
                Some(Place::Tracked(path)) if !is_trusted(&path).await? => {
                    // An untracked file in the tree is the user's own. Any other may have come with the change.
                    let file = repository.root().join(&path);
                    if is_executable(&file) && !repository.tracks(&path.to_string_lossy()).await? {
                        found.push((kind, Place::Installed(file)));
                    }
                }
                Some(place) => found.push((kind, place)),
                None => {}
            }
        }
    }
    for folder in USUAL_FOLDERS {
        if !found.is_empty() {
            break;
        }
        for kind in HookKind::ALL {
            let path = Path::new(folder).join(kind.name());
            if is_trusted(&path).await? {
                found.push((kind, Place::Tracked(path)));
            }
        }
    }
    Ok(found)
}

fn place_in(folder: &HooksFolder, kind: HookKind, repository: &Repository) -> Option<Place> {
    match folder.in_tree.as_deref() {
        Some(path) if path == Path::new(HUSKY_WRAPPERS) => {
            return Some(Place::Tracked(Path::new(HUSKY).join(kind.name())));
        }
        Some(path) => return Some(Place::Tracked(path.join(kind.name()))),
        None => {}
    }
    let file = folder.path.join(kind.name());
    // A link may lead into the working tree.
    let real = file.canonicalize().ok()?;
    match real.strip_prefix(repository.root()) {
        Ok(path) if !path.starts_with(".git") => Some(Place::Tracked(path.to_owned())),
        _ => {
            (is_executable(&file) && !only_uploads_to_lfs(&file)).then_some(Place::Installed(file))
        }
    }
}

fn is_executable(file: &Path) -> bool {
    file.metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o100 != 0)
}

/// `git lfs install` writes such a hook. It checks nothing, and no fix holds an LFS file.
fn only_uploads_to_lfs(file: &Path) -> bool {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let mut commands = text
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    text.contains("git lfs pre-push")
        && commands.all(|line| line.contains("git lfs") || line.contains("git-lfs"))
}

fn tracked_command(base: &Path, path: &Path) -> Result<String> {
    let script = shell_quote(&base.join(path).to_string_lossy());
    if !path.starts_with(HUSKY) && is_executable(&base.join(path)) {
        return Ok(script);
    }
    // Hooks for husky before version 9 load this file, which husky writes and git ignores.
    if path.starts_with(HUSKY) {
        store::write(&base.join(HUSKY_WRAPPERS).join("husky.sh"), "")?;
    }
    Ok(format!(
        r#"PATH="$PWD/node_modules/.bin:$PATH" sh -e {script}"#
    ))
}
