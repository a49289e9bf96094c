//! What a run's checks need, and the faults in them that can be found before any agent is paid.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use futures_util::future::try_join_all;
use tokio::sync::OnceCell;

use crate::config::{CheckSpec, FORMAT_COMMAND, SETUP_COMMAND, Seconds, Settings, TEST_COMMAND};
use crate::engine::timing::turn_needed_for;
use crate::engine::{Policy, Sha};
use crate::error::failure;
use crate::gate;
use crate::gate::detect::detect;
use crate::gate::{CHECKOUT, Checkouts, GateOutcome, Revision, Runner, Runtimes, shell};
use crate::git::{RefSource, Repository, Sources};
use crate::process::scope;
use crate::text::{Secrets, clip, decode_file, list};
use crate::workflow::env::working_tree::runtimes;
use crate::workflow::session::Session;
use crate::workflow::targets::{Conversation, TargetCommon};

pub struct GateEnv {
    pub checkouts: Checkouts,
    /// The run's secrets, and the secrets in the copied files.
    pub secrets: Secrets,
    pub runtimes: Runtimes,
    /// The gate's outcome on each base. It is kept only for this invocation, so that the next one tries a failure
    /// again.
    pub on_base: RefCell<HashMap<Sha, GateOutcome>>,
}

impl GateEnv {
    /// Fails if containment is required and not available.
    pub async fn prepare(session: &mut Session) -> Result<Self> {
        let mut fallback = None;
        scope::admit(session.settings().containment(), |note| {
            fallback = Some(note)
        })
        .await?;
        if let Some(note) = fallback {
            session.note(note);
        }

        let common = session.common();
        let settings = session.settings();
        let mut secrets = session.secrets();
        let mut copied = Vec::new();
        if let Ok(root) = copy_source(session) {
            copied = settings.copy_files.clone();
            copied.retain(|file| root.join(file).is_file());
            for file in &copied {
                secrets.extend(secrets_in(&root.join(file)));
            }
        }
        Ok(Self {
            runtimes: runtimes(
                &session.env().dirs,
                settings,
                common.repository.as_ref(),
                common.mirror.home(),
            ),
            checkouts: checkouts(session, copied).await?,
            on_base: RefCell::default(),
            secrets,
        })
    }
}

async fn checkouts(session: &Session, copied: Vec<PathBuf>) -> Result<Checkouts> {
    let common = session.common();
    let repository = common.repository.clone();
    let on_github = session.target().conversation().map(Conversation::origin);
    let origin = match (&on_github, &repository) {
        (None, Some(repository)) => repository.origin().await?,
        _ => on_github.clone(),
    };
    let base_branch = session.target().base_branch().await?;
    Ok(Checkouts {
        mirror: common.mirror.clone(),
        settings: common.settings.clone(),
        sources: Sources::new(repository.as_ref(), origin),
        refs: RefSource::new(repository.clone(), on_github, base_branch),
        repository,
        copied,
        isolation: OnceCell::new(),
    })
}

/// Refuses a gate that could never start. Returns notes on anything about the gate that the user would not expect.
pub async fn vet_gate(session: &Session, is_step: bool, policy: &Policy) -> Result<Vec<String>> {
    // A step does not fail on a gate that cannot start: it reports the gate in its result.
    if !is_step && let Some(command) = &policy.test_command {
        require_gate(session, command).await?;
    }
    let about_gate = match policy.test_command {
        Some(_) => note_on_short_turn(session.settings(), policy),
        None => Some(note_on_missing_gate(session.common(), session.head()).await),
    };
    Ok([about_gate, note_on_uncopied_files(session)]
        .into_iter()
        .flatten()
        .collect())
}

/// Refuses a gate that would test anything but the head's own code.
pub async fn require_faithful(session: &Session, gate_env: &GateEnv, logs: &Path) -> Result<()> {
    let runner = Runner {
        settings: session.settings(),
        secrets: &gate_env.secrets,
        logs: &logs.join("set-up"),
        runtimes: None,
        isolation: None,
        note: &|text| session.env().note(text),
        watch: &|_, _| {},
    };
    let revision = Revision {
        commit: session.head(),
        base_tip: &session.common().base_tip,
    };
    gate_env.checkouts.require_faithful(runner, revision).await
}

/// Refuses commands that no commit could make work.
pub async fn require_startable(settings: &Settings) -> Result<()> {
    let setup = settings
        .setup_command
        .iter()
        .map(|command| CheckSpec::new(SETUP_COMMAND, command));
    let commands: Vec<CheckSpec> = setup.chain(settings.gate_checks()).collect();
    let format = settings.format_command.as_ref();
    let format = format.map(|command| CheckSpec::new(FORMAT_COMMAND, command));
    try_join_all(commands.iter().chain(&format).map(shell::require_valid)).await?;
    // A set-up command may install the programs of the checks, so then only its own program must be installed
    // already.
    let known = if settings.setup_command.is_some() {
        &commands[..1]
    } else {
        &commands
    };
    for check in known.iter().filter(|check| check.required) {
        shell::require_installed(check)?;
    }
    Ok(())
}

async fn require_gate(session: &Session, command: &str) -> Result<()> {
    let settings = session.settings();
    require_startable(settings).await?;
    let gains_files = settings.setup_command.is_some() || !settings.copy_files.is_empty();
    let mirror = &session.common().mirror;
    if gains_files
        || mirror.needs_filling(session.head(), session.head()).await?
        || session
            .state()
            .has_run(command, settings.test_workdir.as_deref())
    {
        return Ok(());
    }
    for check in settings.gate_checks().iter().filter(|check| check.required) {
        let mut needed = settings.folder_of(check);
        needed.extend(shell::script(&check.command));
        if !mirror.may_have(session.head(), &needed).await? {
            return Err(cannot_start(
                &check.name,
                &format!("the commit has no {}", needed.display()),
            ));
        }
    }
    Ok(())
}

pub fn cannot_start(name: &str, why: &str) -> anyhow::Error {
    if name == CHECKOUT {
        return failure(why, "then run the same command again");
    }
    let (what, hint) = shell::describe(name);
    let hint = if name == TEST_COMMAND {
        "correct --test-command or --test-workdir".into()
    } else {
        hint
    };
    failure(
        format!("{what} cannot start: {why}"),
        format!(
            "{hint}; checks run in a checkout of the commit, to which only setup_command and copy_files add"
        ),
    )
}

async fn note_on_missing_gate(common: &TargetCommon, head: &Sha) -> String {
    let plain = "no tests are run";
    if common.settings.checks.is_some() {
        return plain.into();
    }
    let paths = common.mirror.paths(head).await.unwrap_or_default();
    let found = detect(&paths, async |path| {
        common.mirror.file(head, path).await.ok().flatten()
    })
    .await
    .checks;
    let shown = |found: &gate::detect::Detected| {
        let place = found
            .check
            .folder
            .as_ref()
            .map(|folder| format!(" in {}", folder.display()));
        format!("`{}`{}", found.check.command, place.unwrap_or_default())
    };
    if found.is_empty() {
        return format!("{plain}: none were detected. Name them with --test-command");
    }
    let found = clip(&list(found.iter().map(shown)), 300);
    format!("{plain}. Detected: {found}; `agent-loop init` sets them up")
}

fn note_on_short_turn(settings: &Settings, policy: &Policy) -> Option<String> {
    if !policy.mode.fixes() {
        return None;
    }
    let coder = policy.coder.as_ref()?;
    let own_limit = settings
        .agents
        .get(&coder.as_str().to_lowercase())
        .and_then(|agent| agent.print_timeout);
    let (turn, flag) = match own_limit.map(Seconds::as_limit) {
        Some(limit) if limit < settings.timeout.as_limit() => {
            (limit, "--antigravity-print-timeout-seconds")
        }
        _ if settings.timeout.0.is_zero() => return None,
        _ => (settings.timeout.0, "--turn-timeout"),
    };
    let ceiling = settings.test_ceiling();
    let needed = turn_needed_for(ceiling);
    if turn >= needed {
        return None;
    }
    let advice = if settings.test_timeout.0.is_zero() {
        "they have no limit; set --test-timeout".into()
    } else {
        format!(
            "they may take {}; raise {flag} to {}, or lower --test-timeout",
            Seconds(ceiling),
            Seconds(needed)
        )
    };
    Some(format!(
        "a turn of {} leaves {coder} too little time to run the tests: {advice}",
        Seconds(turn)
    ))
}

/// The checkout that `copy_files` come from, or why there is none.
fn copy_source(session: &Session) -> Result<&Path, &'static str> {
    // A user who lets a fork's code run has not agreed to give it their secrets.
    if session.target().is_from_fork() {
        return Err("the head is from a fork");
    }
    session
        .common()
        .repository
        .as_ref()
        .map(Repository::root)
        .ok_or("this is not run in a clone of yours")
}

fn note_on_uncopied_files(session: &Session) -> Option<String> {
    let copy_source = copy_source(session);
    let wanted = &session.settings().copy_files;
    let missing = wanted
        .iter()
        .filter(|file| !copy_source.is_ok_and(|root| root.join(file).is_file()));
    let files = list(missing.map(|file| file.display()));
    let why = copy_source
        .err()
        .unwrap_or("your checkout has no such file");
    if files.is_empty() {
        return None;
    }
    Some(format!("copy_files: {files} left out, since {why}"))
}

/// So that a test or a coder that prints a key does not get it posted.
fn secrets_in(file: &Path) -> Secrets {
    Secrets::from_file(&decode_file(&std::fs::read(file).unwrap_or_default()))
}
