//! `pr --create`: pushes the user's branch, and opens its pull request. Each step looks before it acts, so the command
//! can be run again.

use anyhow::{Context, Result};

use super::branch::CurrentBranch;
use crate::engine::Sha;
use crate::error::{failure, usage};
use crate::git::{CommitSummary, Mirror, Remote};
use crate::github::{BranchPull, NewPull, RepoName};
use crate::seat::Seat;
use crate::text::{clip, count, decode_file, digest, one_line, shell_join};
use crate::workflow::env::command::{CommandEnv, Intent};
use crate::workflow::env::remotes::HostedRemote;
use crate::workflow::targets::{Connection, Conversation, Prospect};

/// Where GitHub looks for a repository's template, in its order. Case does not matter.
const TEMPLATE_FOLDERS: [&str; 3] = [".github/", "", "docs/"];
const TEMPLATE_NAMES: [&str; 3] = [
    "pull_request_template.md",
    "pull_request_template.txt",
    "pull_request_template",
];
const TITLE_BYTES: usize = 250;
const COMMITS_BYTES: usize = 30_000;

/// What the user has said of the new pull request.
pub struct Wanted {
    pub title: Option<String>,
    pub body: Option<String>,
    pub base: Option<String>,
    pub is_draft: bool,
}

pub enum Creation {
    /// The branch has this pull request, and all its commits are there.
    Done(u32),
    /// What a dry run would do. Each step follows the word "would".
    Steps(Vec<String>),
}

pub async fn create(
    env: &CommandEnv,
    repo: Option<&RepoName>,
    wanted: &Wanted,
    intent: Intent,
) -> Result<Creation> {
    let branch = CurrentBranch::of(env).await?;
    let connection = Connection::open(env, repo).await?;
    let remote = branch.push_remote().ok_or_else(|| {
        usage(
            format!(
                "the branch `{}` has no remote on GitHub to be pushed to",
                branch.name
            ),
            "add one with `git remote add`, or push the branch yourself and leave --create out",
        )
    })?;
    let is_fork = !remote.repo.has_same_path(&connection.repo);
    let earlier = branch.pull(&connection).await?;
    let base = wanted.base.as_ref().or(branch.target.base.as_ref());
    let base_ref = format!("refs/bases/{}", digest(&[base.map_or("", String::as_str)]));
    let prospect = connection
        .prospect(env, base.map(String::as_str), &base_ref)
        .await?;
    let tip = branch
        .repository
        .commit("HEAD")
        .await?
        .context("the branch has no commits")?;
    prospect
        .mirror
        .copy_from(branch.repository.root(), &tip)
        .await?;
    let creator = Creator {
        env,
        branch: &branch,
        remote,
        is_fork,
        prospect,
        tip,
    };
    creator.create(earlier, wanted, intent).await
}

struct Creator<'a> {
    env: &'a CommandEnv,
    branch: &'a CurrentBranch,
    remote: &'a HostedRemote,
    is_fork: bool,
    prospect: Prospect,
    tip: Sha,
}

impl Creator<'_> {
    async fn create(
        &self,
        earlier: Option<BranchPull>,
        wanted: &Wanted,
        intent: Intent,
    ) -> Result<Creation> {
        let modified = self.branch.repository.modified_files().await?;
        if !modified.is_empty() {
            let files = count(modified.len(), "file");
            self.env.note(format!(
                "your uncommitted changes to {files} are not in the pull request"
            ));
        }
        let mut has_all_commits = false;
        if let Some(pull) = &earlier {
            let head = self.prospect.fetch_head_of(pull.number).await?;
            has_all_commits = self.prospect.mirror.is_ancestor(&self.tip, &head).await?;
        }
        // A closed pull request is the branch's own only until the branch moves on.
        let existing = earlier.filter(|pull| has_all_commits || !pull.closed);
        if let Some(pull) = &existing {
            self.env.note(format!(
                "the branch has a pull request already: {}",
                pull.url
            ));
            if has_all_commits {
                return Ok(Creation::Done(pull.number));
            }
        }
        self.require_own_name()?;
        self.require_known_agents().await?;
        let Some(pull) = existing else {
            let new = self.describe(wanted).await?;
            if intent == Intent::Read {
                return Ok(Creation::Steps(self.steps(Some(&new))));
            }
            self.push().await?;
            return self.open(&new).await;
        };
        if intent == Intent::Read {
            return Ok(Creation::Steps(self.steps(None)));
        }
        self.push().await?;
        Ok(Creation::Done(pull.number))
    }

    /// With `push.default = upstream`, git pushes a new branch onto the one that it was started from.
    fn require_own_name(&self) -> Result<()> {
        let CurrentBranch { name, target, .. } = self.branch;
        if *name == target.branch {
            return Ok(());
        }
        let push = shell_join([
            "git",
            "push",
            "--set-upstream",
            &self.remote.name,
            &format!("{name}:{name}"),
        ]);
        Err(usage(
            format!(
                "git would push `{name}` onto `{}`, which it tracks",
                target.branch
            ),
            format!(
                "give it a branch of its own with `{push}`, or run `git push` if that is meant; then run this again"
            ),
        ))
    }

    /// A mistyped agent should stop the command before it has published anything.
    async fn require_known_agents(&self) -> Result<()> {
        let Prospect { mirror, tip, .. } = &self.prospect;
        let layers = self
            .env
            .layers(Some((mirror, tip)), Some(&self.branch.repository))
            .await?;
        let settings = layers.settings()?;
        for spec in settings.coder.iter().chain(&settings.reviewers) {
            Seat::new(spec, &settings)?;
        }
        Ok(())
    }

    fn steps(&self, new: Option<&NewPull>) -> Vec<String> {
        let mut steps = vec![format!("push {} to {}", self.branch.name, self.remote.name)];
        if let Some(new) = new {
            let kind = if new.draft {
                "a draft pull request"
            } else {
                "a pull request"
            };
            steps.push(format!("open {kind} into {}: {}", new.base, new.title));
        }
        steps.push("then review it".into());
        steps
    }

    async fn describe(&self, wanted: &Wanted) -> Result<NewPull> {
        let Prospect {
            mirror,
            tip: base_tip,
            base_branch,
            ..
        } = &self.prospect;
        let name = &self.branch.target.branch;
        if name == base_branch && !self.is_fork {
            return Err(usage(
                format!("`{name}` is the base, so a push would put these commits there unreviewed"),
                "start a branch with `git switch --create NAME`, and run this again",
            ));
        }
        let commits = mirror.commits_between(base_tip, &self.tip).await?;
        let Some(first) = commits.first() else {
            return Err(usage(
                format!(
                    "`{}` has no commit that `{base_branch}` lacks",
                    self.branch.name
                ),
                "commit your work first, or name another base with --base",
            ));
        };
        let body = match &wanted.body {
            Some(body) => body.clone(),
            None => {
                let template = template(mirror, base_tip).await?;
                format!(
                    "{}\n\n{template}",
                    clip(&summary_of(&commits), COMMITS_BYTES)
                )
                .trim()
                .to_owned()
            }
        };
        Ok(NewPull {
            title: wanted
                .title
                .clone()
                .unwrap_or_else(|| clip(first.subject(), TITLE_BYTES)),
            body,
            head: if self.is_fork {
                format!("{}:{name}", self.remote.repo.owner)
            } else {
                name.clone()
            },
            base: base_branch.clone(),
            draft: wanted.is_draft,
        })
    }

    async fn push(&self) -> Result<()> {
        let CurrentBranch {
            repository,
            name,
            target,
            ..
        } = self.branch;
        let HostedRemote {
            name: remote_name,
            repo,
            remote,
            ..
        } = self.remote;
        let Conversation { client, thread, .. } = &self.prospect.conversation;
        let host = RepoName::from_remote(&thread.clone_url).and_then(|own| own.host);
        let remote = Remote {
            token: (repo.host == host).then(|| client.access.token.clone()),
            ..remote.clone()
        };
        let Err(error) = repository.push(name, target, remote_name, &remote).await else {
            self.env.note(format!("pushed {name} to {remote_name}"));
            return Ok(());
        };
        let said = clip(&one_line(&error.to_string()), 600);
        let hint = if said.contains("[rejected]") {
            let pull = shell_join(["git", "pull", "--rebase", remote_name, &target.branch]);
            format!(
                "the branch there has commits that yours lacks. Take them with `{pull}`, or push yourself if you have rewritten them; then run this again"
            )
        } else {
            "mend what git names, or push the branch yourself, and run this again".into()
        };
        Err(failure(
            format!("`{name}` could not be pushed to {remote_name}: {said}"),
            hint,
        ))
    }

    async fn open(&self, new: &NewPull) -> Result<Creation> {
        let Conversation { client, thread, .. } = &self.prospect.conversation;
        let error = match client.create_pull(&thread.repo, new).await {
            Ok(opened) => {
                self.env.note(format!("opened {}", opened.url));
                return Ok(Creation::Done(opened.number));
            }
            Err(error) => error,
        };
        // The request may have landed without a reply, or another may have come first.
        let pulls = client
            .pulls_of_branch(&thread.repo, &self.branch.target.branch)
            .await?;
        let owner = self
            .is_fork
            .then_some(self.remote.repo.owner.to_lowercase());
        let is_it = |pull: &&BranchPull| {
            !pull.closed && pull.fork_owner.as_deref().map(str::to_lowercase) == owner
        };
        match pulls.iter().find(is_it) {
            Some(pull) => Ok(Creation::Done(pull.number)),
            None => Err(error.into()),
        }
    }
}

/// One commit's message without its subject, which is the title; or a list of several.
fn summary_of(commits: &[CommitSummary]) -> String {
    let body_of =
        |commit: &CommitSummary| commit.message[commit.subject().len()..].trim().to_owned();
    if let [only] = commits {
        return body_of(only);
    }
    let entry = |commit: &CommitSummary| {
        let body = textwrap::indent(&body_of(commit), "  ");
        format!("- {}\n\n{body}", commit.subject())
            .trim_end()
            .to_owned()
    };
    commits.iter().map(entry).collect::<Vec<_>>().join("\n")
}

/// Empty if the base has none.
async fn template(mirror: &Mirror, base: &Sha) -> Result<String> {
    let paths = mirror.paths(base).await?;
    for folder in TEMPLATE_FOLDERS {
        for name in TEMPLATE_NAMES {
            let wanted = format!("{folder}{name}");
            if let Some(path) = paths.iter().find(|path| path.eq_ignore_ascii_case(&wanted)) {
                let bytes = mirror.file(base, path).await?.unwrap_or_default();
                return Ok(decode_file(&bytes).replace("\r\n", "\n"));
            }
        }
    }
    Ok(String::new())
}
