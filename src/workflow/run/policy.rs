//! From a run's settings and seats to the engine's policy, and to what its records say of that policy.

use std::collections::BTreeMap;

use super::options::RunOptions;
use crate::config::{FollowUpMode, Settings};
use crate::engine::bots::BotRules;
use crate::engine::ci::CiRules;
use crate::engine::{Carrying, Mode, Policy, RecordedPolicy, SeatName, Severity, State};
use crate::seat::{Roster, named_models};
use crate::workflow::bots::seating;
use crate::workflow::session::Session;
use crate::workflow::session::policy::fit_to_target;
use crate::workflow::targets::recorded_policy::{carrying, shown_gate_command};

/// Beyond the rounds that the bots are asked for, a run has its first round and its last.
const ROUNDS_BESIDE_REQUESTS: u32 = 2;

pub fn for_run(session: &Session, options: &RunOptions, roster: &Roster) -> Policy {
    let settings = session.settings();
    let reviewers: Vec<SeatName> = roster
        .reviewers
        .iter()
        .map(|seat| seat.name.clone())
        .collect();
    let hosts = roster.reviewers.iter().filter(|seat| seat.is_host());
    let bots = seating::rules(session, &reviewers);
    let policy = Policy {
        mode: options.mode,
        ci: ci_rules(session, options),
        max_rounds: max_rounds(settings, options, bots.as_ref()),
        bots,
        hosts: hosts.map(|seat| seat.name.clone()).collect(),
        reviewers,
        models: named_models(&settings.reviewers),
        coder: roster.coder.as_ref().map(|seat| seat.name.clone()),
        arbiter: roster.arbiter.as_ref().map(|seat| seat.name.clone()),
        block_on: block_on(settings),
        test_command: shown_gate_command(settings),
        test_workdir: settings.test_workdir.clone(),
        gate_last: !settings.pre_review_tests,
        verify_findings: settings.verify_findings,
        carrying: if options.is_fresh {
            Carrying::Fresh
        } else {
            carrying(settings)
        },
        picks: options.picks.then(BTreeMap::new),
        ..Policy::default()
    };
    fit_to_target(session, policy)
}

pub fn to_record(state: &State, policy: &Policy, roster: &Roster) -> RecordedPolicy {
    let coder_has_a_part =
        policy.mode != Mode::Review || state.rounds.iter().any(|round| round.fix.is_some());
    RecordedPolicy {
        reviewers: policy.reviewers.clone(),
        reviewer_seats: roster
            .reviewers
            .iter()
            .map(|seat| seat.spec.to_string())
            .collect(),
        coder_seat: roster.coder.as_ref().map(|seat| seat.spec.to_string()),
        same_vendor: roster.is_same_vendor() && coder_has_a_part,
        block_on: policy.block_on,
        max_rounds: policy.max_rounds,
        test_command: policy.test_command.clone(),
        test_workdir: policy.test_workdir.clone(),
        verify_findings: policy.verify_findings,
        stand_ins: roster.stand_ins.clone(),
    }
}

fn ci_rules(session: &Session, options: &RunOptions) -> Option<CiRules> {
    session.target().pull()?;
    let settings = session.settings();
    let is_managed = settings.managed_ci && !options.is_step;
    Some(CiRules {
        waits: !options.is_step
            && (options.merges || settings.watch_pending_ci || settings.managed_ci),
        merges: options.merges,
        managed_by: if is_managed {
            settings.managed_ci_trusted_actor.clone()
        } else {
            None
        },
        ignored: settings.ignored_checks.clone(),
        timeout: settings.ci_timeout.0,
        startup: settings.ci_startup_timeout.0,
        queued_grace: settings.ci_queued_grace.0,
        merge_attempts: settings.mergeability_poll_attempts,
    })
}

fn max_rounds(settings: &Settings, options: &RunOptions, bots: Option<&BotRules>) -> u32 {
    if let Some(limit) = settings.max_rounds {
        return limit.into();
    }
    let Some(bots) = bots else {
        return options.default_rounds;
    };
    // A raised cap on requests should not run into the default limit.
    let cap = u32::try_from(bots.cap).unwrap_or(u32::MAX);
    options
        .default_rounds
        .max(cap.saturating_add(ROUNDS_BESIDE_REQUESTS))
}

fn block_on(settings: &Settings) -> Severity {
    let block_on = settings.block_on.unwrap_or_default();
    match settings.approved_followups {
        FollowUpMode::FixAndSummarize | FollowUpMode::FixAndIssue => block_on.min(Severity::Medium),
        FollowUpMode::Ignore | FollowUpMode::Summarize | FollowUpMode::Issue => block_on,
    }
}
