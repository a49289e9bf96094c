//! From settings to the engine's policy, and between a policy and what a ledger says of it.

use super::Session;
use crate::config::{FollowUpMode, SeatSpec, Settings};
use crate::engine::{Mode, Policy, RecordedPolicy, SeatName, Severity, State, SubjectKind, ci};
use crate::process::environment;
use crate::seat::{Roster, named_models, seat_names};
use crate::workflow::run::RunOptions;
use crate::workflow::targets::Target;

pub fn for_run(session: &Session, options: &RunOptions, roster: &Roster) -> Policy {
    let settings = session.settings();
    let block_on = settings.block_on.unwrap_or_default();
    let fixes_follow_ups = matches!(
        settings.approved_followups,
        FollowUpMode::FixAndSummarize | FollowUpMode::FixAndIssue
    );
    let reviewers: Vec<SeatName> = roster
        .reviewers
        .iter()
        .map(|seat| seat.name.clone())
        .collect();
    let bots = crate::workflow::bots::rules(session, &reviewers);
    // A raised cap should not run into the round limit.
    let for_bots = bots.as_ref().map_or(0, |rules| {
        u32::try_from(rules.cap)
            .unwrap_or(u32::MAX)
            .saturating_add(2)
    });
    session.fit(Policy {
        mode: options.mode,
        ci: matches!(session.target, Target::Pull(_)).then(|| ci::CiRules {
            waits: !options.is_step
                && (options.merges || settings.watch_pending_ci || settings.managed_ci),
            merges: options.merges,
            managed_by: settings
                .managed_ci_trusted_actor
                .clone()
                .filter(|_| settings.managed_ci && !options.is_step),
            ignored: settings.ignored_checks.clone(),
            timeout: settings.ci_timeout.0,
            startup: settings.ci_startup_timeout.0,
            queued_grace: settings.ci_queued_grace.0,
            merge_attempts: settings.mergeability_poll_attempts,
        }),
        bots,
        hosts: roster
            .reviewers
            .iter()
            .filter(|seat| seat.is_host())
            .map(|seat| seat.name.clone())
            .collect(),
        reviewers,
        models: named_models(&settings.reviewers),
        coder: roster.coder.as_ref().map(|seat| seat.name.clone()),
        arbiter: roster.arbiter.as_ref().map(|seat| seat.name.clone()),
        block_on: if fixes_follow_ups {
            block_on.min(Severity::Medium)
        } else {
            block_on
        },
        max_rounds: settings
            .max_rounds
            .map_or(options.default_rounds.max(for_bots), u32::from),
        test_command: shown_command(settings),
        test_workdir: settings.test_workdir.clone(),
        gate_last: !settings.pre_review_tests,
        verify_findings: settings.verify_findings,
        ..Policy::default()
    })
}

impl Session {
    /// Adds what the target decides, whatever the settings say.
    pub fn fit(&self, mut policy: Policy) -> Policy {
        policy.subject_kind = self.subject_kind();
        policy.confirms = self.target.work().is_some();
        policy.drafts = policy.confirms || self.target.issue().is_some();
        if policy.subject_kind == SubjectKind::Plan {
            (
                policy.test_command,
                policy.test_workdir,
                policy.verify_findings,
            ) = (None, None, false);
        }
        if let Some(first) = self
            .state
            .rounds
            .iter()
            .find_map(|round| round.recorded_policy.as_ref())
            .filter(|_| policy.confirms)
        {
            policy.max_rounds = first.max_rounds;
        }
        policy
    }

    pub fn policy_in_force(&self) -> Policy {
        let mut settings = self.settings().clone();
        // Each half of `work` may have reviewers of its own, whom the settings do not name.
        if self.target.work().is_some()
            && !self
                .env
                .stronger
                .last()
                .is_some_and(|flags| flags.tree()["reviewers"].is_array())
        {
            settings.reviewers.clear();
        }
        self.fit(as_recorded(&settings, &self.state))
    }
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

pub fn as_last_run(state: &State) -> Policy {
    as_recorded(&Settings::default(), state)
}

pub fn recorded_policy(state: &State, policy: &Policy, roster: &Roster) -> RecordedPolicy {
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

/// For `status`: the settings' reviewers and severity, and otherwise what the last run went by.
fn as_recorded(settings: &Settings, state: &State) -> Policy {
    let recorded_policy = state.recorded_policy();
    let reviewers = if settings.reviewers.is_empty() {
        recorded_policy.reviewers.clone()
    } else {
        named_reviewers(settings, &recorded_policy)
    };
    let (test_command, test_workdir) = match recorded_policy.test_command {
        Some(command) => (Some(command), recorded_policy.test_workdir),
        None => (shown_command(settings), settings.test_workdir.clone()),
    };
    Policy {
        reviewers,
        models: named_models(&settings.reviewers),
        block_on: settings.block_on.unwrap_or(recorded_policy.block_on),
        // coding-review-agent-loop records no limit, and its own is 10.
        max_rounds: Some(recorded_policy.max_rounds)
            .filter(|rounds| *rounds > 0)
            .or(settings.max_rounds.map(u32::from))
            .unwrap_or(10),
        test_command,
        test_workdir,
        verify_findings: recorded_policy.verify_findings,
        ..Policy::default()
    }
}

/// A recorded stand-in takes a reviewer's place only if these settings name it too.
fn named_reviewers(settings: &Settings, recorded_policy: &RecordedPolicy) -> Vec<SeatName> {
    let seated = |(name, spec): (SeatName, &SeatSpec)| {
        let stand_in = settings
            .agents
            .get(&spec.agent)
            .and_then(|agent| agent.stand_in.clone());
        seat_names(stand_in.as_slice())
            .pop()
            .filter(|it| recorded_policy.stand_ins.get(it) == Some(&name))
            .unwrap_or(name)
    };
    seat_names(&settings.reviewers)
        .into_iter()
        .zip(&settings.reviewers)
        .map(seated)
        .collect()
}

/// For `verify`: the ledger can add demands, but not relax any, since its writer chose its policy.
pub fn as_required(settings: &Settings, state: &State) -> Policy {
    let mut policy = Policy {
        block_on: settings.block_on.unwrap_or_default(),
        ..as_recorded(settings, state)
    };
    if settings.gate_command().is_some() {
        (policy.test_command, policy.test_workdir) =
            (shown_command(settings), settings.test_workdir.clone());
    }
    policy
}

/// The gate as the ledger knows it. Its command is posted, so a secret in it is not.
fn shown_command(settings: &Settings) -> Option<String> {
    settings
        .gate_command()
        .map(|command| environment::secrets().scrub(&command))
}
