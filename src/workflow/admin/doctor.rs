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
use crate::seat::vendor::{VENDORS, Vendor};
use crate::seat::{Roster, Seat, SeatKind, Wanted, endpoint, probe, vendor};
use crate::text::{list, shell_join};
use crate::workflow::env::command::{CommandEnv, Intent};
use crate::workflow::env::remotes::{default_repo, hosted_remotes};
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
pub async fn examine(env: Result<CommandEnv>, repo: Option<&RepoName>) -> Report {
    let mut report = Report::default();
    report.add("git", Health::Problem, git::version().await);
    match env {
        Ok(env) => examine_with(env, repo, &mut report).await,
        Err(error) => report.add("settings", Health::Problem, Err(error)),
    }
    report.ok = report
        .checks
        .iter()
        .all(|check| check.status != Health::Problem);
    report
}

async fn examine_with(env: CommandEnv, repo: Option<&RepoName>, report: &mut Report) {
    let repository = Repository::discover(&env.dir).await.ok().flatten();
    let repository = repository.as_ref();
    report.add("identity", Health::Warning, identity(repository).await);
    report.add("state", Health::Problem, state_folder(&env));
    report.add(
        "GitHub",
        Health::Warning,
        github(&env, repository, repo).await,
    );

    let layers = match layers(env.clone(), repository).await {
        Ok(layers) => layers,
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
            managed_ci(env, &settings).await,
        );
    }

    let mut names: Vec<&str> = VENDORS.iter().map(|vendor| vendor.name).collect();
    let configured = settings.agents.keys().map(String::as_str);
    names.extend(configured.filter(|name| vendor::named(name).is_none()));
    let agents = join_all(names.iter().map(|name| agent(name, &settings))).await;
    report.checks.extend(agents);
    for vendor in VENDORS {
        if let Some(result) = sandbox(vendor, &settings).await {
            report.add("sandbox", Health::Warning, result);
        }
    }
    report.add("seats", Health::Problem, seats(&settings).await);

    let without_containment = if settings.containment_mode == ContainmentMode::Required {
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

/// `None` if the vendor has no sandbox to check, or its CLI cannot be run from here.
async fn sandbox(vendor: &Vendor, settings: &Settings) -> Option<Result<String>> {
    let probe = vendor.sandbox.as_ref()?;
    let name = vendor.name;
    let seat = Seat::new(&SeatSpec::agent(name), settings).ok()?;
    if seat.program().is_none() || script_position(&seat.settings.command).is_some() {
        return None;
    }
    Some(match probe::sandbox_fault(&seat, probe).await {
        Some(fault) => Err(failure(
            format!("{name} cannot run commands: {fault}"),
            probe.hint,
        )),
        None => Ok(format!("{name}'s sandbox works")),
    })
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

/// The settings as `review` would read them here.
async fn layers(env: CommandEnv, repository: Option<&Repository>) -> Result<Layers> {
    if let Some(repository) = repository
        && repository.commit("HEAD").await?.is_some()
    {
        return Ok(last_local_run(env).await?.common().layers.clone());
    }
    let layers = env.layers(None, repository).await?;
    layers.settings()?;
    Ok(layers)
}

async fn github(
    env: &CommandEnv,
    repository: Option<&Repository>,
    repo: Option<&RepoName>,
) -> Result<String> {
    let default = default_repo(repository, &hosted_remotes(repository).await?).await?;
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

async fn agent(name: &str, settings: &Settings) -> Check {
    let examine = async {
        let seat = Seat::new(&SeatSpec::agent(name), settings)?;
        // The seat's script would be run from the base, and is not looked for in the working tree.
        if script_position(&seat.settings.command).is_some() {
            return Ok(format!(
                "{}, from the base branch",
                shell_join(&seat.settings.command)
            ));
        }
        seat.require_installed()?;
        if seat.kind == SeatKind::Custom {
            return Ok(shell_join(&seat.settings.command));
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
    // Choosing seats runs each built-in agent to ask for its login, and must not run a script from the working tree.
    settings.agents.retain(|name, own| {
        vendor::named(name).is_none() || script_position(&own.command).is_none()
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
