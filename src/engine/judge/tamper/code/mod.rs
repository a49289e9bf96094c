//! Looks, for each test that a change edits or removes, whether all that it checked is still checked.

mod additions;
mod describing;
mod restating;
mod rewording;
mod search;
mod tally;
mod test_file;

use std::collections::{HashMap, HashSet};

use self::additions::Additions;
pub use self::rewording::Rewording;
use self::search::Search;
pub use self::test_file::TestFile;
use self::test_file::{ChangedTests, InSuite};
use super::source::Token;
use super::weakening::{Excerpt, Kind, Weakening};
use crate::engine::diff::Change;

pub fn weakenings(files: &[TestFile<'_>], rewording: &Rewording) -> Vec<Weakening> {
    let changed: Vec<ChangedTests<'_>> = files.iter().map(TestFile::changed_tests).collect();
    let new_tests = changed.iter().flat_map(|tests| tests.new.iter().copied());
    let additions = Additions::of(files, new_tests.collect(), rewording);
    let of_files = files.iter().zip(&changed);
    of_files
        .flat_map(|(file, tests)| of_file(file, tests, &additions))
        .collect()
}

fn of_file(
    file: &TestFile<'_>,
    changed: &ChangedTests<'_>,
    additions: &Additions<'_>,
) -> Vec<Weakening> {
    let mut by_name: HashMap<&str, Vec<InSuite<'_>>> = HashMap::new();
    for new in changed.new.iter().rev() {
        by_name.entry(&new.test.name).or_default().push(*new);
    }
    let mut found = Vec::new();
    for old in &changed.old {
        let namesake = by_name.get_mut(old.test.name.as_str()).and_then(Vec::pop);
        let successor = namesake.or_else(|| most_alike(*old, &changed.new));
        found.extend(Search::new(file, *old, successor, additions).weakenings());
    }
    let is_gone = file.new.statements.is_empty();
    if !is_gone {
        let search = Search::new(file, file.old_shared(), Some(file.new_shared()), additions);
        found.extend(search.weakenings());
    }
    found.extend(new_focus_mark(file));

    let diff = file.diff;
    if found.is_empty() {
        found
    } else if diff.change == Change::Deleted {
        vec![Weakening::of_file(Kind::FileDeleted, &diff.path)]
    } else if diff.renamed_from.is_some() && (is_gone || file.has_left_the_suite()) {
        vec![Weakening::of_file(Kind::FileRenamed, diff.old_path())]
    } else {
        found
    }
}

/// The new test that has most of the old one's statements, if that is at least half of them.
fn most_alike<'a>(old: InSuite<'_>, new_tests: &[InSuite<'a>]) -> Option<InSuite<'a>> {
    let body: HashSet<&Vec<Token>> = old.statements().skip(1).map(|it| &it.tokens).collect();
    let in_common = |new: &InSuite<'_>| {
        new.statements()
            .filter(|it| body.contains(&it.tokens))
            .count()
    };
    let best = new_tests.iter().copied().max_by_key(in_common)?;
    (in_common(&best) * 2 >= body.len()).then_some(best)
}

fn new_focus_mark(file: &TestFile<'_>) -> Option<Weakening> {
    let mark = file.new.focus_marks().nth(file.old.focus_marks().count())?;
    Some(Weakening {
        after: Excerpt::of(file.new.lines_of(mark).take(1)),
        ..Weakening::of_file(Kind::Focused, &file.diff.path)
    })
}
