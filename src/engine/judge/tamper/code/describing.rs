//! Says what an old test has lost, with the lines before and after.

use std::collections::HashSet;

use super::test_file::{InSuite, TestFile};
use crate::engine::judge::tamper::source::{Obstacle, ObstacleKind, Statement, Suite, Token};
use crate::engine::judge::tamper::weakening::{Excerpt, Kind, Weakening};

/// An old test, and its new form if its file has one.
#[derive(Clone, Copy)]
pub struct EditedTest<'a> {
    pub file: &'a TestFile<'a>,
    pub old: InSuite<'a>,
    pub successor: Option<InSuite<'a>>,
}

impl<'a> EditedTest<'a> {
    pub fn deleted(self) -> Weakening {
        let heading = self.old.statements().take(1);
        let before = heading.map(|it| self.old_lines(it, None)).next();
        self.weakening(
            Kind::TestDeleted,
            before.unwrap_or_default(),
            Excerpt::default(),
        )
    }

    pub fn lost_assertion(self, old: &Statement) -> Weakening {
        let assertions = self.successor.map_or(&[][..], |new| &new.test.assertions);
        if assertions.len() < self.old.test.assertions.len() {
            return self.edit(Kind::AssertionRemoved, old, None);
        }
        let mut added = self.added_statements();
        let is_assertion = |it: &&Statement| {
            assertions
                .iter()
                .any(|new| self.file.new.statements[new.position].lines == it.lines)
        };
        if added.iter().any(is_assertion) {
            added.retain(is_assertion);
        }
        let replacement = most_alike(old, &added).or(added.first().copied());
        self.edit(Kind::AssertionChanged, old, replacement)
    }

    pub fn lost_value(self, old: &Statement) -> Weakening {
        self.edit(
            Kind::ValueChanged,
            old,
            most_alike(old, &self.added_statements()),
        )
    }

    /// `suite` is the version of a file that has the obstacle.
    pub fn hindered(self, old: &Statement, suite: &Suite, obstacle: Obstacle) -> Weakening {
        let kind = match obstacle.kind {
            ObstacleKind::Skip => Kind::Skipped,
            ObstacleKind::EarlyExit => Kind::EarlyExit,
            ObstacleKind::SwallowedFailure => Kind::FailureSwallowed,
            ObstacleKind::Wrapper => Kind::Wrapped,
            ObstacleKind::StandIn => Kind::StandIn,
        };
        let mut after = Excerpt::of(suite.lines_of(&suite.statements[obstacle.position]));
        if !std::ptr::eq(suite, &self.file.new) {
            after.first_line = None;
        }
        self.weakening(kind, self.old_lines(old, None), after)
    }

    fn added_statements(self) -> Vec<&'a Statement> {
        self.successor
            .map(|new| new.beyond(self.old))
            .unwrap_or_default()
    }

    fn edit(self, kind: Kind, old: &Statement, new: Option<&Statement>) -> Weakening {
        let known: HashSet<&str> = self.old.suite.lines_of(old).map(|(_, text)| text).collect();
        let new_lines = new.into_iter().flat_map(|new| self.file.new.lines_of(new));
        let after = Excerpt::of(new_lines.filter(|(_, text)| !known.contains(text)));
        self.weakening(kind, self.old_lines(old, new), after)
    }

    /// The lines of an old statement that its replacement lacks.
    fn old_lines(self, old: &Statement, new: Option<&Statement>) -> Excerpt {
        let new_lines = new.into_iter().flat_map(|new| self.file.new.lines_of(new));
        let kept: HashSet<&str> = new_lines.map(|(_, text)| text).collect();
        let mut excerpt = Excerpt::of(
            self.old
                .suite
                .lines_of(old)
                .filter(|(_, text)| !kept.contains(text)),
        );
        if excerpt.text.is_empty() {
            excerpt = Excerpt::of(self.old.suite.lines_of(old));
        }
        excerpt.first_line = excerpt
            .first_line
            .map(|line| self.file.diff.new_number(line).max(1));
        excerpt
    }

    fn weakening(self, kind: Kind, before: Excerpt, after: Excerpt) -> Weakening {
        Weakening {
            kind,
            path: self.file.diff.path.clone(),
            test: (!self.old.is_shared_code()).then(|| self.old.test.name.clone()),
            before,
            after,
        }
    }
}

/// The new statement that has most words and values in common with an old one, if any has some.
fn most_alike<'a>(old: &Statement, added: &[&'a Statement]) -> Option<&'a Statement> {
    let tokens: HashSet<&Token> = old
        .tokens
        .iter()
        .filter(|it| it.is_word() || it.is_literal())
        .collect();
    let in_common = |new: &&Statement| {
        let distinct: HashSet<&Token> = new.tokens.iter().collect();
        tokens.intersection(&distinct).count()
    };
    added
        .iter()
        .copied()
        .rev()
        .max_by_key(in_common)
        .filter(|best| in_common(best) > 0)
}
