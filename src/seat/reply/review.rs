//! A reviewer's reply, in version 1 or 2.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Accounts, Flaw, Reply, extract, fidelity, known_item, list_of, misshapen, text_of};
use crate::engine::{Cause, Disposition, Fault, Finding, ItemId, Ruling, Severity};
use crate::prompt::ReplyKind;
use crate::text::{Secrets, clip, one_line, pattern};

const MOST_FINDINGS: usize = 5_000;
const TITLE_BYTES: usize = 300;

/// It has no verdict: that is derived from the findings and the rulings.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ReviewReply {
    pub summary: String,
    pub findings: Vec<Finding>,
    pub rulings: Vec<Ruling>,
    pub says_incomplete: bool,
    pub unreviewed_files: Vec<String>,
    pub accounts: Accounts,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PlanReview(pub ReviewReply);

impl ReviewReply {
    pub fn objects(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity > Severity::Low) || self.upholds()
    }

    fn upholds(&self) -> bool {
        self.accounts.blocks() || self.rulings.iter().any(|ruling| ruling.disposition == Disposition::Upheld)
    }

    fn read(kind: ReplyKind, text: &str, open_items: &[ItemId], secrets: &Secrets) -> Result<Self, Flaw> {
        let object = extract::object(text, kind, secrets)?;
        let mut findings = Vec::new();
        for (key, severity) in [("findings", Severity::High)].into_iter().chain(Severity::OF_LISTS) {
            for entry in list_of(&object, key)? {
                findings.push(finding(entry, severity)?);
            }
        }
        if findings.len() > MOST_FINDINGS {
            return Err(Flaw::Declined(Fault::new(
                Cause::Malformed,
                format!("its reply has more than {MOST_FINDINGS} findings"),
            )));
        }
        let state = text_of(&object["state"]).unwrap_or_default().to_lowercase();
        let unreviewed =
            list_of(&object, "unreviewed_files")?.iter().map(|file| text_of(file).unwrap_or_else(|| file.to_string()));
        let reply = Self {
            summary: text_of(&object["summary"]).unwrap_or_default(),
            findings,
            rulings: rulings(&object, open_items)?,
            // A word that we do not know may well mean that.
            says_incomplete: !pattern!(r"^(approved|block(ing|ed)|rejected|.*changes.*)$").is_match(&state),
            unreviewed_files: unreviewed.collect(),
            accounts: Accounts::read(&object, text)?,
        };
        let footer_blocks = pattern!(r"(?im-u:^<!--\s*AGENT(_PLAN)?_STATE:\s*blocking\s*-->)").is_match(text);
        let names_something = !reply.findings.is_empty() || reply.upholds();
        match state.as_str() {
            "approved" if footer_blocks && !reply.objects() => misshapen("its footer contradicts its `state`"),
            "blocking" if !names_something => misshapen("it blocks without naming a finding"),
            "approved" | "blocking" | "incomplete" => Ok(reply),
            // With a bar in it, it is the prompt's own example.
            other if reply.objects() && !other.contains('|') => Ok(reply),
            _ => misshapen("its `state` is not approved, blocking or incomplete"),
        }
    }
}

impl Reply for ReviewReply {
    fn parse(text: &str, open_items: &[ItemId], secrets: &Secrets) -> Result<Self, Flaw> {
        Self::read(ReplyKind::PrReview, text, open_items, secrets)
    }

    fn check_against(&self, original: &str) -> Result<(), &'static str> {
        if self.accounts.go_beyond(original) {
            Err("confirmed a requirement")
        } else {
            fidelity::check_review(self, original)
        }
    }
}

impl Reply for PlanReview {
    fn parse(text: &str, open_items: &[ItemId], secrets: &Secrets) -> Result<Self, Flaw> {
        ReviewReply::read(ReplyKind::PlanReview, text, open_items, secrets).map(Self)
    }

    fn check_against(&self, original: &str) -> Result<(), &'static str> {
        self.0.check_against(original)
    }
}

/// A severity that we cannot read is `default`, which for a finding is high: in doubt, it blocks.
fn finding(entry: &Value, default: Severity) -> Result<Finding, Flaw> {
    let field = |keys: &[&str]| keys.iter().find_map(|key| text_of(&entry[key]));
    let text = [text_of(entry).or_else(|| field(&["title"])), field(&["detail", "description", "text", "message"])];
    let text = text.into_iter().flatten().collect::<Vec<_>>().join("\n");
    if text.is_empty() {
        return misshapen("a finding has no title");
    }
    let severity = field(&["severity"]).and_then(|word| fidelity::severity(&word)).unwrap_or(default);
    let mut finding = Finding::from_text(severity, &text);
    if finding.title.len() > TITLE_BYTES {
        (finding.title, finding.detail) = (clip(&finding.title, TITLE_BYTES), text);
    }
    let line = entry["line"].as_u64().or_else(|| entry["line"].as_str()?.split('-').next()?.trim().parse().ok());
    Ok(Finding {
        file: field(&["file", "path"]).map(|path| clip(path.trim_start_matches("./"), 4096)),
        line: line.and_then(|line| u32::try_from(line).ok()).filter(|line| *line > 0),
        quote: field(&["quote"]),
        repro: field(&["repro"]),
        concern: field(&["concern"]).and_then(|word| serde_json::from_value(word.to_lowercase().into()).ok()),
        title: one_line(&finding.title),
        ..finding
    })
}

/// One ruling for each item; of two, the stricter.
fn rulings(object: &Value, open_items: &[ItemId]) -> Result<Vec<Ruling>, Flaw> {
    let mut rulings: BTreeMap<ItemId, Ruling> = BTreeMap::new();
    for entry in
        list_of(object, "prior_item_dispositions")?.iter().chain(list_of(object, "prior_plan_item_dispositions")?)
    {
        if !entry["item_id"].is_string() {
            return misshapen("a ruling has no `item_id`");
        }
        let Some(item) = known_item(&entry["item_id"], open_items) else { continue };
        let Some(disposition) = entry["disposition"].as_str().and_then(Disposition::from_word) else {
            return misshapen(format!("the ruling on {item} is neither resolved nor blocking"));
        };
        if rulings.get(&item).is_none_or(|earlier| earlier.disposition < disposition) {
            rulings
                .insert(item.clone(), Ruling { item, disposition, note: text_of(&entry["note"]).unwrap_or_default() });
        }
    }
    Ok(open_items.iter().filter_map(|item| rulings.remove(item)).collect())
}
