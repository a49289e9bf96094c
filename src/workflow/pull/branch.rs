//! Between the user's branch and its pull request: finding the one from the other, and getting the fixes.

use anyhow::Result;

use crate::error::usage;
use crate::git::{PushTarget, Repository};
use crate::github::{BranchPull, Reference, RepoName};
use crate::text::{shell_join, shell_quote};
use crate::workflow::env::command::CommandEnv;
use crate::workflow::env::remotes::{HostedRemote, hosted_remotes};
use crate::workflow::session::Session;
use crate::workflow::targets::Connection;

/// The branch that is checked out.
pub(super) struct CurrentBranch {
    pub repository: Repository,
    pub name: String,
    pub target: PushTarget,
    pub remotes: Vec<HostedRemote>,
}

impl CurrentBranch {
    pub async fn of(env: &CommandEnv) -> Result<Self> {
        let hint = "name a pull request: a number, a URL or OWNER/REPO#N";
        let Some(repository) = Repository::discover(&env.dir).await? else {
            return Err(usage(
                "this is no git checkout, so there is no current branch",
                hint,
            ));
        };
        let Some(name) = repository.branch().await? else {
            return Err(usage(
                "no branch is checked out",
                format!("switch to one, or {hint}"),
            ));
        };
        Ok(Self {
            target: repository.push_target(&name).await?,
            remotes: hosted_remotes(Some(&repository)).await?,
            repository,
            name,
        })
    }

    /// The remote that git would push the branch to.
    pub fn push_remote(&self) -> Option<&HostedRemote> {
        let named = |name: &str| self.remotes.iter().find(|remote| remote.name == name);
        match &self.target.remote {
            Some(name) => named(name),
            None => named("origin").or(self.remotes.first()),
        }
    }

    /// The branch's open pull request, else its latest one.
    pub async fn pull(&self, connection: &Connection) -> Result<Option<BranchPull>> {
        let holders = self.holders();
        let is_ours = |pull: &BranchPull| {
            holders.iter().any(|holder| match &pull.fork_owner {
                Some(owner) => holder.owner.eq_ignore_ascii_case(owner),
                None => holder.has_same_path(&connection.repo),
            })
        };
        let client = &connection.client;
        let mut pulls = client
            .pulls_of_branch(&connection.repo, &self.target.branch)
            .await?;
        pulls.retain(|pull| is_ours(pull) || (holders.is_empty() && pull.fork_owner.is_none()));
        pulls.sort_by_key(|pull| pull.closed);
        Ok(pulls.into_iter().next())
    }

    /// As far as the clone knows from its last fetch or push.
    async fn has_unpushed_commits(&self) -> Result<bool> {
        let Some(remote) = self.push_remote() else {
            return Ok(false);
        };
        let copy = format!("refs/remotes/{}/{}", remote.name, self.target.branch);
        match (
            self.repository.commit("HEAD").await?,
            self.repository.commit(&copy).await?,
        ) {
            (Some(own), Some(pushed)) => Ok(!self.repository.is_ancestor(&own, &pushed).await?),
            _ => Ok(false),
        }
    }

    /// The repositories that may hold the branch. A stranger's fork may have a branch of the same name.
    fn holders(&self) -> Vec<RepoName> {
        let Some(named) = &self.target.remote else {
            return self.remotes.iter().map(|it| it.repo.clone()).collect();
        };
        let by_name = self.push_remote().map(|remote| remote.repo.clone());
        Vec::from_iter(by_name.or_else(|| RepoName::from_remote(named)))
    }
}

/// The pull request of the branch that is checked out, in `repo` or in the repository that `gh` would choose.
pub async fn current_pull(env: &CommandEnv, repo: Option<&RepoName>) -> Result<Reference> {
    let branch = CurrentBranch::of(env).await?;
    if let Some(number) = branch.target.pull {
        return Ok(Reference { repo: None, number });
    }
    let connection = Connection::open(env, repo).await?;
    match branch.pull(&connection).await? {
        Some(pull) => {
            if branch.has_unpushed_commits().await? {
                env.note(format!(
                    "`{}` has commits that are not pushed, and so not in the pull request",
                    branch.name
                ));
            }
            Ok(Reference {
                repo: None,
                number: pull.number,
            })
        }
        None => Err(usage(
            format!(
                "{} has no pull request from the branch `{}`",
                connection.repo, branch.name
            ),
            "open one with `agent-loop pr --create`, or name one: a number, a URL or OWNER/REPO#N",
        )),
    }
}

/// How the user gets the coder's commits, if the pull request has some that the user's branch lacks. Without such a
/// branch, only the run that has pushed says so.
pub async fn command_to_get_fixes(session: &Session) -> Result<Option<String>> {
    let mut fixes = session
        .state()
        .rounds
        .iter()
        .filter_map(|round| round.fix.as_ref());
    let Some(commits) = fixes
        .rfind(|fix| fix.commits.is_some())
        .and_then(|fix| fix.commits.as_ref())
    else {
        return Ok(None);
    };
    let Some(pull) = session.target().pull() else {
        return Ok(None);
    };
    let thread = &pull.conversation.thread;
    let check_out = session
        .has_written_a_fix()
        .then(|| format!("gh pr checkout {}", shell_quote(&thread.url)));
    let Some(repository) = &session.common().repository else {
        return Ok(check_out);
    };
    let branch = pull.branch()?;
    let holder = match thread.pull.as_ref().filter(|pull| pull.is_fork) {
        Some(fork) => fork
            .head_clone_url()
            .and_then(|url| RepoName::from_remote(&url)),
        None => Some(thread.repo.clone()),
    };
    let remotes = hosted_remotes(Some(repository)).await?;
    let holds_branch = |it: &&HostedRemote| {
        holder
            .as_ref()
            .is_some_and(|repo| repo.has_same_path(&it.repo))
    };
    let tip = repository.commit(&format!("refs/heads/{branch}")).await?;
    let (Some(remote), Some(tip)) = (remotes.iter().find(holds_branch), tip) else {
        return Ok(check_out);
    };
    if repository.commit(commits.to.as_str()).await?.is_some()
        && repository.is_ancestor(&commits.to, &tip).await?
    {
        return Ok(None);
    }
    let mirror = &session.common().mirror;
    let is_behind = mirror.has(&tip).await? && mirror.is_ancestor(&tip, session.head()).await?;
    let how = if is_behind { "--ff-only" } else { "--rebase" };
    let arguments = shell_join(["pull", how, &remote.name, branch]);
    Ok(Some(repository.command_on(Some(branch), &arguments).await?))
}
