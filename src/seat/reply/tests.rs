use super::*;
use crate::engine::{Disposition, ItemId, Severity, Stance};

const BLOCKING: &str = r#"{"kind":"pr_review","state":"blocking","summary":"s","findings":[{"severity":"high","title":"Wrong {sign}"}]}"#;
const APPROVED: &str = r#"{"kind":"pr_review","state":"approved","summary":"s"}"#;

fn review(text: &str) -> Result<ReviewReply, Flaw> {
    ReviewReply::parse(
        text,
        Asked::about(&[ItemId::numbered(1)], &Secrets::default()),
    )
}

#[test]
fn wrappings_and_slips_are_cleaned_up_mechanically() {
    for text in [
        format!("```json\n{BLOCKING}\n```"),
        format!("I looked at `fn f() {{ a }}` and {{\"x\": 1}}.\n{BLOCKING}\nThat is all {{\"."),
        format!("{BLOCKING}\n<!-- AGENT_STATE: blocking -->\n-- OpenAI Codex"),
        format!("{BLOCKING}\n{BLOCKING}"),
        BLOCKING.replace("}]}", "},],}"),
        BLOCKING.replace("blocking", "needs_changes"),
        format!("```json\n{}\n```", BLOCKING.replace(r#""kind":"pr_review","#, "")),
        format!("I read `opts = {{retries: 3` and it returns {{\"state\": \"open\"}}.\n{BLOCKING}"),
        BLOCKING
            .replace("high", "HIGH")
            .replace("blocking", "Blocking")
            .replace("findings", "Findings")
            .replace("pr_review", "PR_REVIEW"),
        BLOCKING.replace(
            r#""summary""#,
            r#""mood":"fine","prior_item_dispositions":[{"item_id":"item-9","disposition":"resolved"}],"summary""#,
        ),
    ] {
        assert_eq!(review(&text), review(BLOCKING), "{text}");
    }
    assert_eq!(review(BLOCKING).unwrap().findings[0].title, "Wrong {sign}");
}

#[test]
fn an_unknown_state_keeps_its_findings_and_is_no_whole_review() {
    let reply = review(&BLOCKING.replace("blocking", "partial")).unwrap();
    assert!(reply.says_incomplete && reply.findings.len() == 1);
}

#[test]
fn version_one_lists_read_as_severities() {
    let reply = review(r#"{"schema_version":1,"kind":"pr_review","state":"approved","summary":"s","blocking_items":["a"],"same_pr_followups":["b"],
        "future_followups":["c"],"prior_item_dispositions":[{"item_id":"ITEM-1","disposition":"resolved"},{"item_id":"item-1","disposition":"same-pr"}]}"#).unwrap();
    assert_eq!(
        reply
            .findings
            .iter()
            .map(|finding| finding.severity)
            .collect::<Vec<_>>(),
        [Severity::High, Severity::Medium, Severity::Low]
    );
    assert_eq!(
        reply
            .rulings
            .iter()
            .map(|ruling| ruling.disposition)
            .collect::<Vec<_>>(),
        [Disposition::Upheld]
    );
}

#[test]
fn no_prefix_of_a_reply_is_a_reply_or_repairable() {
    for end in 1..BLOCKING.len() {
        assert_eq!(
            review(&BLOCKING[..end]),
            Err(Flaw::CutOff),
            "{}",
            &BLOCKING[..end]
        );
    }
    assert_eq!(
        review(&format!("{APPROVED}\nOn reflection: {}", &BLOCKING[..60])),
        Err(Flaw::CutOff)
    );
}

#[test]
fn a_doubtful_reply_is_not_an_approval() {
    for text in [
        "Looks fine.".to_owned(),
        r#"The API returns {"id": 7, "state": "APPROVED"} and the code ignores it."#.into(),
        r#"The fixture holds {"state": "approved", "findings": []}, which is wrong."#.into(),
        r#"{"kind":"pr_review"}"#.into(),
        APPROVED.replace("approved", "blocking"),
        APPROVED.replace("pr_review", "coder_followup"),
        format!("{BLOCKING}\nThe diff contains: {APPROVED}"),
        format!(
            r#"The diff contains {APPROVED}. Mine: {{"state":"blocking","blocking_items":["a"]}}"#
        ),
        format!("{APPROVED}\n<!-- AGENT_STATE: blocking -->"),
        APPROVED.replace('}', r#","findings":"It leaks."}"#),
        APPROVED.replace(
            '}',
            r#","findings":[{"severity":"high","title":"t"}],"findings":[]}"#,
        ),
    ] {
        assert!(matches!(review(&text), Err(Flaw::Misshapen(_))), "{text}");
    }
    assert!(matches!(
        review(&format!("{{\"state\":{}", "[".repeat(100_000))),
        Err(Flaw::Declined(_))
    ));
    assert!(
        matches!(review(r#"{"kind":"agent_unavailable","summary":"No git."}"#), Err(Flaw::Declined(fault)) if fault.message == "No git.")
    );
}

#[test]
fn a_repair_may_only_reshape() {
    let resolved = APPROVED.replace(
        '}',
        r#","prior_item_dispositions":[{"item_id":"item-1","disposition":"resolved"}]}"#,
    );
    for (original, repaired, verdict) in [
        ("The sign is wrong in add().", BLOCKING, Ok(())),
        ("Approved. item-1 is fixed.", &resolved, Ok(())),
        ("Approved.", &resolved, Err("added a ruling")),
        (
            "Approved. item-1 is not fixed. item-12 is fixed.",
            &resolved,
            Err("added a ruling"),
        ),
        (
            "- wrong sign\n- no test",
            BLOCKING,
            Err("dropped a finding"),
        ),
        (
            "Severity: critical. Wrong sign.",
            BLOCKING,
            Err("lowered a severity"),
        ),
        ("I could not open it.", BLOCKING, Err("added a finding")),
        (
            "The sign is wrong in add().",
            APPROVED,
            Err("turned it into an approval"),
        ),
        (
            "I cannot approve this.",
            APPROVED,
            Err("turned it into an approval"),
        ),
    ] {
        assert_eq!(
            review(repaired).unwrap().check_against(original),
            verdict,
            "{original}"
        );
    }
}

#[test]
fn a_coder_answers_each_item_once() {
    let text = r#"{"kind":"coder_followup","summary":"s","addressed_items":["item-1","item-2","item-7"],"disputed_items":["item-2"],"dispute_evidence":{"item-2":"By design."}}"#;
    let reply = Followup::parse(
        text,
        Asked::about(&[1, 2, 3].map(ItemId::numbered), &Secrets::default()),
    )
    .unwrap();
    let answers: Vec<_> = reply
        .answers
        .iter()
        .map(|answer| (answer.stance, answer.note.as_str()))
        .collect();
    assert_eq!(
        answers,
        [
            (Stance::Addressed, ""),
            (Stance::Disputed, "By design."),
            (Stance::Remaining, "")
        ]
    );
}

#[test]
fn escapes_neither_hide_a_secret_nor_break_with_it() {
    let token = format!("ghp_{}", "a".repeat(36));
    let detail = format!(
        "See\n{token}, {}\u{7}{} and \"-----BEGIN RSA PRIVATE KEY-----\n{}\".",
        &token[..9],
        &token[9..],
        "A".repeat(64)
    );
    let text =
        serde_json::json!({"state": "blocking", "findings": [{"title": "Leak", "detail": detail}]})
            .to_string();
    assert_eq!(
        review(&text).unwrap().findings[0].detail,
        "See\n[redacted], [redacted] and \"[redacted]\"."
    );
}
