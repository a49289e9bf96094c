//! Dividing a plan into issues, and working through them.

use crate::support::*;

const DECOMPOSE: &str = "decompose --issue 8 --plan-file ../plan.md";

fn planned() -> (World, GitHub) {
    let (world, github) = world_with_issue();
    world.write("../plan.md", GOOD_PLAN);
    (world, github)
}

fn plans_in_stages(call: &Call) -> String {
    let mut plan = call.plan_json(GOOD_PLAN);
    plan["child_stages"] = json!([{"title": "Encoder", "summary": "The library."}, {"title": "Flag", "summary": "The option."}]);
    if call.kind() == "plan_state" {
        say(plan)
    } else {
        honest_coder(call)
    }
}

#[test]
fn a_structured_plan_keeps_its_stages_however_it_was_typed() {
    const PLAN: &str = r#"{"summary": "S.", "plan_steps": ["Add."], "child_stages": [{"title": "Flag", "summary": "F."}]}"#;
    let (world, _github) = planned();
    for plan in [
        format!("```json\n{PLAN}\n```\n"),
        format!("// Mine\n{PLAN}"),
        PLAN.replace("]}", "],}"),
    ] {
        world.write("../plan.md", plan);
        let result = world.run(&format!("{DECOMPOSE} --dry-run")).exits(0).json();
        assert_eq!(each(&result["phases"], "title"), json!(["Flag"]));
    }
    world.write("../plan.md", PLAN.replace("], ", "] "));
    world
        .run(DECOMPOSE)
        .exits(1)
        .says("is not valid JSON")
        .says("line 1");
}

#[test]
fn phases_become_linked_issues_once() {
    let (world, github) = planned();
    let result = world.run(DECOMPOSE).exits(0).json();
    assert_eq!(
        (
            &result["phase_count"],
            &result["reused"],
            each(&result["phases"], "issue_number")
        ),
        (&json!(2), &json!(false), json!([9, 10]))
    );
    assert_eq!(
        github.titles(),
        [
            "Adding",
            "Phase 1: Write add (from #8)",
            "[Human] Phase 2: Announce it (from #8)"
        ]
    );
    assert!(
        github
            .issue(10)
            .body
            .starts_with("Phase 2 of 2 of #8. It waits for #9. A person must do this")
    );
    assert_eq!(
        (github.issue(8).sub_issues, &github.shown(8)[2]),
        (
            vec![9, 10],
            &"### Phases\n\n1. #9\n2. #10\n\n-- agent-loop".into()
        )
    );
    let writes = github.writes();
    assert_eq!(world.run(DECOMPOSE).exits(0).json()["reused"], true);
    assert_eq!((world.turns().as_str(), github.writes()), ("dev0", writes));

    world.write("../plan.md", format!("{GOOD_PLAN}!"));
    for command in [DECOMPOSE, "implement --issue 8 --plan-file ../plan.md"] {
        world.run(command).exits(1).says("has open phases: #9, #10");
    }
    (9..=10).for_each(|number| github.hub().issue(number).closed = true);
    assert_eq!(
        each(
            &world.run(DECOMPOSE).exits(0).json()["phases"],
            "issue_number"
        ),
        json!([11, 12])
    );
}

#[test]
fn typed_stages_need_no_agent_and_no_sub_issues() {
    let (world, github) = world_with_issue();
    github.intercept(|request, _| {
        request
            .path
            .contains("sub_issues")
            .then(|| Fault::status(404))
    });
    world
        .agent("dev", plans_in_stages)
        .run("issue 8 --plan-first")
        .exits(0);
    world
        .run("decompose --issue 8 --dry-run")
        .exits(0)
        .says(r#"file phase 2, \"Flag\""#);
    world
        .run("issue 8 --plan-first --plan-execution-mode decompose-only")
        .exits(0)
        .says("not linked as sub-issues")
        .says("The plan has 2 phases");
    assert_eq!(
        (world.turns().as_str(), github.titles().len()),
        ("dev0 rev1", 3)
    );
    assert!(github.issue(9).body.contains(GOOD_PLAN));
}

#[test]
fn phases_that_will_not_do_create_nothing_and_are_asked_for_afresh() {
    let (world, github) = planned();
    let long = "x".repeat(250);
    let mut unmet = phases(&[("a", "agent-pr"), ("b", "agent-pr")]);
    unmet["phases"][1]["depends_on"] = json!(["c"]);
    for (reply, code, problem) in [
        (
            phases(&[("a", "agent-pr"), ("b", "agent-pr"), ("c", "agent-pr")]),
            2,
            "raise --flat-child-limit",
        ),
        (
            phases(&[("a", "agent-pr"), (&long, "agent-pr")]),
            1,
            "the limit is 256",
        ),
        (unmet, 1, "which is not an earlier phase"),
    ] {
        world
            .agent("dev", move |_| say(&reply))
            .run(&format!("{DECOMPOSE} --flat-child-limit 2"))
            .exits(code)
            .says(problem);
        assert_eq!((github.titles().len(), github.shown(8).len()), (1, 1));
    }
    world.agent("dev", honest_coder).run(DECOMPOSE).exits(0);
}

#[test]
fn phases_are_implemented_in_order_up_to_a_persons() {
    let (world, github) = planned();
    let step = || {
        world
            .run("implement --issue 8 --plan-file ../plan.md --by-phase")
            .exits(0)
            .json()
    };
    let first = step();
    assert_eq!(
        (&first["state"], &first["pr"], &first["phase"]["index"]),
        (&json!("implemented"), &json!(11), &json!(1))
    );
    assert!(github.issue(11).body.starts_with("Fixes #9\nRefs #8"));
    assert_eq!(
        (&step()["state"], &step()["decomposition_reused"]),
        (&json!("handoff-exists"), &json!(true))
    );
    world.run("pr-round --pr 11").exits(0);
    assert!(
        [&world.calls("dev")[1], &world.calls("rev")[0]]
            .iter()
            .all(|call| call.prompt.contains("# The plan, as"))
    );
    // As after a merge into another branch than the default, the phase's issue stays open.
    github.hub().issue(11).merged = true;
    github.hub().issue(11).closed = true;
    world
        .run("implement --issue 9")
        .exits(0)
        .says("#11 is merged into main");
    assert_eq!(
        (&step()["state"], &step()["phase"]["issue_number"]),
        (&json!("stopped"), &json!(10))
    );
    github.hub().issue(10).closed = true;
    assert_eq!(
        (&step()["state"], world.turns().as_str()),
        (&json!("completed"), "dev0 dev0 rev1")
    );
}

#[test]
fn a_stage_of_a_split_closes_its_own_issue_and_is_held_to_the_plan() {
    let (world, github) = world_with_issue();
    world.agent("dev", plans_in_stages);
    assert_eq!(
        each(
            &world.json("issue 8 --plan-first --materialize-split-issues", 0)["split_issues"],
            "number"
        ),
        json!([9, 10])
    );
    world
        .run("issue 8 --split-stage 1")
        .exits(2)
        .says("one of its stages: 9, 10");
    world.run("issue 8 --plan-first --implement-after-approval --materialize-split-issues --split-stage 10").exits(0);
    assert_eq!(
        github.titles(),
        [
            "Adding",
            "[#8 stage] Encoder",
            "[#8 stage] Flag",
            "[#8 stage] Flag"
        ]
    );
    assert!(
        github.issue(11).body.starts_with("Fixes #10\nRefs #8")
            && world.calls("rev")[1]
                .prompt
                .contains("as its reviewers approved it")
    );
}

#[test]
fn an_issue_that_landed_twice_is_closed() {
    let (world, github) = planned();
    let hub = github.clone();
    github.intercept(move |request, when| {
        if when == When::After
            && request.body["title"]
                .as_str()
                .is_some_and(|title| title.starts_with("Phase 1"))
        {
            let copy = hub.issue(9);
            hub.hub().open(copy);
        }
        None
    });
    assert_eq!(
        each(
            &world.run(DECOMPOSE).exits(0).json()["phases"],
            "issue_number"
        ),
        json!([9, 11])
    );
    assert!(github.issue(10).closed && github.titles().len() == 3);
}
