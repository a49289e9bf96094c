//! Copies objects between the user's repository and the mirror. No ref of the user's changes.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::command::GitCommand;
use super::remote::allow_paths;
use super::{Mirror, Repository};
use crate::engine::Sha;
use crate::process::Supervision;
use crate::store;
use crate::text::{decode_file, is_for_secrets};

/// How much of a file is read to tell whether it is there to hold secrets.
const SAMPLE_BYTES: u64 = 64 << 10;

impl Repository {
    /// Stores the working tree, untracked files included, in the mirror as a child of `head`. The
    /// same tree always gives the same commit. The user's index and objects are only read.
    /// Nested repositories and new files of secrets are left out, as is `own_file`, which we are writing to.
    pub async fn snapshot(
        &self,
        head: &Sha,
        mirror: &Mirror,
        own_file: Option<&Path>,
    ) -> Result<Sha> {
        let scratch = tempfile::tempdir_in(mirror.home())?;
        let index = scratch.path().join("index");
        let objects = scratch.path().join("objects");
        let wanted = scratch.path().join("wanted");
        store::create_dir(&objects)?;
        if let Ok(metadata) = std::fs::metadata(self.git_dir.join("index")) {
            std::fs::copy(self.git_dir.join("index"), &index)?;
            // git trusts the dates in an index only if they are older than the index itself.
            File::options()
                .write(true)
                .open(&index)?
                .set_modified(metadata.modified()?)?;
        }
        let in_scratch = |call: GitCommand| {
            let call = call
                .env("GIT_INDEX_FILE", &index)
                .env("GIT_OBJECT_DIRECTORY", &objects);
            call.env(
                "GIT_ALTERNATE_OBJECT_DIRECTORIES",
                as_list_entry(&self.common_dir.join("objects")),
            )
            .config(&[("core.splitIndex".into(), "false".into())])
        };
        let (nested, secret) =
            tokio::try_join!(self.nested_repositories(), self.new_secret_files())?;
        in_scratch(self.git.add_all_but(&[nested.as_slice(), &secret].concat()))
            .run()
            .await?;
        // The user may have staged these.
        let mut unwanted: Vec<PathBuf> = secret.into_iter().map(PathBuf::from).collect();
        unwanted.extend(own_file.and_then(|file| self.relative_path(file)));
        if !unwanted.is_empty() {
            in_scratch(self.git.write(["update-index", "--force-remove", "--"]))
                .args(unwanted)
                .run()
                .await?;
        }
        let tree = in_scratch(self.git.write(["write-tree"])).text().await?;
        let commit = in_scratch(self.git.write([
            "commit-tree",
            "--no-gpg-sign",
            "-m",
            "Uncommitted changes",
            "-p",
            head.as_str(),
            &tree,
        ]));
        let commit = Sha::new(commit.with_fixed_identity().text().await?);
        store::write(&wanted, format!("{commit}\n^{head}\n"))?;
        in_scratch(self.git.write(["pack-objects", "--quiet", "--revs"]))
            .args([mirror.path().join("objects/pack/pack")])
            .stdin(&wanted)
            .run()
            .await?;
        mirror.list_files()?;
        Ok(commit)
    }

    /// The files that are there to hold secrets, and that are neither committed nor ignored.
    pub async fn new_secret_files(&self) -> Result<Vec<String>> {
        let added = self.git.read([
            "diff",
            "--cached",
            "--ita-visible-in-index",
            "--no-renames",
            "-z",
            "--name-only",
            "--diff-filter=A",
        ]);
        let (mut paths, added) = tokio::try_join!(self.untracked_files(), added.fields())?;
        paths.extend(added);
        paths.retain(|path| {
            start_of_file(&self.root().join(path)).is_some_and(|text| is_for_secrets(path, &text))
        });
        paths.sort();
        Ok(paths)
    }

    /// Gives the mirror the files of these commits, if this is a partial clone that left them out.
    /// git fetches them into this repository first, as any `git diff` here would.
    pub async fn complete(&self, mirror: &Mirror, commits: &[&Sha]) -> Result<()> {
        if !self.is_partial().await? {
            return Ok(());
        }
        let list = mirror
            .git
            .read(["rev-list", "--objects", "--no-walk", "--missing=print"])
            .args(commits.iter().map(|commit| commit.as_str()));
        let listed = list.text().await?;
        let missing: String = listed
            .lines()
            .filter_map(|line| line.strip_prefix('?'))
            .map(|object| format!("{object}\n"))
            .collect();
        if missing.is_empty() {
            return Ok(());
        }
        let wanted = tempfile::NamedTempFile::new_in(mirror.home())?;
        store::write(wanted.path(), missing)?;
        self.git
            .write(["pack-objects", "--quiet"])
            .args([mirror.path().join("objects/pack/pack")])
            .stdin(wanted.path())
            .run()
            .await?;
        mirror.list_files()
    }

    /// Copies a commit's objects here, and changes no ref.
    pub async fn receive(&self, mirror: &Mirror, commit: &Sha) -> Result<()> {
        let fetch = self.git.write([
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--",
        ]);
        fetch
            .config(&[allow_paths()])
            .args([mirror.path().as_os_str(), commit.as_str().as_ref()])
            .supervision(Supervision::Uninterruptible)
            .run()
            .await
    }

    /// The path of `file` from the root. `None` if the file is missing or lies outside.
    fn relative_path(&self, file: &Path) -> Option<PathBuf> {
        let file = file.canonicalize().ok()?;
        Some(file.strip_prefix(self.root()).ok()?.to_owned())
    }
}

/// `None` for anything but a plain file. git stores only the target's name for a link.
fn start_of_file(path: &Path) -> Option<String> {
    if !path.symlink_metadata().ok()?.is_file() {
        return None;
    }
    let mut bytes = Vec::new();
    let file = File::open(path).ok()?;
    file.take(SAMPLE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(decode_file(&bytes))
}

/// git reads a path in quotes as one entry of a list, even if it holds the colon that separates entries.
fn as_list_entry(path: &Path) -> String {
    let escaped = path
        .to_string_lossy()
        .replace('\\', "\\\\")
        .replace('"', "\\\"");
    format!("\"{escaped}\"")
}
