//! What a discussion does next.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::counting::only_words_may_differ;
use super::same_text::folded;
use super::{
    Absence, Agreement, Analysis, Comparison, Confirmation, DebateRound, DiscussionRules,
    DiscussionVerdict, Likeness, OnFailure, Summary, Transcript,
};
use crate::engine::{Cause, Fault, SeatName};

/// The fewest positions with which a round may be closed.
const QUORUM: usize = 2;

/// What this invocation has asked in the current round, and no record holds yet.
#[derive(Debug, Clone, Default)]
pub struct Attempts {
    /// The debaters who gave no position.
    pub failures: BTreeMap<SeatName, Fault>,
    pub analysis: Option<Result<Analysis, Fault>>,
    pub comparison: Option<Result<Comparison, Fault>>,
    pub confirmations: BTreeMap<SeatName, Result<Confirmation, Fault>>,
}

/// Every step is about the round that [`Transcript::current`] returns.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    /// Ask these debaters for their positions.
    Hear(Vec<SeatName>),
    /// Ask the analyzer what the next round should be about.
    SetAgenda,
    /// Ask the analyzer whether the last answers differ in more than their words.
    Compare,
    /// Ask these debaters whether they accept the analyzer's recommendation.
    Confirm(Vec<SeatName>, Comparison),
    /// Ask the analyzer to sum up a discussion that ends with this verdict.
    Synthesize(DiscussionVerdict),
    /// Record this summary.
    Close(Summary),
    Halt(Halt),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Halt {
    Concluded(DiscussionVerdict),
    /// The host has yet to answer for these seats.
    Host(Vec<SeatName>),
    Quota,
    /// Too few debaters answered.
    Unavailable,
}

pub fn next(transcript: &Transcript, attempts: &Attempts, rules: &DiscussionRules) -> Step {
    let round = transcript.current(rules.last_round());
    match round.verdict() {
        Some(verdict) => Step::Halt(Halt::Concluded(verdict.clone())),
        None => summary(round, attempts, rules).map_or_else(|first| *first, Step::Close),
    }
}

/// A part of a round's summary, or the step that must come before it.
type Ready<T> = Result<T, Box<Step>>;

fn requires<T>(step: Step) -> Ready<T> {
    Err(Box::new(step))
}

fn summary(round: &DebateRound, attempts: &Attempts, rules: &DiscussionRules) -> Ready<Summary> {
    let absent = absentees(round, attempts, rules)?;
    let waiting = attempts.awaiting_host(rules);
    if !waiting.is_empty() {
        return requires(Step::Halt(Halt::Host(waiting)));
    }
    let verdict = match DiscussionVerdict::by_consensus(round, &absent) {
        None if round.number >= rules.last_round() => {
            Some(final_verdict(round, &absent, attempts, rules)?)
        }
        verdict => verdict,
    };
    let analysis = analysis(round, verdict.as_ref(), attempts, rules)?;
    Ok(Summary {
        absent,
        analysis,
        verdict,
        calls: Vec::new(),
    })
}

fn absentees(
    round: &DebateRound,
    attempts: &Attempts,
    rules: &DiscussionRules,
) -> Ready<Vec<Absence>> {
    if round.summary.is_some() {
        return Ok(round.absent().to_vec());
    }
    let silent = || rules.debaters.iter().filter(|seat| !round.heard(seat));
    let unasked: Vec<SeatName> = silent()
        .filter(|seat| !attempts.failures.contains_key(seat))
        .cloned()
        .collect();
    if !unasked.is_empty() {
        return requires(Step::Hear(unasked));
    }
    let faults: Vec<(&SeatName, &Fault)> = silent()
        .filter_map(|seat| attempts.failures.get_key_value(seat))
        .collect();
    let has = |cause: Cause| faults.iter().any(|(_, fault)| fault.cause == cause);
    let may_go_on = rules.on_failure == OnFailure::Partial && round.statements.len() >= QUORUM;
    // The host and a seat that is out of quota will answer later, so no round is closed without them.
    if has(Cause::Pending) {
        requires(Step::Halt(Halt::Host(attempts.awaiting_host(rules))))
    } else if has(Cause::Quota) {
        requires(Step::Halt(Halt::Quota))
    } else if faults.is_empty() || may_go_on {
        let absence = |(seat, fault): (&SeatName, &Fault)| Absence {
            seat: seat.clone(),
            reason: fault.cause.to_string(),
        };
        Ok(faults.into_iter().map(absence).collect())
    } else {
        requires(Step::Halt(Halt::Unavailable))
    }
}

/// The verdict of a last round without consensus. If the analyzer or a debater fails, the round
/// stays unsettled. A lack of quota is temporary, so it halts the run instead.
fn final_verdict(
    round: &DebateRound,
    absent: &[Absence],
    attempts: &Attempts,
    rules: &DiscussionRules,
) -> Ready<DiscussionVerdict> {
    let unsettled = DiscussionVerdict::without_consensus(round, absent);
    if rules.analyzer.is_none() || !only_words_may_differ(round, absent) {
        return Ok(unsettled);
    }
    let comparison = match &attempts.comparison {
        None => return requires(Step::Compare),
        Some(Err(fault)) if fault.cause == Cause::Quota => {
            return requires(Step::Halt(Halt::Quota));
        }
        Some(Err(_)) => return Ok(unsettled),
        Some(Ok(comparison)) => comparison,
    };
    Ok(match comparison.likeness_in(round) {
        Likeness::Equivalent => DiscussionVerdict::answer(
            &comparison.recommendation,
            &[],
            Agreement::SemanticEquivalent,
        ),
        Likeness::Compatible => confirmed(round, comparison, attempts, rules)?.unwrap_or(unsettled),
        Likeness::Conflict => unsettled,
    })
}

/// The one answer that every debater arrives at when shown the recommendation, if there is one.
fn confirmed(
    round: &DebateRound,
    comparison: &Comparison,
    attempts: &Attempts,
    rules: &DiscussionRules,
) -> Ready<Option<DiscussionVerdict>> {
    // A debater who has spoken and is no longer seated cannot be asked, and so cannot confirm.
    if !round.speakers().all(|seat| rules.debaters.contains(seat)) {
        return Ok(None);
    }
    let unasked: Vec<SeatName> = round
        .speakers()
        .filter(|seat| !attempts.confirmations.contains_key(seat))
        .cloned()
        .collect();
    if !unasked.is_empty() {
        return requires(Step::Confirm(unasked, comparison.clone()));
    }
    if attempts.confirmations.values().any(|confirmation| {
        confirmation
            .as_ref()
            .is_err_and(|fault| fault.cause == Cause::Quota)
    }) {
        return requires(Step::Halt(Halt::Quota));
    }
    let answers = attempts
        .confirmations
        .values()
        .map(|confirmation| match confirmation {
            Ok(Confirmation::Confirm) => Some(&comparison.recommendation),
            Ok(Confirmation::Refine(answer)) => Some(answer),
            Err(_) => None,
        });
    let answers: Vec<&String> = answers.collect::<Option<_>>().unwrap_or_default();
    let shared = answers
        .first()
        .filter(|one| answers.iter().all(|other| folded(other) == folded(one)));
    Ok(shared.map(|text| {
        DiscussionVerdict::answer(
            text,
            &comparison.remaining_decisions,
            Agreement::DebaterConfirmed,
        )
    }))
}

/// The analysis only describes, so a round goes without one if the analyzer fails. A consensus
/// needs none.
fn analysis(
    round: &DebateRound,
    verdict: Option<&DiscussionVerdict>,
    attempts: &Attempts,
    rules: &DiscussionRules,
) -> Ready<Option<Analysis>> {
    let is_agreed = verdict.is_some_and(|verdict| verdict.agreement.is_some());
    if rules.analyzer.is_none() || is_agreed || matches!(attempts.comparison, Some(Err(_))) {
        return Ok(None);
    }
    match &attempts.analysis {
        None => requires(verdict.cloned().map_or(Step::SetAgenda, Step::Synthesize)),
        Some(analysis) => Ok(analysis
            .as_ref()
            .ok()
            .and_then(|analysis| analysis.supported_by(round))),
    }
}

impl Attempts {
    /// Every turn that gave nothing, with its seat.
    pub fn faults<'a>(
        &'a self,
        rules: &'a DiscussionRules,
    ) -> impl Iterator<Item = (&'a SeatName, &'a Fault)> {
        let analyzers = [
            self.analysis
                .as_ref()
                .and_then(|analysis| analysis.as_ref().err()),
            self.comparison
                .as_ref()
                .and_then(|comparison| comparison.as_ref().err()),
        ];
        self.failures
            .iter()
            .chain(
                analyzers
                    .into_iter()
                    .filter_map(|fault| rules.analyzer.as_ref().zip(fault)),
            )
            .chain(
                self.confirmations
                    .iter()
                    .filter_map(|(seat, reply)| Some((seat, reply.as_ref().err()?))),
            )
    }

    /// The time by which every seat that is out of quota has quota again, as far as the seats said.
    pub fn resume_at(&self, rules: &DiscussionRules) -> Option<Timestamp> {
        self.faults(rules)
            .filter_map(|(_, fault)| fault.resume_at)
            .max()
    }

    fn awaiting_host(&self, rules: &DiscussionRules) -> Vec<SeatName> {
        self.faults(rules)
            .filter(|(_, fault)| fault.cause == Cause::Pending)
            .map(|(seat, _)| seat.clone())
            .collect()
    }
}
