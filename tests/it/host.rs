//! The host's seat, and runs that outlive their caller.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, mpsc};

use crate::support::*;

fn request_dir(result: &Value) -> PathBuf {
    result["request_dir"].as_str().unwrap_or_default().into()
}

fn read(dir: &Path, name: &str) -> String {
    std::fs::read_to_string(dir.join(name)).unwrap_or_default()
}

/// Answers as `behaviour` would, from the folder alone. As the coder it also commits, and pushes if told to.
fn answer(world: &World, dir: &Path, behaviour: fn(&Call) -> String) {
    let (request, prompt): (Value, _) = (
        serde_json::from_str(&read(dir, "request.json")).unwrap_or_default(),
        read(dir, "prompt.md"),
    );
    let branch = prompt
        .split_once("he branch `")
        .and_then(|(_, rest)| rest.split('`').next());
    let remote = world.root.join("app.git").display().to_string();
    match (branch, request["kind"].as_str()) {
        (Some(branch), Some("issue_implementation")) => {
            drop(world.git(&format!("checkout -qB {branch} main")))
        }
        (Some(branch), _) => drop(world.git(&format!("pull -q {remote} {branch}"))),
        _ => {}
    }
    let variables = [(
        "PWD".into(),
        request["workdir"].as_str().unwrap_or_default().into(),
    )]
    .into();
    let call = Call {
        agent: "host".into(),
        args: Vec::new(),
        variables,
        prompt: prompt.clone(),
        request,
    };
    world.write(
        dir.join("host-review.md"),
        behaviour(&call)
            .replace("cat <<'END_OF_REPLY'", "")
            .replace("END_OF_REPLY", ""),
    );
    if call.request["role"] == "coder" {
        world.commit(&[]);
        branch.iter().for_each(|branch| {
            drop(world.git(&format!("push -q {remote} HEAD:refs/heads/{branch}")))
        });
    }
}

/// Follows `next_command` until there is none, or it begins with `until`. Returns the last result and the kinds asked for.
fn follow(world: &World, command: &str, until: &str) -> (Value, String) {
    let (mut command, mut kinds) = (command.to_owned(), Vec::new());
    for _ in 0..40 {
        let result = world.run(&command).json();
        assert!(result["error"].is_null(), "{command}: {result:#}");
        if result["request_dir"].is_string() {
            let request: Value = serde_json::from_str(&read(&request_dir(&result), "request.json"))
                .unwrap_or_default();
            kinds.push(request["kind"].as_str().unwrap_or_default().to_owned());
            answer(
                world,
                &request_dir(&result),
                if request["role"] == "reviewer" {
                    honest_reviewer
                } else {
                    honest_coder
                },
            );
        }
        if result["next_command"].is_null() || next_command(&result).starts_with(until) {
            return (result, kinds.join(" "));
        }
        command = next_command(&result).to_owned();
    }
    panic!("it does not end: {command}");
}

#[test]
fn a_host_plans_codes_and_fixes_by_following_the_results() {
    let (world, github) = world_with_issue();
    let (result, kinds) = follow(
        &world,
        "issue 8 --plan-first --implement-after-approval --coder host --json",
        "never",
    );
    assert_eq!(
        (&result["ready_to_merge"], kinds.as_str()),
        (
            &json!(true),
            "plan_state plan_revision issue_implementation coder_followup"
        )
    );
    assert_eq!(
        (world.turns().as_str(), github.ledger_on(9).as_str()),
        ("rev1 rev2 rev1 rev2", "coder1 reviewer1 coder2 reviewer2")
    );
    assert!(github.shown(9)[3].contains("### Addressed items\n- item-1"));
    assert_eq!(
        (
            &result["usage"]["scope"],
            &result["usage"]["totals"]["call_count"]
        ),
        (&json!("external-agents-only"), &json!(2))
    );
}

#[test]
fn a_host_reviews_a_plan_and_its_pull_request_through_the_aliases() {
    let (world, github) = world_with_issue();
    github.say(8, "bob", "Integers.\n-- Human Reviewer");
    let (result, kinds) = follow(
        &world,
        "run-plan-round --issue 8 --coder dev --reviewers claude rev --max-retries 0",
        "never",
    );
    assert_eq!(
        (&result["ready_to_merge"], &result["approved_reviewers"]),
        (&json!(true), &json!(["Claude", "rev"]))
    );
    assert_eq!(kinds, "plan_review plan_review pr_review pr_review");
    assert_eq!(
        each(&github.records_on(9).into(), "agent"),
        json!(["dev", "rev", "Claude", "dev", "rev", "Claude"])
    );
    for (name, copies) in [
        ("/plan.md", 2),
        ("pr-diff.diff", 2),
        ("approved-plan.md", 2),
        ("reconciliation.md", 2),
        ("requirements.md", 4),
        ("/schema.json", 4),
    ] {
        assert_eq!(world.state_files(name).len(), copies, "{name}");
    }
}

#[test]
fn a_host_takes_all_four_seats_of_work() {
    let world = World::new();
    world.git("checkout -q main");
    let (result, kinds) = follow(
        &world,
        "work 'Add numbers' --coder host --reviewers host --json",
        "never",
    );
    assert_eq!(
        kinds,
        "plan_state plan_review plan_revision plan_review issue_implementation pr_review coder_followup pr_review"
    );
    assert_eq!(
        (
            &result["stop_reason"],
            world.read("calc.py").as_str(),
            world.turns().as_str()
        ),
        (&json!("done"), FIXED, "")
    );
}

#[test]
fn a_host_divides_a_plan() {
    let (world, github) = world_with_issue();
    world.write("../plan.md", GOOD_PLAN);
    let (result, kinds) = follow(
        &world,
        "run-decompose --issue 8 --coder claude --plan-file ../plan.md",
        "implement",
    );
    assert_eq!(
        (
            &result["phase_count"],
            kinds.as_str(),
            github.titles().len()
        ),
        (&json!(2), "plan_decomposition", 3)
    );
}

#[test]
fn an_answer_is_bound_to_its_inputs_and_is_never_replaced() {
    let mut world = World::new();
    let github = world.github();
    let round = "pr-round --pr 7 --reviewers host rev --repo acme/app";
    let first = world.run(round).exits(0).json();
    assert_eq!(
        (
            &first["state"],
            &first["pending_reviewers"],
            &first["completed_reviewers"]
        ),
        (&json!("pending"), &json!(["Host"]), &json!(["rev"]))
    );
    assert_eq!(
        world.json("status --pr 7 --exit-code", 5)["request_dir"],
        first["request_dir"]
    );
    world
        .run(next_command(&first))
        .exits(1)
        .says("write your answer there");
    world.write(
        request_dir(&first).join("host-review.md"),
        "Looks fine to me",
    );
    world.run(next_command(&first)).exits(1).says("unusable");

    answer(&world, &request_dir(&first), Call::approve);
    github.push("feature", &[("calc.py", FIXED)]);
    world
        .run(next_command(&first))
        .exits(1)
        .says("the answer is refused");
    let second = world.run(round).exits(0).json();
    assert_ne!(second["request_dir"], first["request_dir"]);
    world.run(next_command(&first)).exits(1).says("overtaken");

    answer(&world, &request_dir(&second), Call::approve);
    let handed_in = world.at("home").run(next_command(&second)).exits(0).json();
    assert_eq!(
        (
            &handed_in["reviewer_name"],
            &handed_in["state"],
            next_command(&handed_in)
        ),
        (&json!("Host"), &json!("approved"), round)
    );
    answer(&world, &request_dir(&second), |call| {
        call.raise(&[sign_bug()])
    });
    world
        .run(next_command(&second))
        .exits(1)
        .says("never replaced");
    assert_eq!(
        (
            &world.run(round).exits(0).json()["state"],
            github.ledger().as_str()
        ),
        (&json!("approved"), "reviewer1 reviewer2 reviewer2")
    );
}

#[test]
fn an_answer_that_skips_a_requirement_or_meets_a_conflict_is_refused() {
    let mut world = World::new();
    let github = world.github();
    github.say(7, "bob", "Integers.\n-- Human Reviewer");
    let (pending, writes) = (world.json("pr 7 --reviewers host", 5), github.writes());
    answer(&world, &request_dir(&pending), |_| {
        say(json!({"kind": "pr_review", "state": "approved", "summary": "Fine."}))
    });
    world
        .run(next_command(&pending))
        .exits(1)
        .says("says nothing of hr-");

    answer(&world, &request_dir(&pending), Call::approve);
    github.push_to("main", "main", &[("calc.py", "other\n")]);
    world
        .run(next_command(&pending))
        .exits(1)
        .says("the answer is refused");
    assert_eq!(github.writes(), writes);
}

#[test]
fn an_answer_on_a_working_tree_is_refused_once_that_changes() {
    let world = World::new();
    world.write("new.txt", "a");
    let pending = world.json("review --uncommitted --reviewers host", 5);
    answer(&world, &request_dir(&pending), Call::approve);
    world.write("new.txt", "b");
    world
        .run(next_command(&pending))
        .exits(1)
        .says("the answer is refused");
}

#[test]
fn a_subagent_that_planned_may_review_neither_the_plan_nor_the_code() {
    let world = World::new();
    world.git("checkout -q main");
    let turn = |behaviour: fn(&Call) -> String, agent: &str| {
        let pending = world.json("work 'Add numbers' --planner host --reviewers host", 5);
        answer(&world, &request_dir(&pending), behaviour);
        world.run(&format!("{} --agent-id {agent}", next_command(&pending)))
    };
    turn(honest_coder, "first").exits(0);
    turn(Call::approve, "first").exits(1).says("may not review");
    turn(Call::approve, "second").exits(0);
    world.run("decide --confirm-plan").exits(0);
    turn(Call::approve, "first").exits(1).says("may not review");
    turn(Call::approve, "second").exits(0);
}

#[test]
fn a_host_coder_may_just_commit_and_rerun() {
    let world = World::new();
    let pending = world.json("review --coder host", 5);
    world.write(
        request_dir(&pending).join("host-review.md"),
        r#"{"summary": "Done.", "addressed_items": ["item-1"]}"#,
    );
    world
        .run(next_command(&pending))
        .exits(1)
        .says("there is no new commit");
    world.commit(&[("calc.py", FIXED)]);
    let result = world.json("review --coder host", 0);
    assert_eq!(
        (&result["rounds"][1]["fix"]["coder"], world.turns().as_str()),
        (&json!("Host"), "rev1 rev2")
    );
}

#[test]
fn a_detached_run_outlives_its_caller_and_is_waited_for_within_a_bound() {
    let mut world = World::new();
    let github = world.github();
    let (release, held) = mpsc::channel::<()>();
    let held = Mutex::new(held);
    world.agent("rev", move |call| {
        held.lock()
            .unwrap()
            .recv()
            .map(|()| call.approve())
            .unwrap()
    });
    world
        .run("pr-round --pr 99 --detach")
        .exits(1)
        .says("\"error\"");
    let detached = world.run("pr-round --pr 7 --detach").exits(0).json();
    let wait = next_command(&detached);
    assert_eq!(
        world
            .run(&wait.replace("--wait", "--wait 0.05"))
            .exits(0)
            .json()["detached"],
        true
    );
    assert!(world.json("status --pr 7 --wait 0.05", 0)["running"].is_number());
    world.run("pr-round --pr 7").exits(6);

    release.send(()).unwrap();
    let status = world.json("status --pr 7 --wait", 0);
    assert_eq!(
        (&status["state"], &status["running"]),
        (&json!("approved"), &Value::Null)
    );
    assert_eq!(
        (
            &world.run(wait).exits(0).json()["pr"],
            github.ledger().as_str()
        ),
        (&json!(7), "reviewer1")
    );
}
