//! Finds doubt in words that stand beside an approval or a pass.
//!
//! Words only ever raise doubt: no function here can make an approval. A sentence is harmless if it
//! is recognised as a lead-in, an assent, a description or a line of a log. The patterns are English,
//! so a sentence in another language is unrecognised.

mod harmless;
#[cfg(test)]
mod tests;
mod words;

use self::harmless::{is_harmless_sentence, is_log_line};
use self::words::{claims_a_defect, has_objecting_word, normalised, refuses};
use crate::text::pattern;

/// Ordered so that the greatest doubt counts for a whole text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// The sentence may or may not object, so its author is asked.
    Unrecognised,
    /// The sentence objects, or says that something went unread.
    Objection,
}

/// The sentence that raises a doubt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Doubtful<'a> {
    pub doubt: Doubt,
    pub sentence: &'a str,
}

/// The most doubtful sentence of a text that stands beside an approval.
pub fn doubt_in(text: &str) -> Option<Doubtful<'_>> {
    let mut worst: Option<Doubtful<'_>> = None;
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        for doubtful in doubts_in_line(line) {
            if worst.is_none_or(|worst| worst.doubt < doubtful.doubt) {
                worst = Some(doubtful);
            }
        }
    }
    worst
}

/// Whether a text has a word that objects.
pub fn objects(text: &str) -> bool {
    has_objecting_word(&normalised(text))
}

/// The sentence in which a description of a change, such as a summary, says outright that the change
/// must not go in or was not read. A description may well name the bug that the change fixes.
pub fn refusal_in(text: &str) -> Option<&str> {
    text.lines()
        .flat_map(sentences)
        .find(|sentence| refuses(&normalised(sentence)))
}

/// The sentence in which a description says that the change, as it is now, has a defect.
pub fn defect_in(text: &str) -> Option<&str> {
    text.lines()
        .flat_map(sentences)
        .find(|sentence| claims_a_defect(&normalised(sentence)))
}

/// The sentence that objects in a description which ends in a pass, such as a review bot's.
pub fn reservation_in(text: &str) -> Option<&str> {
    let turns_against = pattern!(
        r"(?x-u)^(?u:[^a-zA-Z0-9])*(?:however|but|unfortunately|that\ said)\b
        | \bi(?:'ve|\ have|\ did)?\ (?:found|find|noticed|identified|spotted|see)\ (?:an?|one|two|some|several|that|\d)
        | \b(?:fine|no\ (?:\w+\ )?(?:feedback|comments))\b(?u:.)*\b(?:but|except|other\ than|apart\ from|beyond|besides|although)\b
        | \b(?:other\ than|apart\ from|aside\ from)\ (?:that|this)\b"
    );
    let describes = pattern!(
        r"(?x-u)\b(?:
          (?:this|the)\ (?:pull\ request|pr|changes?|commit|patch|update|fix)\b | add(?:s|ed|ing|itionally) | now | previous\w*
        | (?:fix|prevent|introduc|updat|refactor|implement|ensur|handl|replac|remov|improv|resolv|address|verif|includ
            |document|avoid|record|support|enabl|allow|clos|correct|mak|mov|renam|guard|cover|keep|test
            |switch|bump|upgrad|migrat|convert|simplif|us)(?:e|y|s|es|ies|ed|ied|ing)\b
        | can't\ wait
        )"
    );
    let has_reservation = |sentence: &&str| {
        let words = normalised(sentence);
        turns_against.is_match(&words)
            || (has_objecting_word(&words) && !describes.is_match(&words))
    };
    refusal_in(text)
        .or_else(|| defect_in(text))
        .or_else(|| text.lines().flat_map(sentences).find(has_reservation))
}

fn doubts_in_line(line: &str) -> Vec<Doubtful<'_>> {
    let doubtful = |doubt, sentence| Doubtful { doubt, sentence };
    let diagnostic = pattern!(r"(?-u)^[-*` ]*[\w./-]+\.\w+(?::\d+|\(\d+[,)])");
    if diagnostic.is_match(line) {
        return vec![doubtful(Doubt::Objection, line)];
    }
    let mut prose: Vec<&str> = sentences(line).collect();
    if is_log_line(line) {
        // What follows a full stop is prose again, unless it is more of the log.
        prose = prose
            .into_iter()
            .skip(1)
            .filter(|sentence| !is_log_line(sentence))
            .collect();
    }
    prose
        .into_iter()
        .filter_map(|sentence| Some(doubtful(doubt_of(sentence)?, sentence)))
        .collect()
}

fn sentences(line: &str) -> impl Iterator<Item = &str> {
    pattern!(r"[.!;]\s+")
        .split(line)
        .map(str::trim)
        .filter(|sentence| !sentence.is_empty())
}

fn doubt_of(sentence: &str) -> Option<Doubt> {
    let words = normalised(sentence);
    if has_objecting_word(&words) {
        return Some(Doubt::Objection);
    }
    let has_json_list = pattern!(r#"["']\s*:\s*\[\s*["'{]"#).is_match(&words);
    if has_json_list || !is_harmless_sentence(&words) {
        return Some(Doubt::Unrecognised);
    }
    None
}
