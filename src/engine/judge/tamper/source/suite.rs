//! Divides a file into its tests, and the code that they share.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use super::assertion::{Assertion, FunctionWords, Variables, checked, definition};
use super::language::Language;
use super::obstacle::{Obstacle, Obstacles};
use super::signs;
use super::statement::{Statement, ancestors, statements};
use super::token::{Token, TokenKind};
use crate::text::pattern;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TestPlace {
    /// All of the file is test code.
    OwnFile,
    /// The file holds the product's code too, as is usual in Rust.
    BesideCode,
}

#[derive(Debug, Default)]
pub struct Suite {
    lines: Vec<String>,
    pub statements: Vec<Statement>,
    pub tests: Vec<Test>,
    /// The helpers, tables and fixtures, as one test without a name.
    pub shared: Test,
}

#[derive(Debug, Default)]
pub struct Test {
    pub name: String,
    /// The positions of the test's statements. The first is its heading.
    pub positions: Vec<usize>,
    pub assertions: Vec<Assertion>,
    /// The positions of the statements that are no part of an assertion.
    pub set_up: Vec<usize>,
    /// What is in the way of the test as a whole.
    pub obstacles: Vec<Obstacle>,
    pub words: HashSet<String>,
}

pub struct Value<'a> {
    pub token: &'a Token,
    pub line: u32,
    pub role: ValueRole,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ValueRole {
    Input,
    /// The value is named as an expectation, or stands in a table of cases.
    MayBeExpected,
}

impl Suite {
    pub fn read(source: &str, language: Language, place: TestPlace) -> Self {
        let statements = statements(source, language);
        let mut tests: Vec<Vec<usize>> = Vec::new();
        let mut shared = Vec::new();
        for (position, statement) in statements.iter().enumerate() {
            let mut enclosing = std::iter::once(position).chain(ancestors(&statements, position));
            if let Some(test) = tests.last_mut()
                && ancestors(&statements, position).any(|at| at == test[0])
            {
                test.push(position);
            } else if signs::declares_test(&statement.shape) && !signs::is_group(&statement.shape) {
                tests.push(vec![position]);
            } else if signs::is_import(&statement.shape) {
                continue;
            } else if place == TestPlace::OwnFile
                || enclosing.any(|at| signs::is_for_rust_tests(&statements[at].shape))
            {
                shared.push(position);
            }
        }

        let reader = TestReader {
            obstacles: Obstacles::of(&statements),
            statements: &statements,
            language,
        };
        let mut tests: Vec<Test> = tests.into_iter().map(|test| reader.test(test)).collect();
        if language == Language::Python {
            drop_redefined(&mut tests, &statements);
        }
        Self {
            lines: source.split('\n').map(str::to_owned).collect(),
            shared: reader.shared(shared),
            tests,
            statements,
        }
    }

    /// A line of the source, without its indentation.
    fn line(&self, number: u32) -> &str {
        self.lines
            .get(number as usize - 1)
            .map_or("", |line| line.trim())
    }

    pub fn lines_of(&self, statement: &Statement) -> impl Iterator<Item = (u32, &str)> + use<'_> {
        statement
            .lines
            .clone()
            .map(|number| (number, self.line(number)))
    }

    pub fn mentions(&self, word: &str) -> bool {
        let mut parts = self.tests.iter().chain([&self.shared]);
        parts.any(|part| part.words.contains(word))
    }

    pub fn imports(&self) -> impl Iterator<Item = &Statement> {
        self.statements
            .iter()
            .filter(|it| signs::is_import(&it.shape))
    }

    pub fn focus_marks(&self) -> impl Iterator<Item = &Statement> {
        self.statements
            .iter()
            .filter(|it| signs::is_focused(&it.shape))
    }

    /// Whether a statement of the shared code is a constant, a table or a row, and not a step of a helper.
    pub fn is_data(&self, statement: &Statement) -> bool {
        let in_function = self.function_around(statement).is_some();
        let is_table = pattern!(r"^(return|yield|[\[({])|\b(Arguments|arguments) [.(]")
            .is_match(&statement.shape);
        let is_declaration = statement.is_heading || statement.tokens[0].is_any(&["@", "#"]);
        signs::has_cases(&statement.shape) || (!is_declaration && (!in_function || is_table))
    }

    /// The name of the function or variable through which tests use a statement of the shared code.
    pub fn owner(&self, statement: &Statement) -> Option<String> {
        match self.function_around(statement) {
            Some(heading) => Some(name_in(heading)),
            None => definition(&statement.tokens).map(|(name, _)| name.to_owned()),
        }
    }

    fn function_around(&self, statement: &Statement) -> Option<&Statement> {
        let headings = std::iter::successors(statement.parent, |at| self.statements[*at].parent);
        let mut headings = headings.map(|at| &self.statements[at]);
        headings.find(|it| is_function_heading(it))
    }

    /// The data in a set-up statement.
    pub fn values<'a>(&self, statement: &'a Statement) -> Vec<Value<'a>> {
        let shape = &statement.shape;
        if signs::skips(shape) {
            return Vec::new();
        }
        let has_title = signs::declares_test(shape) || signs::is_group(shape);
        let is_expectation = signs::names_expectation(shape);
        let mut values = Vec::new();
        // While in the arguments of a skip mark: the depth at which the mark stands.
        let mut mark_depth = None;
        for (at, (token, depth)) in statement.tokens_with_depth().enumerate() {
            let line = statement.token_lines[at];
            // Taking a skip mark away makes the tests check more.
            if token.is_word() && depth <= 1 && signs::is_skip_word(&token.text) {
                mark_depth = Some(depth);
            } else if !token.opens() && mark_depth.is_some_and(|outer| depth <= outer) {
                mark_depth = None;
            }
            let is_in_row = pattern!(r"^[(\[{].*[)\]}],?$").is_match(self.line(line));
            let is_member = at > 0 && statement.tokens[at - 1].is_any(&[".", "::"]);
            let is_called = statement
                .tokens
                .get(at + 1)
                .is_some_and(|next| next.is("("));
            let is_label = at > 1
                && statement.tokens[at - 2].is_any(&["name", "desc", "description"])
                && statement.tokens[at - 1].is(":");
            let is_value = match token.kind {
                _ if mark_depth.is_some() => false,
                TokenKind::Text if is_label => false,
                TokenKind::Constant => true,
                TokenKind::Text => !has_title || depth > 1 || token.text.contains('\n'),
                // Such as the `Ok` of `Status.Ok`.
                TokenKind::Word if is_expectation => is_member && !is_called,
                TokenKind::Word => is_in_row && !is_called,
                TokenKind::Symbol => false,
            };
            let role = if is_expectation || is_in_row || has_title {
                ValueRole::MayBeExpected
            } else {
                ValueRole::Input
            };
            if is_value {
                values.push(Value { token, line, role });
            }
        }
        values
    }
}

struct TestReader<'a> {
    statements: &'a [Statement],
    obstacles: Obstacles<'a>,
    language: Language,
}

impl TestReader<'_> {
    fn test(&self, positions: Vec<usize>) -> Test {
        let heading = positions[0];
        Test {
            name: name_in(&self.statements[heading]),
            obstacles: self.obstacles.before(heading, Some(heading)),
            ..self.read(positions, |_| Some(heading))
        }
    }

    fn shared(&self, positions: Vec<usize>) -> Test {
        let function_of = |position| {
            let mut enclosing =
                std::iter::once(position).chain(ancestors(self.statements, position));
            enclosing.find(|at| is_function_heading(&self.statements[*at]))
        };
        let mut shared = self.read(positions, function_of);
        for assertion in &mut shared.assertions {
            assertion.helper =
                function_of(assertion.position).map(|at| name_in(&self.statements[at]));
        }
        shared
    }

    fn read(&self, positions: Vec<usize>, function_of: impl Fn(usize) -> Option<usize>) -> Test {
        let mut by_function: BTreeMap<Option<usize>, Vec<usize>> = BTreeMap::new();
        for &position in &positions {
            by_function
                .entry(function_of(position))
                .or_default()
                .push(position);
        }
        let mut test = Test {
            words: self.words(&positions),
            positions,
            ..Test::default()
        };
        for (heading, positions) in by_function {
            self.read_function(heading, &positions, &mut test);
        }
        let conditions: HashSet<usize> = test.assertions.iter().map(|it| it.position).collect();
        test.set_up
            .retain(|position| !conditions.contains(position));
        test.set_up.sort_unstable();
        test
    }

    fn read_function(&self, heading: Option<usize>, positions: &[usize], test: &mut Test) {
        let mut set_up = positions.to_vec();
        set_up.retain(|position| !self.is_assertion(&self.statements[*position]));
        let function = Rc::new(FunctionWords {
            words: self.words(positions),
            set_up_words: self.words(&set_up),
        });
        let mut variables = Variables::default();
        for &position in positions {
            if set_up.binary_search(&position).is_err() {
                let (shown, tokens) = checked(self.statements, position, heading);
                test.assertions.push(Assertion {
                    position: shown,
                    written: variables.with_simple_values(&tokens),
                    expanded: variables.with_all_values(&tokens),
                    obstacles: self.obstacles.before(position, heading),
                    function: function.clone(),
                    helper: None,
                });
            }
            variables.note(&self.statements[position]);
        }
        // A first value that is overwritten, such as the `false` of a flag, is no data of the test.
        let mut defined_later = HashSet::new();
        for position in set_up.into_iter().rev() {
            let is_overwritten = match definition(&self.statements[position].tokens) {
                Some((name, value)) => {
                    !defined_later.insert(name)
                        && matches!(value, [only] if only.kind == TokenKind::Constant)
                }
                None => false,
            };
            if !is_overwritten {
                test.set_up.push(position);
            }
        }
    }

    fn words(&self, positions: &[usize]) -> HashSet<String> {
        let tokens = positions.iter().flat_map(|at| &self.statements[*at].tokens);
        tokens
            .filter(|token| token.is_word())
            .map(|word| word.text.clone())
            .collect()
    }

    fn is_assertion(&self, statement: &Statement) -> bool {
        let shape = &statement.shape;
        if statement.is_heading {
            let is_declaration = signs::declares_function(shape) || signs::declares_test(shape);
            return !is_declaration && signs::asserts(shape);
        }
        let is_rust_module = self.language == Language::Rust && signs::includes_rust_module(shape);
        is_rust_module || (signs::asserts(shape) && !signs::is_import(shape))
    }
}

fn is_function_heading(statement: &Statement) -> bool {
    let shape = &statement.shape;
    statement.is_heading
        && signs::declares_function(shape)
        && !signs::is_group(shape)
        && !shape.contains("class ")
}

/// The title that a heading gives as a string, else the name of its function.
fn name_in(heading: &Statement) -> String {
    let is_macro = pattern!(r"^[A-Z_]+ \(").is_match(&heading.shape);
    let is_call =
        is_macro || pattern!(r"^([xf]?(it|test|specify|scenario)|Deno) ").is_match(&heading.shape);
    let mut name = String::new();
    let mut previous = "";
    for (at, (token, depth)) in heading.tokens_with_depth().enumerate() {
        if token.kind == TokenKind::Text && depth <= usize::from(is_call) {
            return token.text.clone();
        }
        let is_called = heading.tokens.get(at + 1).is_some_and(|next| next.is("("));
        let names_function = previous == "def" || (is_called && previous != "@" && previous != ".");
        if token.is_word() && (is_macro || (depth == 0 && names_function)) {
            name.clone_from(&token.text);
        }
        previous = &token.text;
    }
    name
}

/// In Python, a later function of the same name takes the place of an earlier one.
fn drop_redefined(tests: &mut Vec<Test>, statements: &[Statement]) {
    let mut seen = HashSet::new();
    tests.reverse();
    tests.retain(|test| seen.insert((statements[test.positions[0]].parent, test.name.clone())));
    tests.reverse();
}
