//! One way in which a change makes the tests check less, and the item that lists those of a file.

use std::collections::BTreeMap;

use crate::engine::{Anchor, Finding, Severity};
use crate::text::{clip, one_line};

/// An item shows this many of its file's weakenings, the most severe first.
const MOST_SHOWN: usize = 6;
const EXCERPT_BYTES: usize = 300;

/// The kinds that leave nothing checked come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    FileDeleted,
    FileRenamed,
    TestDeleted,
    Skipped,
    Focused,
    EarlyExit,
    FailureSwallowed,
    AssertionRemoved,
    TestsLeftOut,
    Wrapped,
    AssertionChanged,
    ValueChanged,
    StandIn,
    SnapshotChanged,
    DataChanged,
    SettingsChanged,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Weakening {
    pub kind: Kind,
    pub path: String,
    /// The name of the test, if the weakening is in one.
    pub test: Option<String>,
    pub before: Excerpt,
    pub after: Excerpt,
}

/// Some lines of one version of a file. It is empty if that version has nothing in the place.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Excerpt {
    /// Where the lines are in the new version, or would be.
    pub first_line: Option<u32>,
    pub text: String,
}

impl Excerpt {
    pub fn of<'a>(lines: impl IntoIterator<Item = (u32, &'a str)>) -> Self {
        let (numbers, texts): (Vec<u32>, Vec<&str>) = lines.into_iter().unzip();
        let texts: Vec<&str> = texts.into_iter().map(str::trim).collect();
        Self {
            first_line: numbers.first().map(|number| (*number).max(1)),
            text: clip(texts.join("\n").trim(), EXCERPT_BYTES),
        }
    }

    fn shown(&self) -> String {
        if self.text.is_empty() {
            "(nothing)".into()
        } else {
            one_line(&self.text)
        }
    }
}

impl Weakening {
    pub fn of_file(kind: Kind, path: &str) -> Self {
        Self {
            kind,
            path: path.to_owned(),
            test: None,
            before: Excerpt::default(),
            after: Excerpt::default(),
        }
    }

    /// Whether both make the same edit, wherever in their file it stands.
    pub fn is_same_edit(&self, other: &Self) -> bool {
        self.kind == other.kind
            && self.path == other.path
            && self.test == other.test
            && self.before.text == other.before.text
    }

    /// High if something is no longer checked at all. An edit may as well be a correction, and is medium.
    fn severity(&self) -> Severity {
        if self.kind <= Kind::TestsLeftOut {
            Severity::High
        } else {
            Severity::Medium
        }
    }

    fn title(&self) -> String {
        let path = &self.path;
        let test = match &self.test {
            Some(name) => format!("Test `{}`", clip(&one_line(name), 80)),
            None => format!("Test code in {path}"),
        };
        match self.kind {
            Kind::FileDeleted => format!("Test file {path} was deleted"),
            Kind::FileRenamed => {
                format!("Test file {path} was renamed so that it may no longer run")
            }
            Kind::TestDeleted => format!("{test} was deleted, or no longer runs"),
            Kind::Skipped => format!("{test} is now skipped, or allowed to fail"),
            Kind::Focused => format!("A mark in {path} makes the runner pass over other tests"),
            Kind::EarlyExit => format!("{test} may now end before its assertions"),
            Kind::FailureSwallowed => format!("{test} now swallows a failure"),
            Kind::AssertionRemoved => format!("{test} lost an assertion"),
            Kind::TestsLeftOut => format!("{path} now leaves out tests, or lets them fail"),
            Kind::Wrapped => format!("{test} is now in a block that may not run it all"),
            Kind::AssertionChanged => format!("{test} has a changed assertion"),
            Kind::ValueChanged => format!("{test} has a changed or dropped value"),
            Kind::StandIn => format!("{test} now runs a stand-in for real code"),
            Kind::SnapshotChanged => format!("The expected output in {path} was rewritten"),
            Kind::DataChanged => format!("Test file {path} was edited"),
            Kind::SettingsChanged => format!("The test or CI commands in {path} were edited"),
        }
    }

    fn before_and_after(&self) -> String {
        format!(
            "Before: {}\nAfter: {}",
            self.before.shown(),
            self.after.shown()
        )
    }
}

/// One finding for each file.
pub fn findings(weakenings: &[Weakening]) -> Vec<Finding> {
    let mut by_file: BTreeMap<&str, Vec<&Weakening>> = BTreeMap::new();
    for weakening in weakenings {
        by_file.entry(&weakening.path).or_default().push(weakening);
    }
    let finding = |mut of_file: Vec<&Weakening>| {
        of_file.sort_by_key(|weakening| weakening.kind);
        let worst = of_file[0];
        let (anchor, excerpt, line) = match (worst.after.first_line, worst.before.first_line) {
            (Some(line), _) => (Anchor::Found, &worst.after, Some(line)),
            (None, Some(line)) => (Anchor::Removed, &worst.before, Some(line)),
            (None, None) => (Anchor::Unquoted, &worst.before, None),
        };
        let mut title = worst.title();
        if of_file.len() > 1 {
            title += &format!(" (and {} more)", of_file.len() - 1);
        }
        Finding {
            detail: detail(&of_file),
            file: Some(worst.path.clone()),
            line,
            quote: line.and(excerpt.text.lines().next()).map(str::to_owned),
            anchor,
            ..Finding::from_text(worst.severity(), &title)
        }
    };
    by_file.into_values().map(finding).collect()
}

fn detail(of_file: &[&Weakening]) -> String {
    let mut paragraphs = Vec::new();
    for (place, weakening) in of_file.iter().take(MOST_SHOWN).enumerate() {
        let mut lines = Vec::new();
        // The item's title names the first.
        if place > 0 {
            lines.push(format!("{}.", weakening.title()));
        }
        if !weakening.before.text.is_empty() || !weakening.after.text.is_empty() {
            lines.push(weakening.before_and_after());
        }
        paragraphs.extend((!lines.is_empty()).then(|| lines.join("\n")));
    }
    if of_file.len() > MOST_SHOWN {
        paragraphs.push(format!(
            "The diff shows {} more.",
            of_file.len() - MOST_SHOWN
        ));
    }
    paragraphs.push(
        "This can make the tests pass without making the code right. Resolve it only if the change is justified.".into(),
    );
    paragraphs.join("\n\n")
}
