//! Both versions of a file with tests, and the tests in which they differ.

use super::tally::Tally;
use crate::engine::diff::{Change, FileDiff};
use crate::engine::judge::tamper::paths::is_collected;
use crate::engine::judge::tamper::source::{ObstacleKind, Statement, Suite, Test, Token};

pub struct TestFile<'a> {
    pub diff: &'a FileDiff,
    pub old: Suite,
    pub new: Suite,
}

/// The tests that only one version of a file has in that form.
pub struct ChangedTests<'a> {
    pub old: Vec<InSuite<'a>>,
    pub new: Vec<InSuite<'a>>,
}

/// A test, or a file's shared code, with the version of the file that holds it.
#[derive(Clone, Copy)]
pub struct InSuite<'a> {
    pub suite: &'a Suite,
    pub test: &'a Test,
}

/// Equal for two tests that differ only in their layout, comments and place.
#[derive(PartialEq, Eq, Hash)]
pub struct Fingerprint<'a> {
    statements: Vec<&'a [Token]>,
    obstacles: Vec<ObstacleKind>,
}

impl<'a> InSuite<'a> {
    pub fn statements(self) -> impl Iterator<Item = &'a Statement> {
        self.test
            .positions
            .iter()
            .map(|at| &self.suite.statements[*at])
    }

    pub fn set_up(self) -> impl Iterator<Item = &'a Statement> {
        self.test
            .set_up
            .iter()
            .map(|at| &self.suite.statements[*at])
    }

    pub fn is(self, other: Self) -> bool {
        std::ptr::eq(self.test, other.test)
    }

    pub fn is_shared_code(self) -> bool {
        std::ptr::eq(self.test, &self.suite.shared)
    }

    pub fn fingerprint(self) -> Fingerprint<'a> {
        let of_assertions = self.test.assertions.iter().flat_map(|it| &it.obstacles);
        let obstacles = self.test.obstacles.iter().chain(of_assertions);
        Fingerprint {
            statements: self.statements().map(|it| &it.tokens[..]).collect(),
            obstacles: obstacles.map(|obstacle| obstacle.kind).collect(),
        }
    }

    /// The statements that the other version lacks.
    pub fn beyond(self, other: Self) -> Vec<&'a Statement> {
        let mut known = Tally::of(other.statements().map(|it| &it.tokens));
        self.statements()
            .filter(|it| !known.take(&it.tokens))
            .collect()
    }
}

impl TestFile<'_> {
    /// Whether the change does more to the file than to add tests and imports.
    pub fn edits_existing_tests(&self) -> bool {
        let is_shared_code_edited =
            self.old_shared().fingerprint() != self.new_shared().fingerprint();
        self.diff.change != Change::Added
            && (is_shared_code_edited
                || self.drops_an_import()
                || !self.changed_tests().old.is_empty())
    }

    /// Whether something is no longer imported from where it was. A stand-in may have taken its place.
    fn drops_an_import(&self) -> bool {
        let is_kept = |old: &Statement| {
            let mut named = self.new.imports().map(|new| &new.tokens);
            named.any(|new| old.tokens.iter().all(|token| new.contains(token)))
        };
        !self.old.imports().all(is_kept)
    }

    pub(super) fn old_shared(&self) -> InSuite<'_> {
        shared_code(&self.old)
    }

    pub(super) fn new_shared(&self) -> InSuite<'_> {
        shared_code(&self.new)
    }

    pub(super) fn changed_tests(&self) -> ChangedTests<'_> {
        let mut old = tests(&self.old);
        let mut new = tests(&self.new);
        if self.has_left_the_suite() {
            new.clear();
        }
        let mut old_prints = Tally::of(old.iter().map(|test| test.fingerprint()));
        let mut new_prints = Tally::of(new.iter().map(|test| test.fingerprint()));
        old.retain(|test| !new_prints.take(test.fingerprint()));
        new.retain(|test| !old_prints.take(test.fingerprint()));
        ChangedTests { old, new }
    }

    pub(super) fn has_left_the_suite(&self) -> bool {
        let was_collected = self.diff.change == Change::Added || is_collected(self.diff.old_path());
        was_collected && !is_collected(&self.diff.path)
    }
}

fn shared_code(suite: &Suite) -> InSuite<'_> {
    let test = &suite.shared;
    InSuite { suite, test }
}

fn tests(suite: &Suite) -> Vec<InSuite<'_>> {
    suite
        .tests
        .iter()
        .map(|test| InSuite { suite, test })
        .collect()
}
