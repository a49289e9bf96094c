//! Which rounds count toward the round limit, and how high that limit is.

use crate::engine::{Choice, HeadStatus};

impl HeadStatus<'_> {
    /// The positions of the rounds since a person last pushed, or since nothing was left open.
    fn rounds_since_fresh_start(&self) -> std::ops::Range<usize> {
        let rounds = &self.state.rounds;
        let starts_afresh = |position: usize| match &rounds[position].fix {
            _ if self.policy.confirms => false,
            Some(fix) => {
                fix.merged
                    || (fix.plan.is_some()
                        && rounds[position].carried.as_ref().is_some_and(Vec::is_empty))
            }
            None => {
                let is_clean_start = rounds[position].carried.as_ref().is_some_and(Vec::is_empty);
                position == 0
                    || is_clean_start
                    || rounds[position - 1].subject.head != rounds[position].subject.head
            }
        };
        let end = self.position + usize::from(self.round.is_some());
        let start = (0..end).rfind(|&position| starts_afresh(position));
        start.unwrap_or(0)..end
    }

    /// Rounds that count toward the limit: this one, and those that a fix answered.
    pub(in crate::engine) fn counted_rounds(&self) -> Vec<usize> {
        let was_answered = |position: usize| {
            self.state
                .rounds
                .get(position + 1)
                .is_some_and(|next| next.fix.is_some())
        };
        self.rounds_since_fresh_start()
            .filter(|&position| position == self.position || was_answered(position))
            .collect()
    }

    pub(in crate::engine) fn extension_in(&self, position: usize) -> u32 {
        let extension = |choice: &Choice| {
            if let Choice::Extend(rounds) = choice {
                *rounds
            } else {
                0
            }
        };
        self.state.rounds[position]
            .decisions
            .iter()
            .map(|decision| extension(&decision.choice))
            .fold(0, u32::saturating_add)
    }

    /// How much the limit must rise for there to be two more rounds.
    pub fn extension_needed(&self) -> usize {
        self.counted_rounds()
            .len()
            .saturating_sub(self.round_limit() as usize)
            + 2
    }

    pub fn round_limit(&self) -> u32 {
        self.rounds_since_fresh_start()
            .map(|position| self.extension_in(position))
            .fold(self.policy.max_rounds, u32::saturating_add)
    }
}
