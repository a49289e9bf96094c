//! The repositories that a checkout's remotes name, and the one that `gh` would choose.

use std::net::IpAddr;

use anyhow::Result;

use crate::error::usage;
use crate::git::{Remote, Repository};
use crate::github::{KnownHosts, RepoName};
use crate::process::environment::variable;
use crate::process::ssh;

/// `gh` prefers these remotes, in this order, and takes the others by name.
const PREFERRED: [&str; 3] = ["upstream", "github", "origin"];
/// What `gh repo set-default` stores for a remote that is itself the default.
const ITSELF: &str = "base";

/// A remote that names a hosted repository.
pub struct HostedRemote {
    pub name: String,
    pub repo: RepoName,
    pub remote: Remote,
    gh_default: Option<String>,
}

/// In the order in which `gh` prefers them. Remotes on hosts that `gh` would pass over come last.
pub async fn hosted_remotes(repository: Option<&Repository>) -> Result<Vec<HostedRemote>> {
    let Some(repository) = repository else {
        return Ok(Vec::new());
    };
    let hosts = KnownHosts::read();
    let mut hosted = Vec::new();
    for named in repository.remotes().await? {
        if let Some(repo) = repo_of(&named.remote, &hosts).await {
            hosted.push(HostedRemote {
                name: named.name,
                repo,
                remote: named.remote,
                gh_default: named.gh_default,
            });
        }
    }
    hosted.sort_by_cached_key(|HostedRemote { name, repo, .. }| {
        let place = PREFERRED
            .iter()
            .position(|preferred| preferred.eq_ignore_ascii_case(name));
        (
            !hosts.is_eligible(repo),
            place.unwrap_or(PREFERRED.len()),
            name.clone(),
        )
    });
    Ok(hosted)
}

/// The repository of `GH_REPO`, else that of `gh repo set-default`, else that of the first remote.
pub fn default_repo(remotes: &[HostedRemote]) -> Result<Option<RepoName>> {
    if let Some(name) = variable("GH_REPO") {
        let repo = name
            .parse()
            .map_err(|error: String| usage(error, "correct or unset GH_REPO"))?;
        return Ok(Some(repo));
    }
    for HostedRemote {
        name,
        repo,
        gh_default,
        ..
    } in remotes
    {
        let Some(choice) = gh_default else {
            continue;
        };
        if choice == ITSELF {
            return Ok(Some(repo.clone()));
        }
        // The default may have no remote, as a fork's parent often has none.
        let chosen: RepoName = choice.parse().map_err(|error| {
            usage(
                format!("remote.{name}.gh-resolved: {error}"),
                "run `gh repo set-default` again, or pass --repo",
            )
        })?;
        return Ok(Some(RepoName {
            host: repo.host.clone(),
            ..chosen
        }));
    }
    Ok(remotes.first().map(|first| first.repo.clone()))
}

/// An SSH host that is not known to be a GitHub may be an alias for one.
async fn repo_of(remote: &Remote, hosts: &KnownHosts) -> Option<RepoName> {
    let written = RepoName::from_remote(&remote.url)?;
    let alias = RepoName::ssh_host(&remote.url);
    let is_known = written.host.as_ref().is_some_and(|host| hosts.has(host));
    let Some(alias) = alias.filter(|_| !is_known) else {
        return Some(written);
    };
    let configured = remote
        .config
        .iter()
        .flatten()
        .rfind(|(key, _)| key == "core.sshcommand");
    let command = configured.map(|(_, command)| command.as_str());
    match ssh::host_name(&alias, command).await {
        // An address, or a name with no domain, is a route to the server and not the name of its API.
        Some(host)
            if !host.eq_ignore_ascii_case(&alias)
                && host.contains('.')
                && host.parse::<IpAddr>().is_err() =>
        {
            written.on_host(&host)
        }
        _ => Some(written),
    }
}
