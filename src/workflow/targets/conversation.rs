//! An issue or pull request as a ledger: finding it, reading it, and whom to believe on it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result};

use super::common::{Claim, TargetCommon};
use crate::config::Settings;
use crate::engine::{Event, Sha};
use crate::error::{failure, unavailable, usage};
use crate::git::{Identity, Mirror, Remote, Repository};
use crate::github::{Access, Client, Reference, RepoName, Thread};
use crate::ledger::{Flow, History, Signer, Trust, marker, notice};
use crate::process::environment::{LEDGER_KEY, variable};
use crate::store::Journal;
use crate::text::clip;
use crate::workflow::env::command::{CommandEnv, Intent};
use crate::workflow::env::remotes::{default_repo, hosted_remotes};
use crate::{ledger, store};

/// An issue or pull request, and whom we believe on it.
pub struct Conversation {
    pub client: Client,
    pub thread: Thread,
    pub trust: Trust,
    /// The user's checkout, if it is of this repository, and its remote for it.
    pub(super) checkout: Option<(Repository, Remote)>,
    /// Whether each person who was looked up has write access. `None` if our token may not ask.
    checked_writers: RefCell<BTreeMap<String, Option<bool>>>,
}

/// A repository on GitHub, before anything of it is read.
pub struct Connection {
    pub client: Client,
    pub repo: RepoName,
    pub trusted_authors: Vec<String>,
    checkout: Option<(Repository, Remote)>,
}

impl Connection {
    /// If `repo` is unset, opens the repository that `gh` would choose.
    pub async fn open(env: &CommandEnv, repo: Option<&RepoName>) -> Result<Self> {
        let repository = Repository::discover(&env.dir).await?;
        let remotes = hosted_remotes(repository.as_ref()).await?;
        let repo = match repo {
            Some(named) => Some(named.clone()),
            None => default_repo(&remotes)?,
        };
        let repo = repo.ok_or_else(|| {
            usage(
                "there is no GitHub remote here to take the repository from",
                "pass --repo OWNER/REPO, or a URL",
            )
        })?;
        let own = remotes.into_iter().find(|own| own.repo.is_same(&repo));

        let settings = env.own_layers().settings()?;
        let host = repo
            .host
            .as_deref()
            .or(own.as_ref().and_then(|own| own.repo.host.as_deref()));
        let access = Access::resolve(host, &env.gh_command).await?;
        let emit = env.emit.clone();
        let client = Client::new(access, settings.github_timeout.as_limit(), move |text| {
            emit(Event::Note(text))
        })?;
        let checkout = repository.zip(own.map(|own| own.remote));
        Ok(Self {
            client,
            repo,
            trusted_authors: settings.trusted_authors,
            checkout,
        })
    }

    /// Must be called before the thread is read, so that no other run writes between the reading and our writes.
    pub(super) fn claim(&self, env: &CommandEnv, number: u32, intent: Intent) -> Result<Claim> {
        let name = format!("{}#{number}", self.repo);
        let journal = journal_of(env, &self.client, &name);
        Claim::take(env, name, journal, intent)
    }

    pub(super) async fn read(self, number: u32) -> Result<Conversation> {
        let Self {
            client,
            repo,
            trusted_authors,
            checkout,
        } = self;
        let thread = client
            .thread(&repo, number, marker::may_hold_record)
            .await?;
        let trust = Trust {
            viewer: thread.viewer.clone(),
            authors: trusted_authors,
            writers: Vec::new(),
            signer: signer_for(&thread),
        };
        Ok(Conversation {
            client,
            thread,
            trust,
            checkout,
            checked_writers: RefCell::default(),
        })
    }

    /// The mirror that an earlier run left, and where GitHub told that run to fetch from.
    pub(super) async fn known_mirror(&self, env: &CommandEnv) -> Result<Option<(Mirror, Remote)>> {
        let home = home_of(env, &self.client, &self.repo);
        let Some(clone_url) = Mirror::noted_origin(&home) else {
            return Ok(None);
        };
        Ok(Some((
            Mirror::open(&home, None).await?,
            remote(&self.client, self.checkout.as_ref(), clone_url),
        )))
    }

    /// Reads a base into `base_ref`, before there is an issue or a pull request.
    pub async fn prospect(
        self,
        env: &CommandEnv,
        base: Option<&str>,
        base_ref: &str,
    ) -> Result<Prospect> {
        let conversation = Conversation {
            thread: self.client.repository(&self.repo).await?,
            client: self.client,
            trust: Trust {
                viewer: String::new(),
                authors: Vec::new(),
                writers: Vec::new(),
                signer: None,
            },
            checkout: self.checkout,
            checked_writers: RefCell::default(),
        };
        let mirror = conversation.mirror(env).await?;
        let (base_branch, tip) = conversation.fetch_base(&mirror, base, base_ref).await?;
        let layers = env
            .layers(Some((&mirror, &tip)), conversation.users_repository())
            .await?;
        Ok(Prospect {
            settings: layers.settings()?,
            conversation,
            mirror,
            base_branch,
            tip,
        })
    }
}

/// The base of an issue or a pull request that is not there yet.
pub struct Prospect {
    pub settings: Settings,
    pub conversation: Conversation,
    pub mirror: Mirror,
    pub base_branch: String,
    pub tip: Sha,
}

impl Prospect {
    /// The head of one of the repository's pull requests, which may trail its branch.
    pub async fn fetch_head_of(&self, pull: u32) -> Result<Sha> {
        let own_ref = format!("refs/earlier-pulls/{pull}");
        let refs = [(&*format!("refs/pull/{pull}/head"), &*own_ref)];
        self.conversation.fetch(&self.mirror, &refs).await?;
        let head = self.mirror.commit(&own_ref).await?;
        head.context("the fetch brought no commits")
    }

    pub async fn require_push_access(mut self, viewer: &str) -> Result<()> {
        let Conversation { client, thread, .. } = &mut self.conversation;
        thread.viewer = viewer.to_owned();
        thread.viewer_can_write = client.viewer_can_write(&thread.repo).await?;
        self.conversation
            .require_new_branch(&self.mirror, &self.tip, "agent-loop/issue-0")
            .await
    }
}

/// The folder of the run that goes by this name on this GitHub.
pub fn journal_of(env: &CommandEnv, client: &Client, name: &str) -> Journal {
    Journal::of(
        &env.dirs,
        &store::folder_name(name, &[&client.access.identity(), &name.to_lowercase()]),
    )
}

fn home_of(env: &CommandEnv, client: &Client, repo: &RepoName) -> PathBuf {
    let repo = repo.to_string();
    env.dirs.repositories().join(store::folder_name(
        &repo,
        &[&client.access.identity(), &repo.to_lowercase()],
    ))
}

/// Uses the URL of the user's own remote if that names the same repository, since the user's keys work there.
fn remote(client: &Client, checkout: Option<&(Repository, Remote)>, clone_url: String) -> Remote {
    let own = checkout.map(|(_, remote)| remote);
    let is_same = |own: &&Remote| {
        let Some((named, theirs)) =
            RepoName::from_remote(&own.url).zip(RepoName::from_remote(&clone_url))
        else {
            return false;
        };
        // The remote was chosen for its host, which an SSH address may give as an alias.
        let is_ssh = RepoName::ssh_host(&own.url).is_some();
        named.is_same(&theirs) || (is_ssh && named.has_same_path(&theirs))
    };
    let url = own
        .filter(is_same)
        .map_or_else(|| clone_url.clone(), |own| own.url.clone());
    Remote {
        url,
        config: own.and_then(|own| own.config.clone()),
        token: Some(client.access.token.clone()),
        is_own: false,
    }
}

fn signer_for(thread: &Thread) -> Option<Signer> {
    variable(LEDGER_KEY).map(|key| Signer::new(&key, &thread.repo_id, thread.number))
}

impl Conversation {
    pub(super) async fn open(
        env: &CommandEnv,
        reference: &Reference,
        intent: Intent,
    ) -> Result<(Self, Claim)> {
        let connection = Connection::open(env, reference.repo.as_ref()).await?;
        let claim = connection.claim(env, reference.number, intent)?;
        Ok((connection.read(reference.number).await?, claim))
    }

    pub(super) async fn mirror(&self, env: &CommandEnv) -> Result<Mirror> {
        let home = home_of(env, &self.client, &self.thread.repo);
        let seed = match &self.checkout {
            Some((clone, _)) if !home.exists() && clone.is_whole().await? => Some(clone),
            _ => None,
        };
        let mirror = Mirror::open(&home, seed).await?;
        mirror.note_origin(&self.thread.clone_url)?;
        Ok(mirror)
    }

    /// Reads the settings at `base_tip`, and from then on trusts the authors that they name.
    pub(super) async fn common(
        &mut self,
        env: &CommandEnv,
        claim: Claim,
        mirror: Mirror,
        base_tip: Sha,
    ) -> Result<TargetCommon> {
        let repository = self.users_repository().cloned();
        let layers = env
            .layers(Some((&mirror, &base_tip)), repository.as_ref())
            .await?;
        let settings = layers.settings()?;
        self.trust.authors.clone_from(&settings.trusted_authors);
        let kind = if self.thread.pull.is_some() {
            "pr"
        } else {
            "issue"
        };
        let place = format!(
            "{} --repo {}{}",
            self.thread.number,
            self.repo_argument(),
            env.github_args
        );
        Ok(TargetCommon {
            name: claim.name,
            steer_args: format!(" --{kind} {place}"),
            loop_command: format!("agent-loop {kind} {place}"),
            journal: claim.journal,
            mirror: Rc::new(mirror),
            repository,
            base_tip,
            layers,
            settings: Rc::new(settings),
            _lock: claim.lock,
        })
    }

    fn users_repository(&self) -> Option<&Repository> {
        self.checkout.as_ref().map(|(repository, _)| repository)
    }

    pub(super) fn repo_argument(&self) -> String {
        match self.client.access.host.as_str() {
            "github.com" => self.thread.repo.to_string(),
            host => format!("{host}/{}", self.thread.repo),
        }
    }

    /// Another issue or pull request of the same repository.
    pub fn reference(&self, number: u32) -> Reference {
        let repo = RepoName {
            host: Some(self.client.access.host.clone()),
            ..self.thread.repo.clone()
        };
        Reference {
            repo: Some(repo),
            number,
        }
    }

    /// Whom we believe on another thread of the same repository.
    pub(super) fn trust_on(&self, other: &Thread) -> Trust {
        Trust {
            signer: signer_for(other),
            ..self.trust.clone()
        }
    }

    /// Whether this person has write access. GitHub is asked once for each person.
    pub async fn is_writer(&self, login: &str) -> Result<bool> {
        if login == self.thread.viewer
            && let Some(can_write) = self.thread.viewer_can_write
        {
            return Ok(can_write);
        }
        let known = self.checked_writers.borrow().get(login).copied();
        let can_write = match known {
            Some(can_write) => can_write,
            None => {
                self.client
                    .has_write_access(&self.thread.repo, login)
                    .await?
            }
        };
        self.checked_writers
            .borrow_mut()
            .insert(login.to_owned(), can_write);
        Ok(can_write == Some(true))
    }

    /// Refuses a repository to which `commit` could not be pushed as `branch`.
    pub(super) async fn require_new_branch(
        &self,
        mirror: &Mirror,
        commit: &Sha,
        branch: &str,
    ) -> Result<()> {
        let thread = &self.thread;
        let refusal = match thread.viewer_can_write {
            Some(true) => return Ok(()),
            Some(false) => format!("{} has no write access", thread.viewer),
            // GitHub does not report an app's rights, so a dry-run push finds out.
            None => match mirror.dry_run_push(&self.origin(), commit, branch).await {
                Err(error) if Remote::refused(&error) => clip(&error.to_string(), 300),
                _ => return Ok(()),
            },
        };
        Err(failure(
            format!("no branch could be pushed to {}: {refusal}", thread.repo),
            "get write access, name your fork with --repo or `gh repo set-default`, or work in a clone with `agent-loop work`",
        ))
    }

    /// Where git has no identity, as on a CI runner, the logged-in account commits.
    pub(super) async fn identity(&self) -> Result<Identity> {
        let viewer = &self.thread.viewer;
        let account = (viewer.clone(), format!("{viewer}@users.noreply.github.com"));
        let configured = Identity::of(self.users_repository()).await?;
        configured.or_else(Some(account)).await
    }

    pub fn origin(&self) -> Remote {
        self.remote(self.thread.clone_url.clone())
    }

    /// Fetches each `(source, destination)` pair of refs into the mirror, and tries again after a network failure.
    pub(super) async fn fetch(&self, mirror: &Mirror, refs: &[(&str, &str)]) -> Result<()> {
        let mut pauses = Client::PAUSES.iter();
        while let Err(error) = mirror.fetch(&self.origin(), refs).await {
            let message = format!("cannot fetch {}: {error:#}", self.thread.url);
            if Remote::refused(&error) {
                let hint = "check that the token, or your git credentials, can read the repository";
                return Err(failure(message, hint));
            }
            if message.contains("couldn't find remote ref") {
                return Err(failure(message, "check the name of the branch"));
            }
            let Some(pause) = pauses.next() else {
                return Err(unavailable(
                    message,
                    "check the network, then run the same command again",
                ));
            };
            tokio::time::sleep(*pause).await;
        }
        Ok(())
    }

    /// The branch that an issue's work starts from, and its tip.
    pub(super) async fn fetch_base(
        &self,
        mirror: &Mirror,
        named: Option<&str>,
        into: &str,
    ) -> Result<(String, Sha)> {
        let repo = &self.thread.repo;
        let branch = named
            .or(self.thread.default_branch.as_deref())
            .ok_or_else(|| {
                failure(
                    format!("{repo} has no commits"),
                    "push a first commit, so that there is a base",
                )
            })?;
        if let Err(error) = self
            .fetch(mirror, &[(&format!("refs/heads/{branch}"), into)])
            .await
        {
            return Err(match mirror.look_up(&self.origin(), branch).await {
                Ok(None) => failure(
                    format!("{repo} has no branch `{branch}`"),
                    "push it first, or name another with --base",
                ),
                _ => error,
            });
        }
        let tip = mirror
            .commit(into)
            .await?
            .context("the fetch brought no commits")?;
        Ok((branch.to_owned(), tip))
    }

    /// Whether another issue is closed, or its pull request merged. GitHub does not close an issue for a merge into
    /// a branch other than the default.
    pub async fn is_finished(&self, number: u32) -> Result<bool> {
        let issue = self
            .client
            .thread(&self.thread.repo, number, marker::may_hold_record)
            .await?;
        match notice::handoffs(number, &issue.comments, &self.trust_on(&issue)).pop() {
            Some((pull, _)) if !issue.closed => {
                Ok(self.client.pull(&issue.repo, pull).await?.merged)
            }
            _ => Ok(issue.closed),
        }
    }

    pub async fn reread(&mut self) -> Result<()> {
        self.thread = self
            .client
            .thread(
                &self.thread.repo,
                self.thread.number,
                marker::may_hold_record,
            )
            .await?;
        Ok(())
    }

    /// The ledger in the comments as last read.
    pub async fn history(&mut self, flow: Flow) -> Result<History> {
        let mut history = ledger::read_comments(&self.thread.comments, flow, &self.trust);
        let known_writers = self.trust.writers.len();
        for login in &history.unverified_deciders {
            if !self.trust.writers.contains(login) && self.is_writer(login).await? {
                self.trust.writers.push(login.clone());
            }
        }
        if self.trust.writers.len() > known_writers {
            history = ledger::read_comments(&self.thread.comments, flow, &self.trust);
        }
        for (login, can_write) in self.checked_writers.borrow().iter() {
            if can_write.is_none() {
                history.notes.push(format!(
                    "this token may not ask whether {login} has write access, so their word does not count"
                ));
            }
        }
        let shares_identity = |login: &String| login == "github-actions[bot]";
        if self.trust.signer.is_none()
            && (shares_identity(&self.trust.viewer)
                || self.trust.authors.iter().any(shares_identity))
        {
            history.notes.push("every workflow here can post as github-actions[bot]; set AGENT_LOOP_LEDGER_KEY so that only signed records count".into());
        }
        Ok(history)
    }

    pub(super) fn remote(&self, clone_url: String) -> Remote {
        remote(&self.client, self.checkout.as_ref(), clone_url)
    }
}
