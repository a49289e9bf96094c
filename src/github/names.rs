//! Repositories, issues and pull requests as people and git remotes name them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::Url;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RepoName {
    /// `None` means the default host.
    pub host: Option<String>,
    pub owner: String,
    pub name: String,
}

impl RepoName {
    /// Reads `https://HOST/OWNER/REPO`, `ssh://git@HOST/OWNER/REPO` and `git@HOST:OWNER/REPO`.
    pub fn from_remote(url: &str) -> Option<Self> {
        let RemoteUrl { host, path, is_ssh } = RemoteUrl::parse(url)?;
        let (owner, name) = path.trim_matches('/').split_once('/')?;
        // An alias from ~/.ssh/config, such as `github-work`, says nothing about the host.
        let is_alias = is_ssh && (!host.contains('.') || host.starts_with("github.com-"));
        let host = if is_alias { None } else { Some(host.as_str()) };
        Self::new(host, owner, name)
    }

    /// The host of a remote that is reached by SSH, as it is written.
    pub fn ssh_host(url: &str) -> Option<String> {
        let url = RemoteUrl::parse(url)?;
        url.is_ssh.then_some(url.host)
    }

    pub fn on_host(&self, host: &str) -> Option<Self> {
        Self::new(Some(host), &self.owner, &self.name)
    }

    fn new(host: Option<&str>, owner: &str, name: &str) -> Option<Self> {
        let is_name = |part: &str| {
            part.chars().any(|c| c != '.')
                && part
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let host = host.map(|host| match host.to_lowercase() {
            host if host.ends_with(".github.com") => "github.com".to_owned(),
            host => host,
        });
        let name = name.strip_suffix(".git").unwrap_or(name);
        if !is_name(owner) || !is_name(name) || host.as_deref() == Some("") {
            return None;
        }
        Some(Self {
            host,
            owner: owner.into(),
            name: name.into(),
        })
    }

    /// This repository under the `OWNER/REPO` that GitHub reports, if that is a valid name.
    pub(super) fn renamed_to(&self, full_name: &str) -> Self {
        match full_name.parse() {
            Ok(current) => Self {
                host: self.host.clone(),
                ..current
            },
            Err(_) => self.clone(),
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        let same_host = self.host.is_none() || other.host.is_none() || self.host == other.host;
        same_host && self.has_same_path(other)
    }

    /// Whether `OWNER/REPO` is the same, whatever the hosts are.
    pub fn has_same_path(&self, other: &Self) -> bool {
        self.owner.eq_ignore_ascii_case(&other.owner) && self.name.eq_ignore_ascii_case(&other.name)
    }
}

struct RemoteUrl {
    host: String,
    path: String,
    is_ssh: bool,
}

impl RemoteUrl {
    fn parse(text: &str) -> Option<Self> {
        let Some(url) = Url::parse(text).ok().filter(Url::has_host) else {
            let (login, path) = text.split_once(':')?;
            return Some(Self {
                host: login.rsplit('@').next().unwrap_or(login).to_owned(),
                path: path.to_owned(),
                is_ssh: true,
            });
        };
        let host = if url.scheme().starts_with("http") {
            authority(&url)?
        } else {
            url.host_str()?.to_owned()
        };
        Some(Self {
            host,
            path: url.path().to_owned(),
            is_ssh: url.scheme().contains("ssh"),
        })
    }
}

/// The host, with its port if that is not the usual one.
pub(super) fn authority(url: &Url) -> Option<String> {
    let host = url.host_str()?;
    Some(match url.port() {
        Some(port) => format!("{host}:{port}"),
        None => host.to_owned(),
    })
}

impl fmt::Display for RepoName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.owner, self.name)
    }
}

impl FromStr for RepoName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let plain = match text.split('/').collect::<Vec<_>>()[..] {
            [owner, name] => Self::new(None, owner, name),
            [host, owner, name] => Self::new(Some(host), owner, name),
            _ => None,
        };
        plain.or_else(|| Self::from_remote(text)).ok_or_else(|| {
            format!("`{text}` is not a repository; write OWNER/REPO or HOST/OWNER/REPO")
        })
    }
}

/// A pull request or issue: a number, a URL or `OWNER/REPO#N`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reference {
    pub repo: Option<RepoName>,
    pub number: u32,
}

impl fmt::Display for Reference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(repo) = &self.repo {
            if let Some(host) = &repo.host {
                write!(formatter, "{host}/")?;
            }
            write!(formatter, "{repo}#")?;
        }
        write!(formatter, "{}", self.number)
    }
}

impl FromStr for Reference {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |digits: &str| {
            digits
                .parse::<i32>()
                .ok()
                .filter(|number| *number > 0)
                .map(i32::unsigned_abs)
        };
        let from_url = |url: Url| match url.path_segments()?.collect::<Vec<_>>()[..] {
            [owner, name, "pull" | "issues", digits, ..] => Some(Self {
                repo: Some(RepoName::new(Some(&authority(&url)?), owner, name)?),
                number: number(digits)?,
            }),
            _ => None,
        };
        let from_name = || match text.rsplit_once('#').unwrap_or(("", text)) {
            ("", digits) => Some(Self {
                repo: None,
                number: number(digits)?,
            }),
            (repo, digits) => Some(Self {
                repo: Some(repo.parse().ok()?),
                number: number(digits)?,
            }),
        };
        let parsed = Url::parse(text).ok().and_then(from_url).or_else(from_name);
        parsed.ok_or_else(|| format!("`{text}` is not a number, a URL or OWNER/REPO#N"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remotes_of_every_shape_name_their_repository() {
        for (url, host) in [
            ("https://token@github.com/acme/app.git/", "github.com"),
            ("git@github.com:acme/app.git", "github.com"),
            ("ssh://git@ssh.github.com:443/acme/app", "github.com"),
            ("git.example.com:acme/app", "git.example.com"),
            ("http://127.0.0.1:8080/acme/app.git", "127.0.0.1:8080"),
        ] {
            assert_eq!(
                RepoName::from_remote(url),
                RepoName::new(Some(host), "acme", "app"),
                "{url}"
            );
        }
        assert_eq!(RepoName::from_remote("/srv/acme/app.git"), None);
    }

    #[test]
    fn references_parse() {
        for (text, repo) in [
            ("7", None),
            ("#7", None),
            ("acme/app#7", Some("acme/app")),
            (
                "https://github.com/acme/app/pull/7/files#r1",
                Some("acme/app"),
            ),
        ] {
            let reference: Reference = text.parse().unwrap();
            assert_eq!(
                (
                    reference.repo.map(|repo| repo.to_string()).as_deref(),
                    reference.number
                ),
                (repo, 7)
            );
        }
        assert!(
            ["0", "seven", "acme#7", "../..#7", "99999999999"]
                .iter()
                .all(|text| text.parse::<Reference>().is_err())
        );
    }
}
