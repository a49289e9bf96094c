//! `pr`, `pr-round` and `pr-fix`.

use crate::support::*;

#[test]
fn the_loop_runs_on_a_pull_request_and_any_machine_can_see_it() {
    let mut world = World::new();
    let github = world.github();
    let result = world.json("pr 7", 0);
    assert_eq!(
        (github.ledger().as_str(), &result["head_sha"]),
        ("reviewer1 coder2 reviewer2", &json!(github.head()))
    );
    assert_eq!(
        (
            github.origin.git("show feature:calc.py").as_str(),
            world.read("calc.py").as_str()
        ),
        (FIXED.trim_end(), BUGGY)
    );
    assert!(
        result["merge_command"]
            .as_str()
            .unwrap()
            .ends_with(&github.head())
    );

    github.hub().requests.clear();
    let elsewhere = world.root.join("elsewhere").display().to_string();
    world.settings("");
    world
        .set("AGENT_LOOP_STATE_DIR", &elsewhere)
        .at("home")
        .run("pr https://github.com/acme/app/pull/7")
        .exits(0);
    assert_eq!(
        (world.turns().as_str(), github.hub().requests.len()),
        ("rev1 dev1 rev2", 1)
    );
}

#[test]
fn records_are_written_as_the_other_tool_reads_them() {
    let mut world = World::new();
    let github = world.github();
    world
        .agent("rev2", |call| {
            if call.round() == 1 {
                call.raise(&[sign_bug()])
            } else {
                call.approve()
            }
        })
        .run("pr 7 --reviewers rev rev2 --test-command true")
        .exits(0);
    let (ours, shared): (Vec<Value>, Vec<Value>) = github
        .records()
        .into_iter()
        .partition(|meta| meta["flow"] == "ext");
    assert_eq!(
        (each(&json!(ours), "role"), each(&json!(shared), "role")),
        (
            json!(["gate", "gate"]),
            json!(["reviewer", "reviewer", "coder", "reviewer", "reviewer"])
        )
    );
    assert_eq!(
        (
            &shared[1]["new_items"][0]["item_id"],
            &shared[1]["ext"]["same_as"]
        ),
        (&json!("item-2"), &json!({"item-2": "item-1"}))
    );
    assert!(
        shared[2..]
            .iter()
            .all(|meta| meta["prior_items"] == shared[2]["prior_items"]
                && meta["subject"] == github.head()
                && meta["ext"]["version"] == 1)
    );
    assert_eq!(
        shared[3]["dispositions"],
        json!([{"item_id": "item-1", "reviewer": shared[3]["agent"], "disposition": "resolved", "note": "I checked."}])
    );
    let body = github
        .hub()
        .comments
        .iter()
        .rfind(|comment| comment.body.ends_with("-- rev"))
        .unwrap()
        .body
        .clone();
    let expected = "**Review verdict:** Approved\n\n<details><summary>rev, round 2: 1 closed</summary>\n\nRead it.\n\n### Prior unresolved item dispositions\n- [item-1] add() subtracts -> resolved: I checked.\n\n### Scope\n";
    assert!(
        body.starts_with(expected)
            && body.ends_with(" -->\n<!-- AGENT_STATE: approved -->\n-- rev"),
        "{body}"
    );
}

#[test]
fn the_two_halves_make_the_loop() {
    let mut world = World::new();
    let github = world.github();
    let early = world.run("pr-fix --pr 7").exits(0).json();
    assert!(
        early["state"] == "noop"
            && early["reason"]
                .as_str()
                .unwrap()
                .contains("no complete round")
    );
    let (head, round) = (
        github.head(),
        world.run(next_command(&early)).exits(0).json(),
    );
    assert_eq!(
        (&round["state"], &round["stop_reason"]),
        (&json!("blocking"), &Value::Null)
    );
    world.run("pr-round --pr 7 --exit-code").exits(4);
    assert_eq!(
        world
            .run("pr-fix --pr 7 --reviewers rev dev")
            .exits(0)
            .json()["state"],
        "noop"
    );
    let fix = world.run(next_command(&round)).exits(0).json();
    assert_eq!(
        (
            &fix["previous_head_sha"],
            &fix["head_sha"],
            &fix["addressed_item_count"]
        ),
        (&json!(head), &json!(github.head()), &json!(1))
    );
    assert_eq!(world.run("pr-fix --pr 7").exits(0).json()["state"], "noop");
    assert_eq!(
        world.run(next_command(&fix)).exits(0).json()["ready_to_merge"],
        true
    );
    assert_eq!(
        (
            &world.run("pr-fix --pr 7").exits(0).json()["state"],
            world.turns().as_str()
        ),
        (&json!("noop"), "rev1 dev1 rev2")
    );
}

#[test]
fn in_a_step_a_failed_gate_leaves_the_state_alone() {
    let mut world = World::new();
    world.github();
    world.agent("rev", Call::approve);
    for (command, has_error) in [("false", false), ("no-such-runner", true)] {
        let result = world
            .run(&format!("pr-round --pr 7 --test-command {command}"))
            .exits(0)
            .json();
        assert_eq!(
            (
                &result["state"],
                &result["ready_to_merge"],
                result["tests"]["error"].is_string()
            ),
            (&json!("approved"), &json!(false), has_error)
        );
        world.run("verify --pr 7").exits(4);
    }
}

#[test]
fn a_colleagues_push_during_the_fix_is_merged_in_and_reviewed() {
    let mut world = World::new();
    let github = world.github();
    let colleague = github.clone();
    world.agent("dev", move |call| {
        colleague.push("feature", &[("theirs.txt", "Theirs.\n")]);
        honest_coder(call)
    });
    assert_eq!(world.json("pr 7", 0)["head_sha"], github.head());
    assert_eq!(
        github.origin.git("show feature:theirs.txt feature:calc.py"),
        format!("Theirs.\n{}", FIXED.trim_end())
    );
    assert!(world.calls("rev")[1].prompt.contains("+Theirs."));
}

#[test]
fn a_rewritten_or_conflicting_branch_is_left_alone_and_our_fix_kept_aside() {
    for parent in ["main", "feature"] {
        let mut world = World::new();
        let github = world.github();
        let colleague = github.clone();
        world.agent("dev", move |call| {
            colleague.push(
                parent,
                &[("calc.py", "def add(a, b):\n    return sum([a, b])\n")],
            );
            honest_coder(call)
        });
        let ran = world.run("pr 7").exits(0).says("is kept aside");
        assert!(
            github.origin.git("show feature:calc.py").contains("sum(")
                && github.ledger() == "reviewer1 reviewer2"
        );
        world.git(
            ran.stderr
                .split_once("To take it: git ")
                .unwrap()
                .1
                .split_once(" &&")
                .unwrap()
                .0,
        );
        assert_eq!(world.git("show FETCH_HEAD:calc.py"), FIXED.trim_end());
    }
}

#[test]
fn a_push_during_the_review_loses_no_finding_and_inherits_no_approval() {
    let mut world = World::new();
    let colleague = world.github();
    world.agent("rev2", move |call| {
        if call.round() == 1 {
            colleague.push("feature", &[("theirs.txt", "Theirs.\n")]);
        }
        call.approve()
    });
    world.run("pr 7 --reviewers rev rev2").exits(0);
    assert_eq!(
        world
            .calls("rev2")
            .iter()
            .map(|call| call.request["open_items"].to_string())
            .collect::<Vec<_>>(),
        ["[]", "[\"item-1\"]", "[\"item-1\"]"]
    );
}

#[test]
fn a_retargeted_pull_request_is_reviewed_again() {
    let mut world = World::new();
    world.git("branch stack");
    world.commit(&[("calc.py", FIXED)]);
    let github = world.github();
    github.hub().pull = json!({"baseRefName": "stack"});
    world.run("pr 7").exits(0);
    github.hub().pull = json!({});
    world
        .run("verify --pr 7")
        .exits(4)
        .says("another merge base");
    world.run("pr 7").exits(0);
    assert_eq!(world.turns(), "rev1 rev2");
}

fn from_fork(world: &mut World) -> GitHub {
    let github = world.github();
    github.origin.git("update-ref refs/pull/7/head feature");
    github.hub().pull = json!({"isCrossRepository": true});
    world.agent("gate", |call| {
        format!("echo {} >> \"$HOME/gate\"", call.read("theirs.txt"))
    });
    github
}

#[test]
fn a_forks_code_runs_only_when_trusted() {
    let mut world = World::new();
    let github = from_fork(&mut world);
    let result = world.json("pr 7 --test-command gate --verify-findings", 4);
    assert!(world.turns() == "rev1" && !world.root.join("home/gate").exists());
    assert!(next_command(&result).ends_with(&format!("--trust-fork={}", github.head())));
    assert_eq!(world.run("pr-fix --pr 7").exits(0).json()["state"], "noop");
    // `refs/pull/7/head` stays behind, as it can on GitHub.
    assert_eq!(
        world.run(next_command(&result)).exits(0).json()["head_sha"],
        github.head()
    );
}

#[test]
fn trust_in_a_fork_does_not_cover_its_next_push() {
    let mut world = World::new();
    let stranger = from_fork(&mut world);
    world.agent("dev", move |call| {
        stranger.push("feature", &[("theirs.txt", "hostile")]);
        honest_coder(call)
    });
    let result = world.json("pr 7 --trust-fork --test-command gate", 5);
    assert_eq!(
        (
            &result["state"],
            &result["ready_to_merge"],
            world.at("home").read("gate").as_str()
        ),
        (&json!("approved"), &json!(false), "\n")
    );
}

#[test]
fn inline_comments_are_posted_once_and_resolved_when_their_item_closes() {
    let mut world = World::new();
    let github = world.github();
    let off_the_diff =
        json!({"severity": "high", "title": "Undocumented", "file": "README.md", "line": 1});
    world.agent("rev", move |call| {
        if call.round() == 1 {
            call.raise(&[sign_bug(), off_the_diff.clone()])
        } else {
            call.approve()
        }
    });
    github.intercept(|request, when| {
        (request.path.ends_with("/reviews") && when == When::After).then_some(Fault::Drop)
    });
    world.run("pr-round --pr 7 --inline-comments").exits(0);
    world.run("pr-round --pr 7 --inline-comments").exits(0);
    let places = || {
        github
            .hub()
            .threads
            .iter()
            .map(|it| format!("{}:{} {}", it["path"], it["line"], it["resolved"]))
            .collect::<Vec<_>>()
    };
    assert_eq!(places(), ["\"calc.py\":2 false"]);
    let late_copy = github.hub().threads[0].clone();
    github.hub().threads.push(late_copy);
    world.run("pr 7 --inline-comments").exits(0);
    assert_eq!(places(), ["\"calc.py\":2 true"]);
}

#[test]
fn a_refused_fix_is_not_pushed_once_its_item_is_dismissed() {
    let mut world = World::new();
    let github = world.github();
    let head = github.head();
    github.origin.git("symbolic-ref HEAD refs/heads/main");
    github
        .origin
        .git("config receive.hideRefs refs/heads/feature");
    world.run("pr 7").exits(1).says("the fix is kept");
    world
        .run("decide --pr 7 --dismiss 1 --reason Meant.")
        .exits(0);
    github.origin.git("config --unset receive.hideRefs");
    world.run("pr 7").exits(0).says("kept aside");
    assert_eq!(github.head(), head);
}

#[test]
fn suggested_commands_lead_on_and_pass_no_trust_along() {
    let mut world = World::new();
    let github = from_fork(&mut world);
    let flags = format!("'--trust-fork={}' --trusted-author bob", github.head());
    world
        .run("pr-round --pr 7 --trust-fork --trusted-author bob")
        .exits(0);
    assert_eq!(
        next_command(&world.json("status --pr 7", 0)),
        format!("pr-fix --pr 7 {flags} --repo acme/app")
    );
    assert_eq!(
        next_command(&world.json("verify --pr 7 --reviewers rev dev --trusted-author bob", 4)),
        "pr 7 --repo acme/app --trusted-author bob --reviewers rev dev"
    );
    world
        .run("decide --pr 7 --dismiss 1 --reason Meant.")
        .exits(0);
    let failed = world
        .run("pr-round --pr=7 --trust-fork --trusted-author bob --test-command false")
        .exits(0)
        .json();
    assert_eq!(
        next_command(&failed),
        format!("pr 7 {flags} --test-command false --repo acme/app")
    );
}
