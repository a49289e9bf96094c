//! How a flow moves by itself.

use jiff::Timestamp;

use super::{Flow, Hitch, Kickoff, Pace, Phase, Reason, Round, Trigger, Verdict};
use crate::engine::{Sha, Standing, Status, Stop};
use crate::text::count;

const NOTE_CHARACTERS: usize = 2_000;

/// What was observed outside the flow.
#[derive(Debug, Clone, Default)]
pub struct Signs {
    pub now: Timestamp,
    pub has_lost_transcript: bool,
    /// The rest of the `REVIEW_READY:` line, if the implementer's turn has ended on a new one.
    pub marker: Option<String>,
    /// The implementer's last turn ended so.
    pub quota: Option<Hitch>,
    /// How many the ledger holds.
    pub decisions: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Due {
    Kickoff,
    Review,
    Relay,
    /// Watch the transcript and the ledger.
    Wait,
    /// Only a person can move it.
    Nothing,
}

/// What the ledger makes of a round.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Conclusion {
    Reached { verdict: Verdict, findings: usize, hitch: Option<Hitch> },
    Failed(Hitch),
}

impl Conclusion {
    /// `words` say why the run stopped.
    pub fn of(stop: &Stop, standing: &Standing<'_>, words: String) -> Self {
        let remarks = standing.state.items.iter().filter(|item| {
            item.raised_in() == standing.position && matches!(standing.status(item), Status::FollowUp(_))
        });
        let findings = standing.open_items().len() + remarks.count();
        let hitch = |reason| Hitch::new(reason, words);
        let changes = |hitch| Self::Reached { verdict: Verdict::RequestChanges, findings, hitch };
        match stop {
            Stop::Approved(_) if findings == 0 => Self::Reached { verdict: Verdict::Approve, findings, hitch: None },
            Stop::Approved(_) => Self::Reached { verdict: Verdict::Comment, findings, hitch: None },
            Stop::Host(_) if standing.missing_reviewers().is_empty() => changes(None),
            Stop::Dispute(_) => changes(Some(hitch(Reason::Dispute))),
            Stop::NotConverging => changes(Some(hitch(Reason::NotConverging))),
            Stop::GateFailed => Self::Failed(hitch(Reason::GateFailed)),
            Stop::NoProgress(_) => Self::Failed(hitch(Reason::NoProgress)),
            Stop::Reversal(_) => Self::Failed(hitch(Reason::Reversal)),
            Stop::Budget(_) => Self::Failed(hitch(Reason::Budget)),
            Stop::Quota(resume_at) => Self::Failed(Hitch { resume_at: *resume_at, ..hitch(Reason::Quota) }),
            _ => Self::Failed(hitch(Reason::Unavailable)),
        }
    }
}

impl Reason {
    /// A ruling on an item can change the outcome.
    fn yields_to_decisions(self) -> bool {
        matches!(self, Self::Dispute | Self::Reversal | Self::NoProgress | Self::NotConverging | Self::RoundLimit)
    }
}

pub(super) fn as_note(text: &str) -> Option<String> {
    Some(text.trim().chars().take(NOTE_CHARACTERS).collect()).filter(|note: &String| !note.is_empty())
}

impl Flow {
    pub fn due(&self) -> Due {
        match self.state {
            Phase::WaitingReady if self.kickoff == Kickoff::Due => Due::Kickoff,
            Phase::Spawning | Phase::Reviewing => Due::Review,
            Phase::Relaying => Due::Relay,
            state if state.is_over() => Due::Nothing,
            _ => Due::Wait,
        }
    }

    /// Takes whichever step the signs call for.
    pub fn heed(&mut self, signs: &Signs) {
        let has_reset = self.stop_reason == Some(Reason::Quota) && self.resume_at.is_some_and(|time| time <= signs.now);
        let is_ruled_on = signs.decisions > self.bookmarks.decisions;
        let is_overruled = is_ruled_on && self.stop_reason.is_some_and(Reason::yields_to_decisions);
        match self.state {
            Phase::WaitingReady | Phase::Fixing | Phase::Relaying if signs.has_lost_transcript => {
                let detail = format!("The implementer's transcript is gone: {}", self.implementer_path.display());
                self.hold_up(Hitch::new(Reason::NoTranscript, detail));
            }
            Phase::WaitingReady | Phase::Fixing => match &signs.marker {
                Some(note) => {
                    self.begin_round(Trigger::Marker, signs.now);
                    self.rounds.last_mut().into_iter().for_each(|round| round.ready_note = as_note(note));
                }
                None => self.note(signs.quota.clone()),
            },
            Phase::NeedsDecision if has_reset || is_overruled => self.conclude_again(signs.now),
            Phase::RelayPending if is_ruled_on => self.conclude_again(signs.now),
            // A person's own pause is theirs to lift.
            Phase::Paused if has_reset && self.is_held_up => self.resume(),
            _ => {}
        }
    }

    pub(super) fn begin_round(&mut self, triggered_by: Trigger, now: Timestamp) {
        let n = self.rounds.len() as u32 + 1;
        self.rounds.push(Round { n, attempt: 1, triggered_by, started_at: now, ..Round::default() });
        if self.kickoff == Kickoff::Due {
            self.kickoff = Kickoff::Skipped;
        }
        match self.mode {
            Pace::Auto => self.spawn(now),
            Pace::Manual => self.enter(Phase::SpawnPending),
        }
    }

    pub(super) fn spawn(&mut self, now: Timestamp) {
        self.rounds.last_mut().into_iter().for_each(|round| round.spawn_started_at = Some(now));
        self.enter(Phase::Spawning);
    }

    /// The same snapshot goes before the engine again. A review that the ledger holds is not paid for twice.
    fn conclude_again(&mut self, now: Timestamp) {
        let Some(round) = self.rounds.last_mut() else { return };
        round.attempt += 1;
        (round.error, round.hitch, round.relay_started_at, round.relayed_at) = (None, None, None, None);
        match round.snapshot {
            Some(_) => self.enter(Phase::Reviewing),
            None => self.spawn(now),
        }
    }

    /// The tree is fixed for this round, and the implementer's words up to `read_to` are in the ledger.
    pub fn review(&mut self, snapshot: Sha, read_to: u64) {
        self.rounds.last_mut().into_iter().for_each(|round| round.snapshot = Some(snapshot.clone()));
        (self.bookmarks.answers_from, self.bookmarks.extension) = (read_to, 0);
        self.enter(Phase::Reviewing);
    }

    pub fn conclude(&mut self, conclusion: Conclusion, now: Timestamp) {
        match (conclusion, self.rounds.last_mut()) {
            (Conclusion::Reached { verdict, findings, hitch }, Some(round)) => {
                (round.verdict, round.findings_count, round.hitch) = (Some(verdict), Some(findings), hitch);
                round.reviewed_at = Some(now);
                self.enter(if self.mode == Pace::Manual { Phase::RelayPending } else { Phase::Relaying });
            }
            (Conclusion::Failed(hitch), _) => self.fail(hitch),
            (Conclusion::Reached { .. }, None) => {}
        }
    }

    pub(super) fn fail(&mut self, hitch: Hitch) {
        self.rounds.last_mut().into_iter().for_each(|round| round.error = Some(hitch.detail.clone()));
        self.ask_a_person(hitch);
    }

    /// Comes before each try at pasting. Only what the implementer says after `read_to` can answer the relay.
    pub fn begin_relay(&mut self, is_tree_reviewed: bool, read_to: u64, now: Timestamp) {
        let Some(round) = self.rounds.last_mut() else { return };
        round.relay_started_at.get_or_insert(now);
        if round.verdict != Some(Verdict::RequestChanges) {
            let detail = "The review approved a snapshot, and the working tree has changed since it was taken.";
            round.hitch = (!is_tree_reviewed).then(|| Hitch::new(Reason::TreeChanged, detail));
        }
        (self.bookmarks.markers_from, self.bookmarks.answers_from) = (read_to, read_to);
    }

    pub fn end_relay(&mut self, now: Timestamp) {
        let is_at_limit = self.is_at_limit();
        let is_due = self.phase() == Phase::Relaying;
        let Some(round) = self.rounds.last_mut().filter(|_| is_due) else { return };
        round.relayed_at = Some(now);
        match (round.hitch.clone(), round.verdict) {
            (Some(hitch), _) => self.ask_a_person(hitch),
            (None, Some(Verdict::Approve)) => {
                self.end(Phase::Approved);
                self.closed_at = Some(now);
            }
            (None, Some(Verdict::Comment)) => self.end(Phase::DoneComment),
            _ if is_at_limit => {
                let limit = count(self.round_limit as usize, "round");
                self.ask_a_person(Hitch::new(
                    Reason::RoundLimit,
                    format!("Not approved: the round limit is reached after {limit}."),
                ));
            }
            _ => self.enter(Phase::Fixing),
        }
    }

    /// Pauses, for a reason outside the flow.
    pub fn hold_up(&mut self, hitch: Hitch) {
        if !self.state.is_over() && self.state != Phase::Paused {
            self.pause();
            self.note(Some(hitch));
            self.is_held_up = true;
        }
    }
}
