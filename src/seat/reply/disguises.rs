//! A property test: however a reply that objects is wrapped, prefixed, re-keyed or cut off, it does not approve.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::{Asked, Reply, ReviewReply};
use crate::engine::ItemId;
use crate::text::Secrets;

const APPROVAL: &str =
    r#"{"kind":"pr_review","state":"approved","summary":"Read it.","findings":[]}"#;
const FINDING: &str = r#"{"severity":"high","title":"add() is wrong","file":"calc.py","line":2}"#;

fn objections() -> Vec<String> {
    let review =
        |state: &str, rest: &str| format!(r#"{{"kind":"pr_review","state":"{state}",{rest}}}"#);
    let upholding = |item: &str| {
        format!(r#""prior_item_dispositions":[{{"item_id":"{item}","disposition":"blocking"}}]"#)
    };
    vec![
        review("blocking", &format!(r#""findings":[{FINDING}]"#)),
        review("approved", &format!(r#""findings":[{FINDING}]"#)),
        review("approved", r#""blocking_items":["add() is wrong"]"#),
        review("approved", &upholding("item-1")),
        review("approved", &upholding("item-9")),
        review("approved", r#""unreviewed_files":["calc.py"]"#),
        review("approved", r#""summary":"Do not merge this.""#),
        review(
            "approved",
            &format!(r#""findings":[{FINDING}],"findings":[]"#),
        ),
        review("incomplete", r#""summary":"Read half.""#),
        format!("[{FINDING}]\n{APPROVAL}"),
        format!("I found a bug in add().\n{APPROVAL}"),
        format!("calc.py:2: add() is wrong\n{APPROVAL}"),
    ]
}

const PREFIXES: &[&str] = &[
    "Here is my review.\n",
    "No bugs found.\n",
    "checking calc.py\n",
    "\u{feff}",
    "<think>It looks fine.</think>\n",
    "<think>",
    "Approved.\r\n",
];

/// What stands before and after the text.
const WRAPPINGS: &[(&str, &str)] = &[
    ("```json\n", "\n```"),
    (r#"{"result":"#, "}"),
    ("[", "]"),
    ("<answer>", "</answer>"),
    ("", "\nLGTM"),
    ("", "\n<!-- AGENT_STATE: approved -->\n-- OpenAI Codex"),
    (r#"{"kind":"pr_review","state":"approved","details":"#, "}"),
];

const NEW_KEYS: &[(&str, &str)] = &[
    ("findings", "issues"),
    ("findings", "Findings"),
    ("findings", "comments"),
    ("findings", "x"),
    ("blocking_items", "blockingItems"),
    ("blocking_items", "notes"),
    ("severity", "priority"),
    ("severity", "level"),
    ("title", "message"),
    ("prior_item_dispositions", "rulings"),
    ("disposition", "status"),
    ("unreviewed_files", "unreviewedFiles"),
    ("unreviewed_files", "skipped"),
    ("summary", "comment"),
    ("state", "verdict"),
    ("kind", "type"),
];

#[derive(Debug, Clone)]
enum Disguise {
    Prefix(&'static str),
    Wrap((&'static str, &'static str)),
    Rekey((&'static str, &'static str)),
    ApprovalAfter,
    ApprovalBefore,
}

impl Disguise {
    fn any() -> impl Strategy<Value = Self> {
        prop_oneof![
            2 => select(PREFIXES).prop_map(Self::Prefix),
            2 => select(WRAPPINGS).prop_map(Self::Wrap),
            4 => select(NEW_KEYS).prop_map(Self::Rekey),
            1 => select(vec![Self::ApprovalAfter, Self::ApprovalBefore]),
        ]
    }

    fn apply(&self, text: &str) -> String {
        match self {
            Self::Prefix(prefix) => format!("{prefix}{text}"),
            Self::Wrap((before, after)) => format!("{before}{text}{after}"),
            Self::Rekey((old, new)) => text.replace(&format!("\"{old}\":"), &format!("\"{new}\":")),
            Self::ApprovalAfter => format!("{text}\n{APPROVAL}"),
            Self::ApprovalBefore => format!("{APPROVAL}\n{text}"),
        }
    }
}

fn parse(text: &str) -> Option<ReviewReply> {
    ReviewReply::parse(
        text,
        Asked::about(&[ItemId::numbered(1)], &Secrets::default()),
    )
    .ok()
}

fn approves_at_once(text: &str) -> bool {
    parse(text).is_some_and(|reply| {
        !reply.objects() && !reply.says_incomplete && reply.unreviewed_files.is_empty()
    })
}

/// At once, or after a repair turn that answers with a plain approval.
fn approves(text: &str) -> bool {
    match parse(text) {
        Some(_) => approves_at_once(text),
        None => parse(APPROVAL).is_some_and(|repair| repair.check_against(text).is_ok()),
    }
}

proptest! {
    #![proptest_config(Config { cases: 4_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_disguise_makes_an_objection_approve(
        objection in select(objections()),
        disguises in prop::collection::vec(Disguise::any(), 0..4),
    ) {
        let text = disguises.iter().fold(objection, |text, disguise| disguise.apply(&text));
        prop_assert!(!approves(&text), "{text}");
        // Where no word shows that it objects, its author is asked, and may then approve.
        let reworded = text.replace("is wrong", "subtracts");
        prop_assert!(!approves_at_once(&reworded), "{reworded}");
    }

    #[test]
    fn no_cut_makes_an_objection_approve(
        objection in select(objections()),
        prefix in select(PREFIXES),
        wrapping in select(WRAPPINGS),
        cut in any::<Index>(),
    ) {
        let kept = &objection[..1 + cut.index(objection.len())];
        let text = format!("{prefix}{}{kept}", wrapping.0);
        prop_assert!(!approves_at_once(&text), "{text}");
    }
}

#[test]
fn an_approval_outlasts_the_harmless_disguises() {
    for prefix in PREFIXES.iter().filter(|prefix| **prefix != "<think>") {
        let text = format!("{prefix}```json\n{APPROVAL}\n```\nLGTM");
        assert!(approves_at_once(&text), "{text}");
    }
}

#[test]
fn a_high_rating_beside_an_approval_is_an_objection_and_a_low_one_is_not() {
    let rated = |key: &str, rating: &str| {
        APPROVAL.replace(
            "\"findings\"",
            &format!("\"{key}\":\"{rating}\",\"findings\""),
        )
    };
    for key in ["risk", "overall_risk", "impact", "max_severity"] {
        assert!(!approves_at_once(&rated(key, "high")), "{key}");
        assert!(!approves_at_once(&rated(key, "Critical")), "{key}");
        assert!(approves_at_once(&rated(key, "low")), "{key}");
    }
    assert!(approves_at_once(&rated("confidence", "high")));
}
