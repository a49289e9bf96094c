//! Merges that may not go cleanly.

use anyhow::Result;

use super::{Mirror, Pool};
use crate::engine::Sha;

/// A merge, committed as git left it, with the markers in its files.
pub struct MarkedMerge {
    pub commit: Sha,
    pub files: Vec<String>,
}

impl Mirror {
    /// The files in which two commits conflict.
    pub async fn conflicts(&self, ours: &Sha, theirs: &Sha) -> Result<Vec<String>> {
        let trial = self.git.write([
            "merge-tree",
            "--write-tree",
            "--name-only",
            "--no-messages",
            "-z",
            ours.as_str(),
            theirs.as_str(),
        ]);
        let output = trial.output().await?;
        self.list_files()?;
        let files: Vec<String> = String::from_utf8_lossy(&output.stdout)
            .split_terminator('\0')
            .skip(1)
            .map(Into::into)
            .collect();
        // Before 2.38, git merges only in a working tree.
        if output.exit.success() || !files.is_empty() {
            Ok(files)
        } else {
            Ok(self.marked_merge(ours, theirs).await?.files)
        }
    }

    /// Commits the merge with its conflict markers. The same two commits always give the same
    /// merge.
    pub async fn marked_merge(&self, ours: &Sha, theirs: &Sha) -> Result<MarkedMerge> {
        let slot = Pool::for_readers(self.home()).take(self, ours, &[]).await?;
        let git = &slot.checkout.git;
        let merge = git.write([
            "merge",
            "--quiet",
            "--no-ff",
            "--no-commit",
            theirs.as_str(),
        ]);
        let merged = merge
            .with_fixed_identity()
            .config(&[("merge.conflictStyle".into(), "diff3".into())])
            .output()
            .await?;
        let mut files = git
            .read(["diff-files", "-z", "--name-only", "--diff-filter=U"])
            .fields()
            .await?;
        files.dedup();
        anyhow::ensure!(
            merged.exit.success() || !files.is_empty(),
            "git merge {}: {}",
            merged.exit,
            merged.stderr.trim()
        );
        git.write(["add", "--update"]).run().await?;
        let tree = git.write(["write-tree"]).text().await?;
        let commit = git.write([
            "commit-tree",
            "--no-gpg-sign",
            "-m",
            "Merge, with its conflicts",
            "-p",
            ours.as_str(),
            "-p",
            theirs.as_str(),
            &tree,
        ]);
        let commit = Sha::new(commit.with_fixed_identity().text().await?);
        self.copy_from(slot.checkout.path(), &commit).await?;
        Ok(MarkedMerge { commit, files })
    }

    /// The `files` that have more conflict markers in `resolved` than the two sides had of their
    /// own.
    pub async fn still_marked(
        &self,
        files: &[String],
        resolved: &Sha,
        sides: [&Sha; 2],
    ) -> Result<Vec<String>> {
        let markers = async |commit: &Sha, path: &str| {
            let text = self.file(commit, path).await?.unwrap_or_default();
            let is_marker = |line: &&[u8]| {
                [&b"<<<<<<< "[..], b"||||||| ", b">>>>>>> "]
                    .iter()
                    .any(|marker| line.starts_with(marker))
                    || line.trim_ascii_end() == b"======="
            };
            anyhow::Ok(text.split(|byte| *byte == b'\n').filter(is_marker).count())
        };
        let mut marked = Vec::new();
        for path in files {
            let left = markers(resolved, path).await?;
            let in_sides = markers(sides[0], path).await? + markers(sides[1], path).await?;
            if left > in_sides {
                marked.push(path.clone());
            }
        }
        Ok(marked)
    }
}
