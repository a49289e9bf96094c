//! Where the user's git would push a branch, and that push.

use anyhow::Result;

use crate::git::{Remote, Repository};

/// What the user's settings say of a branch's copy on a server.
#[derive(Debug, Clone)]
pub struct PushTarget {
    /// A remote's name, or a URL. `None` if nothing names one for this branch's own copy.
    pub remote: Option<String>,
    /// The branch's name there.
    pub branch: String,
    /// The pull request whose head the branch tracks, as after `gh pr checkout` of a fork.
    pub pull: Option<u32>,
    /// The base that the user has set for `gh pr create`.
    pub base: Option<String>,
    tracks_nothing: bool,
}

impl Repository {
    pub async fn push_target(&self, branch: &str) -> Result<PushTarget> {
        let setting = async |key: &str| self.git.read(["config", "--get", key]).answer().await;
        let of_branch = async |key: &str| setting(&format!("branch.{branch}.{key}")).await;
        let merge = of_branch("merge").await?.unwrap_or_default();
        let tracked_branch = merge.strip_prefix("refs/heads/");
        let tracked_remote = of_branch("remote").await?.filter(|remote| remote != ".");
        let mode = setting("push.default").await?;
        // Only `gh pr checkout` makes a branch track a URL, and it may give that branch another name.
        let pushes_to_tracked = matches!(mode.as_deref(), Some("upstream" | "tracking"))
            || tracked_remote
                .as_ref()
                .is_some_and(|remote| remote.contains(':'));
        let name = tracked_branch
            .filter(|_| pushes_to_tracked)
            .unwrap_or(branch);
        let remote = match of_branch("pushRemote").await? {
            Some(remote) => Some(remote),
            None => setting("remote.pushDefault").await?,
        };
        let pull = merge
            .strip_prefix("refs/pull/")
            .and_then(|rest| rest.strip_suffix("/head"));
        Ok(PushTarget {
            // A branch that was started from `upstream/main` tracks that, and is not pushed there.
            remote: remote.or(tracked_remote.filter(|_| tracked_branch == Some(name))),
            branch: name.to_owned(),
            pull: pull.and_then(|number| number.parse().ok()),
            base: of_branch("gh-merge-base").await?,
            tracks_nothing: merge.is_empty(),
        })
    }

    /// Pushes as the user would: from their checkout, with their hooks, and without force. `name` is how their git
    /// knows the `remote`.
    pub async fn push(
        &self,
        branch: &str,
        target: &PushTarget,
        name: &str,
        remote: &Remote,
    ) -> Result<()> {
        let change = format!("refs/heads/{branch}:refs/heads/{}", target.branch);
        let tracking = target.tracks_nothing.then_some("--set-upstream");
        let push = || {
            let command = self.git.write(["push", "--quiet"]);
            command.args(tracking).args(["--", name, &change])
        };
        remote.call(push).await.map(drop)
    }
}
