//! A bot passes only in words that we know, with no finding anywhere in its text.

use super::rows;
use crate::support::*;

/// Looks at what the bot has written, and begins no fix.
const LOOK: &str = "threads 7 --timeout 0.1 --max-rereview-requests 0";
const UNCLEAR: &str = "## Code Review\n\nThe sum is an odd way round.";

fn reviewed_by(login: &str, state: &str, body: &str) -> (World, GitHub) {
    let (world, github) = world_with_quiet_bot(|_| ());
    github.write_as(login, |bot| bot.review_as(state, body));
    (world, github)
}

#[test]
fn a_review_with_no_thread_is_read_for_what_it_says() {
    for row in rows(include_str!("../../fixtures/doubt/bot-reviews.jsonl")) {
        let text = |key: &str| row[key].as_str().unwrap();
        let state = if row["event"] == "REQUEST_CHANGES" {
            "CHANGES_REQUESTED"
        } else {
            "COMMENTED"
        };
        let (world, _github) = reviewed_by(text("login"), state, text("body"));
        let ran = world.run("threads 7 --timeout 0.1");
        let context = format!("{}: {}", row["name"], ran.stdout);
        let last_words = text("body")
            .split_whitespace()
            .rev()
            .take(3)
            .collect::<Vec<_>>();
        let is_shown = last_words.iter().all(|word| ran.stdout.contains(word));
        match text("expected") {
            "item" => assert!(
                world.calls("dev")[0].prompt.contains("add()") && ran.code != 0,
                "{context}"
            ),
            "no answer" => assert!(
                ran.code == 6 && is_shown && world.turns().is_empty(),
                "{context}"
            ),
            "not a pass" => assert!(
                ran.code == 5 && is_shown && world.turns().is_empty(),
                "{context}"
            ),
            _ => assert_eq!(ran.code, 0, "{context}"),
        }
    }
}

#[test]
fn an_approving_review_passes_unless_its_text_has_a_finding() {
    reviewed_by(GEMINI, "APPROVED", "").0.run(LOOK).exits(0);
    reviewed_by(GEMINI, "APPROVED", SIGN)
        .0
        .run(LOOK)
        .exits(4)
        .says("add() subtracts");
    reviewed_by(GEMINI, "DISMISSED", NOTHING)
        .0
        .run(&format!("{LOOK} --author gemini"))
        .exits(6);
}

#[test]
fn a_request_for_changes_blocks_beside_the_words_of_a_pass_until_the_bot_approves_a_fix() {
    let (world, github) = reviewed_by(GEMINI, "CHANGES_REQUESTED", NOTHING);
    world.run(LOOK).exits(4);
    github.set_bot(|bot| bot.review_as("APPROVED", ""));
    world.run("threads 7").exits(0);
    assert_eq!(world.turns(), "dev1");
}

#[test]
fn a_person_accepts_an_unclear_review_or_gives_it_to_the_coder() {
    let (world, _github) = reviewed_by(GEMINI, "COMMENTED", UNCLEAR);
    let result = world.json("threads 7", 5);
    assert_eq!(result["stop_reason"], "confirmation");
    world.run(next_command(&result)).exits(0);
    world
        .run("threads 7")
        .exits(0)
        .says("alice overruled bot:gemini");
    assert_eq!(world.turns(), "");

    let (world, github) = reviewed_by(GEMINI, "COMMENTED", UNCLEAR);
    github.set_bot(|bot| bot.honestly());
    world.run("threads 7").exits(5);
    world.run("decide --pr 7 --uphold item-1").exits(0);
    world.run("threads 7").exits(0);
    assert!(world.calls("dev")[0].prompt.contains("an odd way round"));
}

#[test]
fn a_judge_reads_an_unclear_review_only_when_it_is_sure() {
    for (verdict, confidence, code, turns) in [
        ("explanation_only", 0.95, 0, "judge1"),
        ("explanation_only", 0.5, 5, "judge1"),
        ("false_positive", 0.95, 5, "judge1"),
        ("valid_actionable", 0.95, 0, "judge1 dev1"),
    ] {
        let (world, github) = reviewed_by(GEMINI, "COMMENTED", UNCLEAR);
        github.set_bot(|bot| bot.honestly());
        let opinion = json!({"verdict": verdict, "confidence": confidence, "recommended_action": "ignore", "reason": "I read it."});
        world
            .agent("judge", move |_| say(&opinion))
            .run("threads 7 --judge judge")
            .exits(code);
        assert_eq!(world.turns(), turns, "{verdict}");
    }
}

#[test]
fn verify_sees_a_thread_that_was_opened_after_the_pass() {
    let (world, github) = reviewed_by(GEMINI, "COMMENTED", NOTHING);
    world.run("threads 7").exits(0);
    github.write_as("stranger", |it| it.thread(2, SIGN));
    world.run("verify --pr 7 --reviewer bot:gemini").exits(0);

    github.write_as(GEMINI, |bot| bot.thread(2, SIGN));
    github.hub().requests.clear();
    world
        .run("verify --pr 7 --reviewer bot:gemini")
        .exits(4)
        .says("add() subtracts");
    assert_eq!(world.json("status --pr 7", 0)["ready_to_merge"], false);
    assert!(!github.hub().requests.iter().any(Request::is_write));
}

#[test]
fn a_pass_that_names_no_commit_counts_only_after_our_request() {
    let (world, github) = world_with_quiet_bot(|_| ());
    github.write_as(GEMINI, |bot| bot.comment(NOTHING));
    world.run("threads 7 --timeout 0.1").exits(6);
    assert_eq!(github.bot_requests().len(), 1);
    github.write_as(GEMINI, |bot| bot.comment(NOTHING));
    world.run("threads 7").exits(0);
}

#[test]
fn a_maintainer_who_agrees_with_a_finding_defers_nothing() {
    for (reply, code) in [
        ("Good catch, this is a real bug and must be fixed.", 4),
        ("Good catch, we will do it in a follow-up.", 0),
    ] {
        let (world, github) = world_with_bot(|_| ());
        github.write_as("alice", |it| it.reply(0, reply));
        world.run(LOOK).exits(code);
    }
}
