//! Reads diffs, trees and files from the mirror.

use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::command::GitCommand;
use super::{Mirror, patch};
use crate::engine::Sha;
use crate::engine::diff::{Diff, FileDiff};
use crate::error::failure;
use crate::process::TooMuchOutput;
use crate::text::sha256;

pub(super) const DIFF_LIMIT: usize = 64 << 20;
const FILE_LIMIT: usize = 8 << 20;

impl Mirror {
    /// If the whole diff is over the limit, the files that nobody is to read are only listed.
    pub async fn diff(
        &self,
        from: &Sha,
        to: &Sha,
        is_unread: impl Fn(&FileDiff) -> bool,
    ) -> Result<Diff> {
        if let Some(diff) = self.diff_without(from, to, &[]).await? {
            return Ok(diff);
        }
        let listing = self.diff_tree(from, to).bytes().await?;
        let mut unread = patch::parse(&listing).files;
        unread.retain(is_unread);
        let Some(mut diff) = self.diff_without(from, to, &unread).await? else {
            return Err(failure(
                format!(
                    "the diff from {} to {} is over {} MB",
                    from.short(),
                    to.short(),
                    DIFF_LIMIT >> 20
                ),
                "check the base, leave out large files with --exclude, or review the change in smaller ranges",
            ));
        };
        for mut file in unread {
            let (old, new) = (file.old_path(), &file.path);
            file.patch =
                format!("diff --git a/{old} b/{new}\nBinary files a/{old} and b/{new} differ\n");
            diff.files.push(file);
        }
        Ok(diff)
    }

    /// `None` if the diff is over the limit.
    async fn diff_without(
        &self,
        from: &Sha,
        to: &Sha,
        left_out: &[FileDiff],
    ) -> Result<Option<Diff>> {
        let paths = left_out
            .iter()
            .flat_map(|file| [file.old_path(), &file.path]);
        let call = self
            .diff_tree(from, to)
            .args(["--patch", "--"])
            .args(paths.map(|path| format!(":(exclude,literal){path}")));
        match call.limit(DIFF_LIMIT).bytes().await {
            Ok(output) => self
                .with_text_revealed(patch::parse(&output))
                .await
                .map(Some),
            Err(error) if error.is::<TooMuchOutput>() => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn diff_tree(&self, from: &Sha, to: &Sha) -> GitCommand {
        let call = self.git.read([
            "diff-tree",
            "-r",
            "-z",
            "--raw",
            "--find-renames",
            "--ignore-submodules=none",
            from.as_str(),
            to.as_str(),
        ]);
        call.config(&[("core.quotePath".into(), "false".into())])
            .without_own_attributes()
    }

    /// A hash of the path of every file that differs, with its content and mode on both sides.
    pub async fn change_hash(&self, from: &Sha, to: &Sha) -> Result<String> {
        let ask = async {
            let listing = self.git.read([
                "diff-tree",
                "-r",
                "-z",
                "--raw",
                "--no-renames",
                "--no-abbrev",
                "--ignore-submodules=none",
                from.as_str(),
                to.as_str(),
            ]);
            Ok(Some(sha256(listing.bytes().await?)))
        };
        let hash = self.change_hashes.get_or((from.clone(), to.clone()), ask);
        Ok(hash.await?.unwrap_or_default())
    }

    /// Whether any file of the commit has the longest line of `text`.
    pub async fn holds_text(&self, commit: &Sha, text: &str) -> Result<bool> {
        let longest = text.lines().max_by_key(|line| line.len()).unwrap_or(text);
        // The text goes on stdin, since it may be a secret and arguments are public.
        let search = self.git.read([
            "grep",
            "--quiet",
            "-a",
            "-F",
            "-f",
            "-",
            commit.as_str(),
            "--",
        ]);
        Ok(search.bytes_for(longest).await.is_ok())
    }

    /// The change as a patch for `git apply`. `None` if that is over the limit.
    pub async fn patch(&self, from: &Sha, to: &Sha) -> Result<Option<Vec<u8>>> {
        let output = self
            .git
            .read([
                "diff-tree",
                "-r",
                "--patch",
                "--binary",
                from.as_str(),
                to.as_str(),
            ])
            .limit(DIFF_LIMIT)
            .bytes()
            .await;
        match output {
            Err(error) if error.is::<TooMuchOutput>() => Ok(None),
            output => output.map(Some),
        }
    }

    pub async fn tree(&self, commit: &Sha) -> Result<String> {
        self.git
            .read(["rev-parse", &format!("{commit}^{{tree}}")])
            .text()
            .await
    }

    /// Each changed path, with `A`, `D`, `M` or `T`.
    pub async fn changed_paths(&self, from: &Sha, to: &Sha) -> Result<Vec<(String, String)>> {
        let fields = self
            .git
            .read([
                "diff-tree",
                "-r",
                "-z",
                "--name-status",
                "--ignore-submodules=none",
                from.as_str(),
                to.as_str(),
            ])
            .fields()
            .await?;
        Ok(fields
            .chunks_exact(2)
            .map(|pair| (pair[1].clone(), pair[0].clone()))
            .collect())
    }

    pub async fn paths(&self, commit: &Sha) -> Result<Vec<String>> {
        self.git
            .read(["ls-tree", "-r", "-z", "--name-only", commit.as_str()])
            .fields()
            .await
    }

    /// The files that have any of these pieces of code, whatever their whitespace and quotation
    /// marks.
    pub async fn files_with(&self, commit: &Sha, pieces: &[String]) -> Result<Vec<String>> {
        let loose_pattern = |piece: &String| {
            let characters = piece
                .chars()
                .filter(|c| !c.is_whitespace() && !c.is_control())
                .take(200);
            let atoms = characters.map(|c| match c {
                '"' | '\'' => "[\"']".to_owned(),
                c if r"\.[()*+?{|^$".contains(c) => format!("\\{c}"),
                c => c.to_string(),
            });
            format!("-e{}", atoms.collect::<Vec<_>>().join("[[:space:]]*"))
        };
        let grep = self
            .git
            .read(["grep", "-z", "-l", "-a", "-E", "--no-color"])
            .args(pieces.iter().map(loose_pattern));
        let output = grep.args([commit.as_str(), "--"]).output().await?;
        // git grep exits with 1 when nothing matches.
        anyhow::ensure!(
            matches!(output.exit.code(), Some(0 | 1)),
            "git grep {}: {}",
            output.exit,
            output.stderr.trim()
        );
        let listed = String::from_utf8_lossy(&output.stdout);
        Ok(listed
            .split_terminator('\0')
            .filter_map(|entry| Some(entry.split_once(':')?.1.to_owned()))
            .collect())
    }

    /// The names at the top of the commit's tree.
    pub async fn top_level(&self, commit: &Sha) -> Result<Rc<[String]>> {
        let ask = async {
            let list = self
                .git
                .read(["ls-tree", "-z", "--name-only", commit.as_str()]);
            Ok(Some(list.fields().await?.into()))
        };
        let names = self.top_levels.get_or(commit.clone(), ask).await?;
        Ok(names.unwrap_or_default())
    }

    /// False only if the commit surely lacks the path. A path behind a link counts as present.
    pub async fn may_have(&self, commit: &Sha, path: &Path) -> Result<bool> {
        let mut prefix = PathBuf::new();
        for part in path.components().filter(|part| *part != Component::CurDir) {
            prefix.push(part);
            let object = format!("{commit}:{}", prefix.display());
            let kind = self.git.read(["cat-file", "-t", &object]).answer().await?;
            match kind.as_deref() {
                Some("tree") => {}
                kind => return Ok(kind.is_some()),
            }
        }
        Ok(true)
    }

    /// `None` if the commit has no such file, or one too large to be source.
    pub async fn file(&self, commit: &Sha, path: &str) -> Result<Option<Vec<u8>>> {
        if path.contains('\0') || path.len() > 4096 {
            return Ok(None);
        }
        // Most of the settings and guidelines that a run looks for are absent, which one listing
        // shows.
        if !path.contains('/')
            && self
                .top_level(commit)
                .await
                .is_ok_and(|names| names.iter().all(|name| name != path))
        {
            return Ok(None);
        }
        let read = self
            .git
            .read(["cat-file", "blob", &format!("{commit}:{path}")]);
        match read.limit(FILE_LIMIT).output().await {
            Ok(output) => Ok(output.exit.success().then_some(output.stdout)),
            Err(error) if error.is::<TooMuchOutput>() => Ok(None),
            Err(error) => Err(error),
        }
    }
}
