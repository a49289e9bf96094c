//! Notices that a mirror has lost files, and makes a damaged one anew.
//!
//! After each write, the mirror's files are listed with their sizes. While they match that list, nothing is checked.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::command::Git;
use super::mirror::{KEPT, Mirror};
use super::{Remote, Repository};
use crate::store;
use crate::text::list;

const LIST_FILE: &str = "files.json";
const KEPT_NAMES_FILE: &str = "kept.json";
const LISTED: [&str; 6] = [
    "HEAD",
    "config",
    "shallow",
    "packed-refs",
    "refs",
    "objects",
];
/// A fetch that was cut short only adds files. That is worth a whole check while the check is quick.
const QUICK_TO_CHECK: u64 = 64 << 20;

type Sizes = BTreeMap<PathBuf, u64>;

impl Mirror {
    /// Creates the mirror if there is none, and makes it anew if it is damaged. Returns a note if a fix was lost.
    pub(super) async fn make_sound(&self, seed: Option<&Repository>) -> Result<Option<String>> {
        if self.is_as_listed() {
            return Ok(None);
        }
        let _writing = self.write_lock().await?;
        if self.is_as_listed() {
            return Ok(None);
        }
        let damaged = self.home().join("damaged.git");
        if self.path().exists() && !self.passes_fsck().await? {
            store::remove_dir(&damaged)?;
            std::fs::rename(self.path(), &damaged)?;
        }
        if !self.path().exists() {
            self.create(seed).await?;
        }
        let mut loss = None;
        if damaged.exists() {
            loss = self.salvage(&damaged).await?;
        }
        self.list_files()?;
        Ok(loss)
    }

    /// Takes the files as they are now for sound.
    pub(super) fn list_files(&self) -> Result<()> {
        store::publish_json(&self.home().join(LIST_FILE), &self.sizes())
    }

    fn is_as_listed(&self) -> bool {
        let Ok(Some(listed)) = store::read_json::<Sizes>(&self.home().join(LIST_FILE)) else {
            return false;
        };
        let sizes = self.sizes();
        if sizes.values().sum::<u64>() <= QUICK_TO_CHECK {
            return sizes == listed;
        }
        listed
            .iter()
            .all(|(path, size)| sizes.get(path) == Some(size))
    }

    fn sizes(&self) -> Sizes {
        let mut sizes = Sizes::new();
        let mut unvisited: Vec<PathBuf> =
            LISTED.iter().map(|name| self.path().join(name)).collect();
        while let Some(path) = unvisited.pop() {
            let (Ok(metadata), Ok(name)) =
                (path.symlink_metadata(), path.strip_prefix(self.path()))
            else {
                continue;
            };
            if metadata.is_dir() {
                unvisited.extend(store::entries(&path));
            }
            // git needs the two top folders even when they are empty.
            if metadata.is_file() {
                sizes.insert(name.to_owned(), metadata.len());
            } else if name == Path::new("refs") || name == Path::new("objects") {
                sizes.insert(name.to_owned(), 0);
            }
        }
        sizes
    }

    async fn passes_fsck(&self) -> Result<bool> {
        let check = self.git.write(["fsck", "--no-dangling", "--no-progress"]);
        let output = check.output().await?;
        // git passes over a pack that it cannot open, and over a config file that is gone.
        let has_config = self
            .path()
            .join("config")
            .metadata()
            .is_ok_and(|file| file.len() > 0);
        Ok(output.exit.success() && !output.stderr.contains("error:") && has_config)
    }

    /// Copies each kept commit that can still be read, and removes the damaged mirror. If a commit cannot be read, the
    /// rest of its files may still be wanted, so the mirror is only moved aside, and a note says so.
    async fn salvage(&self, damaged: &Path) -> Result<Option<String>> {
        // The names are written down first, since a kill may come after the refs have gone.
        let names_file = damaged.join(KEPT_NAMES_FILE);
        let mut kept: BTreeSet<String> = store::read_json(&names_file)?.unwrap_or_default();
        kept.extend(kept_commits(self.home(), damaged).await);
        store::write_json(&names_file, &kept)?;
        // A broken ref would fail every fetch.
        store::remove_dir(&damaged.join("refs"))?;
        store::remove_file(&damaged.join("packed-refs"))?;
        store::create_dir(&damaged.join("refs"))?;
        for file in ["HEAD", "config"] {
            std::fs::copy(self.path().join(file), damaged.join(file))?;
        }
        let mut unreadable = Vec::new();
        for name in &kept {
            let refs = [(name.as_str(), &*format!("{KEPT}{name}"))];
            let source = Remote::local(damaged);
            if self.fetch_locked(&[], &source, &refs).await.is_err() {
                unreadable.push(name);
            }
        }
        if unreadable.is_empty() {
            store::discard_dir(damaged)?;
            return Ok(None);
        }
        let aside = self.home().join("unreadable.git");
        store::discard_dir(&aside)?;
        std::fs::rename(damaged, &aside)?;
        Ok(Some(format!(
            "the cache was damaged, and the fixes {} cannot be read; what is left of them is in {}",
            list(unreadable),
            aside.display()
        )))
    }

    /// Whether the mirror in this folder holds a commit that exists nowhere else.
    pub async fn keeps_commits(home: &Path) -> bool {
        !kept_commits(home, &Self::path_in(home)).await.is_empty()
    }
}

/// The ids of a mirror's kept commits. git may be unable to list the refs of a damaged mirror, so their files are read too.
async fn kept_commits(home: &Path, mirror: &Path) -> BTreeSet<String> {
    let listing = Git::ours(home, mirror).read(["for-each-ref", "--format=%(refname)", KEPT]);
    let listed = listing.text().await.unwrap_or_default();
    let packed = std::fs::read_to_string(mirror.join("packed-refs")).unwrap_or_default();
    let mut ids = BTreeSet::new();
    for line in listed.lines().chain(packed.lines()) {
        ids.extend(line.split_once(KEPT).map(|(_, id)| id.to_owned()));
    }
    for file in store::entries(&mirror.join(KEPT)) {
        ids.extend(file.file_name().map(|id| id.to_string_lossy().into_owned()));
    }
    ids
}
