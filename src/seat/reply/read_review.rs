//! Parses a reviewer's reply, in version 1 or 2.

use std::collections::BTreeMap;

use serde_json::Value;

use super::contract::{Asked, Flaw, Reply, misshapen};
use super::doubt::Unclear;
use super::fields::{known_item, list_of, merges, text_of};
use super::requirements::RequirementAnswers;
use super::review::{PlanReview, ReviewReply};
use super::{doubt, extract, fidelity};
use crate::engine::judge::wording::Doubt;
use crate::engine::{Cause, Disposition, Fault, Finding, ItemId, Ruling, Severity};
use crate::prompt::ReplyKind;
use crate::text::{Secrets, clip, one_line, pattern};

const MOST_FINDINGS: usize = 5_000;
const TITLE_BYTES: usize = 300;

impl ReviewReply {
    /// The reply, if it is one clear answer.
    fn read_clear(kind: ReplyKind, text: &str, asked: Asked<'_>) -> Result<Self, Flaw> {
        match Self::read(kind, text, asked)? {
            (_, Some(unclear)) => misshapen(unclear.problem),
            (reply, None) => Ok(reply),
        }
    }

    /// The reply as its object states it, and any doubt that the rest of the text raises.
    fn read(
        kind: ReplyKind,
        text: &str,
        asked: Asked<'_>,
    ) -> Result<(Self, Option<Unclear>), Flaw> {
        let answer = extract::answer(text, kind, asked.secrets)?;
        let object = &answer.object;
        let state = text_of(&object["state"]).unwrap_or_default().to_lowercase();
        let says_blocking = pattern!(r"^(block(ing|ed)|rejected|.*changes.*)$").is_match(&state);
        let unreviewed = list_of(object, "unreviewed_files")?
            .iter()
            .map(|file| text_of(file).unwrap_or_else(|| file.to_string()));
        let (rulings, unknown_objections) = rulings(object, asked)?;
        let reply = Self {
            summary: text_of(&object["summary"]).unwrap_or_default(),
            findings: findings(object)?,
            rulings,
            merges: merges(object, asked.open_items),
            says_blocking,
            // A word that we do not know may well mean that the review is incomplete.
            says_incomplete: !says_blocking && state != "approved",
            unreviewed_files: unreviewed.collect(),
            requirement_answers: RequirementAnswers::read(object, text)?,
        };
        let unknown_requirement = reply
            .requirement_answers
            .blocks_unknown(asked.requirements)
            .map(ToString::to_string);
        let unknown = unknown_objections
            .into_iter()
            .next()
            .or(unknown_requirement);
        // Reviewers often give their own new finding an id, and rule on it.
        let is_named = reply
            .findings
            .iter()
            .any(|finding| finding.severity >= Severity::High);
        if !is_named && let Some(unknown) = unknown {
            let problem = format!(
                "it objects to what it was not asked about: {}",
                clip(&unknown, 300)
            );
            return Ok((
                reply,
                Some(Unclear {
                    doubt: Doubt::Objection,
                    problem,
                }),
            ));
        }
        reply.check_state(&state, text)?;
        let unclear = doubt::find(&reply, &answer);
        Ok((reply, unclear))
    }

    fn check_state(&self, state: &str, text: &str) -> Result<(), Flaw> {
        let footer_blocks =
            pattern!(r"(?i-u:<!--\s*AGENT(_PLAN)?_STATE:\s*blocking\s*-->\s*(--[ -~]*)?\s*\z)");
        match state {
            "approved" if !self.objects() && footer_blocks.is_match(text) => {
                misshapen("its footer contradicts its `state`")
            }
            "blocking" if self.findings.is_empty() && !self.upholds() => misshapen(format!(
                "it blocks without naming a finding, and says: \"{}\"",
                clip(&one_line(&self.summary), 300)
            )),
            "approved" | "blocking" | "incomplete" => Ok(()),
            // A state with a bar in it is the prompt's own example.
            other if self.objects() && !other.contains('|') => Ok(()),
            _ => misshapen("its `state` is not approved, blocking or incomplete"),
        }
    }

    fn check_repair(&self, kind: ReplyKind, original: &str) -> Result<(), &'static str> {
        if self.requirement_answers.go_beyond(original) {
            return Err("confirmed a requirement");
        }
        // An objection to any other item counts as one to an unknown item.
        let items: Vec<ItemId> = self
            .rulings
            .iter()
            .map(|ruling| ruling.item.clone())
            .collect();
        let reading = Self::read(kind, original, Asked::about(&items, &Secrets::default()));
        let original_objects = match reading {
            Ok((reply, unclear)) => {
                reply.objects()
                    || reply.says_blocking
                    || reply.says_incomplete
                    || !reply.unreviewed_files.is_empty()
                    || unclear.is_some_and(|unclear| unclear.doubt == Doubt::Objection)
            }
            Err(_) => !fidelity::plainly_approves(original),
        };
        fidelity::check_review(self, original)?;
        let approves = !self.objects() && !self.says_incomplete && self.unreviewed_files.is_empty();
        if approves && original_objects {
            Err("turned it into an approval")
        } else {
            Ok(())
        }
    }
}

impl Reply for ReviewReply {
    fn parse(text: &str, asked: Asked<'_>) -> Result<Self, Flaw> {
        Self::read_clear(ReplyKind::PrReview, text, asked)
    }

    fn check_against(&self, original: &str) -> Result<(), &'static str> {
        self.check_repair(ReplyKind::PrReview, original)
    }
}

impl Reply for PlanReview {
    fn parse(text: &str, asked: Asked<'_>) -> Result<Self, Flaw> {
        ReviewReply::read_clear(ReplyKind::PlanReview, text, asked).map(Self)
    }

    fn check_against(&self, original: &str) -> Result<(), &'static str> {
        self.0.check_repair(ReplyKind::PlanReview, original)
    }
}

fn findings(object: &Value) -> Result<Vec<Finding>, Flaw> {
    let mut findings = Vec::new();
    for (key, severity) in [("findings", Severity::High)]
        .into_iter()
        .chain(Severity::OF_LISTS)
    {
        for entry in list_of(object, key)? {
            findings.push(finding(entry, severity)?);
        }
    }
    if findings.len() > MOST_FINDINGS {
        let message = format!("its reply has more than {MOST_FINDINGS} findings");
        return Err(Flaw::Declined(Fault::new(Cause::Malformed, message)));
    }
    Ok(findings)
}

/// `default` is the severity of a finding that states none.
fn finding(entry: &Value, default: Severity) -> Result<Finding, Flaw> {
    let field = |keys: &[&str]| keys.iter().find_map(|key| text_of(&entry[key]));
    let optional_field = |keys: &[&str]| field(keys).filter(|text| !is_placeholder(text));
    let text = [
        text_of(entry).or_else(|| field(&["title"])),
        field(&["detail", "description", "text", "message"]),
    ];
    let text = text.into_iter().flatten().collect::<Vec<_>>().join("\n");
    if text.is_empty() {
        return misshapen("a finding has no title");
    }
    let mut finding = Finding::from_text(stated_severity(entry).unwrap_or(default), &text);
    if finding.title.len() > TITLE_BYTES {
        finding.title = clip(&finding.title, TITLE_BYTES);
        finding.detail = text;
    }
    let line = entry["line"].as_u64().or_else(|| {
        entry["line"]
            .as_str()?
            .split('-')
            .next()?
            .trim()
            .parse()
            .ok()
    });
    Ok(Finding {
        file: optional_field(&["file", "path"])
            .map(|path| clip(path.trim_start_matches("./"), 4096)),
        line: line
            .and_then(|line| u32::try_from(line).ok())
            .filter(|line| *line > 0),
        quote: optional_field(&["quote"]),
        repro: optional_field(&["repro"]),
        concern: field(&["concern"])
            .and_then(|word| serde_json::from_value(word.to_lowercase().into()).ok()),
        title: one_line(&finding.title),
        ..finding
    })
}

/// Models write `"null"` where they mean `null`.
fn is_placeholder(text: &str) -> bool {
    let bare = text
        .trim_matches(['(', ')', '<', '>', '[', ']', '`', '.', '-', ' '])
        .to_lowercase();
    [
        "",
        "null",
        "none",
        "nil",
        "n/a",
        "na",
        "undefined",
        "unknown",
        "not applicable",
    ]
    .contains(&bare.as_str())
}

/// The highest severity that the finding states in any way. A severity that we cannot read is high.
fn stated_severity(entry: &Value) -> Option<Severity> {
    let read = |key: &str| {
        entry[key]
            .as_str()
            .and_then(|word| fidelity::severity(word.trim()))
    };
    let severity = match &entry["severity"] {
        Value::Null => None,
        _ => Some(read("severity").unwrap_or(Severity::High)),
    };
    let is_flagged = ["blocking", "is_blocking", "blocker", "must_fix"]
        .iter()
        .any(|key| entry[key] == true);
    let priority =
        read("priority").filter(|priority| severity.is_some() || *priority >= Severity::High);
    [severity, priority, is_flagged.then_some(Severity::High)]
        .into_iter()
        .flatten()
        .max()
}

/// One ruling for each item (the stricter, if there are two), and the objections to unknown items.
/// On an item that is not open, only an objection counts.
fn rulings(object: &Value, asked: Asked<'_>) -> Result<(Vec<Ruling>, Vec<String>), Flaw> {
    let mut rulings: BTreeMap<ItemId, Ruling> = BTreeMap::new();
    let mut unknown_objections = Vec::new();
    for entry in list_of(object, "prior_item_dispositions")?
        .iter()
        .chain(list_of(object, "prior_plan_item_dispositions")?)
    {
        let Some(id) = entry["item_id"].as_str() else {
            return misshapen("a ruling has no `item_id`");
        };
        let id = asked.secrets.scrub(&clip(id, 80));
        let Some(disposition) = entry["disposition"]
            .as_str()
            .and_then(Disposition::from_word)
        else {
            return misshapen(format!(
                "the ruling on {id} is neither resolved nor blocking"
            ));
        };
        let note = text_of(&entry["note"]).unwrap_or_default();
        let item = match known_item(&entry["item_id"], asked.open_items) {
            Some(open) => Some(open),
            None if disposition == Disposition::Upheld => {
                known_item(&entry["item_id"], asked.other_items)
            }
            None => continue,
        };
        match item {
            Some(item)
                if rulings
                    .get(&item)
                    .is_some_and(|earlier| earlier.disposition >= disposition) => {}
            Some(item) => drop(rulings.insert(item.clone(), Ruling::new(item, disposition, note))),
            None => unknown_objections.push(format!("{id} {note}").trim_end().to_owned()),
        }
    }
    let in_order = asked
        .open_items
        .iter()
        .chain(asked.other_items)
        .filter_map(|item| rulings.remove(item));
    Ok((in_order.collect(), unknown_objections))
}
