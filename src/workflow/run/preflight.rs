//! All that is checked and gathered before any agent is paid.

use anyhow::Result;
use futures_util::future::try_join_all;
use tokio::sync::Semaphore;

use super::options::RunOptions;
use super::project_files;
use crate::config::{FILE_NAME, Layer};
use crate::engine::{Budget, HeadStatus, Mode, Policy, SubjectKind};
use crate::error::failure;
use crate::git::Identity;
use crate::process::outer_sandbox;
use crate::prompt::memory::Refresh;
use crate::seat::vendor::VENDORS;
use crate::seat::{CallLimits, Inheritance, Roster, Seat, TurnRunner, probe, vendor};
use crate::text::list;
use crate::workflow::env::own_settings::PENDING_SOURCE;
use crate::workflow::session::{Session, logs};
use crate::workflow::turn::briefing::context;
use crate::workflow::turn::committing::house_rules::HouseRules;
use crate::workflow::turn::context::RunResources;
use crate::workflow::turn::gate_env;
use crate::workflow::turn::gate_env::GateEnv;
use crate::workflow::turn::guidelines::is_guideline;
use crate::workflow::turn::scripts::Scripts;

/// The seats that this mode will call.
pub fn working_seats(roster: &Roster, mode: Mode) -> Vec<&Seat> {
    let mut seats: Vec<&Seat> = roster.repairer.iter().collect();
    if mode != Mode::Fix {
        seats.extend(roster.reviewers.iter().filter(|seat| !seat.is_bot()));
    }
    if !matches!(mode, Mode::Review | Mode::Relay) {
        seats.extend(&roster.coder);
    }
    if mode.fixes() || mode.loops() {
        seats.extend(&roster.arbiter);
    }
    seats
}

pub async fn prepare(
    session: &mut Session,
    options: &RunOptions,
    roster: &Roster,
    scripts: &Scripts,
    policy: &Policy,
) -> Result<RunResources> {
    let untrusted = session.is_untrusted();
    let mode = if untrusted && policy.mode.fixes() {
        Mode::Review
    } else {
        policy.mode
    };
    let head_status = session.head_status(policy);
    let may_have_gate = !untrusted && policy.subject_kind == SubjectKind::Code;
    // Each check waits for git. Their refusals are taken in a fixed order, whichever comes first.
    let (readable, writable, gate) = tokio::join!(
        require_something_to_read(session, &head_status),
        session.target().require_writable(mode),
        async {
            if may_have_gate {
                gate_env::vet_gate(session, options.is_step, policy).await
            } else {
                Ok(Vec::new())
            }
        },
    );
    let identity = readable.and(writable)?;
    // An issue's code goes to a pull request before it is reviewed.
    let has_pull =
        session.target().conversation().is_some() && policy.subject_kind == SubjectKind::Code;
    if !has_pull {
        for bot in roster.reviewers.iter().filter(|seat| seat.is_bot()) {
            bot.require_installed()?;
        }
    }
    let seats = working_seats(roster, mode);
    let mut resources = resources(
        session,
        options.refresh,
        &seats,
        roster.repairer.clone(),
        scripts,
    )
    .await?;
    resources.turn_runner.call_limits = call_limits(session, session.settings().budget());

    let mut notes = gate?;
    // A step reports such a gate in its result.
    if may_have_gate && policy.test_command.is_some() && !options.is_step {
        gate_env::require_faithful(session, &resources.gate_env, &resources.turn_runner.logs)
            .await?;
    }
    if let Some(why) = roster.why_same_vendor()
        && mode != Mode::Review
    {
        notes.push(format!(
            "same-vendor run: the coder's vendor also reviews, in a fresh context, since {why}"
        ));
    }
    if untrusted {
        notes.extend(fork_warnings(policy, &seats));
    }
    for note in notes {
        session.note(note);
    }
    let makes_commits = mode.fixes() && !session.target().is_working_tree();
    if makes_commits && policy.subject_kind == SubjectKind::Code {
        resources.house_rules = HouseRules::read(session, &identity).await?;
    }
    Ok(RunResources {
        identity,
        ..resources
    })
}

fn fork_warnings(policy: &Policy, seats: &[&Seat]) -> Vec<String> {
    let mut warnings = vec![
        "on an untrusted fork a reviewer gets only the variables that its CLI needs; fork_variables passes more".into(),
    ];
    if policy.verify_findings {
        warnings.push("findings are not verified on an untrusted fork".into());
    }
    for vendor in VENDORS {
        if seats.iter().any(|seat| seat.vendor() == Some(vendor)) {
            warnings.extend(vendor.fork_warning.map(Into::into));
        }
    }
    warnings
}

pub(super) fn inheritance(session: &Session) -> Inheritance {
    if session.is_untrusted() {
        Inheritance::OnlyNeeded
    } else {
        Inheritance::All
    }
}

fn call_limits(session: &Session, budget: Budget) -> CallLimits {
    let mut spent = session.state().charged();
    spent += session.task_spec().spent;
    CallLimits::new(
        session.env().dirs.clone(),
        budget,
        spent,
        session.env().ignores_cool_downs,
    )
}

/// Enough for seats that only read. [`prepare`] adds what a run that commits needs.
pub async fn resources(
    session: &mut Session,
    refresh: Refresh,
    seats: &[&Seat],
    repairer: Option<Seat>,
    scripts: &Scripts,
) -> Result<RunResources> {
    let change = session.scope().change(session.subject()).await?;
    for seat in seats {
        scripts.require_for(seat, &change)?;
        seat.require_installed()?;
    }
    if seats.iter().any(|seat| seat.calls_a_service()) {
        outer_sandbox::require_outside("agents cannot work")?;
        if let Some(doubt) = outer_sandbox::doubt() {
            session.note(doubt);
        }
    }
    try_join_all(seats.iter().map(|seat| probe::require_version(seat))).await?;
    for note in seats.iter().filter_map(|seat| probe::billing_note(seat)) {
        session.note(note);
    }
    let mut from_base = Vec::new();
    if session.common().layers.gate_source() == Some(PENDING_SOURCE) {
        if let Some(note) = note_on_pending_gate(session).await? {
            session.note(note);
        }
    } else {
        from_base.push(FILE_NAME);
    }
    let changed = change.files.iter().map(|file| file.old_path());
    from_base.extend(changed.filter(|path| is_guideline(path)));
    from_base.extend(scripts.paths.values().map(String::as_str));
    from_base.retain(|path| {
        change
            .files
            .iter()
            .any(|file| file.path == *path || file.old_path() == *path)
    });
    if !from_base.is_empty() {
        session.note(format!(
            "the change edits {}; this run uses the base's version",
            list(from_base)
        ));
    }
    let project = project_files::read(session.common()).await?;
    let mut gate_env = GateEnv::prepare(session).await?;
    gate_env
        .secrets
        .extend(vendor::configured_secrets(&project));
    let context = context(session, refresh).await?;

    let common = session.common();
    let settings = &common.settings;
    let turn_runner = TurnRunner {
        // The coder can read the copied files, and so can quote them.
        secrets: gate_env.secrets.clone(),
        inheritance: inheritance(session).into(),
        project,
        journal: common.journal.clone(),
        emit: session.env().emit.clone(),
        logs: logs::new_folder(session)?,
        repairer,
        only_collects: session.env().only_collects,
        call_limits: call_limits(session, Budget::default()),
        reviews_in_panes: session.target().reviews_in_a_pane(),
        cancel_token: session.env().cancel_token.clone(),
        folders_made: 0.into(),
        settings: settings.clone(),
    };
    let jobs = Semaphore::new(
        settings
            .jobs
            .map_or(seats.len().max(4), usize::from)
            .min(Semaphore::MAX_PERMITS),
    );
    Ok(RunResources {
        turn_runner,
        mirror: common.mirror.clone(),
        scope: session.scope().clone(),
        context,
        identity: Identity::default(),
        house_rules: HouseRules::default(),
        jobs,
        gate_env,
    })
}

/// `None` in the usual case after `init`: the change commits the very checks that run, and they replace no others.
async fn note_on_pending_gate(session: &Session) -> Result<Option<String>> {
    let common = session.common();
    let gates: Vec<&Layer> = common.layers.setting_a_gate().collect();
    let committed = common.mirror.file(session.head(), FILE_NAME).await?;
    let committed = committed.and_then(|bytes| Layer::from_file(FILE_NAME, &bytes).ok());
    if let ([pending], Some(committed)) = (&gates[..], committed)
        && pending.gate_keys_unlike(&committed).is_empty()
    {
        return Ok(None);
    }
    let checks = session.settings().gate_checks();
    let mut names = list(checks.iter().map(|check| &check.name));
    if names.is_empty() {
        names = "none".into();
    }
    Ok(Some(format!(
        "the checks ({names}) are {PENDING_SOURCE}; edits to {FILE_NAME} by hand count once they are merged"
    )))
}

async fn require_something_to_read(session: &Session, head_status: &HeadStatus<'_>) -> Result<()> {
    let change = session.scope().change(session.subject()).await?;
    // A fix may take the whole change back, and the open items still need their rulings.
    if head_status.policy.subject_kind == SubjectKind::Plan
        || head_status.is_unwritten()
        || change
            .files
            .iter()
            .any(|file| !session.scope().excludes(file))
        || (head_status.policy.mode.fixes() && !head_status.open_items().is_empty())
    {
        return Ok(());
    }
    Err(match change.files.len() {
        0 => failure(
            format!(
                "there is nothing to review: {} does not differ from its base",
                session.common().name
            ),
            "make a change first, or name an earlier base",
        ),
        _ => failure(
            "there is nothing to review: every changed file is excluded",
            "narrow --exclude, or `exclude` in the settings",
        ),
    })
}
