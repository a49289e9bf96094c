//! Tells whether two findings describe the same problem.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use heck::ToSnakeCase;
use rust_stemmers::{Algorithm, Stemmer};

use super::places::{is_about_other_code, quotes_overlap};
use crate::engine::{Finding, Item, ItemKind, Report};

/// Two findings about one problem may point at lines this far apart.
pub const NEARBY_LINES: u32 = 2;

/// The least overlap of two titles about one problem: twice the shared words, over the words of both.
const LEAST_OVERLAP: f64 = 0.38;

const GRAMMAR: &str = "a an the is are be been being was were of in on to for and or it its this that these those \
    when with no not as at by from into if but so than then which while where there here has have had do does did \
    can could may might will would should must s t also only instead due";

/// Any review has such words, so sharing one shows nothing.
static COMMONPLACE: LazyLock<Words> = LazyLock::new(|| {
    words(
        "missing check bug issue error wrong incorrect incorrectly possible potential handling consider cause lead \
         use function method code",
    )
});

/// The stems of the words in a text, with identifiers split into their parts.
pub type Words = BTreeSet<String>;

/// What is compared of a finding. Making it takes longer than comparing it.
pub struct Gist {
    pub title: Words,
    pub lines: Option<RangeInclusive<u32>>,
    quote: Option<String>,
    quoted_words: Words,
}

impl Gist {
    /// `lines` are those on which the finding's code stands now.
    pub fn of(finding: &Finding, lines: Option<RangeInclusive<u32>>) -> Self {
        Self {
            title: words(&finding.title),
            lines,
            quote: finding.quote.clone(),
            quoted_words: words(finding.quote.as_deref().unwrap_or_default()),
        }
    }

    /// How many lines lie between two findings of one file; 0 if they are about the same code. `None` if that is
    /// unknown.
    pub fn distance(&self, other: &Self) -> Option<u32> {
        match (&self.lines, &other.lines, &self.quote, &other.quote) {
            (Some(a), Some(b), ..) => Some(
                a.start()
                    .max(b.start())
                    .saturating_sub(*a.end().min(b.end())),
            ),
            (_, _, Some(a), Some(b)) => quotes_overlap(a, b).then_some(0),
            _ => None,
        }
    }

    /// Findings of one file are the same if they are near each other and their titles are alike. Findings that have
    /// no place in common are the same only if neither has a quote, and their titles have the same words.
    pub fn is_same_problem(&self, other: &Self) -> bool {
        match self.distance(other) {
            Some(distance) => distance <= NEARBY_LINES && self.has_title_like(other),
            None => {
                self.quote.is_none()
                    && other.quote.is_none()
                    && !self.title.is_empty()
                    && self.title == other.title
            }
        }
    }

    fn has_title_like(&self, other: &Self) -> bool {
        let shared: Vec<&String> = self.title.intersection(&other.title).collect();
        let is_telling = |word: &&&String| {
            let is_quoted =
                self.quoted_words.contains(**word) || other.quoted_words.contains(**word);
            !is_quoted && !COMMONPLACE.contains(**word)
        };
        let telling = shared.iter().filter(is_telling).count();
        let own = self.title.len() - shared.len();
        let others = other.title.len() - shared.len();
        if own + others == 0 {
            return !shared.is_empty();
        }
        let overlap = (2 * telling) as f64 / (2 * telling + own + others) as f64;
        // One word in common is enough only where it is all that a title has to say.
        overlap > LEAST_OVERLAP && (telling > 1 || own == 0 || others == 0)
    }
}

/// A dismissal covers only what its author was shown, so a finding joins a dismissed item only if it
/// is about the same code, and its title says nothing that the item's reports do not.
pub fn may_join(item: &Item, finding: &Finding) -> bool {
    if !item.is_dismissed() || item.kind != ItemKind::Finding {
        return true;
    }
    let key = finding.posting.as_ref().map(|posting| &posting.key);
    let said = &(&words(&finding.title) - &COMMONPLACE) - &words("still again remains");
    let covers_it = |report: &Report| {
        let quote = report.finding.quote.as_deref().unwrap_or_default();
        let shown = words(&format!("{} {quote}", report.finding.text()));
        said.is_subset(&shown) && !is_about_other_code(&report.finding, finding)
    };
    item.postings().any(|posting| Some(&posting.key) == key) || item.reports().iter().any(covers_it)
}

fn words(text: &str) -> Words {
    static SKIPPED: LazyLock<BTreeSet<&str>> =
        LazyLock::new(|| GRAMMAR.split_whitespace().collect());
    let stemmer = Stemmer::create(Algorithm::English);
    let joined = text.to_snake_case();
    let parts = joined
        .split('_')
        .filter(|word| !word.is_empty() && !SKIPPED.contains(word));
    parts.map(|word| stemmer.stem(word).into_owned()).collect()
}
