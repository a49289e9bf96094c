//! Reads a policy back from what a ledger says of it.

use crate::config::Settings;
use crate::engine::{Carrying, Policy, RecordedPolicy, SeatName, State, SubjectKind};
use crate::process::environment;
use crate::seat::{named_models, seat_names};

/// coding-review-agent-loop records no round limit. This is its default.
const UNRECORDED_ROUND_LIMIT: u32 = 10;

/// For `status`: the settings' reviewers and severity, and otherwise what the last run went by.
pub fn as_recorded(settings: &Settings, state: &State) -> Policy {
    let recorded = state.recorded_policy();
    let reviewers = if settings.reviewers.is_empty() {
        recorded.reviewers.clone()
    } else {
        named_reviewers(settings, &recorded)
    };
    let (test_command, test_workdir) = match recorded.test_command {
        Some(command) => (Some(command), recorded.test_workdir),
        None => (shown_gate_command(settings), settings.test_workdir.clone()),
    };
    let max_rounds = match recorded.max_rounds {
        0 => settings
            .max_rounds
            .map_or(UNRECORDED_ROUND_LIMIT, u32::from),
        rounds => rounds,
    };
    Policy {
        reviewers,
        models: named_models(&settings.reviewers),
        block_on: settings.block_on.unwrap_or(recorded.block_on),
        max_rounds,
        test_command,
        test_workdir,
        verify_findings: recorded.verify_findings,
        carrying: carrying(settings),
        ..Policy::default()
    }
}

pub fn carrying(settings: &Settings) -> Carrying {
    if settings.carry_reviews {
        Carrying::On
    } else {
        Carrying::Off
    }
}

pub fn as_last_run(state: &State) -> Policy {
    as_recorded(&Settings::default(), state)
}

/// A plan is approved if the reviewers that it was given approved it, whoever reviews the code.
pub fn for_plan(state: &State) -> Policy {
    Policy {
        subject_kind: SubjectKind::Plan,
        test_command: None,
        verify_findings: false,
        ..as_last_run(state)
    }
}

/// For `verify`. Whoever wrote the ledger chose its policy, so the ledger can add demands but not relax any.
pub fn as_required(settings: &Settings, state: &State) -> Policy {
    let mut policy = as_recorded(settings, state);
    policy.block_on = settings.block_on.unwrap_or_default();
    if settings.gate_command().is_some() {
        policy.test_command = shown_gate_command(settings);
        policy.test_workdir.clone_from(&settings.test_workdir);
    }
    policy
}

/// The gate's command as the ledger knows it. The command is posted, so it holds no secret and no home path.
pub fn shown_gate_command(settings: &Settings) -> Option<String> {
    let command = settings.gate_command()?;
    let secrets = environment::secrets().hiding(environment::home_path());
    Some(secrets.scrub(&command))
}

/// A recorded stand-in takes a reviewer's place only if these settings name that stand-in too.
fn named_reviewers(settings: &Settings, recorded: &RecordedPolicy) -> Vec<SeatName> {
    let mut reviewers = Vec::new();
    for (name, spec) in seat_names(&settings.reviewers)
        .into_iter()
        .zip(&settings.reviewers)
    {
        let configured = settings
            .agents
            .get(&spec.agent)
            .and_then(|agent| agent.stand_in.clone());
        match seat_names(configured.as_slice()).pop() {
            Some(stand_in) if recorded.stand_ins.get(&stand_in) == Some(&name) => {
                reviewers.push(stand_in)
            }
            _ => reviewers.push(name),
        }
    }
    reviewers
}
