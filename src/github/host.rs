//! Finds a host's addresses and token, by `gh`'s rules.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use secrecy::SecretString;
use url::Url;
use yaml_rust2::YamlLoader;

use super::names::{RepoName, authority};
use crate::error::failure;
use crate::process::environment::variable;
use crate::process::{Launch, Supervision};

const PUBLIC_TOKENS: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
const ENTERPRISE_TOKENS: [&str; 2] = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];

pub struct Access {
    pub host: String,
    pub(super) rest: Url,
    pub(super) graphql: Url,
    pub token: SecretString,
    /// A variable's name, or the command that gave the token.
    pub token_source: String,
}

impl Access {
    /// `named_host` comes from a URL or the checkout's remote.
    pub async fn resolve(named_host: Option<&str>, gh_command: &str) -> Result<Self> {
        let address = Address::resolve(named_host, variable)?;
        let from_variable = address
            .token_variables
            .iter()
            .find_map(|name| Some((variable(name)?, (*name).to_owned())));
        let (token, token_source) = match from_variable {
            Some(found) => found,
            None => {
                let token = stored_token(gh_command, &address.host)
                    .await
                    .ok_or_else(|| {
                        let hint = format!(
                            "run `gh auth login --hostname {}`, or set {}",
                            address.host, address.token_variables[0]
                        );
                        failure(
                            format!("there is no GitHub token for {}", address.host),
                            hint,
                        )
                    })?;
                (token, "gh auth token".to_owned())
            }
        };
        if !token.trim().bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(failure(
                format!("the token from {token_source} has characters that no token has"),
                "set it to the token alone",
            ));
        }
        Ok(Self {
            host: address.host,
            rest: address.rest,
            graphql: address.graphql,
            token: token.trim().into(),
            token_source,
        })
    }

    /// The API's origin, which identifies the server however a repository's host was spelt.
    pub fn identity(&self) -> String {
        self.rest.origin().ascii_serialization()
    }
}

/// The hosts that `gh` takes for a GitHub.
pub struct KnownHosts {
    /// `GH_HOST`, which rules out remotes on any other host.
    chosen: Option<String>,
    logged_in: Vec<String>,
}

impl KnownHosts {
    pub fn read() -> Self {
        Self {
            chosen: variable("GH_HOST").map(|host| host.to_lowercase()),
            logged_in: logged_in_hosts().unwrap_or_default(),
        }
    }

    pub fn has(&self, host: &str) -> bool {
        let mut known = self.chosen.iter().chain(&self.logged_in);
        host == "github.com" || known.any(|known| known == host)
    }

    /// Whether `gh` would consider a remote for this repository.
    pub fn is_eligible(&self, repo: &RepoName) -> bool {
        match (&repo.host, &self.chosen) {
            (None, _) => true,
            (Some(host), Some(chosen)) => host == chosen,
            (Some(host), None) => self.has(host),
        }
    }
}

/// The keys of `gh`'s `hosts.yml`. `gh auth status` would tell them too, but it calls each host.
fn logged_in_hosts() -> Option<Vec<String>> {
    let folder = match (variable("GH_CONFIG_DIR"), variable("XDG_CONFIG_HOME")) {
        (Some(own), _) => PathBuf::from(own),
        (None, Some(settings)) => PathBuf::from(settings).join("gh"),
        (None, None) => etcetera::home_dir().ok()?.join(".config/gh"),
    };
    let text = std::fs::read_to_string(folder.join("hosts.yml")).ok()?;
    let documents = YamlLoader::load_from_str(&text).ok()?;
    let hosts = documents.first()?.as_hash()?.keys();
    Some(
        hosts
            .filter_map(|host| Some(host.as_str()?.to_lowercase()))
            .collect(),
    )
}

async fn stored_token(gh_command: &str, host: &str) -> Option<String> {
    let ask = Launch::new(gh_command, ["auth", "token", "--hostname", host]);
    let output = ask
        .output(Supervision::Direct, Duration::from_secs(30), 64 << 10)
        .await
        .ok()?;
    if !output.exit.success() {
        return None;
    }
    let token = String::from_utf8(output.stdout).ok();
    token.filter(|token| !token.trim().is_empty())
}

struct Address {
    host: String,
    rest: Url,
    graphql: Url,
    /// The variables that may hold the token, in order of precedence.
    token_variables: Vec<&'static str>,
}

impl Address {
    fn resolve(
        named_host: Option<&str>,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let given = |name: &str| {
            variable(name)
                .map(|text| checked_url(name, &text))
                .transpose()
        };
        let rest = given("GITHUB_API_URL")?;
        let default_host = || {
            variable("GH_HOST")
                .unwrap_or_else(|| "github.com".into())
                .to_lowercase()
        };
        let host = match &rest {
            // The token must be that of the host that will receive it.
            Some(url) if !is_loopback(url) => authority(url)
                .unwrap_or_default()
                .trim_start_matches("api.")
                .to_owned(),
            Some(_) => variable("GH_HOST")
                .or(named_host.map(Into::into))
                .unwrap_or_else(default_host),
            None => named_host.map_or_else(default_host, Into::into),
        };
        let is_public =
            host == "github.com" || host == "github.localhost" || host.ends_with(".ghe.com");
        let token_variables = match (is_public, &rest) {
            (true, _) => PUBLIC_TOKENS.to_vec(),
            (false, None) => ENTERPRISE_TOKENS.to_vec(),
            // Actions on Enterprise Server sets the address and GITHUB_TOKEN.
            (false, Some(_)) => [ENTERPRISE_TOKENS, PUBLIC_TOKENS].concat(),
        };
        let rest = match rest {
            Some(url) => url,
            None if host == "github.localhost" => {
                checked_url("the host", "http://api.github.localhost")?
            }
            None if is_public => checked_url("the host", &format!("https://api.{host}"))?,
            None => checked_url("the host", &format!("https://{host}/api/v3"))?,
        };
        let beside_rest = format!(
            "{}/graphql",
            rest.as_str().trim_end_matches('/').trim_end_matches("/v3")
        );
        let graphql = match given("GITHUB_GRAPHQL_URL")? {
            Some(url) => url,
            None => checked_url("the host", &beside_rest)?,
        };
        Ok(Self {
            host,
            rest,
            graphql,
            token_variables,
        })
    }
}

fn checked_url(source: &str, text: &str) -> Result<Url> {
    match Url::parse(text) {
        Ok(url) if url.scheme() == "https" || (url.scheme() == "http" && is_loopback(&url)) => {
            Ok(url)
        }
        Ok(url) if url.scheme() == "http" => Err(failure(
            format!("{source} would send the token to {url} unencrypted"),
            "use https; plain http is accepted for loopback only",
        )),
        _ => Err(failure(
            format!("{source} gives `{text}`, which is not a web address"),
            "write it as https://HOST/api/v3",
        )),
    }
}

/// Also accepts names under `.localhost`, since gh's stand-in for GitHub is `api.github.localhost`.
pub(super) fn is_loopback(url: &Url) -> bool {
    crate::transport::is_loopback(url)
        || url
            .domain()
            .is_some_and(|name| name.ends_with(".localhost"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(host: Option<&str>, variables: &[(&str, &str)]) -> Result<String> {
        let variable = |name: &str| {
            variables
                .iter()
                .find(|(key, _)| *key == name)
                .map(|(_, value)| value.to_string())
        };
        let address = Address::resolve(host, variable)?;
        Ok(format!(
            "{} {} {} {}",
            address.host,
            address.rest,
            address.graphql,
            address.token_variables.join(",")
        ))
    }

    #[test]
    fn each_kind_of_host_has_its_addresses_and_tokens() {
        assert_eq!(
            resolve(None, &[]).unwrap(),
            "github.com https://api.github.com/ https://api.github.com/graphql GH_TOKEN,GITHUB_TOKEN"
        );
        assert_eq!(
            resolve(None, &[("GH_HOST", "acme.ghe.com")]).unwrap(),
            "acme.ghe.com https://api.acme.ghe.com/ https://api.acme.ghe.com/graphql GH_TOKEN,GITHUB_TOKEN"
        );
        assert_eq!(
            resolve(Some("git.example"), &[("GH_HOST", "other")]).unwrap(),
            "git.example https://git.example/api/v3 https://git.example/api/graphql GH_ENTERPRISE_TOKEN,GITHUB_ENTERPRISE_TOKEN"
        );
        assert!(
            resolve(None, &[("GITHUB_API_URL", "https://git.example/api/v3")])
                .unwrap()
                .starts_with("git.example ")
        );
    }

    #[test]
    fn plain_http_is_for_loopback_only() {
        assert!(
            resolve(None, &[("GITHUB_API_URL", "http://127.0.0.1:9/api/v3")])
                .unwrap()
                .contains("http://127.0.0.1:9/api/graphql")
        );
        assert!(resolve(None, &[("GITHUB_API_URL", "http://git.example")]).is_err());
        assert!(
            resolve(
                None,
                &[("GITHUB_GRAPHQL_URL", "http://127.0.0.1.example/graphql")]
            )
            .is_err()
        );
    }
}
