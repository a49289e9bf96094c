//! How a flow moves by itself.

use jiff::{SignedDuration, Timestamp};

use super::{
    Blocker, Conclusion, Flow, FlowRound, FlowVerdict, Kickoff, Pace, Phase, Reason, Trigger,
};
use crate::engine::Sha;
use crate::text::count;

const NOTE_CHARACTERS: usize = 2_000;
/// A reviewer that is out of quota is asked again after its reset. The wait is at least this long,
/// multiplied by the number of refusals.
const SHORTEST_QUOTA_WAIT: SignedDuration = SignedDuration::from_mins(1);
const MOST_QUOTA_WAITS: u32 = 5;

/// What was observed outside the flow.
#[derive(Debug, Clone, Default)]
pub struct FlowFacts {
    pub now: Timestamp,
    pub has_lost_transcript: bool,
    /// The rest of the `REVIEW_READY:` line, if the implementer's turn has ended on a new one.
    pub marker: Option<String>,
    /// Set if the implementer's last turn ended for lack of quota.
    pub quota: Option<Blocker>,
    /// Set if the implementer's pane shows a prompt in the middle of a turn.
    pub prompt: Option<Blocker>,
    /// How many decisions the ledger holds.
    pub decisions: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Due {
    Kickoff,
    Review,
    Relay,
    /// Watch the transcript and the ledger.
    Wait,
    /// Only a person can move the flow on.
    Nothing,
}

impl Reason {
    /// Whether a person's decision on an item can change the outcome.
    fn yields_to_decisions(self) -> bool {
        matches!(
            self,
            Self::Dispute
                | Self::Reversal
                | Self::NoProgress
                | Self::NotConverging
                | Self::RoundLimit
        )
    }
}

pub(super) fn as_note(text: &str) -> Option<String> {
    let note: String = text.trim().chars().take(NOTE_CHARACTERS).collect();
    if note.is_empty() { None } else { Some(note) }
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

    /// Takes whichever step the facts call for.
    pub fn react_to(&mut self, facts: &FlowFacts) {
        let has_reset = self.stop_reason == Some(Reason::Quota)
            && self.resume_at.is_some_and(|time| time <= facts.now);
        let is_ruled_on = facts.decisions > self.bookmarks.decisions;
        let is_overruled = is_ruled_on && self.stop_reason.is_some_and(Reason::yields_to_decisions);
        match self.state {
            Phase::WaitingReady | Phase::Fixing | Phase::Relaying if facts.has_lost_transcript => {
                let detail = format!(
                    "The implementer's transcript is gone: {}",
                    self.implementer_path.display()
                );
                self.hold_up(Blocker::new(Reason::NoTranscript, detail));
            }
            Phase::WaitingReady | Phase::Fixing => match &facts.marker {
                // The limit was lowered meanwhile.
                Some(_) if self.state == Phase::Fixing && self.is_at_limit() => {
                    self.stop_at_limit()
                }
                Some(note) => {
                    self.begin_round(Trigger::Marker, facts.now);
                    if let Some(round) = self.rounds.last_mut() {
                        round.ready_note = as_note(note);
                    }
                }
                None if self.state == Phase::Fixing && is_ruled_on => {
                    self.conclude_again(facts.now)
                }
                None => self.note(facts.quota.clone().or(facts.prompt.clone())),
            },
            Phase::NeedsDecision if has_reset || is_overruled => self.conclude_again(facts.now),
            Phase::RelayPending if is_ruled_on => self.conclude_again(facts.now),
            // Only a person lifts a pause that a person asked for.
            Phase::Paused if has_reset && self.is_held_up => self.resume(),
            _ => {}
        }
    }

    pub(super) fn begin_round(&mut self, triggered_by: Trigger, now: Timestamp) {
        let n = self.rounds.len() as u32 + 1;
        self.rounds.push(FlowRound {
            n,
            attempt: 1,
            triggered_by,
            started_at: now,
            ..FlowRound::default()
        });
        if self.kickoff == Kickoff::Due {
            self.kickoff = Kickoff::Skipped;
        }
        match self.mode {
            Pace::Auto => self.spawn(now),
            Pace::Manual => self.enter(Phase::SpawnPending),
        }
    }

    pub(super) fn spawn(&mut self, now: Timestamp) {
        if let Some(round) = self.rounds.last_mut() {
            round.spawn_started_at = Some(now);
        }
        self.enter(Phase::Spawning);
    }

    /// Has the engine decide on the same snapshot again. A review that the ledger holds is not paid
    /// for twice.
    fn conclude_again(&mut self, now: Timestamp) {
        let Some(round) = self.rounds.last_mut() else {
            return;
        };
        round.attempt += 1;
        round.error = None;
        match round.snapshot {
            Some(_) => self.enter(Phase::Reviewing),
            None => self.spawn(now),
        }
    }

    /// Begins the review of this snapshot. What the implementer said up to `read_to` is in the
    /// ledger.
    pub fn review(&mut self, snapshot: Sha, read_to: u64) {
        if let Some(round) = self.rounds.last_mut() {
            round.snapshot = Some(snapshot);
        }
        self.bookmarks.answers_from = read_to;
        self.bookmarks.extension = 0;
        self.enter(Phase::Reviewing);
    }

    pub fn conclude(&mut self, conclusion: Conclusion, now: Timestamp) {
        let refusals = std::mem::take(&mut self.bookmarks.refusals) + 1;
        match (conclusion, self.rounds.last_mut()) {
            (
                Conclusion::Reached {
                    verdict,
                    findings,
                    blocker,
                },
                Some(round),
            ) => {
                // After a ruling, the implementer is told again only if it is to do something else.
                let is_told = round.relayed_at.is_some()
                    && round.verdict == Some(FlowVerdict::RequestChanges)
                    && verdict == FlowVerdict::RequestChanges
                    && round.blocker.is_some() == blocker.is_some()
                    && round.findings_count >= Some(findings);
                round.verdict = Some(verdict);
                round.findings_count = Some(findings);
                round.blocker = blocker;
                round.reviewed_at.get_or_insert(now);
                if is_told {
                    return self.follow_verdict(now);
                }
                round.relay_started_at = None;
                round.relayed_at = None;
                self.enter(if self.mode == Pace::Manual {
                    Phase::RelayPending
                } else {
                    Phase::Relaying
                });
            }
            (Conclusion::Failed(mut blocker), _) if blocker.reason == Reason::Quota => {
                let soonest = now + SHORTEST_QUOTA_WAIT * refusals.min(MOST_QUOTA_WAITS) as i32;
                let outlook = if refusals > MOST_QUOTA_WAITS {
                    blocker.resume_at = None;
                    "It has been refused too often for the flow to try again by itself."
                } else if blocker.resume_at < Some(soonest) {
                    blocker.resume_at = Some(soonest);
                    "The flow tries again by itself, at a time that is a guess."
                } else {
                    "The flow goes on by itself at that time."
                };
                blocker.detail = format!("{} {outlook}", blocker.detail);
                self.bookmarks.refusals = refusals;
                self.fail(blocker);
            }
            (Conclusion::Failed(blocker), _) => self.fail(blocker),
            (Conclusion::Reached { .. }, None) => {}
        }
    }

    pub(super) fn fail(&mut self, blocker: Blocker) {
        if let Some(round) = self.rounds.last_mut() {
            round.error = Some(blocker.detail.clone());
        }
        self.ask_a_person(blocker);
    }

    /// An approval holds only while the working tree is the same as the approved snapshot.
    pub fn compare_tree(&mut self, is_same: bool) {
        let detail =
            "The review approved a snapshot, and the working tree has changed since it was taken.";
        if let Some(round) = self.rounds.last_mut() {
            round.blocker = if is_same {
                None
            } else {
                Some(Blocker::new(Reason::TreeChanged, detail))
            };
        }
    }

    /// Called before each attempt to paste the relay. Only a marker after `read_to` can answer the
    /// relay.
    pub fn begin_relay(&mut self, read_to: u64, now: Timestamp) {
        if let Some(round) = self.rounds.last_mut() {
            round.relay_started_at = round.relay_started_at.or(Some(now));
        }
        self.bookmarks.markers_from = read_to;
    }

    pub fn end_relay(&mut self, now: Timestamp) {
        if self.phase() == Phase::Relaying {
            if let Some(round) = self.rounds.last_mut() {
                round.relayed_at = Some(now);
            }
            self.follow_verdict(now);
        }
    }

    fn follow_verdict(&mut self, now: Timestamp) {
        let Some(round) = self.rounds.last() else {
            return;
        };
        match (round.blocker.clone(), round.verdict) {
            (Some(blocker), _) => self.ask_a_person(blocker),
            (None, Some(FlowVerdict::Approve)) => {
                self.end(Phase::Approved);
                self.closed_at = Some(now);
            }
            (None, Some(FlowVerdict::Comment)) => self.end(Phase::DoneComment),
            _ if self.is_at_limit() => self.stop_at_limit(),
            _ => self.enter(Phase::Fixing),
        }
    }

    fn stop_at_limit(&mut self) {
        let limit = count(self.round_limit as usize, "round");
        self.ask_a_person(Blocker::new(
            Reason::RoundLimit,
            format!("Not approved: the round limit is reached after {limit}."),
        ));
    }

    /// Pauses the flow for a reason outside it.
    pub fn hold_up(&mut self, blocker: Blocker) {
        if !self.state.is_over() && self.state != Phase::Paused {
            self.pause();
            self.note(Some(blocker));
            self.is_held_up = true;
        }
    }
}
