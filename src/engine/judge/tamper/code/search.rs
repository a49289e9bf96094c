//! Searches the new tests for the assertions and values of one old test.

use std::collections::HashSet;

use super::additions::Additions;
use super::describing::EditedTest;
use super::restating::{Comparison, Restated};
use super::tally::Tally;
use super::test_file::{InSuite, TestFile};
use crate::engine::judge::tamper::source::{
    Assertion, Obstacle, Statement, Suite, Token, TokenKind, Value, ValueRole,
};
use crate::engine::judge::tamper::weakening::Weakening;

pub struct Search<'a> {
    edited: EditedTest<'a>,
    additions: &'a Additions<'a>,
    /// The old test's successor, and the tests and helpers in which its assertions were found.
    heirs: Vec<InSuite<'a>>,
}

/// A new assertion that can stand for an old one.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    holder: InSuite<'a>,
    assertion: &'a Assertion,
}

/// What has become of an old assertion.
enum Fate<'a> {
    Kept,
    Hindered(&'a Suite, Obstacle),
    Lost,
}

impl<'a> Search<'a> {
    pub fn new(
        file: &'a TestFile<'a>,
        old: InSuite<'a>,
        successor: Option<InSuite<'a>>,
        additions: &'a Additions<'a>,
    ) -> Self {
        Self {
            edited: EditedTest {
                file,
                old,
                successor,
            },
            additions,
            heirs: Vec::from_iter(successor),
        }
    }

    pub fn weakenings(mut self) -> Vec<Weakening> {
        let old = self.edited.old;
        if self.additions.fingerprints.contains(&old.fingerprint()) {
            return Vec::new();
        }
        let mut found = if old.test.assertions.is_empty() && !old.is_shared_code() {
            Vec::from_iter(self.lost_step())
        } else {
            self.lost_assertions()
        };
        if found.is_empty() {
            found = self.lost_values();
        }
        if !found.is_empty() && self.edited.successor.is_none() {
            return vec![self.edited.deleted()];
        }
        // One new statement can be in the way of many assertions.
        found.dedup_by(|a, b| a.kind == b.kind && a.after == b.after && !a.after.text.is_empty());
        found
    }

    fn lost_assertions(&mut self) -> Vec<Weakening> {
        let old = self.edited.old;
        let mut candidates = self.candidates();
        let mut found = Vec::new();
        for assertion in &old.test.assertions {
            let statement = &old.suite.statements[assertion.position];
            match self.fate(assertion, &mut candidates) {
                Fate::Kept => {}
                Fate::Hindered(suite, obstacle) => {
                    found.push(self.edited.hindered(statement, suite, obstacle))
                }
                Fate::Lost if self.is_in_removed_helper(assertion) => {}
                Fate::Lost => found.push(self.edited.lost_assertion(statement)),
            }
        }
        found
    }

    /// The successor's assertions, then those of other new tests, then those of the helpers that new tests call.
    fn candidates(&self) -> Vec<Candidate<'a>> {
        let Additions { tests, shared, .. } = self.additions;
        let successor = self.edited.successor;
        let is_other = |other: &&InSuite<'a>| successor.is_none_or(|it| !it.is(**other));
        let assertions_of = |holder: &InSuite<'a>| {
            let holder = *holder;
            holder
                .test
                .assertions
                .iter()
                .map(move |assertion| Candidate { holder, assertion })
        };
        let is_called = |candidate: &Candidate<'_>| {
            let mut callers = successor.iter().chain(tests);
            let name = candidate.assertion.helper.as_ref();
            self.edited.old.is_shared_code()
                || name.is_some_and(|name| callers.any(|it| it.test.words.contains(name)))
        };
        let in_tests = successor.iter().chain(tests.iter().filter(is_other));
        let in_helpers = shared
            .iter()
            .filter(is_other)
            .flat_map(assertions_of)
            .filter(is_called);
        in_tests.flat_map(assertions_of).chain(in_helpers).collect()
    }

    /// Takes the candidate that stands for the assertion, so that it stands for no second one.
    fn fate(&mut self, old: &Assertion, candidates: &mut Vec<Candidate<'a>>) -> Fate<'a> {
        let mut fate = Fate::Lost;
        for (place, &candidate) in candidates.iter().enumerate() {
            let comparison = Comparison {
                old,
                new: candidate.assertion,
                additions: self.additions,
            };
            let Some(restated) = comparison.restated() else {
                continue;
            };
            if let Some((suite, obstacle)) = self.hindrance(old, candidate) {
                if matches!(fate, Fate::Lost) {
                    fate = Fate::Hindered(suite, obstacle);
                }
                continue;
            }
            if !self.heirs.iter().any(|heir| heir.is(candidate.holder)) {
                self.heirs.push(candidate.holder);
            }
            if restated == Restated::Once && candidate.assertion.helper.is_none() {
                candidates.remove(place);
            }
            return Fate::Kept;
        }
        fate
    }

    /// What is in the candidate's way, and was not in the way of the old assertion.
    fn hindrance(
        &self,
        old: &Assertion,
        candidate: Candidate<'a>,
    ) -> Option<(&'a Suite, Obstacle)> {
        if let Some(obstacle) = new_obstacle(&old.obstacles, &candidate.assertion.obstacles) {
            return Some((candidate.holder.suite, obstacle));
        }
        // A helper runs only if the test that calls it does.
        candidate.assertion.helper.as_ref()?;
        let caller = self.edited.successor?;
        let obstacle = new_obstacle(&self.edited.old.test.obstacles, &caller.test.obstacles)?;
        Some((caller.suite, obstacle))
    }

    fn is_in_removed_helper(&self, assertion: &Assertion) -> bool {
        let name = assertion.helper.as_ref();
        name.is_some_and(|name| !self.edited.file.new.mentions(name))
    }

    /// A test in which no assertion is known checks by means of its other calls, so each of them must stay.
    fn lost_step(&mut self) -> Option<Weakening> {
        let old = self.edited.old;
        let mut elsewhere = self.additions.tests.iter().copied();
        let moved = || elsewhere.find(|heir| heir.test.name == old.test.name);
        let Some(heir) = self.edited.successor.or_else(moved) else {
            return Some(self.edited.deleted());
        };
        self.heirs = vec![heir];
        if let Some(obstacle) = new_obstacle(&old.test.obstacles, &heir.test.obstacles) {
            return Some(
                self.edited
                    .hindered(old.statements().next()?, heir.suite, obstacle),
            );
        }
        let is_lost_call = |pair: &[Token]| {
            let name = &pair[0].text;
            pair[0].is_word()
                && pair[1].is_any(&["(", "!"])
                && !heir.test.words.contains(name)
                && !self.additions.rewording.removes_name(name)
        };
        let step = old
            .statements()
            .skip(1)
            .find(|it| it.tokens.windows(2).any(is_lost_call))?;
        Some(self.edited.lost_assertion(step))
    }

    /// The inputs, table rows and expected values that the old test had outside its assertions, and its heirs lack.
    fn lost_values(&self) -> Vec<Weakening> {
        let old = self.edited.old;
        let mut now: Vec<&Statement> = self
            .heirs
            .iter()
            .flat_map(|heir| heir.statements())
            .collect();
        if old.is_shared_code() {
            now.extend(
                self.additions
                    .tests
                    .iter()
                    .flat_map(|test| test.statements()),
            );
        }
        now.extend(&self.additions.shared_statements);
        let mut unchanged = Tally::of(now.iter().map(|it| &it.tokens));
        let old_statements: HashSet<&Vec<Token>> = old.statements().map(|it| &it.tokens).collect();
        now.retain(|it| !old_statements.contains(&it.tokens));
        let written: Vec<&Token> = now.iter().flat_map(|it| &it.tokens).collect();

        let has_lost_a_value = |statement: &&Statement| {
            let values = old.suite.values(statement);
            // The values of one line must keep their order, or an input could change places with its result.
            let mut lines = values.chunk_by(|a, b| a.line == b.line);
            lines.any(|line| !self.are_among(line, &written))
        };
        old.set_up()
            .filter(|statement| {
                !unchanged.take(&statement.tokens) && self.has_values_that_matter(statement)
            })
            .filter(has_lost_a_value)
            .map(|statement| self.edited.lost_value(statement))
            .collect()
    }

    fn are_among(&self, values: &[Value<'_>], written: &[&Token]) -> bool {
        let rewording = self.additions.rewording;
        let mut rest = written.iter();
        values.iter().all(|value| {
            let stands_for_it = |new: &&Token| {
                *new == value.token
                    || rewording.explains(value.token, new)
                    || (value.role == ValueRole::Input && is_extended(value.token, new))
            };
            rest.any(stands_for_it)
        })
    }

    /// Of shared code only tables and constants count, and only while the file still uses them.
    fn has_values_that_matter(&self, statement: &Statement) -> bool {
        let EditedTest { file, old, .. } = self.edited;
        if !old.is_shared_code() {
            return true;
        }
        let is_used = old
            .suite
            .owner(statement)
            .is_none_or(|name| file.new.mentions(&name));
        old.suite.is_data(statement) && !old.suite.tests.is_empty() && is_used
    }
}

/// An obstacle of a kind of which there are now more than there were.
fn new_obstacle(old: &[Obstacle], new: &[Obstacle]) -> Option<Obstacle> {
    let mut known = Tally::of(old.iter().map(|obstacle| obstacle.kind));
    new.iter()
        .copied()
        .find(|obstacle| !known.take(obstacle.kind))
}

/// Whether a new string has all the words of an old one, in their order.
fn is_extended(old: &Token, new: &Token) -> bool {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
    }
    let are_strings = old.kind == TokenKind::Text && new.kind == TokenKind::Text;
    let mut rest = words(&new.text);
    are_strings
        && new.text.len() > old.text.len()
        && words(&old.text).next().is_some()
        && words(&old.text).all(|word| rest.any(|other| other == word))
}
