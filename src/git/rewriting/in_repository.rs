//! Changes the user's files and branches. git changes nothing if that would overwrite any work of the user's.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;

use crate::engine::Sha;
use crate::git::Repository;
use crate::git::command::Git;
use crate::process::Supervision;

/// The only bit of a mode that git keeps.
const EXECUTABLE: u32 = 0o100;

impl Repository {
    /// Edits these files of the working tree, and leaves the index as it is.
    pub async fn apply(&self, patch: &[u8], paths: &[String]) -> Result<()> {
        let files = paths.iter().map(|path| self.root().join(path));
        let modes: Vec<_> = files.map(|file| (mode_of(&file), file)).collect();
        self.git
            .write([
                "apply",
                "--whitespace=nowarn",
                "--no-ignore-whitespace",
                "-",
            ])
            .env("GIT_LFS_SKIP_SMUDGE", "0")
            .supervision(Supervision::Uninterruptible)
            .bytes_for(patch)
            .await?;
        // git writes each file anew, which would make a private file readable by all.
        for (before, file) in modes {
            if let Some((before, after)) = before.zip(mode_of(&file))
                && before & EXECUTABLE == after & EXECUTABLE
            {
                std::fs::set_permissions(file, Permissions::from_mode(before))?;
            }
        }
        Ok(())
    }

    /// Whether the branch of any remote is known to have this commit.
    pub async fn is_pushed(&self, commit: &Sha) -> Result<bool> {
        let holders = self.git.read([
            "for-each-ref",
            "--count=1",
            "--contains",
            commit.as_str(),
            "refs/remotes",
        ]);
        Ok(!holders.bytes().await?.is_empty())
    }

    /// Moves a branch, or the detached head if `branch` is `None`, back to `commit`. Edits stay, staged or not.
    pub async fn move_back(&self, branch: Option<&str>, commit: &Sha) -> Result<()> {
        let call = match self.worktree_of(branch).await? {
            Some(dir) => {
                let switch = [
                    "switch",
                    "--quiet",
                    "--no-overwrite-ignore",
                    "--no-recurse-submodules",
                ];
                let how = match branch {
                    Some(name) => format!("--force-create={name}"),
                    None => "--detach".into(),
                };
                Git::at(&dir)
                    .write(switch)
                    .args([how.as_str(), commit.as_str()])
            }
            None => {
                let branch = branch.unwrap_or_default();
                self.require_not_in_use(branch)?;
                self.git.write([
                    "branch",
                    "--force",
                    "--no-track",
                    "--",
                    branch,
                    commit.as_str(),
                ])
            }
        };
        call.env("GIT_LFS_SKIP_SMUDGE", "0")
            .env("GIT_REFLOG_ACTION", "agent-loop undo")
            .supervision(Supervision::Uninterruptible)
            .run()
            .await
    }
}

/// `None` for anything but a plain file.
fn mode_of(file: &Path) -> Option<u32> {
    let metadata = file.symlink_metadata().ok()?;
    metadata.is_file().then(|| metadata.permissions().mode())
}
