//! Checks that a repair only reshaped a review. The original may be prose, so these tests are
//! rough, and each errs toward refusing: that costs one more call, and never an approval.

use super::extract;
use super::review::ReviewReply;
use crate::engine::judge::wording;
use crate::engine::{Disposition, Finding, ItemId, Severity};
use crate::text::pattern;

pub(super) fn severity(word: &str) -> Option<Severity> {
    match word.to_lowercase().as_str() {
        "blocker" | "p0" => Some(Severity::Critical),
        "major" | "error" | "p1" => Some(Severity::High),
        "moderate" | "warning" | "p2" => Some(Severity::Medium),
        "minor" | "nit" | "info" | "p3" => Some(Severity::Low),
        word => word.parse().ok(),
    }
}

pub(super) fn check_review(repaired: &ReviewReply, original: &str) -> Result<(), &'static str> {
    let original = extract::after_thinking(original).to_lowercase();
    let stated = pattern!(
        r#"(?m-u:severity["'*]*\s*[:=]\s*["'*]*(\w+)|^[\s*\d.)#-]*\[?(critical|high|medium|low)[\]:*])"#
    );
    let severities: Vec<Severity> = stated
        .captures_iter(&original)
        .filter_map(|found| severity(found.get(1).or(found.get(2))?.as_str()))
        .collect();
    let bullets = original
        .lines()
        .filter(|line| pattern!(r"^([-*]|[0-9]+[.)]) ").is_match(line) && !line.contains("item-"))
        .count();
    let titles = pattern!(r#"["']title["'] *:"#).find_iter(&original).count();
    let highest = repaired
        .findings
        .iter()
        .map(|finding| finding.severity)
        .max();

    if repaired.findings.len() < bullets.max(titles).max(severities.len()) {
        Err("dropped a finding")
    } else if highest < severities.iter().copied().max() {
        Err("lowered a severity")
    } else if !repaired
        .findings
        .iter()
        .all(|finding| is_grounded(finding, &original))
    {
        Err("added a finding")
    } else if repaired
        .rulings
        .iter()
        .any(|ruling| !is_stated(&original, &ruling.item, ruling.disposition))
    {
        Err("added a ruling")
    } else {
        Ok(())
    }
}

/// What the text says of an item: from each mention to the next item's.
pub(super) fn passages<'a>(text: &'a str, item: &'a ItemId) -> impl Iterator<Item = &'a str> {
    let after_mentions = text
        .match_indices(item.as_str())
        .map(|(start, id)| &text[start + id.len()..]);
    after_mentions
        .filter(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
        .map(|rest| crate::text::head(rest.split("item-").next().unwrap_or(rest), 200))
}

fn is_stated(original: &str, item: &ItemId, disposition: Disposition) -> bool {
    let closes = |passage: &str| {
        pattern!(r"(?-u:\b(resolved|fixed|addressed|done|future|deferred)\b)").is_match(passage)
    };
    let doubts = |passage: &str| {
        pattern!(r"(?-u:\b(not|still|partly|partially|unresolved|blocking|remains)\b|n't)")
            .is_match(passage)
    };
    passages(original, item)
        .any(|passage| disposition == Disposition::Upheld || (closes(passage) && !doubts(passage)))
}

fn is_grounded(finding: &Finding, original: &str) -> bool {
    let title = finding.title.to_lowercase();
    title
        .split(|c: char| !c.is_alphanumeric())
        .any(|word| word.len() > 2 && original.contains(word))
        || original.contains(&title)
}

/// For a reply that could not be parsed: whether it approves, with no sign of an objection.
pub(super) fn plainly_approves(original: &str) -> bool {
    let original = extract::after_thinking(original).to_lowercase();
    let approval = pattern!(r"(?-u:\b(approved?|lgtm)\b)");
    let refusal = pattern!(concat!(
        r#"(?-u:(\bnot|cannot|n't|never|before|unable to)\b[\w ]{0,20}approv|\bonce\b"#,
        r#"|(state|verdict)["':*\s]+block|approved["':*\s]+false|same-p(r|lan)|unresolved)"#,
    ));
    let filled_list =
        pattern!(r#"(?-u)(\w+)["']\s*:\s*\[\s*["'{]|(findings|blocking_items)["']\s*:\s*["'{]"#);
    let is_harmless_list = |key: &str| key.ends_with("dispositions") || key == "future_followups";
    let lists_something = filled_list.captures_iter(&original).any(|found| {
        found
            .get(1)
            .is_none_or(|key| !is_harmless_list(key.as_str()))
    });
    let without_keys = pattern!(r#"(?-u)["']\w+["']\s*:"#).replace_all(&original, "");
    approval.is_match(&original)
        && !refusal.is_match(&original)
        && !lists_something
        && !wording::objects(&without_keys)
        && !extract::has_unfinished_thinking(&original)
}
