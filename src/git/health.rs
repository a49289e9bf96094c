//! Notices that a mirror has lost files, and makes a damaged one anew.
//!
//! After each write, the mirror's files are listed with their sizes. While they match that list, nothing is checked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::command::Git;
use super::mirror::{KEPT, Mirror};
use super::{Remote, Repository};
use crate::store;

const LIST_FILE: &str = "files.json";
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
    /// Creates the mirror if there is none, and makes it anew if it is damaged.
    pub(super) async fn make_sound(&self, seed: Option<&Repository>) -> Result<()> {
        if self.is_as_listed() {
            return Ok(());
        }
        let _writing = self.write_lock().await?;
        if self.is_as_listed() {
            return Ok(());
        }
        let damaged = self.home().join("damaged.git");
        if self.path().exists() && !self.passes_fsck().await? {
            store::remove_dir(&damaged)?;
            std::fs::rename(self.path(), &damaged)?;
        }
        if !self.path().exists() {
            self.create(seed).await?;
        }
        if damaged.exists() {
            self.salvage(&damaged).await?;
            store::discard_dir(&damaged)?;
        }
        self.list_files()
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

    /// Copies each kept commit that can still be read.
    async fn salvage(&self, damaged: &Path) -> Result<()> {
        let kept = store::entries(&damaged.join(KEPT));
        // A broken ref would fail every fetch, and the commits are named by their files.
        store::remove_dir(&damaged.join("refs"))?;
        store::remove_file(&damaged.join("packed-refs"))?;
        store::create_dir(&damaged.join("refs"))?;
        for file in ["HEAD", "config"] {
            std::fs::copy(self.path().join(file), damaged.join(file))?;
        }
        for name in kept.iter().filter_map(|file| file.file_name()?.to_str()) {
            let refs = [(name, &*format!("{KEPT}{name}"))];
            let _ = self.fetch_locked(&[], &Remote::local(damaged), &refs).await;
        }
        Ok(())
    }

    /// Whether the mirror in this folder holds a commit that exists nowhere else.
    pub async fn keeps_commits(home: &Path) -> bool {
        let mirror = Self::path_in(home);
        let listing = Git::ours(home, &mirror).read(["for-each-ref", "--count=1", KEPT]);
        let is_listed = listing.text().await.is_ok_and(|refs| !refs.is_empty());
        // git cannot list the refs of a damaged mirror, whose commits may yet be salvaged.
        is_listed || !store::entries(&mirror.join(KEPT)).is_empty()
    }
}
