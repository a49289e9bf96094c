//! One change is reviewed once.

use super::*;

fn reviews(world: &World) -> usize {
    world.calls("rev").len()
}

/// `calc.py` is correct, and approved on `feature`.
fn approved(base: &[(&str, &str)]) -> World {
    let world = World::with_base(base);
    world.commit(&[("calc.py", FIXED)]);
    world.run("review").exits(0);
    world
}

#[test]
fn the_six_steps_of_a_day_take_one_call_and_another_machine_accepts_the_last() {
    let mut world = with_uncommitted(FIXED);
    world.agent("gate", |_| "exit 0".into());
    let flags = "--test-command gate";
    world.run(&format!("review --uncommitted {flags}")).exits(0);
    let carried = |world: &World, command: &str| {
        let result = world.json(&format!("{command} {flags}"), 0);
        assert_eq!(result["tests"]["passed"], true);
        let origin = result["carried_reviews"][0]["target"].clone();
        (origin, result["tests"]["checks"][0]["reused"] == true)
    };

    world.commit(&[]);
    let from_tree = json!("the working tree of feature in repo");
    assert_eq!(carried(&world, "review"), (from_tree, true));
    world.git("commit -q --amend -m Reworded");
    assert_eq!(carried(&world, "review"), (Value::Null, true));
    move_main(&world, &[("other.py", "x = 1\n")]);
    world.git("rebase -q main");
    assert_eq!(carried(&world, "review"), (Value::Null, false));
    world.git("branch -m renamed");
    assert_eq!(carried(&world, "review").0, "feature in repo");
    world.git("branch feature");
    let github = world.github();
    assert_eq!(carried(&world, "pr 7").0, "renamed in repo");
    assert_eq!(world.turns(), "rev1");
    assert!(
        github.hub().comments[0]
            .body
            .contains("is carried from round 1 of renamed")
    );

    let elsewhere = world.root.join("elsewhere").display().to_string();
    world.set("AGENT_LOOP_STATE_DIR", &elsewhere);
    world.run("verify --pr 7").exits(0);
    world.set("AGENT_LOOP_CARRY_REVIEWS", "false");
    world
        .run("verify --pr 7")
        .exits(4)
        .says("has not been reviewed");
}

#[test]
fn an_objection_carries_and_so_does_its_dismissal() {
    let mut world = World::new();
    world.run("review --review-only").exits(4);
    world.git("branch -m renamed");
    let result = world.json("review --review-only", 4);
    assert_eq!(
        titles(&result, "blocking_items"),
        json!(["add() subtracts"])
    );
    world.git("commit -q --amend -m Reworded");
    let result = world.json("review --review-only", 4);
    assert_eq!(
        each(&result["blocking_items"], "item_id"),
        json!(["item-1"])
    );

    world.run("decide --dismiss 1").exits(0);
    world.git("branch feature");
    let _github = world.github();
    let result = world.json("pr 7", 0);
    assert_eq!(
        titles(&result, "dismissed_items"),
        json!(["add() subtracts"])
    );
    assert_eq!(result["overruled"][0]["by"], "Test User");
    assert_eq!(world.turns(), "rev1");
    world.run("verify --pr 7").exits(0);
    world
        .run("decide --pr 7 --dismiss 1")
        .exits(2)
        .says("needs a reason");
}

#[test]
fn a_carried_objection_is_fixed_and_a_carried_fix_closes_it_elsewhere() {
    let mut world = World::new();
    let github = world.github();
    world.run("pr 7 --review-only").exits(4);
    world.run("review").exits(0);
    assert_eq!(world.turns(), "rev1 dev1 rev2");
    github.push("feature", &[("calc.py", FIXED)]);
    let result = world.json("pr 7", 0);
    assert_eq!(
        titles(&result, "resolved_items"),
        json!(["add() subtracts"])
    );
    assert_eq!(world.turns(), "rev1 dev1 rev2");
}

#[test]
fn each_of_two_reviewers_keeps_its_own_verdict_and_what_was_upheld_still_blocks() {
    let world = World::new();
    world
        .agent("rev", |call| {
            call.raise(&[finding("low", "A nit", "return a - b")])
        })
        .agent("rev2", Call::approve);
    let review = "review --review-only --reviewers rev rev2";
    world.run(review).exits(0);
    world.git("branch -m second");
    assert_eq!(
        titles(&world.json(review, 0), "follow_ups"),
        json!(["A nit"])
    );
    world.run("decide --uphold 1").exits(0);
    world.git("branch -m third");
    let result = world.json(review, 4);
    assert_eq!(result["approved_reviewers"], json!(["rev2"]));
    assert_eq!((reviews(&world), world.calls("rev2").len()), (1, 1));
}

#[test]
fn any_other_change_or_briefing_is_reviewed_again() {
    let amend = |world: &World| drop(world.git("commit -qa --amend -m Amended"));
    let rebase_onto = |world: &World, file: (&str, &str)| {
        move_main(world, &[file]);
        world.git("rebase -q main");
    };
    type Edit<'a> = &'a dyn Fn(&World);
    let cases: [(&str, Edit<'_>); 10] = [
        ("", &|world| {
            world.write("calc.py", FIXED.replace("a + b", "a + b "));
            amend(world);
        }),
        ("", &|world| {
            world.git("update-index --chmod=+x calc.py");
            world.git("commit -q --amend -m Mode");
            world.git("checkout -q .");
        }),
        ("", &|world| {
            drop(world.commit(&[("Cargo.lock", "named only")]))
        }),
        ("", &|world| rebase_onto(world, ("AGENTS.md", "Be strict."))),
        ("", &|world| {
            rebase_onto(world, (".gitattributes", "calc.py linguist-generated"))
        }),
        ("--instructions Locks", &amend),
        ("--reviewer rev:other", &amend),
        ("--fresh", &amend),
        ("--fresh", &|_| {}),
        ("", &|world| {
            world.settings("reviewers = ['rev']\ncarry_reviews = false");
            amend(world);
        }),
    ];
    for (number, (flags, change)) in cases.into_iter().enumerate() {
        let world = approved(&[]);
        change(&world);
        for _ in 0..2 {
            world.run(&format!("review --review-only {flags}")).exits(0);
            assert_eq!(reviews(&world), 2, "case {number}");
        }
    }
}

#[test]
fn an_excluded_file_is_part_of_the_change() {
    let world = World::new();
    let review = "review --exclude notes.txt";
    world.commit(&[("calc.py", FIXED), ("notes.txt", "One.")]);
    world.run(review).exits(0);
    world.git("branch -m renamed");
    world.run(review).exits(0).says("Carried");
    world.commit(&[("notes.txt", "Two.")]);
    world.run(review).exits(0);
    assert_eq!(reviews(&world), 2);
}

#[test]
fn a_base_that_touched_a_changed_file_is_shown_as_what_differs() {
    let lines = |first: &str, last: &str| format!("{first}\n{}{last}\n", "same\n".repeat(20));
    let world = approved(&[("list.txt", &lines("a", "z"))]);
    world.commit(&[("list.txt", &lines("a", "mine"))]);
    world.run("review").exits(0);
    move_main(&world, &[("unrelated.txt", "New.\n")]);
    world.git("merge -q --no-edit main");
    world
        .run("review --dry-run")
        .says("would carry rev's review");
    world.run("review").exits(0);
    assert_eq!(reviews(&world), 2);

    move_main(
        &world,
        &[
            ("list.txt", &lines("theirs", "z")),
            ("unrelated.txt", "Newer.\n"),
        ],
    );
    world.git("merge -q --no-edit main");
    world.run("review").exits(0);
    let prompt = &world.calls("rev")[2].prompt;
    assert!(
        prompt.contains("has a new base") && prompt.contains("+theirs"),
        "{prompt}"
    );
    assert!(!prompt.contains("Newer"));
}

#[test]
fn a_linked_issue_another_project_or_a_damaged_ledger_carries_nothing() {
    let mut world = approved(&[]);
    let github = world.github();
    let issue = github.open_issue("Add", "It must add.");
    github.hub().pull = json!({"body": format!("Fixes #{issue}")});
    world.run("pr 7").exits(0);
    assert_eq!(reviews(&world), 2);

    let world = approved(&[]);
    let other = world.at("other");
    other.write("README.md", "Another project.");
    other.git("init -q");
    other.commit(&[]);
    other.git("switch -qc feature");
    other.commit(&[("calc.py", FIXED)]);
    other.run("review").exits(0);
    assert_eq!(reviews(&world), 2);

    let world = approved(&[]);
    let ledger = &world.state_files("ledger.jsonl")[0];
    let text = std::fs::read_to_string(ledger).unwrap();
    world.write(ledger, text + "damage\n");
    world.git("branch -m renamed");
    world.run("review").exits(0);
    assert_eq!(reviews(&world), 2);
}

#[test]
fn a_rebuttal_is_read_even_after_a_reword() {
    let world = World::new();
    world.agent("dev", |call| call.dispute("It is meant to subtract."));
    world.agent("rev", |call| match call.round() {
        1 => call.raise(&[sign_bug()]),
        2 => "exit 1".into(),
        _ => call.approve(),
    });
    world.run("review").exits(6);
    world.git("commit -q --amend -m Reworded");
    world.run("review").exits(0);
    assert!(world.turns().ends_with("rev3"));
}

#[test]
fn a_dismissal_does_not_cover_the_same_words_on_another_line() {
    let world = World::new();
    world.commit(&[("calc.py", &format!("{BUGGY}{}{BUGGY}", "\n".repeat(20)))]);
    world.agent("rev", |call| {
        let at = |line: u32| {
            let mut bug = sign_bug();
            bug["line"] = line.into();
            bug
        };
        call.raise(&[at(2), at(24)])
    });
    world.run("review --review-only").exits(4);
    world.run("decide --dismiss 1").exits(0);
    world.git("branch -m renamed");
    let result = world.json("review --review-only", 4);
    assert_eq!(each(&result["blocking_items"], "line"), json!([24]));
    assert_eq!(reviews(&world), 1);
}

#[test]
fn an_item_that_no_review_carries_is_put_to_the_reviewers() {
    let cases = [
        ("branch -m renamed", false, "--reviewer rev2"),
        ("branch -m renamed", false, "--reviewer rev2 --fresh"),
        ("branch -m renamed", true, "--reviewer rev2"),
        ("switch -qc copy", false, "--reviewer rev2"),
    ];
    for (command, edits, flags) in cases {
        let world = World::new();
        world.agent("rev2", |call| {
            if call.request["open_items"] == json!([]) {
                call.approve()
            } else {
                call.uphold()
            }
        });
        world
            .run("review --review-only --reviewers rev rev2")
            .exits(4);
        world.git(command);
        if edits {
            world.commit(&[("more.py", "x = 1\n")]);
        }
        let result = world.json(&format!("review --review-only {flags}"), 4);
        assert_eq!(
            titles(&result, "blocking_items"),
            json!(["add() subtracts"]),
            "{command}"
        );
    }
}

#[test]
fn a_dispute_is_not_paid_for_again() {
    let world = World::new();
    world.agent("dev", |call| call.dispute("It is meant to subtract."));
    world.run("review").exits(5);
    world.git("branch -m renamed");
    assert_eq!(world.json("review", 5)["stop_reason"], "dispute");
    assert_eq!(world.turns(), "rev1 dev1 rev2");
}
