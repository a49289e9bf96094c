//! An issue or pull request as a ledger: finding it, reading it, and whom to believe on it.

use crate::engine::Event;
use crate::error::usage;
use crate::git::{Remote, Repository};
use crate::github::{Access, Client, Reference, RepoName, Thread};
use crate::ledger::{self, Flow, History, Signer, Trust, marker};
use crate::process::environment::variable;
use crate::store::{self, Journal};
use crate::workflow::Setup;
use anyhow::Result;
use std::collections::BTreeMap;

/// An issue or pull request, and whom we believe on it.
pub struct Conversation {
    pub client: Client,
    pub thread: Thread,
    pub trust: Trust,
    /// The user's checkout, if it is of this repository, and its remote for it.
    pub(super) checkout: Option<(Repository, Remote)>,
    checked_writers: BTreeMap<String, Option<bool>>,
}

/// The remotes that name a hosted repository, in the order in which `gh` prefers them.
pub async fn github_remotes(repository: Option<&Repository>) -> Result<Vec<(RepoName, Remote)>> {
    let Some(repository) = repository else { return Ok(Vec::new()) };
    let mut remotes = repository.remotes().await?;
    remotes
        .sort_by_key(|(name, _)| ["upstream", "github", "origin"].iter().position(|known| known == name).unwrap_or(3));
    Ok(remotes.into_iter().filter_map(|(_, remote)| Some((RepoName::from_remote(&remote.url)?, remote))).collect())
}

/// `claim` is called with the target's name and folder before anything is read.
pub async fn open_thread<T>(
    setup: &Setup,
    reference: &Reference,
    claim: impl FnOnce(&str, Journal) -> Result<T>,
) -> Result<(Conversation, T)> {
    let repository = Repository::discover(&setup.dir).await?;
    let mut remotes = github_remotes(repository.as_ref()).await?.into_iter().peekable();
    let from_variable = variable("GH_REPO")
        .map(|name| name.parse::<RepoName>().map_err(|error| usage(error, "correct or unset GH_REPO")))
        .transpose()?;
    let repo = reference.repo.clone().or(from_variable).or_else(|| remotes.peek().map(|(name, _)| name.clone()));
    let repo = repo.ok_or_else(|| {
        usage(
            "there is no GitHub remote here to take the repository from",
            "pass --repo OWNER/REPO, or the pull request's URL",
        )
    })?;
    let own = remotes.find(|(name, _)| name.is_same(&repo));

    let settings = setup.own_layers().settings()?;
    let access = Access::resolve(
        repo.host.as_deref().or(own.as_ref().and_then(|(name, _)| name.host.as_deref())),
        &setup.gh_command,
    )
    .await?;
    let name = format!("{repo}#{}", reference.number);
    let claimed = claim(
        &name,
        Journal::of(&setup.dirs, &store::folder_name(&name, &[&access.identity(), &name.to_lowercase()])),
    )?;
    let emit = setup.emit.clone();
    let client = Client::new(access, settings.github_timeout.as_limit(), move |text| emit(Event::Note(text)))?;
    let thread = client.thread(&repo, reference.number, marker::may_hold_record).await?;
    let signer = variable("AGENT_LOOP_LEDGER_KEY").map(|key| Signer::new(&key, &thread.repo_id, thread.number));
    let trust = Trust { viewer: thread.viewer.clone(), authors: settings.trusted_authors, writers: Vec::new(), signer };
    let checkout = repository.zip(own.map(|(_, remote)| remote));
    Ok((Conversation { client, thread, trust, checkout, checked_writers: BTreeMap::new() }, claimed))
}

impl Conversation {
    pub async fn reread(&mut self) -> Result<()> {
        self.thread = self.client.thread(&self.thread.repo, self.thread.number, marker::may_hold_record).await?;
        Ok(())
    }

    /// The ledger in the comments as last read.
    pub async fn history(&mut self, flow: Flow) -> Result<History> {
        let mut history = ledger::read_comments(&self.thread.comments, flow, &self.trust);
        let known_writers = self.trust.writers.len();
        for login in &history.unverified_deciders {
            if !self.checked_writers.contains_key(login) {
                let can_write = self.client.has_write_access(&self.thread.repo, login).await?;
                self.trust.writers.extend((can_write == Some(true)).then(|| login.clone()));
                self.checked_writers.insert(login.clone(), can_write);
            }
        }
        if self.trust.writers.len() > known_writers {
            history = ledger::read_comments(&self.thread.comments, flow, &self.trust);
        }
        let unknown = self.checked_writers.iter().filter(|(_, can_write)| can_write.is_none());
        history.notes.extend(unknown.map(|(login, _)| {
            format!("this token may not ask whether {login} has write access, so their decision does not count")
        }));
        let shares_identity = |login: &String| login == "github-actions[bot]";
        if self.trust.signer.is_none()
            && (shares_identity(&self.trust.viewer) || self.trust.authors.iter().any(shares_identity))
        {
            history.notes.push("every workflow here can post as github-actions[bot]; set AGENT_LOOP_LEDGER_KEY so that only signed records count".into());
        }
        Ok(history)
    }

    /// The user's own remote if it leads to the same host, since their keys work there.
    pub(super) fn remote(&self, clone_url: String) -> Remote {
        let own = self.checkout.as_ref().map(|(_, remote)| remote);
        let is_same = |own: &&Remote| {
            RepoName::from_remote(&own.url)
                .zip(RepoName::from_remote(&clone_url))
                .is_some_and(|(own, theirs)| own.is_same(&theirs))
        };
        let url = own.filter(is_same).map_or_else(|| clone_url.clone(), |own| own.url.clone());
        Remote {
            url,
            config: own.map(|own| own.config.clone()).unwrap_or_default(),
            token: Some(self.client.access.token.clone()),
            is_own: false,
        }
    }
}
