//! Asks git what a branch tracks, and what it was called.

use anyhow::Result;

use crate::engine::Sha;
use crate::git::Repository;

/// The branch that another branch tracks.
pub struct Upstream {
    /// As the user would type it: `origin/main`, or `main` for a local branch.
    pub name: String,
    /// Without its remote.
    pub branch: String,
    pub is_local: bool,
    pub tip: Sha,
    full_name: String,
}

impl Repository {
    /// `None` if the branch tracks nothing, or what it tracked is gone.
    pub async fn upstream(&self, branch: &str) -> Result<Option<Upstream>> {
        let name = format!("refs/heads/{branch}");
        let format = "--format=%(refname) %(upstream) %(upstream:short) %(upstream:remoteref)";
        let listed = self
            .git
            .read(["for-each-ref", format, &name])
            .text()
            .await?;
        let words: Vec<&str> = listed.split_whitespace().collect();
        let [listed_name, full_name, short_name, remote_name] = words[..] else {
            return Ok(None);
        };
        let Some(tip) = self
            .commit(full_name)
            .await?
            .filter(|_| listed_name == name)
        else {
            return Ok(None);
        };
        Ok(Some(Upstream {
            name: short_name.to_owned(),
            branch: remote_name.trim_start_matches("refs/heads/").to_owned(),
            is_local: full_name.starts_with("refs/heads/"),
            tip,
            full_name: full_name.to_owned(),
        }))
    }

    /// The name and the tip of the default branch of a remote that is called `upstream`.
    pub async fn upstream_trunk(&self) -> Result<Option<(String, Sha)>> {
        let names = Self::USUAL_DEFAULTS.map(|name| format!("refs/remotes/upstream/{name}"));
        let format = "--format=%(refname:short) %(objectname)";
        let listed = self
            .git
            .read(["for-each-ref", "--count=1", format])
            .args(names)
            .text()
            .await?;
        Ok(listed
            .split_once(' ')
            .map(|(name, tip)| (name.to_owned(), Sha::new(tip))))
    }

    /// Whether this clone has ever pushed to the branch.
    pub async fn has_pushed_to(&self, upstream: &Upstream) -> Result<bool> {
        let reflog = self.reflog(&upstream.full_name).await?;
        Ok(reflog.lines().any(|line| line == "update by push"))
    }

    /// The names that the branch had before it was renamed, the latest first.
    pub async fn former_names(&self, branch: &str) -> Result<Vec<String>> {
        let reflog = self.reflog(&format!("refs/heads/{branch}")).await?;
        let former_name = |line: &str| {
            let (name, _) = line
                .strip_prefix("Branch: renamed refs/heads/")?
                .split_once(' ')?;
            Some(name.to_owned())
        };
        Ok(reflog.lines().filter_map(former_name).collect())
    }

    /// A line for each move of the ref, the latest first.
    async fn reflog(&self, name: &str) -> Result<String> {
        let log = [
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            "--format=%gs",
            name,
            "--",
        ];
        Ok(self.git.read(log).answer().await?.unwrap_or_default())
    }

    /// The commit at which `head` left the upstream, if the upstream has been rewritten since and no longer has it.
    pub async fn rewritten_fork_point(
        &self,
        upstream: &Upstream,
        head: &Sha,
    ) -> Result<Option<Sha>> {
        let ask = [
            "merge-base",
            "--fork-point",
            &upstream.full_name,
            head.as_str(),
        ];
        let Some(fork) = self.git.read(ask).answer().await?.map(Sha::new) else {
            return Ok(None);
        };
        // An upstream that was only moved back has left its commits to this branch.
        let is_in_line = self.is_ancestor(&fork, &upstream.tip).await?
            || self.is_ancestor(&upstream.tip, &fork).await?;
        Ok((!is_in_line && fork != *head).then_some(fork))
    }

    /// The number of commits that `to` has and `from` lacks.
    pub async fn count_between(&self, from: &Sha, to: &Sha) -> Result<usize> {
        let range = format!("{from}..{to}");
        let count = self.git.read(["rev-list", "--count", &range]);
        Ok(count.text().await?.parse()?)
    }

    pub async fn merge_base(&self, a: &Sha, b: &Sha) -> Result<Option<Sha>> {
        let ask = self.git.read(["merge-base", a.as_str(), b.as_str()]);
        Ok(ask.answer().await?.map(Sha::new))
    }
}
