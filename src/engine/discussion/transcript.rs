//! A discussion's records, and the rounds that they fold into.

use serde::Serialize;

use super::{Agreement, DebateRound, DiscussionVerdict, Overview, ResultMode, Statement, Summary};
use crate::engine::{SeatName, Sha};

/// One record of a discussion.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Remark {
    /// The hash of the issue and of people's comments on it.
    pub subject: Sha,
    pub round: u32,
    pub mode: ResultMode,
    /// Every debater's seat as it was named, so that a later run can seat them again.
    pub seats: Vec<String>,
    pub kind: RemarkKind,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RemarkKind {
    Position(Statement),
    Summary(Summary),
    /// A final summary by coding-review-agent-loop, which records how the debaters agreed but not on what.
    ForeignFinal(Summary, Option<Agreement>),
    /// The record counts for nothing, so its author is asked again.
    Unreadable,
}

impl DebateRound {
    fn fold(number: u32, remarks: &[&Remark]) -> Self {
        let mut round = Self {
            number,
            ..Self::default()
        };
        for remark in remarks.iter().filter(|remark| remark.round == number) {
            let summary = match &remark.kind {
                RemarkKind::Position(statement)
                    if round.summary.is_none() && !round.heard(&statement.call.seat) =>
                {
                    let place = round
                        .statements
                        .partition_point(|other| other.call.seat < statement.call.seat);
                    round.statements.insert(place, statement.clone());
                    continue;
                }
                RemarkKind::Position(_) | RemarkKind::Unreadable => continue,
                RemarkKind::Summary(summary) => summary.clone(),
                RemarkKind::ForeignFinal(summary, agreement) => Summary {
                    verdict: Some(DiscussionVerdict::recount(
                        &round,
                        &summary.absent,
                        *agreement,
                    )),
                    ..summary.clone()
                },
            };
            // The first summary counts, unless a lowered round limit made this the last round after
            // all.
            if round.summary.is_none() || (round.verdict().is_none() && summary.verdict.is_some()) {
                round.summary = Some(summary);
            }
        }
        round
    }
}

/// All that was said about one subject.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Transcript {
    /// The rounds before `latest`. Each has a summary, and none a verdict.
    pub earlier: Vec<DebateRound>,
    /// The round with the verdict, else the one that has no summary yet.
    pub latest: DebateRound,
}

impl Transcript {
    pub fn fold(remarks: &[Remark], subject: &Sha) -> Self {
        let remarks: Vec<&Remark> = remarks
            .iter()
            .filter(|remark| remark.subject == *subject)
            .collect();
        let mut earlier = Vec::new();
        let mut latest = DebateRound::fold(1, &remarks);
        while latest.summary.is_some() && latest.verdict().is_none() {
            let following = DebateRound::fold(latest.number + 1, &remarks);
            earlier.push(std::mem::replace(&mut latest, following));
        }
        Self { earlier, latest }
    }

    /// The last discussion about an earlier subject, which people's newest comments reply to.
    pub fn precedent(remarks: &[Remark], subject: &Sha) -> Option<Self> {
        let is_summary = |kind: &RemarkKind| {
            matches!(kind, RemarkKind::Summary(_) | RemarkKind::ForeignFinal(..))
        };
        let last = remarks
            .iter()
            .rfind(|remark| remark.subject != *subject && is_summary(&remark.kind))?;
        Some(Self::fold(remarks, &last.subject))
    }

    /// The overview of the last closed round. Half a round could show an agreement that is not
    /// there.
    pub fn overview(&self) -> Overview {
        let closed = self.rounds().rfind(|round| round.summary.is_some());
        closed
            .map(|round| Overview::of(round, self.before(round)))
            .unwrap_or_default()
    }

    pub fn rounds(&self) -> impl DoubleEndedIterator<Item = &DebateRound> {
        self.earlier.iter().chain([&self.latest])
    }

    pub fn before(&self, round: &DebateRound) -> Option<&DebateRound> {
        self.earlier
            .iter()
            .rfind(|earlier| earlier.number < round.number)
    }

    /// The round to work on. If the limit was lowered to a round that is already closed, that round
    /// is concluded. But a round in which somebody has spoken is finished first.
    pub fn current(&self, last_round: u32) -> &DebateRound {
        let is_unopened = self.latest.statements.is_empty() && self.latest.summary.is_none();
        self.earlier
            .last()
            .filter(|round| is_unopened && round.number >= last_round)
            .unwrap_or(&self.latest)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Progress {
    pub done: bool,
    pub completed_rounds: u32,
    pub next_round_number: u32,
    /// The debaters who have spoken in the round that has no summary yet.
    pub in_progress: Vec<SeatName>,
}

/// `None` if nothing was said about this subject.
pub fn recorded_mode(remarks: &[Remark], subject: &Sha) -> Option<ResultMode> {
    remarks
        .iter()
        .find(|remark| remark.subject == *subject)
        .map(|remark| remark.mode)
}

/// `None` if nothing was said about this subject.
pub fn progress(remarks: &[Remark], subject: &Sha) -> Option<Progress> {
    recorded_mode(remarks, subject)?;
    let latest = Transcript::fold(remarks, subject).latest;
    let done = latest.verdict().is_some();
    let in_progress = if done {
        Vec::new()
    } else {
        latest.speakers().cloned().collect()
    };
    Some(Progress {
        done,
        completed_rounds: latest.number - u32::from(!done),
        next_round_number: latest.number,
        in_progress,
    })
}
