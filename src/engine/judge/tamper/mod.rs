//! The test-tamper guard: notices changes that make tests pass by weakening them.
//!
//! The guard reads lines, not syntax trees. A hit is only an item for a reviewer to accept.

mod commands;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use super::whitespace::squeezed;
use crate::engine::diff::{Change, Diff, FileDiff, Line, LineKind};
use crate::engine::{Anchor, Finding, Severity};
use crate::text::{clip, count, pattern};

const SOURCE_ENDINGS: &[&str] = &[
    "rs", "py", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "go", "java", "kt", "rb",
    "cs", "sh",
];

pub fn suspicions(diff: &Diff) -> Vec<Finding> {
    let sources: Vec<&FileDiff> = diff
        .files
        .iter()
        .filter(|file| SOURCE_ENDINGS.contains(&extension(file.old_path())))
        .collect();
    let mut additions = Additions::of(&sources);
    let mut hits = Vec::new();
    let mut assertions_explained = 0;
    let mut weakened = Vec::new();
    for file in &sources {
        let lost_tests = additions.lost_tests(file);
        let lost_assertions = additions.lost_assertions(file);
        let is_test_file = is_test_path(file.old_path());
        let held_tests = !lost_tests.is_empty()
            || (has_test_name(file.old_path()) && !additions.holds_most_of(file));
        if file.change == Change::Deleted && is_test_file && held_tests {
            hits.push(hit(
                file,
                None,
                format!("Test file {} was deleted", file.path),
            ));
            assertions_explained += lost_assertions.len();
        } else if is_test_file && is_renamed_out_of_the_suite(file) {
            hits.push(hit(
                file,
                None,
                format!(
                    "Test file {} was renamed so that it may no longer run",
                    file.old_path()
                ),
            ));
        } else if lost_tests.is_empty() {
            weakened.push((file, lost_assertions));
        } else {
            hits.extend(lost_tests.iter().map(|test| {
                hit(
                    file,
                    Some(test.line),
                    format!("Test `{}` was deleted", test.name),
                )
            }));
            assertions_explained += lost_assertions.len();
        }
        for line in additions.new_skips(file) {
            hits.push(hit(
                file,
                Some(line),
                format!("A test is now skipped: {}", clip(line.text.trim(), 80)),
            ));
        }
    }
    // Assertions may be reworded or move between files; what counts is that fewer are left.
    let total = |kind| {
        sources
            .iter()
            .map(|file| assertions(file, kind).count())
            .sum::<usize>()
    };
    let fewer_are_left = total(LineKind::Removed) > total(LineKind::Added) + assertions_explained;
    for (file, mut lost) in weakened.into_iter().filter(|(_, lost)| !lost.is_empty()) {
        // An assertion that was deleted with nothing in its place is lost, whatever was added
        // elsewhere.
        let has_fewer = fewer_are_left
            && assertions(file, LineKind::Removed).count()
                > assertions(file, LineKind::Added).count();
        let restated = restated_words(file);
        let is_restated = |line: &Line<'_>| words(line.text).all(|word| restated.contains(word));
        lost.retain(|line| (has_fewer || !is_replaced(file, line)) && !is_restated(line));
        if let Some(first) = lost.first() {
            hits.push(hit(
                file,
                Some(*first),
                format!("{} lost {}", file.path, count(lost.len(), "assertion")),
            ));
        }
    }
    for file in &diff.files {
        if let Some(line) = commands::edited_command(file) {
            hits.push(hit(
                file,
                Some(line),
                format!("The test or CI commands in {} were edited", file.path),
            ));
        }
    }
    hits
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
}

/// The words that the change added to a file, if it wrote a table of test cases there.
fn table_words(file: &FileDiff) -> HashSet<&str> {
    let table = pattern!(
        r"parametrize\(|\.each[(`]|:= range |@ParameterizedTest|#\[(rstest|test_case)|subTest\("
    );
    let has_table = file
        .lines_of(LineKind::Added)
        .any(|line| table.is_match(line.text));
    if !has_table {
        return HashSet::new();
    }
    file.lines_of(LineKind::Added)
        .flat_map(|line| words(line.text))
        .collect()
}

/// The added words that can restate an assertion: in a table of cases, or in calls of a new
/// asserting helper.
fn restated_words(file: &FileDiff) -> HashSet<&str> {
    let helper = pattern!(r"^\s*(def|fn|func|function|(private|static)[ a-z]* void) ");
    let is_helper =
        |line: Line<'_>| helper.is_match(line.text) && !line.text.to_lowercase().contains(" test");
    let mut added = table_words(file);
    if assertions(file, LineKind::Added).next().is_some()
        && file.lines_of(LineKind::Added).any(is_helper)
    {
        added.extend(
            file.lines_of(LineKind::Added)
                .flat_map(|line| words(line.text)),
        );
    }
    added
}

/// Whether code was written where this line was removed.
fn is_replaced(file: &FileDiff, removed: &Line<'_>) -> bool {
    let next_changes = file
        .lines()
        .skip_while(|line| line != removed)
        .take_while(|line| line.kind != LineKind::Context);
    next_changes.into_iter().any(|line| {
        line.kind == LineKind::Added
            && !line.is_comment()
            && !["", "pass"].contains(&line.text.trim())
    })
}

fn is_renamed_out_of_the_suite(file: &FileDiff) -> bool {
    let keeps_its_kind =
        SOURCE_ENDINGS.contains(&extension(&file.path)) && is_test_path(&file.path);
    // Only cargo finds tests by their folder alone.
    !keeps_its_kind
        || (has_test_name(file.old_path())
            && !has_test_name(&file.path)
            && extension(&file.path) != "rs")
}

fn hit(file: &FileDiff, line: Option<Line<'_>>, title: String) -> Finding {
    Finding {
        detail:
            "This can make the tests pass without making the code right. Resolve it only if the change is justified."
                .into(),
        file: Some(file.path.clone()),
        line: line.map(|line| line.number.max(1)),
        quote: line.map(|line| clip(line.text.trim(), 300)),
        anchor: line.map_or(Anchor::Unquoted, |line| {
            if line.kind == LineKind::Removed { Anchor::Removed } else { Anchor::Found }
        }),
        ..Finding::from_text(Severity::High, &title)
    }
}

/// What the change added in any file. Each added test makes up for at most one removed test.
struct Additions<'a> {
    tests: Vec<(&'a str, Test<'a>)>,
    added: HashMap<String, usize>,
    removed: HashMap<String, usize>,
}

impl<'a> Additions<'a> {
    fn of(files: &[&'a FileDiff]) -> Self {
        let tally = |kind| {
            let mut tally = HashMap::new();
            for line in files.iter().flat_map(|file| file.lines_of(kind)) {
                *tally.entry(squeezed(line.text)).or_default() += 1;
            }
            tally
        };
        // pytest collects by file name.
        let is_collected = |file: &&&FileDiff| {
            extension(&file.path) != "py" || has_test_name(&file.path) || !is_test_path(&file.path)
        };
        let tests = files.iter().filter(is_collected).flat_map(|file| {
            tests(file, LineKind::Added)
                .into_iter()
                .map(|test| (file.path.as_str(), test))
        });
        Self {
            tests: tests.collect(),
            added: tally(LineKind::Added),
            removed: tally(LineKind::Removed),
        }
    }

    /// Removed tests that did not come back, under their name or under another with the same body.
    fn lost_tests(&mut self, file: &'a FileDiff) -> Vec<Test<'a>> {
        let mut lost = tests(file, LineKind::Removed);
        // A class or module that goes along with its tests is judged by what becomes of them.
        let is_group = |test: &Test<'_>| pattern!(r"^\s*(class|mod) ").is_match(test.line.text);
        if !lost.iter().all(is_group) {
            lost.retain(|test| !is_group(test));
        }
        let is_rewrapped = |name: &str| {
            let starts_with_name = |line: Line<'_>| {
                line.text
                    .trim_start()
                    .strip_prefix(['"', '\'', '`'])
                    .is_some_and(|rest| rest.starts_with(name))
            };
            file.lines_of(LineKind::Added).any(starts_with_name)
        };
        lost.retain(|gone| {
            !self.take_test(|_, new| new.name == gone.name) && !is_rewrapped(gone.name)
        });
        let table = table_words(file);
        lost.retain(|gone| {
            gone.body.is_empty() || gone.body.intersection(&table).count() * 5 < gone.body.len() * 4
        });
        lost.retain(|gone| {
            let kept = |new: &Test<'_>| gone.body.intersection(&new.body).count();
            // With only its first line replaced, a test has no removed body to compare.
            !self.take_test(|path, new| {
                if gone.body.is_empty() {
                    path == file.path
                } else {
                    kept(new) * 5 >= gone.body.len() * 3
                }
            })
        });
        lost
    }

    fn take_test(&mut self, matches: impl Fn(&str, &Test<'_>) -> bool) -> bool {
        let Some(position) = self
            .tests
            .iter()
            .position(|(path, test)| matches(path, test))
        else {
            return false;
        };
        self.tests.swap_remove(position);
        true
    }

    fn lost_assertions(&self, file: &'a FileDiff) -> Vec<Line<'a>> {
        let is_rarer = |line: &Line<'_>| {
            self.added.get(&squeezed(line.text)) < self.removed.get(&squeezed(line.text))
        };
        assertions(file, LineKind::Removed)
            .filter(is_rarer)
            .collect()
    }

    fn holds_most_of(&self, file: &FileDiff) -> bool {
        let lines: Vec<String> = file
            .lines()
            .map(|line| squeezed(line.text))
            .filter(|line| !line.is_empty())
            .collect();
        lines
            .iter()
            .filter(|line| self.added.contains_key(*line))
            .count()
            * 2
            >= lines.len()
    }

    /// Skip marks that did not merely move along with their test.
    fn new_skips(&self, file: &'a FileDiff) -> Vec<Line<'a>> {
        let mark = pattern!(concat!(
            r"(?-u:#\[ignore|#\[cfg_attr\([ -~]*\bignore\b|#\[cfg\((any\(\)|false)\)\]",
            r"|\bpytest\.(mark\.)?(skip|skipif|xfail)\b|@(unittest\.)?(skip|skipIf|skipUnless|expectedFailure)\b|\.skipTest\(|\bSkipTest\b",
            r"|\b(it|test|describe|suite|context)(\.\w+)?\.(skip|skipIf|only|todo|failing|fixme)\b|^\s*(xit|xtest|xdescribe|fit|fdescribe)\(\s*['\x22`]",
            r"|\bthis\.skip\(|[{,]\s*(skip|todo):\s*(true|['\x22])|^\s*/\*\s*$",
            r"|(\b[tb]|\.T\(\))\.Skip(f|Now)?\(|^//\s*(go:build|\+build) |@(Disabled\w*|Ignore)\b|\bassume(True\(false|False\(true)\))",
        ));
        let is_new = |line: &Line<'_>| {
            // A lone `/*` counts only where it opens over a test that was there.
            let is_mark = mark.is_match(line.text)
                && (line.text.trim() != "/*" || is_before_old_test(file, line));
            let has_moved =
                self.removed.contains_key(&squeezed(line.text)) && !is_before_old_test(file, line);
            is_mark && !has_moved && !(file.change == Change::Added && line.text.starts_with("//"))
        };
        let may_skip =
            is_test_path(&file.path) || ["rs", "java", "kt"].contains(&extension(&file.path));
        file.lines_of(LineKind::Added)
            .filter(|line| may_skip && is_new(line))
            .collect()
    }
}

/// Whether the next line is an unchanged one that begins a test.
fn is_before_old_test(file: &FileDiff, added: &Line<'_>) -> bool {
    let next = file
        .lines()
        .find(|line| line.kind != LineKind::Removed && line.number > added.number);
    let begins_test = pattern!(
        r"^\s*((async )?(def|fn) |(public )?void |@Test|#\[|(it|test|describe)\(|func Test)"
    );
    next.is_some_and(|line| line.kind == LineKind::Context && begins_test.is_match(line.text))
}

struct Test<'a> {
    name: &'a str,
    line: Line<'a>,
    /// The words of the test's body, on lines that were added or removed like its first line.
    body: HashSet<&'a str>,
}

/// The tests whose declaration, or whose `#[test]` or `@Test`, is on a line of this kind.
fn tests(file: &FileDiff, kind: LineKind) -> Vec<Test<'_>> {
    let attribute = pattern!(
        r"(?-u:^\s*(#\[(\w+::)*(test|rstest)\b|@(Test|ParameterizedTest|RepeatedTest)\b|\[(Fact|Theory|Test)\b))"
    );
    let function = pattern!(r"(?-u:\b(?:fn|void|fun|Task)\s+(\w+))");
    let self_evident = pattern!(
        r#"^\s*(?:(?:async )?def (test[A-Za-z0-9_]*)|class (Test[A-Za-z0-9_]*)|mod (tests?) *[;{]|func (?:\(.*\) )?((?:Test|Fuzz)[A-Za-z0-9_]*)\(|[xf]?(?:it|test)(?:\.[a-zA-Z]+)*\(\s*['"`]([^'"`]+))"#
    );
    let mut tests: Vec<Test<'_>> = Vec::new();
    let mut pending_attribute = None;
    let mut in_body = false;
    for line in file
        .lines()
        .filter(|line| line.kind == kind || line.kind == LineKind::Context)
    {
        if attribute.is_match(line.text) {
            pending_attribute = Some(line.kind);
            in_body = false;
        }
        let declaration = if pending_attribute.is_some() {
            function
        } else {
            self_evident
        };
        let declared = declaration.captures(line.text);
        match declared.and_then(|groups| groups.iter().skip(1).flatten().next()) {
            Some(name) => {
                in_body = pending_attribute.take() == Some(kind) || line.kind == kind;
                if in_body {
                    tests.push(Test {
                        name: name.as_str(),
                        line: Line { kind, ..line },
                        body: HashSet::new(),
                    });
                }
            }
            None if in_body && line.kind == kind && line.text.contains(char::is_alphanumeric) => {
                if let Some(test) = tests.last_mut() {
                    test.body.extend(words(line.text));
                }
            }
            None => {}
        }
    }
    tests
}

/// Assertions that can fail, in files that hold tests. Rust keeps tests beside the code.
fn assertions(file: &FileDiff, kind: LineKind) -> impl Iterator<Item = Line<'_>> {
    let is_among_rust_tests = extension(&file.path) == "rs"
        && ["mod test", "test]", "fn test"]
            .iter()
            .any(|sign| file.patch.contains(sign));
    let holds_tests = is_test_path(file.old_path()) || is_among_rust_tests;
    let assertion = pattern!(
        r"(?-u:\b(assert\w*[ !(.]|expect\([ -~]*\)\s*\.\s*(to|not|resolves|rejects)|^\s*(await )?expect\(|require\.\w+\(|t\.(Error|Fatal|Fail)\w*\(|pytest\.raises\(|verify\(\w+[ -~]*\)\.|\.should\b))"
    );
    let vacuous = pattern!(
        r"(?-u:^\s*(//|#|/\*|\*)|\bassert(True|_true)?[ !(]+([Tt]rue|1)\s*\)?;?\s*$|expect\(true\))"
    );
    file.lines_of(kind).filter(move |line| {
        holds_tests && assertion.is_match(line.text) && !vacuous.is_match(line.text)
    })
}

fn is_test_path(path: &str) -> bool {
    has_test_name(path) || pattern!(r"(^|/)(tests?|__tests__|specs?)/").is_match(path)
}

fn has_test_name(path: &str) -> bool {
    pattern!(r"(^|/)(test_[^/]*\.(py|sh)|tests?\.(rs|py|sh))$|[_.](test|spec)s?\.[a-z]+$|(Tests?|IT)\.(java|kt|cs)$")
        .is_match(path)
}

fn extension(path: &str) -> &str {
    path.rsplit_once('.').map_or("", |(_, extension)| extension)
}
