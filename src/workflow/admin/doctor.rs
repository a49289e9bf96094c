//! Checks what a run depends on, and spends nothing.

use anyhow::Result;
use futures_util::future::join_all;
use serde::Serialize;
use serde_json::Value;

use crate::config::{Layers, SeatSpec, Settings};
use crate::engine::State;
use crate::engine::containment::ContainmentMode;
use crate::error::failure;
use crate::git::{Identity, Repository};
use crate::github::{Access, Client, RepoName};
use crate::process::environment;
use crate::process::scope::Obstacle;
use crate::seat::probe::Login;
use crate::seat::{Agent, Roster, Seat, Wanted, endpoint, probe};
use crate::text::list;
use crate::workflow::env::command::{CommandEnv, Intent};
use crate::workflow::explain;
use crate::workflow::session::{Session, managed_ci};
use crate::workflow::targets::{LocalRange, TargetName};
use crate::workflow::turn::scripts::script_position;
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

/// `setup` may itself have failed on the user's settings, which is then the finding.
pub async fn examine(env: Result<CommandEnv>, repo: Option<&RepoName>) -> Report {
    let mut report = Report {
        checks: vec![check("git", Health::Problem, git::version().await)],
        ..Report::default()
    };
    match env {
        Ok(env) => examine_with(env, repo, &mut report).await,
        Err(error) => report
            .checks
            .push(check("settings", Health::Problem, Err(error))),
    }
    Report {
        ok: report
            .checks
            .iter()
            .all(|check| check.status != Health::Problem),
        ..report
    }
}

async fn examine_with(env: CommandEnv, repo: Option<&RepoName>, report: &mut Report) {
    let repository = Repository::discover(&env.dir).await.ok().flatten();
    let identity = async {
        Ok(format!(
            "fixes are committed as {}",
            Identity::of(repository.as_ref())
                .await?
                .or_else(None)
                .await?
                .name()
                .unwrap_or("git's default identity")
        ))
    };
    report
        .checks
        .push(check("identity", Health::Warning, identity.await));
    report.checks.push(check(
        "state",
        Health::Problem,
        store::create_dir(&env.dirs.state).map(|()| env.dirs.state.display().to_string()),
    ));
    report.checks.push(check(
        "GitHub",
        Health::Warning,
        github(&env, repository.as_ref(), repo).await,
    ));

    let own_layers = env.own_layers();
    let layers = layers(env.clone(), repository.as_ref())
        .await
        .unwrap_or_else(|error| {
            report
                .checks
                .push(check("settings", Health::Problem, Err(error)));
            own_layers
        });
    let setting = |(key, (value, source)): (&[String], (&Value, &str))| Setting {
        key: key.join("."),
        value: value.clone(),
        source: source.into(),
    };
    report.settings = layers.winners().into_iter().map(setting).collect();
    let settings = layers.settings().unwrap_or_default();
    if settings.managed_ci {
        let workflow = async {
            let name = TargetName::Local(LocalRange::last_run());
            let session = Session::open(env, &name, Intent::Read).await?;
            managed_ci::workflow(session.common()).await?;
            Ok(format!(
                "the base's workflow is set up, and the status of {} counts",
                crate::text::list(&settings.managed_ci_trusted_actor)
            ))
        };
        report
            .checks
            .push(check("managed CI", Health::Problem, workflow.await));
    }
    let custom = settings
        .agents
        .keys()
        .map(String::as_str)
        .filter(|name| !Agent::BUILT_IN.contains(name));
    report.checks.extend(
        join_all(
            Agent::BUILT_IN
                .into_iter()
                .chain(custom)
                .map(|name| agent(name, &settings)),
        )
        .await,
    );
    if let Some(codex) = Seat::new(&SeatSpec::agent("codex"), &settings)
        .ok()
        .filter(|it| it.program().is_some() && script_position(&it.settings.command).is_none())
    {
        let hint = "allow user namespaces; on Ubuntu, with `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`";
        let fault = probe::sandbox_fault(&codex)
            .await
            .map(|fault| failure(format!("codex cannot run commands: {fault}"), hint));
        report.checks.push(check(
            "sandbox",
            Health::Warning,
            fault.map_or_else(|| Ok("codex's sandbox works".into()), Err),
        ));
    }
    report
        .checks
        .push(check("seats", Health::Problem, seats(&settings).await));
    let is_required = settings.containment_mode == ContainmentMode::Required;
    let containment = containment(&settings).await;
    report.checks.push(check(
        "containment",
        if is_required {
            Health::Problem
        } else {
            Health::Warning
        },
        containment,
    ));
    report
        .checks
        .push(check("gate", Health::Warning, gate(&settings).await));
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

/// As `review` would read them here.
async fn layers(env: CommandEnv, repository: Option<&Repository>) -> Result<Layers> {
    match repository {
        Some(repository) if repository.commit("HEAD").await?.is_some() => Ok(Session::open(
            env,
            &TargetName::Local(LocalRange::last_run()),
            Intent::Read,
        )
        .await?
        .common()
        .layers
        .clone()),
        _ => env
            .layers(None, repository)
            .await
            .and_then(|layers| layers.settings().map(|_| layers)),
    }
}

async fn github(
    env: &CommandEnv,
    repository: Option<&Repository>,
    repo: Option<&RepoName>,
) -> Result<String> {
    let remotes = crate::workflow::targets::github_remotes(repository).await?;
    let repo = repo.or(remotes.first().map(|(name, _)| name));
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

async fn agent(name: &str, settings: &Settings) -> Check {
    let examine = async {
        let seat = Seat::new(&SeatSpec::agent(name), settings)?;
        // Its script would be run from the base, and is not looked for in the working tree.
        if script_position(&seat.settings.command).is_some() {
            return Ok(format!(
                "{}, from the base branch",
                shell_words::join(&seat.settings.command)
            ));
        }
        seat.require_installed()?;
        if seat.agent == Agent::Custom {
            return Ok(shell_words::join(&seat.settings.command));
        }
        if seat.is_endpoint() {
            let key = if endpoint::key(&seat).await?.is_some() {
                "with a key"
            } else {
                "with no key"
            };
            return Ok(format!(
                "an OpenAI-compatible API, {key}; it was not called"
            ));
        }
        let (version, login, is_recent) = tokio::join!(
            probe::version(&seat),
            probe::login(&seat),
            probe::require_version(&seat)
        );
        is_recent?;
        let version = version.unwrap_or_else(|| "version unknown".into());
        match login {
            Login::LoggedIn => Ok(format!("{version}, logged in")),
            Login::ApiKey(name) => Ok(format!(
                "{version}, with the key in {name}, which is billed instead of any subscription"
            )),
            Login::Unknown => Ok(format!(
                "{version}; it cannot tell for free whether it is logged in"
            )),
            Login::LoggedOut => Err(failure(
                format!("{version}, not logged in"),
                format!("run `{}`", probe::login_command(&seat)),
            )),
        }
    };
    let is_seated = settings
        .coder
        .iter()
        .chain(&settings.reviewers)
        .chain(&settings.arbiter)
        .any(|seat| seat.agent == name);
    check(
        name,
        if is_seated {
            Health::Problem
        } else {
            Health::Warning
        },
        examine.await,
    )
}

async fn seats(settings: &Settings) -> Result<String> {
    let mut settings = settings.clone();
    // Choosing would run these to ask for their login.
    settings.agents.retain(|name, own| {
        !Agent::BUILT_IN.contains(&name.as_str()) || script_position(&own.command).is_none()
    });
    let roster = Roster::choose(&settings, &State::default(), Wanted::CoderToo).await?;
    let note = if roster.is_same_vendor() {
        " (same-vendor)"
    } else {
        ""
    };
    Ok(format!(
        "{} codes, reviewed by {}{note}",
        list(roster.coder.iter().map(|seat| &seat.name)),
        list(roster.reviewers.iter().map(|seat| &seat.name))
    ))
}
