use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde::Deserialize;
use serde_json::{Value, json};

use super::codec::{CodecError, INFLATED_LIMIT};
use super::{codec, *};
use crate::engine::{
    Call, Entry, Finding, HeadStatus, ItemId, Policy, Raised, Record, RecordId, RecordedPolicy,
    Review, SeatName, Severity, Sha, State, Subject, discussion,
};
use crate::github::{Comment, CommentId};

fn policy(reviewers: Vec<SeatName>) -> Policy {
    Policy {
        reviewers,
        max_rounds: 10,
        ..Policy::default()
    }
}

fn trust() -> Trust {
    Trust {
        viewer: "me".into(),
        ..Trust::default()
    }
}

fn comments(bodies: impl IntoIterator<Item = String>) -> Vec<Comment> {
    let comment = |(id, body)| Comment {
        id: CommentId(id),
        url: format!("url-{id}"),
        author: Some("me".into()),
        edited_by_another: false,
        created_at: String::new(),
        body,
        ..Comment::default()
    };
    (0..).zip(bodies).map(comment).collect()
}

fn read(bodies: &[String]) -> History {
    read_comments(&comments(bodies.to_vec()), Flow::Pr, &trust())
}

fn review(texts: &[String]) -> Record {
    let findings = (1..).zip(texts).map(|(number, text)| Finding {
        id: ItemId::numbered(number),
        file: Some(text.clone()),
        ..Finding::from_text(Severity::High, text)
    });
    let call = Call {
        seat: SeatName::new("Codex"),
        ..Call::default()
    };
    let raised = Raised {
        findings: findings.collect(),
        ..Raised::default()
    };
    let entry = Entry::Review(Review {
        call,
        summary: texts.concat(),
        raised,
        complete: true,
        ..Review::default()
    });
    Record {
        id: RecordId::of(&[&texts.concat()]),
        round: 1,
        subject: Subject::head_only(Sha::new("head")),
        recorded_policy: Some(RecordedPolicy::default()),
        carried: Vec::new(),
        refers: Default::default(),
        entry,
    }
}

fn post(record: &Record, history: &History, signer: Option<&Signer>) -> Vec<String> {
    let state = State::fold([record], Vec::new());
    compose(
        &history.link(record.clone()),
        history,
        &HeadStatus::new(&state, &record.subject, &policy(Vec::new())),
        signer,
    )
    .unwrap()
}

/// Text that does not compress.
fn noise(seed: u64, length: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| random.alphanumeric()).collect()
}

fn hostile_text() -> impl Strategy<Value = String> {
    let pieces = [
        "```",
        "~~~",
        "\n",
        "\n\n",
        "    ",
        "> ",
        "- ",
        "<!--",
        "-->",
        "<pre>",
        "<script>",
        "`",
        "<!-- AGENT_LOOP_META: x -->",
        "\n-- Human Reviewer\n",
        "\r",
        "</details>",
        "é",
        "a",
        "1. ",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 1..12)
        .prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn both_codecs_round_trip(fields in prop::collection::btree_map(any::<String>(), any::<String>(), 0..5)) {
        let value = json!(fields);
        prop_assert_eq!(codec::decode(&codec::encode_compressed(&value), INFLATED_LIMIT), Ok(value.clone()));
        prop_assert_eq!(codec::decode(&codec::encode_plain(&value).replace('-', "+").replace('_', "/"), INFLATED_LIMIT), Ok(value));
    }

    #[test]
    fn no_text_breaks_out_of_its_comment(texts in prop::collection::vec(hostile_text(), 1..4)) {
        let record = review(&texts);
        let bodies = post(&record, &History::default(), None);
        prop_assert_eq!(read(&bodies).records, [record], "{}", bodies[0]);
        prop_assert_eq!(bodies[0].matches("<!--").count(), 2);
        prop_assert_eq!(bodies[0].matches("</details>").count(), 1);
        prop_assert_eq!(bodies[0].lines().filter(|line| line.trim().starts_with("-- ")).count(), 1);
        prop_assert_eq!(bodies[0].matches("```").count() % 2, 0);
    }
}

#[test]
fn a_review_of_any_length_fits_and_comes_back_whole() {
    for (findings, length) in [(1, 300_000), (40, 3_000), (3_000, 60)] {
        let record = review(
            &(0..findings)
                .map(|seed| noise(seed, length))
                .collect::<Vec<_>>(),
        );
        let mut bodies = post(&record, &History::default(), None);
        assert!(bodies.len() > 1 && bodies.iter().all(|body| body.chars().count() <= BODY_LIMIT));
        bodies.reverse();
        bodies.push(bodies[1].clone());
        let history = read(&bodies);
        assert!(
            history.records == [record]
                && history.redundant == [CommentId(bodies.len() as u64 - 1)]
        );
        let history = read(&bodies[..bodies.len() - 2]);
        assert!(
            history.records.is_empty()
                && history.damage[0].problem.ends_with("is missing")
                && history.damage[0].place == "url-0"
        );
    }
}

#[test]
fn limits_refuse_quickly() {
    let payload = |bytes: &[u8]| format!("v1_{}", codec::to_base64(bytes));
    assert_eq!(
        codec::decode(&payload(&codec::deflate(&[b' '; 2_000])), 1_000),
        Err(CodecError::TooLarge(1_000))
    );
    assert_eq!(
        codec::decode(&payload(&[codec::deflate(b"{}"), vec![0]].concat()), 1_000),
        Err(CodecError::Zlib)
    );
    assert_eq!(
        codec::decode(
            &codec::to_base64(
                format!("{{\"a\":{}1{}}}", "[".repeat(200), "]".repeat(200)).as_bytes()
            ),
            1_000
        ),
        Err(CodecError::Json)
    );
    assert_eq!(
        codec::decode(&codec::to_base64(b"[]"), 1_000),
        Err(CodecError::Json)
    );
}

#[test]
fn a_signature_holds_for_one_key_and_one_thread() {
    let signed = comments(post(
        &review(&[noise(1, 100_000)]),
        &History::default(),
        Some(&Signer::new("key", "repo", 7)),
    ));
    for (signer, counts) in [
        (Signer::new("key", "repo", 7), 1),
        (Signer::new("other", "repo", 7), 0),
        (Signer::new("key", "repo", 8), 0),
    ] {
        assert_eq!(
            read_comments(
                &signed,
                Flow::Pr,
                &Trust {
                    signer: Some(signer),
                    ..trust()
                }
            )
            .records
            .len(),
            counts
        );
    }
}

#[test]
fn deleting_either_branch_of_a_race_shows() {
    let mut bodies: Vec<String> = ["a", "b"]
        .iter()
        .flat_map(|text| post(&review(&[text.to_string()]), &History::default(), None))
        .collect();
    bodies.extend(post(&review(&["c".into()]), &read(&bodies), None));
    assert!(read(&bodies).damage.is_empty());
    for deleted in 0..2 {
        assert_eq!(
            read(&[bodies[1 - deleted].clone(), bodies[2].clone()])
                .damage
                .len(),
            1
        );
    }
}

#[test]
fn a_stranger_cannot_fill_a_gap_and_a_reposted_record_keeps_its_place() {
    let mut bodies = Vec::new();
    for text in ["a", "b", "c"] {
        bodies.extend(post(&review(&[text.into()]), &read(&bodies), None));
    }
    let reposted = [bodies[1].clone(), bodies[2].clone(), bodies[0].clone()];
    assert_eq!(read(&reposted).records, read(&bodies).records);
    for (author, damage) in [(Some("stranger".into()), 1), (None, 0)] {
        let mut thread = comments(reposted.clone());
        thread[2].author = author;
        assert_eq!(
            read_comments(&thread, Flow::Pr, &trust()).damage.len(),
            damage
        );
    }
    let mut thread = comments(post(
        &review(&["long ".repeat(100_000)]),
        &History::default(),
        None,
    ));
    for comment in &mut thread {
        comment.author = Some("bob".into());
    }
    let trusting = read_comments(
        &thread,
        Flow::Pr,
        &Trust {
            authors: vec!["bob".into()],
            ..trust()
        },
    );
    thread.extend(comments(post(&review(&["d".into()]), &trusting, None)));
    assert_eq!(
        read_comments(&thread, Flow::Pr, &trust()).damage,
        [],
        "not trusting bob is no damage"
    );
}

#[test]
fn only_a_copy_of_our_own_comment_is_redundant() {
    let mut thread = comments(vec![
        post(&review(&["a".into()]), &History::default(), None)
            .remove(0);
        3
    ]);
    thread[0].author = Some("bob".into());
    let history = read_comments(
        &thread,
        Flow::Pr,
        &Trust {
            authors: vec!["bob".into()],
            ..trust()
        },
    );
    assert_eq!(
        (history.records.len(), history.redundant),
        (1, vec![CommentId(2)])
    );
}

/// A comment as coding-review-agent-loop writes it.
fn foreign(role: &str, agent: &str, head: &str, more: Value) -> String {
    let mut meta = json!({"flow": "pr", "role": role, "agent": agent, "round_number": 1, "subject": head, "state": "blocking", "usage": null});
    meta.as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    let payload = if agent == "Gemini" {
        codec::encode_plain(&meta)
    } else {
        codec::encode_compressed(&meta)
    };
    format!(
        "- Visible text.\n{}\n<!-- AGENT_STATE: approved -->\n-- Someone",
        marker::write(marker::META, &payload)
    )
}

fn wire_item(id: &str, reviewer: &str, text: &str) -> Value {
    json!({"item_id": id, "reviewer": reviewer, "source_round": 1, "text": text, "status": "blocking"})
}

fn open_after(bodies: &[String]) -> Vec<String> {
    let state = read(bodies).state();
    let subject = Subject::head_only(Sha::new("pushed"));
    let policy = policy(["Codex", "Gemini"].map(SeatName::new).to_vec());
    HeadStatus::new(&state, &subject, &policy)
        .open_items()
        .iter()
        .map(|item| format!("{} {}", item.id, item.finding().title))
        .collect()
}

#[test]
fn published_findings_count_before_and_after_they_are_numbered() {
    let publish = |agent, text| {
        foreign(
            "reviewer",
            agent,
            "a",
            json!({"phase": "publication", "canonical_reviewer_response": format!("{}\n-- X", json!({"blocking_items": [text]}))}),
        )
    };
    let numbered = json!({"phase": "reconciliation", "new_items": [wire_item("item-1", "Codex", "Leak."), wire_item("item-2", "Gemini", "Race.")]});
    let bodies = [
        publish("Gemini", "Race."),
        publish("Codex", "Leak."),
        foreign("summary", "Orchestrator", "a", numbered),
    ];
    assert_eq!(open_after(&bodies[..2]), ["item-1 Race.", "item-2 Leak."]);
    assert_eq!(open_after(&bodies), ["item-2 Race.", "item-1 Leak."]);
}

#[test]
fn a_number_that_the_other_tool_uses_again_names_the_newer_item() {
    let raise = |head, text| {
        foreign(
            "reviewer",
            "Codex",
            head,
            json!({"new_items": [wire_item("item-1", "Codex", text)]}),
        )
    };
    let ruling = json!([{"item_id": "item-1", "reviewer": "Codex", "disposition": "resolved"}]);
    let resolve = foreign(
        "reviewer",
        "Codex",
        "c",
        json!({"round_number": 2, "state": "approved", "prior_items": [wire_item("item-1", "Codex", "New.")], "dispositions": ruling}),
    );
    assert_eq!(
        open_after(&[raise("a", "Old."), raise("b", "New."), resolve]),
        ["item-1 Old."]
    );
}

#[test]
fn a_foreign_review_that_blocks_on_nothing_still_blocks() {
    let (reference, mut bodies) =
        sidecar::spill("anchor", "canonical_reviewer_response", "Not like this.");
    bodies.push(foreign(
        "reviewer",
        "Codex",
        "a",
        json!({"canonical_reviewer_response": reference}),
    ));
    assert_eq!(open_after(&bodies), ["item-1 Not like this."]);
}

/// Whether all of `stored` is still there. Later versions may add keys.
fn holds(read: &Value, stored: &Value) -> bool {
    match stored {
        Value::Object(object) => object.iter().all(|(key, value)| holds(&read[key], value)),
        Value::Array(entries) => entries
            .iter()
            .enumerate()
            .all(|(index, value)| holds(&read[index], value)),
        _ => read == stored,
    }
}

#[test]
fn the_stored_sample_of_format_1_opens_whole() {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures/format-1/ledger.jsonl");
    let history = file::read(&path).unwrap();
    assert_eq!(history.damage, []);
    for (line, record) in std::fs::read_to_string(path)
        .unwrap()
        .lines()
        .zip(&history.records)
    {
        let stored: Value = serde_json::from_str(line).unwrap();
        assert!(
            holds(&json!(Link::parse(&stored).unwrap()), &stored)
                && stored["id"] == record.id.as_str(),
            "{line}"
        );
    }
    let state = history.state();
    let subject = &state.rounds.last().unwrap().subject;
    let policy = policy(state.recorded_policy().reviewers);
    assert!(
        HeadStatus::new(&state, subject, &policy)
            .approval()
            .is_some()
    );
}

/// Histories written by coding-review-agent-loop itself, each with what its own reader makes of
/// them.
#[test]
#[ignore = "needs AGENT_LOOP_LEDGER_FIXTURES, a folder of coding-review-agent-loop's histories"]
fn the_other_tools_histories_resume_as_they_do_there() {
    let dir = std::env::var_os("AGENT_LOOP_LEDGER_FIXTURES")
        .expect("AGENT_LOOP_LEDGER_FIXTURES is not set");
    let mut checked = 0;
    for path in crate::store::entries(dir.as_ref())
        .iter()
        .filter(|path| path.extension().is_some_and(|ending| ending == "json"))
    {
        let fixture: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        for check in fixture["checks"].as_array().unwrap() {
            let picked = check["comments"]
                .as_array()
                .unwrap()
                .iter()
                .map(|index| &fixture["comments"][index.as_u64().unwrap() as usize]);
            let thread =
                comments(picked.map(|comment| comment["body"].as_str().unwrap().to_owned()));
            compare(
                &fixture,
                check,
                &thread,
                &format!("{}: {}", path.display(), check["note"]),
            );
            checked += 1;
        }
    }
    assert!(checked > 0);
    println!("{checked} checks");
}

fn compare(fixture: &Value, check: &Value, thread: &[Comment], case: &str) {
    let expect = &check["expect"];
    let flow = Flow::deserialize(&fixture["flow"]).unwrap();
    let history = read_comments(thread, flow, &trust());
    assert_eq!(
        history.damage.is_empty(),
        expect["error"].is_null(),
        "{case}"
    );
    if flow == Flow::Discuss {
        let subject = super::discussion::discussion_subject(
            fixture["title"].as_str().unwrap(),
            fixture["body"].as_str().unwrap(),
            thread,
        );
        return assert_eq!(
            json!(discussion::progress(&history.remarks, &subject)),
            *expect,
            "{case}"
        );
    }
    let state = history.state();
    let specs: Vec<crate::config::SeatSpec> =
        Vec::deserialize(check.get("reviewers").unwrap_or(&fixture["reviewers"])).unwrap();
    let policy = policy(
        specs
            .iter()
            .map(|spec| SeatName::new(spec.agent[..1].to_uppercase() + &spec.agent[1..]))
            .collect(),
    );
    let head = check["head_sha"]
        .as_str()
        .map(Sha::new)
        .or(state.rounds.last().map(|round| round.subject.head.clone()));
    let subject = Subject::head_only(head.unwrap_or_default());
    let head_status = HeadStatus::new(&state, &subject, &policy);
    let prior: Vec<&str> = head_status
        .items_to_rule_on()
        .iter()
        .map(|item| item.id.as_str())
        .collect();
    if expect.is_null() || !expect["error"].is_null() {
        // In these cases the other tool loses findings when somebody pushes, and we keep them.
        let kept: &[&str] = match check["note"].as_str() {
            _ if fixture["name"] != "pr-parallel" => &[],
            Some("stopped after 2 comments, then someone pushed") => &["item-1", "item-2"],
            Some("stopped after 5 comments, then someone pushed") => &["item-1", "item-2"],
            Some("stopped after 9 comments, then someone pushed") => &["item-2"],
            _ => &[],
        };
        return assert_eq!(
            (prior.as_slice(), head_status.round.is_some()),
            (kept, false),
            "{case}"
        );
    }
    let expected_prior: Vec<&str> = expect["prior_items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item["item_id"].as_str().unwrap())
        .collect();
    assert_eq!(
        (json!(state.last_round_number()), prior),
        (expect["round_number"].clone(), expected_prior),
        "{case}"
    );
    assert_eq!(
        head_status.round.is_none(),
        expect["unrecorded_head_advance"],
        "{case}"
    );
    assert!(
        expect["plan_subject"].is_null() || expect["plan_subject"] == subject.head.as_str(),
        "{case}"
    );
    let completed = expect["completed_reviews"].as_array().unwrap();
    assert_eq!(
        json!(head_status.completed_reviewers()),
        json!(
            completed
                .iter()
                .map(|review| &review["agent"])
                .collect::<Vec<_>>()
        ),
        "{case}"
    );
    let approved = completed
        .iter()
        .filter(|review| review["state"] == "approved")
        .map(|review| &review["agent"])
        .collect::<Vec<_>>();
    assert_eq!(
        json!(head_status.approved_reviewers()),
        json!(approved),
        "{case}"
    );
    // We number published findings at once, whereas the other tool waits for its summary.
    let has_unnumbered = expect["reconciled"] == false
        && completed
            .iter()
            .any(|review| review["phase"] == "publication" && review["state"] == "blocking");
    assert!(
        expect["next_item_number"] == state.next_item_number()
            || (has_unnumbered
                && expect["next_item_number"].as_u64() < Some(state.next_item_number())),
        "{case}"
    );
}
