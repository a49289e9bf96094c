//! The coder's fixes that changed code.

use crate::engine::{Commits, Fix, ItemId, Stance, State};

#[derive(Debug, Clone, Copy)]
pub struct MadeFix<'a> {
    /// The number of the round whose findings the fix answers.
    pub round: u32,
    /// The index in `state.rounds` of the round that the fix opened.
    pub position: usize,
    pub fix: &'a Fix,
    pub commits: &'a Commits,
}

impl State {
    /// Oldest first. A coder's first version is no fix, and neither is its merge of the base.
    pub fn fixes(&self) -> Vec<MadeFix<'_>> {
        let mut fixes = Vec::new();
        for (before, pair) in self.rounds.windows(2).enumerate() {
            let (answered, opened) = (&pair[0], &pair[1]);
            let Some(fix) = &opened.fix else { continue };
            let merges_base = answered.subject.base != opened.subject.base && !fix.merged;
            if let Some(commits) = &fix.commits
                && !merges_base
            {
                fixes.push(MadeFix {
                    round: answered.number,
                    position: before + 1,
                    fix,
                    commits,
                });
            }
        }
        fixes
    }

    /// The fixes of the latest run that made any. A run begins with a round that no coder opened.
    pub fn latest_fixes(&self) -> Vec<MadeFix<'_>> {
        let mut fixes = self.fixes();
        let last = fixes.last().map_or(0, |last| last.position);
        let earlier = &self.rounds[..last];
        let start = earlier.iter().rposition(|round| round.fix.is_none());
        fixes.retain(|made| made.position > start.unwrap_or(0));
        fixes
    }

    /// The items that the fix was to close. The host need not say which those are.
    pub fn items_fixed_by(&self, made: &MadeFix<'_>) -> Vec<ItemId> {
        let answers = &made.fix.response.answers;
        if answers.is_empty() {
            let open = self.rounds[made.position].carried.iter().flatten();
            return open.map(|item| item.id.clone()).collect();
        }
        answers
            .iter()
            .filter(|answer| answer.stance == Stance::Addressed)
            .map(|answer| answer.item.clone())
            .collect()
    }

    /// The fixes' commits, with those joined that follow each other with nobody's work between them.
    pub fn spans_of(&self, fixes: &[MadeFix<'_>]) -> Vec<Commits> {
        let mut spans: Vec<Commits> = Vec::new();
        let mut previous: Option<&MadeFix<'_>> = None;
        for made in fixes {
            let follows = previous.is_some_and(|previous| {
                let is_its_head = self.rounds[previous.position].subject.head == made.commits.from;
                previous.commits.to == made.commits.from || (is_its_head && !previous.fix.merged)
            });
            match spans.last_mut() {
                Some(span) if follows => span.to = made.commits.to.clone(),
                _ => spans.push(made.commits.clone()),
            }
            previous = Some(made);
        }
        spans
    }
}
