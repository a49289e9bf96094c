//! Reads diffs, trees and files from the mirror.

use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::{Mirror, patch};
use crate::engine::Sha;
use crate::engine::diff::Diff;
use crate::error::failure;
use crate::process::TooMuchOutput;

pub(super) const DIFF_LIMIT: usize = 64 << 20;
const FILE_LIMIT: usize = 8 << 20;

impl Mirror {
    /// Uses a plumbing command, so that none of the user's diff settings can change what reviewers
    /// see.
    pub async fn diff(&self, from: &Sha, to: &Sha) -> Result<Diff> {
        let call = self.git.read([
            "diff-tree",
            "-r",
            "-z",
            "--raw",
            "--patch",
            "--find-renames",
            "--ignore-submodules=none",
            from.as_str(),
            to.as_str(),
        ]);
        let plain = [
            ("core.quotePath", "false"),
            ("core.bigFileThreshold", "512m"),
            ("diff.suppressBlankEmpty", "false"),
        ];
        let call = call
            .config(&plain.map(|(key, value)| (key.into(), value.into())))
            .without_own_attributes();
        match call.limit(DIFF_LIMIT).bytes().await {
            Ok(output) => self.with_text_revealed(patch::parse(&output)).await,
            Err(error) if error.is::<TooMuchOutput>() => Err(failure(
                format!(
                    "the diff from {} to {} is over {} MB",
                    from.short(),
                    to.short(),
                    DIFF_LIMIT >> 20
                ),
                "check the base, or review the change in smaller ranges",
            )),
            Err(error) => Err(error),
        }
    }

    /// The change as a patch for `git apply`.
    pub async fn patch(&self, from: &Sha, to: &Sha) -> Result<Vec<u8>> {
        self.git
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
            .await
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
