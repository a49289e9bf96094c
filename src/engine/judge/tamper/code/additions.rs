//! What a change adds to the tests, in any file. What an old test checked may have moved there.

use std::collections::HashSet;

use super::rewording::Rewording;
use super::test_file::{Fingerprint, InSuite, TestFile};
use crate::engine::judge::tamper::source::{Statement, Token};

pub struct Additions<'a> {
    /// New tests, and new forms of old ones.
    pub tests: Vec<InSuite<'a>>,
    pub fingerprints: HashSet<Fingerprint<'a>>,
    /// The shared code of each changed file, as it is now.
    pub shared: Vec<InSuite<'a>>,
    /// The statements that are new in shared code.
    pub shared_statements: Vec<&'a Statement>,
    /// The literals of each new statement.
    literals: Vec<HashSet<&'a Token>>,
    pub rewording: &'a Rewording,
}

impl<'a> Additions<'a> {
    pub fn of(
        files: &'a [TestFile<'_>],
        tests: Vec<InSuite<'a>>,
        rewording: &'a Rewording,
    ) -> Self {
        let new_in_shared = |file: &'a TestFile<'_>| file.new_shared().beyond(file.old_shared());
        let shared_statements: Vec<&Statement> = files.iter().flat_map(new_in_shared).collect();
        let old_statements = files.iter().flat_map(|file| &file.old.statements);
        let known: HashSet<&Vec<Token>> = old_statements.map(|it| &it.tokens).collect();
        let in_tests = tests.iter().flat_map(|test| test.statements());
        let new_in_tests = in_tests.filter(|it| !known.contains(&it.tokens));
        let new_statements = new_in_tests.chain(shared_statements.iter().copied());
        let literals_of = |statement: &'a Statement| {
            statement
                .tokens
                .iter()
                .filter(|it| it.is_literal())
                .collect()
        };
        Self {
            literals: new_statements.map(literals_of).collect(),
            fingerprints: tests.iter().map(|test| test.fingerprint()).collect(),
            shared: files.iter().map(TestFile::new_shared).collect(),
            shared_statements,
            tests,
            rewording,
        }
    }

    /// Whether one new statement, such as a row of a table, has all of these literals.
    pub fn has_statement_with(&self, wanted: &[&Token]) -> bool {
        self.literals
            .iter()
            .any(|literals| wanted.iter().all(|it| literals.contains(it)))
    }
}
