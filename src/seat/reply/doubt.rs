//! Looks for an objection in the parts of a review that are not read as findings: the text around its
//! object, its summary, its notes and its unknown keys.

use serde_json::Value;

use super::extract::Answer;
use super::fidelity;
use super::review::ReviewReply;
use crate::engine::judge::wording;
use crate::engine::judge::wording::Doubt;
use crate::engine::{Disposition, Severity};
use crate::text::{clip, one_line, pattern};

const REVIEW_KEYS: &[&str] = &[
    "schema_version",
    "kind",
    "state",
    "summary",
    "findings",
    "prior_item_dispositions",
    "prior_plan_item_dispositions",
    "unreviewed_files",
    "duplicate_items",
    "human_requirement_dispositions",
    "human_requirements",
];
const RULING_KEYS: &[&str] = &[
    "item_id",
    "disposition",
    "note",
    "reviewer",
    "title",
    "severity",
    "file",
    "line",
];

/// Why a review is not one clear answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Unclear {
    pub doubt: Doubt,
    pub problem: String,
}

impl Unclear {
    fn new(doubt: Doubt, place: &str, words: &str) -> Self {
        Self {
            doubt,
            problem: format!("{place}: \"{}\"", clip(&one_line(words), 300)),
        }
    }
}

/// The gravest doubt about this reply.
pub(super) fn find(reply: &ReviewReply, answer: &Answer) -> Option<Unclear> {
    let mut doubts = Vec::new();
    doubts.extend(findings_outside(reply, answer));
    for (key, value) in unknown_entries(&answer.object) {
        // A review that objects will explain itself, so only what would be lost matters.
        if reply.objects() && !holds_finding(value) {
            continue;
        }
        let Some(doubt) = doubt_under(key, value) else {
            continue;
        };
        doubts.push(Unclear::new(
            doubt,
            &format!("the unknown key `{key}` may hold an objection"),
            &value.to_string(),
        ));
    }
    if !reply.objects() && !reply.says_incomplete {
        doubts.extend(contradicting_words(reply, answer));
    }
    doubts.into_iter().rev().max_by_key(|unclear| unclear.doubt)
}

/// A finding in JSON beside the object, or prose that names a severity above that of every finding.
fn findings_outside(reply: &ReviewReply, answer: &Answer) -> Option<Unclear> {
    if answer.beside.trim().is_empty() {
        return None;
    }
    let unclear = |line: &str| {
        Unclear::new(
            Doubt::Objection,
            "a finding stands outside the object",
            line,
        )
    };
    let in_json = pattern!(r#"(?i-u)["']severity["']\s*:\s*["']?(\w+)"#);
    let in_prose = pattern!(
        r"(?i-u)(?:^(?u:[^a-zA-Z0-9])*|\b(?:an?|one) )(critical|high)(?:[\]:*]|[ -]severity| bug| issue)"
    );
    let highest = reply
        .findings
        .iter()
        .map(|finding| finding.severity)
        .max()
        .unwrap_or(Severity::Low);
    for line in answer.beside.lines() {
        let is_finding = in_json
            .captures_iter(line)
            .any(|found| fidelity::severity(&found[1]) != Some(Severity::Low));
        let is_graver = highest < Severity::High && !reply.upholds() && in_prose.is_match(line);
        if is_finding || is_graver {
            return Some(unclear(line));
        }
    }
    None
}

fn contradicting_words(reply: &ReviewReply, answer: &Answer) -> Vec<Unclear> {
    let mut doubts = Vec::new();
    if let Some(found) = wording::doubt_in(&answer.beside) {
        doubts.push(Unclear::new(
            found.doubt,
            "the text beside the object may hold an objection",
            found.sentence,
        ));
    }
    let mut in_summary = wording::refusal_in(&reply.summary);
    if reply.findings.is_empty() && reply.rulings.is_empty() {
        in_summary = in_summary.or_else(|| wording::defect_in(&reply.summary));
    }
    if let Some(sentence) = in_summary {
        doubts.push(Unclear::new(
            Doubt::Objection,
            "its summary objects, and no finding does",
            sentence,
        ));
    }
    for ruling in reply
        .rulings
        .iter()
        .filter(|ruling| ruling.disposition == Disposition::Resolved)
    {
        if says_unfixed(&ruling.note) {
            let place = format!("it resolves {}, and its note says otherwise", ruling.item);
            doubts.push(Unclear::new(Doubt::Objection, &place, &ruling.note));
        }
    }
    doubts
}

/// An item is also rightly resolved, with nothing fixed, when the coder's rebuttal is accepted.
fn says_unfixed(note: &str) -> bool {
    let unfixed = pattern!(
        r"(?i-u)\b(?:still (?:broken|wrong|fails|failing|unfixed|there|present)|not (?:yet |fully )?(?:fixed|resolved|addressed))\b"
    );
    let accepted = pattern!(
        r"(?i-u)\b(?:author|dispute\w*|rebuttal|intend\w*|intentional\w*|by design|agree\w*)\b"
    );
    unfixed.is_match(note) && !accepted.is_match(note)
}

/// The unknown keys, with their values, of the object and of its rulings.
fn unknown_entries(object: &Value) -> Vec<(&String, &Value)> {
    let is_known = |key: &str| {
        REVIEW_KEYS.contains(&key) || Severity::OF_LISTS.iter().any(|(list, _)| *list == key)
    };
    let mut unknown: Vec<_> = entries(object).filter(|(key, _)| !is_known(key)).collect();
    for list in ["prior_item_dispositions", "prior_plan_item_dispositions"] {
        let rulings = object[list].as_array().into_iter().flatten();
        unknown.extend(
            rulings
                .flat_map(entries)
                .filter(|(key, _)| !RULING_KEYS.contains(&key.as_str())),
        );
    }
    unknown
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn holds_finding(value: &Value) -> bool {
    match value {
        Value::Array(list) => list.iter().any(holds_finding),
        Value::Object(object) => is_finding(value) || object.values().any(holds_finding),
        _ => false,
    }
}

/// Whether an object rates something above low, or comments on a line without rating it.
fn is_finding(object: &Value) -> bool {
    let has_any = |keys: &[&str]| keys.iter().any(|key| !object[key].is_null());
    match ["severity", "priority"]
        .iter()
        .map(|key| &object[key])
        .find(|rating| !rating.is_null())
    {
        Some(rating) => rating.as_str().and_then(fidelity::severity) != Some(Severity::Low),
        None => {
            has_any(&["line", "quote"])
                && has_any(&["title", "detail", "body", "message", "comment", "text"])
        }
    }
}

/// Keys are in lower case by now, so `hasIssues` and `has_issues` are both searched as one word.
fn doubt_under(key: &str, value: &Value) -> Option<Doubt> {
    let names_problems = pattern!(
        r"issue|finding|bug|error|problem|concern|defect|vulnerab|violation|block|object(?:ion|s)|regression|fail|must|unre(?:ad|viewed)|not_?re(?:ad|viewed)|skipped|missing|incomplete|truncated|partial|(?:required|requested|needs)_?change|changes_?re|critical|^high|^major|reject"
    );
    let names_closed = pattern!(
        r"^no[n_]|resolved|fixed|addressed|closed|checked|handling|_(?:id|number|url)$|^issue$"
    );
    let names_assent = pattern!(
        r"approv|^ok$|^is_?ok$|pass|ready|complete|success|merge|lgtm|safe|correct|valid|^all"
    );
    let is_problem_key =
        names_problems.is_match(key) && (!names_closed.is_match(key) || key.starts_with("un"));
    if is_problem_key && says_something(value) {
        return Some(Doubt::Objection);
    }
    match value {
        Value::Bool(false) if !is_problem_key && names_assent.is_match(key) => {
            Some(Doubt::Objection)
        }
        Value::Number(number) if number.as_f64().is_some_and(|vote| vote < 0.0) => {
            Some(Doubt::Objection)
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => None,
        Value::String(text) => doubt_in_text(key, text),
        Value::Array(list) => list
            .iter()
            .filter_map(|entry| doubt_under(key, entry))
            .max(),
        Value::Object(_) if is_finding(value) => Some(Doubt::Objection),
        Value::Object(_) if !value["severity"].is_null() => None,
        Value::Object(object) => object
            .iter()
            .filter_map(|(key, value)| doubt_under(key, value))
            .max(),
    }
}

fn says_something(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(is_set) => *is_set,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => {
            let is_empty = pattern!(
                r"(?i-u)^(?u:[^a-zA-Z0-9])*(?:none|null|n/?a|no|false|0)?(?u:[^a-zA-Z0-9])*$"
            )
            .is_match(text)
                && text.is_ascii();
            !is_empty && (!text.contains(' ') || wording::doubt_in(text).is_some())
        }
        Value::Array(list) => list.iter().any(says_something),
        Value::Object(object) => object.values().any(says_something),
    }
}

fn doubt_in_text(key: &str, text: &str) -> Option<Doubt> {
    let is_verdict = pattern!(
        r"^(?:overall_?|final_?|review_?)?(?:verdict|decision|stat(?:e|us)|result|outcome|recommendation|conclusion|event|action)$"
    );
    let is_metadata = pattern!(
        r"model|tool|version|reviewer|agent|author|name|signature|id$|time|date|command|run$|file|path|url|language|strength|positive|confidence"
    );
    let is_one_word = text.is_ascii() && !text.trim().contains(' ');
    if is_verdict.is_match(key) {
        let is_finished =
            pattern!(r"(?i-u)^(?:completed?|finished|accept(?:ed)?|merge|ship(?: it)?)$")
                .is_match(text);
        if is_finished {
            return None;
        }
        return wording::doubt_in(&text.replace('_', " ")).map(|found| found.doubt);
    }
    let is_rating = pattern!(r"risk|severity|priority|impact");
    if is_rating.is_match(key) && fidelity::severity(text.trim()) >= Some(Severity::High) {
        return Some(Doubt::Objection);
    }
    if is_metadata.is_match(key) {
        return wording::refusal_in(text).map(|_| Doubt::Objection);
    }
    if pattern!(r"^(?:reasoning|rationale|explanation|analysis|description|overview)$")
        .is_match(key)
    {
        return wording::reservation_in(text).map(|_| Doubt::Unrecognised);
    }
    if is_one_word {
        return wording::objects(text).then_some(Doubt::Objection);
    }
    wording::doubt_in(text).map(|found| found.doubt)
}
