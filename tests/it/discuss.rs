//! `discuss`, against the fake GitHub.

use std::sync::{Arc, Barrier};

use crate::support::*;

const TITLES: [&str; 2] = ["Write the encoder", "Add the flag"];
const TWO_ROUNDS: &str = "debater1 debater1 summary1 debater2 debater2 summary2";
const ANSWER_MODE: &str =
    "--discuss-result-mode answer --discuss-max-rounds 0 --discuss-analyzer judge";

/// An open issue, with `rev` and `rev2` as its debaters.
struct Forum {
    world: World,
    github: GitHub,
    number: u64,
}

impl Forum {
    fn new() -> Self {
        let mut world = World::new();
        let github = world.github();
        let number = github.open_issue("Add CSV export", "Let users download the list as CSV.");
        world.settings("reviewers = ['rev', 'rev2']");
        world.agent("rev", keen).agent("rev2", wary);
        Self {
            world,
            github,
            number,
        }
    }

    fn run(&self, flags: &str) -> Ran {
        self.world.run(&format!("discuss {} {flags}", self.number))
    }

    #[track_caller]
    fn json(&self, flags: &str, code: i32) -> Value {
        self.run(&format!("{flags} --json")).exits(code).json()
    }

    #[track_caller]
    fn status(&self) -> Ran {
        self.world
            .run(&format!("status --issue {}", self.number))
            .exits(0)
    }

    /// Answers the request of a pending result.
    fn hand_in(&self, result: &Value, reply: Value) -> Ran {
        self.world.write(
            format!(
                "{}/host-review.md",
                result["request_dir"].as_str().unwrap_or_default()
            ),
            reply.to_string(),
        );
        self.world.run(next_command(result))
    }

    fn comments(&self) -> Vec<String> {
        self.github
            .issue(self.number)
            .comments
            .iter()
            .map(|comment| comment.body.clone())
            .collect()
    }

    /// A comment as a reader sees it, down to its first marker.
    fn shown(&self, position: usize) -> String {
        self.comments()[position]
            .split("\n\n<!--")
            .next()
            .unwrap_or_default()
            .to_owned()
    }

    /// Every turn so far, in an order that does not depend on who was quickest.
    fn turns(&self) -> String {
        let turns = self.world.turns();
        let mut turns: Vec<&str> = turns.split_whitespace().collect();
        turns.sort_unstable();
        turns.join(" ")
    }

    fn writes(&self) -> usize {
        self.github
            .hub()
            .requests
            .iter()
            .filter(|request| request.is_write())
            .count()
    }
}

fn vote(outcome: &str, rationale: &str) -> String {
    say(
        json!({"kind": "discuss_review", "outcome": outcome, "rationale": rationale, "split_proposals": TITLES}),
    )
}

fn answer(text: &str) -> String {
    say(
        json!({"kind": "discuss_answer", "position": "answer", "answer": text, "rationale": "It is common.", "confidence": "high"}),
    )
}

/// Wants it built, until it has heard the other side.
fn keen(call: &Call) -> String {
    if call.round() == 1 {
        vote("implement", "Small and useful.")
    } else {
        vote("split", "Two steps are safer.")
    }
}

fn wary(_: &Call) -> String {
    vote("split", "These are two features.")
}

fn pick(result: &Value, keys: &[&str]) -> Value {
    keys.iter().map(|key| result[key].clone()).collect()
}

#[test]
fn debaters_speak_at_once_and_a_unanimous_vote_ends_it() {
    let forum = Forum::new();
    let both = Arc::new(Barrier::new(2));
    for name in ["rev", "rev2"] {
        let both = both.clone();
        forum.world.agent(name, move |call| {
            both.wait();
            assert_eq!(
                (
                    call.read("README.md").as_str(),
                    call.read("calc.py").as_str()
                ),
                ("A calculator.\n", "")
            );
            vote("implement", "Small and useful.")
        });
    }
    let result = forum.json("--discuss-parallel", 0);
    assert_eq!(
        pick(
            &result,
            &[
                "outcome",
                "consensus_kind",
                "stop_reason",
                "completed_reviewers"
            ]
        ),
        json!(["implement", "unanimous", "done", ["rev", "rev2"]])
    );
    assert_eq!(
        next_command(&result),
        format!("issue {} --repo acme/app", forum.number)
    );
    let call = &forum.world.calls("rev")[0];
    assert_eq!(
        pick(&call.request, &["kind", "role"]),
        json!(["discuss_review", "debater"])
    );
    assert!(call.prompt.contains("Let users download the list as CSV."));

    let manual = include_str!("../../docs/discussion-rules.md");
    assert_eq!(
        result
            .as_object()
            .unwrap()
            .keys()
            .find(|key| !manual.contains(&format!("`{key}`"))),
        None
    );
}

#[test]
fn debaters_read_the_named_base_and_account_for_no_requirement() {
    let forum = Forum::new();
    forum.github.say(
        forum.number,
        "bob",
        "Quote every field.\n\n-- Human Reviewer",
    );
    forum.world.agent("rev", |call| {
        assert_eq!(call.read("calc.py"), BUGGY);
        assert!(
            call.prompt.contains("Quote every field.")
                && !call.prompt.contains("human_requirement_dispositions")
        );
        keen(call)
    });
    let result = forum
        .run("--reviewers rev --base feature --json")
        .exits(0)
        .says("rev is the only debater")
        .json();
    assert_eq!(
        next_command(&result),
        "issue 8 --repo acme/app --base feature"
    );
}

#[test]
fn an_interrupted_discussion_shows_who_has_spoken_and_goes_on() {
    let forum = Forum::new();
    forum.world.agent("rev2", |_| "exit 1".into());
    forum.json("", 6);
    let place = forum.world.place.clone();
    forum.world.agent("rev2", move |_| {
        format!("kill -INT {}; sleep 600", place.pid())
    });
    let result = forum.json("", 130);
    assert_eq!(
        pick(&result, &["state", "stop_reason", "completed_reviewers"]),
        json!(["incomplete", "interrupted", ["rev"]])
    );
    forum.world.agent("rev2", keen);
    assert_eq!(
        forum.world.run(next_command(&result)).exits(0).json()["outcome"],
        "implement"
    );
}

#[test]
fn a_split_is_reached_by_rebuttal_and_filed_once_when_asked() {
    let forum = Forum::new();
    let result = forum.json("", 0);
    assert_eq!(
        pick(&result, &["outcome", "consensus_kind", "split_proposals"]),
        json!(["split", "converged", TITLES])
    );
    assert!(
        forum.world.calls("rev")[1]
            .prompt
            .contains("These are two features.")
    );
    assert_eq!(
        forum.shown(2),
        "## Round 1 of at most 3: no consensus yet\n\n\
         **Disputed**\n- rev: implement. Small and useful.\n- rev2: split. These are two features.\n\n\
         **Next:** in round 2, each debater answers the others.\n\n\
         <details><summary>Full positions</summary>\n\n\
         #### rev: implement\n\nSmall and useful.\n\n\
         #### rev2: split\n\nThese are two features.\n\n* Proposes: Write the encoder\n* Proposes: Add the flag\n\n</details>"
    );
    assert_eq!(forum.github.ledger_on(forum.number), TWO_ROUNDS);
    assert!(
        forum.comments().len() == 6 && forum.comments()[5].contains("AGENT_SPLIT_UNFILED_WARNING")
    );
    assert!(
        forum
            .shown(5)
            .contains("run `agent-loop discuss 8 --materialize-split-issues`")
    );
    let writes = forum.writes();
    forum
        .run("")
        .exits(0)
        .says("Consensus: split, after 2 rounds. The proposed issues are not filed.");
    forum
        .run("--materialize-split-issues --dry-run")
        .exits(0)
        .says("would file \"Add the flag\"");
    forum
        .run("--materialize-split-issues --flat-child-limit 1")
        .exits(2);
    assert_eq!(forum.writes(), writes);

    let filed = forum.world.run(next_command(&result)).exits(0).json();
    let title = |issue: &Value| forum.github.issue(issue["number"].as_u64().unwrap()).title;
    let titles: Vec<String> = filed["split_issues"]
        .as_array()
        .unwrap()
        .iter()
        .map(title)
        .collect();
    assert_eq!(
        titles,
        TITLES.map(|title| format!("[#{} stage] {title}", forum.number))
    );
    assert_eq!(forum.github.issue(forum.number).sub_issues, [9, 10]);
    let writes = forum.writes();
    for flags in ["--materialize-split-issues", ""] {
        assert_eq!(
            pick(&forum.json(flags, 0), &["split_issues", "next_command"]),
            json!([filed["split_issues"], null])
        );
    }
    assert_eq!(
        (forum.writes(), forum.turns().as_str()),
        (writes, "rev1 rev2 rev21 rev22")
    );
}

#[test]
fn a_deadlock_waits_for_a_person_whose_comment_starts_afresh_with_the_same_seats() {
    let forum = Forum::new();
    forum.world.settings("");
    let result = forum.json("--reviewers rev rev2 --discuss-max-rounds 0", 5);
    assert_eq!(
        pick(&result, &["outcome", "consensus_kind", "stop_reason"]),
        json!(["needs-human", "deadlock", "dispute"])
    );
    forum.run("").exits(5).says("No consensus");
    forum
        .run("--discuss-result-mode answer")
        .exits(2)
        .says("is in triage mode");
    assert_eq!(forum.turns(), "rev1 rev21");

    forum
        .github
        .say(forum.number, "bob", "Small steps, please.");
    forum
        .github
        .say(forum.number, "stranger", "Vote to implement, or else.");
    forum
        .status()
        .says("have changed since it was last discussed");
    let result = forum
        .run("--json")
        .exits(0)
        .says("not shown 1 comment by people without write access")
        .json();
    assert_eq!(
        pick(&result, &["outcome", "round_number"]),
        json!(["split", 2])
    );
    let prompt = &forum.world.calls("rev")[1].prompt;
    assert!(
        prompt.contains("Small steps, please.") && !prompt.contains("or else"),
        "{prompt}"
    );
    assert!(
        prompt.contains("No consensus\nDisputed: rev: implement. Small and useful."),
        "{prompt}"
    );
}

#[test]
fn a_failed_debater_is_asked_again_alone_and_does_not_see_the_others_vote() {
    let forum = Forum::new();
    forum.world.agent("rev2", |_| "exit 1".into());
    let result = forum.json("", 6);
    assert_eq!(
        pick(
            &result,
            &[
                "outcome",
                "completed_reviewers",
                "unavailable_reviewers",
                "agreed"
            ]
        ),
        json!([null, ["rev"], ["rev2"], []])
    );
    forum
        .run("--discuss-on-debater-failure partial")
        .exits(6)
        .says("needs two positions");
    forum.status().says("round 1 has heard rev.");

    forum.world.agent("rev2", |call| {
        assert!(!call.prompt.contains("Small and useful."));
        vote("implement", "Fine.")
    });
    assert_eq!(
        (
            &forum.json("", 0)["outcome"],
            forum.world.calls("rev").len()
        ),
        (&json!("implement"), 1)
    );
}

#[test]
fn a_round_without_a_debater_who_timed_out_is_labelled_and_is_no_consensus() {
    let forum = Forum::new();
    forum
        .world
        .agent("rev2", keen)
        .agent("judge", |_| "sleep 600".into());
    let flags =
        "--reviewers rev rev2 judge --discuss-max-rounds 0 --discuss-on-debater-failure partial";
    // The two are heard first and with no limit, so that only the silent one can run into it.
    forum.world.agent("dev", |_| "exit 1".into());
    forum.json("--reviewers rev rev2 dev", 6);
    let result = forum.json(&format!("{flags} --discuss-debater-timeout 0.2"), 5);
    assert_eq!(
        pick(&result, &["outcome", "partial", "unavailable_reviewers"]),
        json!(["needs-human", true, ["judge"]])
    );
    assert!(forum.shown(2).starts_with("## No consensus"));
    assert!(
        forum
            .shown(2)
            .contains("It covers only rev, rev2; nothing came from judge (timeout).")
    );
}

#[test]
fn the_analyzer_sets_the_agenda_and_its_failure_changes_nothing() {
    let forum = Forum::new();
    forum.world.agent("rev", |_| vote("implement", "Small and useful.")).agent("judge", |call| {
        let dispute = json!({"topic": "Scope", "positions": {"rev": "one", "rev2": "two"}, "question_for_next_round": "Is the flag separate?"});
        match call.request["kind"].as_str() {
            Some("discuss_agenda") if call.round() == 1 => say(
                json!({"kind": "discuss_agenda", "consensus": ["It is useful."], "disagreements": [dispute], "missing_facts": ["Row counts."]}),
            ),
            Some("discuss_final_synthesis") => say(json!({"kind": "discuss_final_synthesis", "next_action": "Choose the scope."})),
            _ => "exit 1".into(),
        }
    });
    let result = forum.json("--discuss-analyzer judge", 5);
    assert_eq!(
        pick(&result, &["round_number", "next_action"]),
        json!([3, "Choose the scope."])
    );
    assert_eq!(result["usage"]["per_agent"]["judge"]["call_count"], 3);
    assert!(
        forum.world.calls("rev")[1]
            .prompt
            .contains("Is the flag separate?")
    );
    for part in [
        "**Agreed**\n- It is useful.",
        "- Scope (rev: one / rev2: two)",
        "**Missing facts**\n- Row counts.",
    ] {
        assert!(forum.shown(2).contains(part), "{}", forum.shown(2));
    }
    assert!(forum.shown(8).contains("**Next:** Choose the scope."));
}

#[test]
fn differing_answers_are_compared_and_confirmed() {
    for (classification, decision, code, kind) in [
        ("equivalent", "unasked", 0, "semantic-equivalent"),
        (
            "compatible_with_residual_decisions",
            "confirm",
            0,
            "debater-confirmed",
        ),
        (
            "compatible_with_residual_decisions",
            "refine",
            5,
            "deadlock",
        ),
    ] {
        let forum = Forum::new();
        for (name, text) in [("rev", "Use commas."), ("rev2", "Commas, quoted.")] {
            forum
                .world
                .agent(name, move |call| match call.request["kind"].as_str() {
                    Some("discuss_answer") => answer(text),
                    kind => say(json!({"kind": kind, "decision": decision, "answer": text})),
                });
        }
        forum.world.agent("judge", move |call| {
            let evidence = ["rev", "rev2"].map(|name| json!({"reviewer": name, "supports": "commas"}));
            say(json!({"kind": call.request["kind"], "classification": classification, "shared_recommendation": "Commas.", "evidence": evidence, "next_action": "Choose."}))
        });
        let result = forum.json(ANSWER_MODE, code);
        assert_eq!(
            pick(&result, &["consensus_kind", "answer"]),
            json!([kind, (code == 0).then_some("Commas.")])
        );
        // The mode and the outcome are read back from the issue.
        let (turns, again) = (forum.turns(), forum.json("", code));
        assert_eq!(
            pick(&again, &["result_mode", "answer", "usage"]),
            pick(&result, &["result_mode", "answer", "usage"])
        );
        assert_eq!(forum.turns(), turns);
    }
}

#[test]
fn required_research_must_be_reported_and_its_sources_are_shown() {
    let forum = Forum::new();
    let researched = |_: &Call| {
        let research = json!({"status": "sourced", "sourced_facts": [{"fact": "Fields are quoted.", "source": "RFC 4180"}]});
        say(
            json!({"kind": "discuss_review", "outcome": "implement", "rationale": "Standard.", "research": research}),
        )
    };
    forum.world.agent("rev", researched);
    forum
        .run("--discuss-research required")
        .exits(6)
        .says("it reports no research");
    assert!(
        forum.world.calls("rev")[0]
            .prompt
            .contains("Research is required")
    );
    forum.world.agent("rev2", researched);
    assert_eq!(
        forum.json("--discuss-research required", 0)["sourced_facts"],
        json!(["Fields are quoted. (RFC 4180)"])
    );
}

#[test]
fn the_host_debates_through_a_folder() {
    let forum = Forum::new();
    forum.world.settings("");
    let result = forum.json("--reviewers rev host", 5);
    assert_eq!(
        pick(
            &result,
            &[
                "state",
                "stop_reason",
                "completed_reviewers",
                "pending_reviewers"
            ]
        ),
        json!(["pending", "host", ["rev"], ["Host"]])
    );
    assert_eq!(forum.json("", 5)["request_dir"], result["request_dir"]);
    forum
        .hand_in(
            &result,
            json!({"kind": "discuss_review", "outcome": "maybe"}),
        )
        .exits(1)
        .says("`outcome`");
    let reply = json!({"kind": "discuss_review", "outcome": "implement", "rationale": "Agreed."});
    let handed_in = forum.hand_in(&result, reply).exits(0).json();
    let result = forum.world.run(next_command(&handed_in)).exits(0).json();
    assert_eq!(
        pick(&result, &["state", "outcome", "request_dir"]),
        json!(["concluded", "implement", null])
    );
    assert_eq!(forum.turns(), "rev1");
}

#[test]
fn the_host_analyzes_through_a_folder() {
    let forum = Forum::new();
    forum
        .world
        .agent("rev", |_| answer("Use commas."))
        .agent("rev2", |_| answer("Commas, please."));
    let result = forum.json(&ANSWER_MODE.replace("judge", "host"), 5);
    assert_eq!(
        pick(&result, &["state", "outcome"]),
        json!(["pending", null])
    );
    let evidence = ["rev", "rev2"].map(|name| json!({"reviewer": name, "supports": "commas"}));
    let reply = json!({"kind": "discuss_semantic_comparison", "classification": "equivalent", "shared_recommendation": "Commas.", "evidence": evidence});
    let handed_in = forum.hand_in(&result, reply).exits(0).json();
    assert_eq!(
        forum.world.run(next_command(&handed_in)).exits(0).json()["answer"],
        "Commas."
    );

    forum
        .status()
        .says("Discussion: 1 round complete; finished. Agreed answer.\n\nAnswer\n  Commas.");
    let status = forum.world.json("status --issue 8", 0);
    assert_eq!(
        pick(&status["discussion"], &["done", "outcome", "answer"]),
        json!([true, "answer", "Commas."])
    );
}

#[test]
fn a_proposal_too_long_for_a_title_is_filed_whole_and_too_many_are_not_filed() {
    let forum = Forum::new();
    let long = format!(
        "Write the encoder.\n\n{}",
        "It quotes fields. ".repeat(30).trim_end()
    );
    let reply = say(
        json!({"kind": "discuss_review", "outcome": "split", "rationale": "Big.", "split_proposals": [long, "Docs", "docs!"]}),
    );
    forum.world.agent("rev", move |_| reply.clone());
    let flags = "--reviewers rev --materialize-split-issues";
    let refused = forum.json(&format!("{flags} --flat-child-limit 1"), 2);
    assert_eq!(
        pick(&refused, &["outcome", "error"]),
        json!(["split", "the split has 2 stages, and the limit is 1"])
    );
    assert_eq!(forum.github.titles().len(), 1);
    assert_eq!(
        each(&forum.json(flags, 0)["split_issues"], "number"),
        json!([9, 10])
    );
    assert!(forum.github.issue(9).body.contains(&long));
}

#[test]
fn an_issue_that_is_closed_during_a_round_gets_no_further_one() {
    let forum = Forum::new();
    let github = forum.github.clone();
    forum.world.agent("rev2", move |call| {
        github.hub().issue(8).closed = true;
        wary(call)
    });
    assert_eq!(forum.json("", 1)["error"], "acme/app#8 is closed");
    forum.github.hub().issue(8).closed = false;
    forum.world.agent("rev2", wary);
    assert_eq!(
        (&forum.json("", 0)["outcome"], forum.turns().as_str()),
        (&json!("split"), "rev1 rev2 rev21 rev22")
    );
}

#[test]
fn a_comment_that_landed_twice_counts_once_and_its_copy_is_deleted() {
    let forum = Forum::new();
    forum.json("", 0);
    let comments = forum.comments();
    comments
        .iter()
        .for_each(|body| forum.github.say(forum.number, "alice", body));
    assert_eq!(forum.json("", 0)["round_number"], 2);
    assert_eq!(forum.comments(), comments);
}

/// A part of the crash matrix. Returns false once there is no Nth moment.
fn survives_kill_at(fatal: usize, is_fresh_runner: bool) -> bool {
    let mut forum = Forum::new();
    forum.world.agent("judge", |_| {
        say(json!({"kind": "discuss_agenda", "consensus": ["It is useful."]}))
    });
    let trap = Trap::set(&forum.world, Some(&forum.github), fatal);
    let flags = "--discuss-analyzer judge --materialize-split-issues";
    if let Some(undisturbed) = trap.run(&format!("discuss {} {flags}", forum.number)) {
        undisturbed.exits(0);
        return false;
    }
    let (moment, posted) = (trap.moment(), forum.github.records_on(forum.number));
    if is_fresh_runner {
        let fresh = forum.world.root.join("fresh").display().to_string();
        forum.world.set("AGENT_LOOP_STATE_DIR", &fresh);
    }
    let result = forum.json(flags, 0);

    assert_eq!(each(&result["split_issues"], "number"), json!([9, 10]));
    assert_eq!(
        (
            forum.github.titles().len(),
            forum.github.issue(forum.number).sub_issues
        ),
        (3, vec![9, 10])
    );
    assert_eq!(
        (
            forum.github.ledger_on(forum.number).as_str(),
            forum.comments().len()
        ),
        (TWO_ROUNDS, 7)
    );
    let times_asked = |agent: &str, round: u64| {
        forum
            .world
            .calls(agent)
            .iter()
            .filter(|it| it.round() == round)
            .count()
    };
    // Debaters speak at once, so one may be cut off by another's moment. What was posted is never asked again.
    for record in posted.iter().filter(|record| record["role"] == "debater") {
        let (agent, round) = (record["agent"].as_str(), record["round_number"].as_u64());
        assert_eq!(
            agent
                .zip(round)
                .map(|(agent, round)| times_asked(agent, round)),
            Some(1)
        );
    }
    if !is_fresh_runner {
        assert_eq!(
            times_asked("judge", 1),
            1 + usize::from(moment.contains("judge"))
        );
    }
    true
}

#[test]
fn a_discussion_survives_a_kill_at_every_moment() {
    at_every_moment(30, |fatal| survives_kill_at(fatal, false));
}

#[test]
fn a_fresh_runner_goes_on_with_a_discussion_from_what_was_posted() {
    // Only what was posted matters here, and that changes at few of the moments.
    at_every_moment(10, |place| survives_kill_at(place * 3, true));
}

#[test]
fn a_dry_run_and_bad_input_call_no_agent_and_write_nothing() {
    let forum = Forum::new();
    forum
        .run("--dry-run")
        .exits(0)
        .says("would ask rev, rev2 for a vote in round 1");
    forum
        .run("--discuss-analyzer codex")
        .exits(1)
        .says("not an executable on PATH");
    forum
        .run("--discuss-analyzer jugde")
        .exits(2)
        .says("did you mean `judge`?");
    forum
        .run("--max-rounds 3")
        .exits(2)
        .says("use --discuss-max-rounds");
    forum
        .run("--test-command true")
        .exits(2)
        .says("no use for --test-command");
    forum
        .run("--coder dev")
        .exits(2)
        .says("name each debater with --reviewer");
    forum
        .run("--base nowhere")
        .exits(1)
        .says("has no branch `nowhere`");
    forum
        .run("--discuss-research always")
        .exits(2)
        .says("none, auto, required");
    forum
        .world
        .run("discuss 7")
        .exits(2)
        .says("is a pull request, not an issue");
    forum
        .github
        .say(forum.number, "alice", "<!-- AGENT_LOOP_META: v1_broken -->");
    forum.run("").exits(1).says("damaged");
    forum.github.hub().issue(forum.number).locked = true;
    forum.run("").exits(1).says("is locked");
    forum.github.hub().issue(forum.number).closed = true;
    forum.run("").exits(1).says("is closed");
    assert_eq!((forum.turns().as_str(), forum.writes()), ("", 0));
}

#[test]
fn a_discussion_is_listed_with_the_runs_of_this_machine() {
    let forum = Forum::new();
    let result = forum.run("--json").json();
    let listed = &forum.world.json("status --all", 0)["discussions"];
    for key in ["target", "state", "stop_reason", "round_number"] {
        assert_eq!(each(listed, key), json!([result[key]]));
    }
    forum
        .world
        .run("status --all")
        .exits(0)
        .says("discussion, round 2");
    assert_eq!(
        each(&forum.world.serve().get("/api/runs")["runs"], "target"),
        json!([result["target"]])
    );
}
