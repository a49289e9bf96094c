//! After any sequence of actions, an unfinished flow waits for somebody who has been told so.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::*;
use crate::engine::Sha;

const ACTIONS: [&str; 11] = [
    "pause",
    "resume",
    "advance",
    "review-now",
    "retry-round",
    "cancel-round",
    "extend",
    "set-round-limit",
    "another-round",
    "set-mode",
    "extend",
];

/// A flow, and what its runner and its implementer do.
struct Simulation {
    flow: Flow,
    dice: fastrand::Rng,
    now: Timestamp,
    /// The last message that the implementer got asks it for a marker, and it has yet to give one.
    is_implementer_asked: bool,
    /// The implementer has ended its turn on a marker that no round has used.
    has_marked: bool,
    decisions: usize,
}

impl Simulation {
    fn step(&mut self) {
        match self.dice.u8(..10) {
            0..3 => self.act(),
            3 if self.is_implementer_asked => {
                self.is_implementer_asked = false;
                self.has_marked = true;
            }
            4 => self.decisions += 1,
            5 => self.now += SignedDuration::from_hours(1),
            _ => self.do_what_is_due(),
        }
        let rounds = self.flow.rounds.len();
        self.flow.react_to(&FlowFacts {
            now: self.now,
            marker: self.has_marked.then(String::new),
            decisions: self.decisions,
            ..FlowFacts::default()
        });
        self.has_marked &= self.flow.rounds.len() == rounds;
    }

    fn act(&mut self) {
        let command = json!({
            "action": ACTIONS[self.dice.usize(..ACTIONS.len())],
            "rounds": self.dice.u32(..4),
            "mode": if self.dice.bool() { "auto" } else { "manual" },
        });
        let before = self.flow.clone();
        if self
            .flow
            .obey(serde_json::from_value(command).unwrap(), self.now)
            .is_err()
        {
            assert_eq!(self.flow, before);
        }
    }

    fn do_what_is_due(&mut self) {
        match self.flow.due() {
            Due::Kickoff if self.dice.u8(..4) == 0 => self.flow.kickoff = Kickoff::Skipped,
            Due::Kickoff => {
                self.flow.kickoff = Kickoff::Sent;
                self.is_implementer_asked = true;
            }
            Due::Review if self.flow.state == Phase::Spawning => {
                self.has_marked = false;
                self.flow.review(Sha::new("tree"), 0);
            }
            Due::Review => {
                self.flow.bookmarks.decisions = self.decisions;
                let conclusion = self.conclusion();
                self.flow.conclude(conclusion, self.now);
            }
            Due::Relay => self.relay(),
            Due::Wait | Due::Nothing => {}
        }
    }

    fn conclusion(&mut self) -> Conclusion {
        let reached = |verdict, reason: Option<Reason>| Conclusion::Reached {
            verdict,
            findings: 1,
            blocker: reason.map(|reason| Blocker::new(reason, "")),
        };
        match self.dice.u8(..9) {
            0 => reached(FlowVerdict::Comment, None),
            1 => reached(FlowVerdict::RequestChanges, Some(Reason::NotConverging)),
            2 => reached(FlowVerdict::RequestChanges, Some(Reason::Dispute)),
            3 => Conclusion::Failed(Blocker::new(Reason::Quota, "")),
            4 => Conclusion::Failed(Blocker::new(Reason::NoProgress, "")),
            _ => reached(FlowVerdict::RequestChanges, None),
        }
    }

    fn relay(&mut self) {
        if self.flow.rounds.last().unwrap().verdict == Some(FlowVerdict::Comment) {
            self.flow.compare_tree(self.dice.bool());
        }
        let round = self.flow.rounds.last().unwrap();
        self.is_implementer_asked =
            round.verdict == Some(FlowVerdict::RequestChanges) && round.blocker.is_none();
        self.has_marked = false;
        self.flow.begin_relay(0, self.now);
        self.flow.end_relay(self.now);
    }

    fn is_stranded(&self) -> bool {
        let flow = &self.flow;
        match flow.awaited() {
            Awaited::Implementer => !self.is_implementer_asked && !self.has_marked,
            // The page lists such a flow as needing its user, with these buttons.
            Awaited::Person => flow.ways_on().is_empty(),
            Awaited::Nobody => flow.due() == Due::Wait && flow.resume_at.is_none(),
        }
    }
}

#[test]
fn no_sequence_of_actions_strands_a_flow() {
    for seed in 0..2_000 {
        let mut simulation = Simulation {
            flow: Flow {
                round_limit: 2,
                ..Flow::default()
            },
            dice: fastrand::Rng::with_seed(seed),
            now: Timestamp::UNIX_EPOCH,
            is_implementer_asked: false,
            has_marked: false,
            decisions: 0,
        };
        for _ in 0..60 {
            simulation.step();
            assert!(
                !simulation.is_stranded(),
                "seed {seed}: {:#?}",
                simulation.flow
            );
        }
    }
}
