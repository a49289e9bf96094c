use serde_json::{Value, json};

use super::*;
use crate::engine::discussion::{Comparison, Confirmation, ResearchStatus};
use crate::seat::reply::{Asked, Flaw, Reply};
use crate::text::Secrets;

fn parse<R: Reply>(reply: &Value) -> Result<R, Flaw> {
    R::parse(
        &format!("{reply}\n<!-- AGENT_PLAN_STATE: approved -->\n-- OpenAI Codex"),
        Asked::about(&[], &Secrets::default()),
    )
}

fn with(mut reply: Value, changes: Value) -> Value {
    for (key, value) in changes.as_object().unwrap() {
        reply[key] = value.clone();
    }
    reply
}

fn vote(changes: Value) -> Value {
    with(
        json!({"kind": "discuss_review", "outcome": "implement", "rationale": "Small."}),
        changes,
    )
}

fn answer(changes: Value) -> Value {
    let usual = json!({"kind": "discuss_answer", "position": "answer", "answer": "Use commas.", "rationale": "Common.", "confidence": "high"});
    with(usual, changes)
}

#[test]
fn a_vote_is_read_however_its_words_are_written() {
    let reply = vote(
        json!({"outcome": "Do_Not implement", "split_proposals": ["Ignored"], "rebuttal": null, "evidence": {}}),
    );
    let position = parse::<VoteReply>(&reply).unwrap().0;
    assert_eq!(
        json!(position),
        vote(json!({"outcome": "do-not-implement"}))
    );
}

#[test]
fn a_position_that_does_not_say_what_it_holds_is_misshapen() {
    let too_long = "x".repeat(9_000);
    for changes in [
        json!({"outcome": "maybe"}),
        json!({"rationale": " "}),
        json!({"outcome": "split"}),
        json!({"outcome": "split", "split_proposals": [{"name": "Encoder"}]}),
        json!({"outcome": "split", "split_proposals": [too_long]}),
        json!({"kind": "discuss_answer"}),
    ] {
        assert!(
            matches!(
                parse::<VoteReply>(&vote(changes.clone())),
                Err(Flaw::Misshapen(_))
            ),
            "{changes}"
        );
    }
    for changes in [
        json!({"answer": null}),
        json!({"position": "needs-human"}),
        json!({"unresolved_items": ["The licence."]}),
        json!({"unresolved_items": [{"status": "serious", "text": "The licence."}]}),
    ] {
        assert!(
            matches!(
                parse::<AnswerReply>(&answer(changes.clone())),
                Err(Flaw::Misshapen(_))
            ),
            "{changes}"
        );
    }
}

#[test]
fn research_without_a_source_is_inconclusive() {
    let reply = vote(
        json!({"research": {"status": "sourced", "sourced_facts": [{"fact": "It is free.", "source": ""}]}}),
    );
    assert_eq!(
        parse::<VoteReply>(&reply)
            .unwrap()
            .0
            .research
            .unwrap()
            .status,
        ResearchStatus::Inconclusive
    );
}

#[test]
fn a_repair_may_not_choose_for_the_debater() {
    let implement = parse::<VoteReply>(&vote(json!({}))).unwrap();
    for (original, is_faithful) in [
        ("We should implement this.", true),
        ("**Vote:** implement. No need to split it.", true),
        ("{outcome: 'implement', split_proposals: [", true),
        ("Do not implement this.", false),
        ("I wouldn't implement this.", false),
        ("Either implement it or split it.", false),
        ("The implementation is hard.", false),
    ] {
        assert_eq!(
            implement.check_against(original).is_ok(),
            is_faithful,
            "{original}"
        );
    }
    let commas = parse::<AnswerReply>(&answer(json!({}))).unwrap();
    assert_eq!(
        commas.check_against("I would *use commas*, as most do."),
        Ok(())
    );
    assert_eq!(
        commas.check_against("Use tabs."),
        Err("reworded the answer")
    );
    assert_eq!(
        commas.check_against("Use commas. Blocker: the licence."),
        Err("dropped an unresolved item")
    );
    assert_eq!(Confirmation::Confirm.check_against("I confirm."), Ok(()));
    assert!(
        Confirmation::Confirm
            .check_against("I cannot confirm this.")
            .is_err()
    );
}

#[test]
fn a_repair_may_not_make_answers_agree() {
    let reply = json!({"kind": "discuss_semantic_comparison", "classification": "equivalent", "shared_recommendation": "Commas"});
    let comparison = parse::<Comparison>(&reply).unwrap();
    assert_eq!(
        comparison.check_against("They are equivalent: commas."),
        Ok(())
    );
    assert!(
        comparison
            .check_against("They are not equivalent, though both mention commas.")
            .is_err()
    );
}

#[test]
fn an_agenda_takes_positions_as_a_map_or_a_list_and_is_bounded() {
    let agenda = |positions: Value| {
        let dispute =
            json!({"topic": "Scope", "positions": positions, "question_for_next_round": "Split?"});
        let reply = json!({"kind": "discuss_agenda", "consensus": vec!["y".repeat(900); 20], "disagreements": [dispute]});
        parse::<AgendaReply>(&reply).unwrap().0
    };
    let from_map = agenda(json!({"codex": "Small."}));
    assert_eq!(
        from_map,
        agenda(json!([{"reviewer": "codex", "position": "Small."}]))
    );
    assert_eq!(
        from_map,
        agenda(json!([{"reviewers": ["codex"], "position": "Small."}]))
    );
    assert!(from_map.consensus.len() == 8 && from_map.consensus[0].len() <= 512);
}

#[test]
fn a_synthesis_cannot_declare_a_consensus() {
    let reply = json!({"kind": "discuss_final_synthesis", "classification": "consensus", "next_action": "Merge."});
    assert!(matches!(
        parse::<SynthesisReply>(&reply),
        Err(Flaw::Declined(_))
    ));
}
