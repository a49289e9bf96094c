//! The user's own settings for a repository, which count although the base does not have them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::config::{FILE_NAME, Layer};
use crate::git::Repository;
use crate::store;
use crate::store::Dirs;
use crate::text::{decode_file, digest, sorted_json};

/// What messages call [`Pending`] settings.
pub const PENDING_SOURCE: &str = "what `init` or `profile` wrote on this machine";

/// A settings file that git does not track.
pub struct UntrackedFile {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

/// A part of the settings file that `init` or `profile` writes. Each part is pending by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Gate,
    Agents,
}

/// One [`Part`] as `init` and `profile` left it. A committed file is part of a change, and so is never read; this
/// copy is.
#[derive(Serialize, Deserialize)]
pub struct Pending {
    /// A settings file, of which only the part's keys count.
    pub text: String,
    /// The digests of the values that it takes the place of. A base with any other value has moved on, and decides.
    replaces: Vec<String>,
}

/// The untracked file, else the pending parts that hold against the `base`'s settings.
pub async fn read(
    dirs: &Dirs,
    repository: &Repository,
    base: Option<&Layer>,
) -> Result<Option<Layer>> {
    if let Some(UntrackedFile { path, bytes }) = UntrackedFile::find(repository).await? {
        let name = path.strip_prefix(repository.root()).unwrap_or(&path);
        return Layer::from_file(&format!("{} (untracked)", name.display()), &bytes).map(Some);
    }
    let mut layers = Vec::new();
    for part in [Part::Gate, Part::Agents] {
        if let Some(pending) = Pending::read(dirs, repository, part, base).await? {
            layers.push(part.of(&Layer::from_file(PENDING_SOURCE, pending.text.as_bytes())?));
        }
    }
    Ok(layers.into_iter().reduce(Layer::overridden_by))
}

impl Part {
    fn of(self, layer: &Layer) -> Layer {
        match self {
            Self::Gate => layer.whole_gate(),
            Self::Agents => layer.named_agents(),
        }
    }

    fn is_set_in(self, layer: &Layer) -> bool {
        match self {
            Self::Gate => layer.sets_gate(),
            Self::Agents => !layer.named_agents().is_empty(),
        }
    }

    fn digest_in(self, layer: &Layer) -> String {
        digest(&[&sorted_json(&self.of(layer).tree()).to_string()])
    }
}

impl UntrackedFile {
    /// The one in this working tree, else in the first other worktree that has one.
    pub async fn find(repository: &Repository) -> Result<Option<Self>> {
        for root in repository.worktrees().await? {
            let path = root.join(FILE_NAME);
            if let Some(bytes) = store::read(&path)?
                && is_untracked(&root).await?
            {
                return Ok(Some(Self { path, bytes }));
            }
        }
        Ok(None)
    }
}

async fn is_untracked(root: &Path) -> Result<bool> {
    match Repository::discover(root).await? {
        Some(worktree) => Ok(!worktree.tracks(FILE_NAME).await?),
        None => Ok(false),
    }
}

impl Pending {
    fn file(dirs: &Dirs, repository: &Repository, part: Part) -> PathBuf {
        let name = digest(&[&repository.identity()]);
        dirs.pending_gates().join(match part {
            Part::Gate => format!("{name}.json"),
            Part::Agents => format!("{name}-agents.json"),
        })
    }

    async fn read(
        dirs: &Dirs,
        repository: &Repository,
        part: Part,
        base: Option<&Layer>,
    ) -> Result<Option<Self>> {
        let Some(pending) = store::read_json::<Self>(&Self::file(dirs, repository, part))? else {
            return Ok(None);
        };
        let base_has_moved_on = base.is_some_and(|base| {
            part.is_set_in(base) && !pending.replaces.contains(&part.digest_in(base))
        });
        // A file that was deleted before it was ever committed is not wanted any more.
        let is_wanted = repository.root().join(FILE_NAME).exists()
            || repository.has_committed(FILE_NAME).await?;
        Ok((is_wanted && !base_has_moved_on).then_some(pending))
    }

    /// The text on which an edit of a tracked file is repeated. The file itself may hold what a change put there.
    pub async fn trusted_text(
        dirs: &Dirs,
        repository: &Repository,
        part: Part,
    ) -> Result<Option<String>> {
        let on_default = default_branch_files(repository).await?.into_iter().next();
        let base = on_default
            .as_ref()
            .and_then(|bytes| Layer::from_file(FILE_NAME, bytes).ok());
        let pending = Self::read(dirs, repository, part, base.as_ref()).await?;
        Ok(match pending {
            Some(pending) => Some(pending.text),
            None => on_default.as_deref().map(decode_file),
        })
    }

    pub async fn keep(
        dirs: &Dirs,
        repository: &Repository,
        part: Part,
        text: String,
    ) -> Result<()> {
        let own = part.digest_in(&Layer::from_file(FILE_NAME, text.as_bytes())?);
        let mut replaces = Vec::new();
        for bytes in default_branch_files(repository).await? {
            if let Ok(layer) = Layer::from_file(FILE_NAME, &bytes) {
                replaces.push(part.digest_in(&layer));
            }
        }
        replaces.retain(|digest| *digest != own);
        store::write_json(
            &Self::file(dirs, repository, part),
            &Self { text, replaces },
        )
    }

    /// For a part that the file no longer has.
    pub fn forget(dirs: &Dirs, repository: &Repository, part: Part) -> Result<()> {
        store::remove_file(&Self::file(dirs, repository, part))
    }
}

/// The settings file on the default branch: first the remote's copy of that branch, then the local one.
async fn default_branch_files(repository: &Repository) -> Result<Vec<Vec<u8>>> {
    let Some(branch) = repository.default_branch().await? else {
        return Ok(Vec::new());
    };
    let mut files = Vec::new();
    for tip in [branch.remote, branch.local].into_iter().flatten() {
        files.extend(repository.file(&tip, FILE_NAME).await?);
    }
    Ok(files)
}
