//! A line of text in a ref on the remote, which is changed only by compare-and-swap.

use anyhow::{Context, Result};

use super::{Mirror, Remote};
use crate::engine::Sha;

impl Mirror {
    /// The ref's commit and its text.
    pub async fn read_note(&self, remote: &Remote, name: &str) -> Result<Option<(Sha, String)>> {
        if let Err(error) = self.fetch(remote, &[(name, name)]).await {
            return if error.to_string().contains("couldn't find remote ref") {
                Ok(None)
            } else {
                Err(error)
            };
        }
        let commit = self
            .commit(name)
            .await?
            .context("the fetch brought no commits")?;
        let text = self
            .git
            .read(["log", "-1", "--format=%s", commit.as_str()])
            .text()
            .await?;
        Ok(Some((commit, text)))
    }

    pub async fn make_note(&self, text: &str) -> Result<Sha> {
        let empty_tree = self.git.write(["mktree"]).text().await?;
        let commit = self
            .git
            .write(["commit-tree", "--no-gpg-sign", "-m", text, &empty_tree]);
        let commit = commit.with_fixed_identity().text().await?;
        self.list_files()?;
        Ok(Sha::new(commit))
    }

    /// Fails unless the ref is at `from`. `None` means that the ref does not exist.
    pub async fn swap_note(
        &self,
        remote: &Remote,
        name: &str,
        from: Option<&Sha>,
        to: Option<&Sha>,
    ) -> Result<()> {
        let from = from.map_or("", Sha::as_str);
        let to = to.map_or("", Sha::as_str);
        let expectation = format!("--force-with-lease={name}:{from}");
        let change = format!("{to}:{name}");
        remote
            .call(|| {
                self.git
                    .write(["push", "--quiet", &expectation, "--", &remote.url, &change])
            })
            .await
            .map(drop)
    }
}
