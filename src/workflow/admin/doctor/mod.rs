//! Checks what a run depends on. It spends nothing unless live calls are asked for.

mod agents;
mod live;

use anyhow::Result;
use futures_util::future::join_all;
use serde::Serialize;
use serde_json::Value;

use self::live::LiveCalls;
use crate::config::{Layers, Settings};
use crate::engine::containment::ContainmentMode;
use crate::error::failure;
use crate::git::{Identity, Repository};
use crate::github::{Access, Client, RepoName};
use crate::process::scope::Obstacle;
use crate::process::{environment, outer_sandbox};
use crate::seat::probe;
use crate::seat::vendor::{ProjectFiles, VENDORS};
use crate::text::list;
use crate::workflow::env::command::{CommandEnv, Intent};
use crate::workflow::env::remotes::{default_repo, hosted_remotes};
use crate::workflow::explain;
use crate::workflow::run::project_files;
use crate::workflow::session::{Session, managed_ci};
use crate::workflow::targets::{LocalRange, TargetName};
use crate::workflow::turn::scripts::Scripts;
use crate::{git, store};

#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// No check found a problem. Warnings concern only some uses.
    pub ok: bool,
    pub checks: Vec<Check>,
    pub settings: Vec<Setting>,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub name: String,
    pub status: Health,
    pub detail: String,
    pub fix: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    Warning,
    Problem,
}

#[derive(Debug, Serialize)]
pub struct Setting {
    pub key: String,
    pub value: Value,
    pub source: String,
}

/// Whether `doctor` may spend anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Calls {
    None,
    /// One tiny call for each seat and role.
    Live,
}

impl Report {
    fn add(&mut self, name: &str, on_failure: Health, result: Result<String>) {
        self.checks.push(check(name, on_failure, result));
    }
}

fn check(name: &str, on_failure: Health, result: Result<String>) -> Check {
    match result.map_err(|error| explain(&error)) {
        Ok(detail) => Check {
            name: name.into(),
            status: Health::Ok,
            detail,
            fix: None,
        },
        Err(failure) => Check {
            name: name.into(),
            status: on_failure,
            detail: failure.message,
            fix: Some(failure.hint),
        },
    }
}

/// `env` is an error if the user's settings cannot be read. The report then shows that error.
pub async fn examine(env: Result<CommandEnv>, repo: Option<&RepoName>, calls: Calls) -> Report {
    let mut report = Report::default();
    match git::version().await {
        Ok(version) => report.add("git", Health::Warning, require_recent_git(version)),
        Err(error) => report.add("git", Health::Problem, Err(error)),
    }
    if let Err(error) = outer_sandbox::require_outside("agents cannot work") {
        report.add("sandbox", Health::Problem, Err(error));
    }
    match env {
        Ok(env) => examine_with(env, repo, calls, &mut report).await,
        Err(error) => report.add("settings", Health::Problem, Err(error)),
    }
    report.ok = report
        .checks
        .iter()
        .all(|check| check.status != Health::Problem);
    report
}

async fn examine_with(env: CommandEnv, repo: Option<&RepoName>, calls: Calls, report: &mut Report) {
    let repository = Repository::discover(&env.dir).await.ok().flatten();
    let repository = repository.as_ref();
    report.add("identity", Health::Warning, identity(repository).await);
    report.add("state", Health::Problem, state_folder(&env));
    report.add(
        "GitHub",
        Health::Warning,
        github(&env, repository, repo).await,
    );

    let mut session = None;
    let layers = match layers(env.clone(), repository).await {
        Ok((layers, opened)) => {
            session = opened;
            layers
        }
        Err(error) => {
            report.add("settings", Health::Problem, Err(error));
            env.own_layers()
        }
    };
    for (key, (value, source)) in layers.winners() {
        report.settings.push(Setting {
            key: key.join("."),
            value: value.clone(),
            source: source.into(),
        });
    }
    let settings = layers.settings().unwrap_or_default();
    if settings.managed_ci {
        report.add(
            "managed CI",
            Health::Problem,
            managed_ci(env.clone(), &settings).await,
        );
    }

    examine_agents(&env, &settings, report).await;
    if let Err(error) = examine_seats(&env, &settings, session.as_ref(), calls, report).await {
        report.add("seats", Health::Problem, Err(error));
    }

    let without_containment = if settings.containment().mode == ContainmentMode::Required {
        Health::Problem
    } else {
        Health::Warning
    };
    report.add(
        "containment",
        without_containment,
        containment(&settings).await,
    );
    report.add("gate", Health::Warning, gate(&settings).await);
}

async fn examine_agents(env: &CommandEnv, settings: &Settings, report: &mut Report) {
    let names = agents::names(settings);
    let results = join_all(names.iter().map(|name| agents::agent(name, settings))).await;
    for (name, result) in names.into_iter().zip(results) {
        let on_failure = if agents::is_seated(name, settings) {
            Health::Problem
        } else {
            Health::Warning
        };
        report.add(name, on_failure, result);
    }
    for vendor in VENDORS {
        if let Some(result) = agents::sandbox(vendor, settings).await {
            report.add("sandbox", Health::Warning, result);
        }
    }
    for name in agents::names(settings) {
        if let Err(error) = agents::require_quota(name, settings, &env.dirs) {
            report.add("quota", Health::Warning, Err(error));
        }
    }
}

async fn examine_seats(
    env: &CommandEnv,
    settings: &Settings,
    session: Option<&Session>,
    calls: Calls,
    report: &mut Report,
) -> Result<()> {
    let scripts = match session {
        Some(session) => Scripts::resolve(session).await?,
        None => Scripts::without_base(settings),
    };
    let roster = agents::roster(&scripts.settings).await?;
    report.add("seats", Health::Problem, Ok(agents::describe(&roster)));
    if calls == Calls::None {
        return Ok(());
    }
    let project = match session {
        Some(session) => project_files::read(session.common()).await?,
        None => ProjectFiles::default(),
    };
    let live_calls = LiveCalls::new(env, settings, project)?;
    let roles = live::roles(&roster);
    let results = join_all(
        roles
            .iter()
            .map(|(seat, role)| live_calls.call(seat, *role)),
    )
    .await;
    for ((seat, _), result) in roles.into_iter().zip(results) {
        report.add(&format!("live {}", seat.spec), Health::Problem, result);
    }
    Ok(())
}

/// `said` is the output of `git --version`.
fn require_recent_git(said: String) -> Result<String> {
    let version = said.trim_start_matches("git version ");
    let is_readable = version.starts_with(|c: char| c.is_ascii_digit());
    if is_readable && probe::is_older(version, "2.33") {
        return Err(failure(
            format!("{said} is too old"),
            "install git 2.33 or newer, and put it on PATH",
        ));
    }
    Ok(said)
}

async fn identity(repository: Option<&Repository>) -> Result<String> {
    let identity = Identity::of(repository).await?.or_else(None).await?;
    let name = identity.name().unwrap_or("git's default identity");
    Ok(format!("fixes are committed as {name}"))
}

fn state_folder(env: &CommandEnv) -> Result<String> {
    store::create_dir(&env.dirs.state)?;
    Ok(env.dirs.state.display().to_string())
}

async fn managed_ci(env: CommandEnv, settings: &Settings) -> Result<String> {
    let session = last_local_run(env).await?;
    managed_ci::workflow(session.common()).await?;
    let actor = list(&settings.managed_ci_trusted_actor);
    Ok(format!(
        "the base's workflow is set up, and the status of {actor} counts"
    ))
}

async fn last_local_run(env: CommandEnv) -> Result<Session> {
    let target = TargetName::Local(LocalRange::last_run());
    Session::open(env, &target, Intent::Read).await
}

async fn containment(settings: &Settings) -> Result<String> {
    let preflight = super::containment::preflight(settings).await?;
    match (preflight.obstacle, preflight.systemd_version) {
        (Some(Obstacle { problem, fix }), _) => Err(failure(
            format!("no memory or task limits, since {problem}"),
            fix,
        )),
        (None, Some(version)) => Ok(format!("scopes of systemd {version}")),
        (None, None) => Ok("switched off".into()),
    }
}

async fn gate(settings: &Settings) -> Result<String> {
    crate::workflow::turn::gate_env::require_startable(settings).await?;
    match settings.gate_command() {
        Some(command) => Ok(environment::secrets().scrub(&command)),
        None if settings.checks.is_some() => Ok("none, on purpose".into()),
        None => Err(failure(
            "none, so no tests are run",
            "run `agent-loop init`, or give runs a --test-command",
        )),
    }
}

/// The settings as `review` would read them here, and its session if there is a commit to open one on.
async fn layers(
    env: CommandEnv,
    repository: Option<&Repository>,
) -> Result<(Layers, Option<Session>)> {
    if let Some(repository) = repository
        && repository.commit("HEAD").await?.is_some()
    {
        let session = last_local_run(env).await?;
        return Ok((session.common().layers.clone(), Some(session)));
    }
    let layers = env.layers(None, repository).await?;
    layers.settings()?;
    Ok((layers, None))
}

async fn github(
    env: &CommandEnv,
    repository: Option<&Repository>,
    repo: Option<&RepoName>,
) -> Result<String> {
    let default = default_repo(&hosted_remotes(repository).await?)?;
    let repo = repo.or(default.as_ref());
    let access =
        Access::resolve(repo.and_then(|repo| repo.host.as_deref()), &env.gh_command).await?;
    let client = Client::new(access, std::time::Duration::from_secs(10), |_| {})?;
    let login = format!(
        "{} on {}, with the token from {}",
        client.viewer().await?,
        client.access.host,
        client.access.token_source
    );
    let Some(repo) = repo else { return Ok(login) };
    match client.viewer_can_write(repo).await? {
        Some(false) => Err(failure(
            format!("{login}; no write access to {repo}"),
            "pr-round works without it; pr and pr-fix need it",
        )),
        Some(true) => Ok(format!("{login}; write access to {repo}")),
        None => Ok(login),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_git_that_is_known_to_be_too_old_is_refused() {
        for (version, is_recent) in [
            ("2.9.5", false),
            ("2.31.0", false),
            ("2.33.0", true),
            ("2.39.5 (Apple Git-154)", true),
            ("3.0.0.rc1", true),
            ("unknown", true),
        ] {
            let checked = require_recent_git(format!("git version {version}"));
            assert_eq!(checked.is_ok(), is_recent, "{version}");
        }
    }
}
