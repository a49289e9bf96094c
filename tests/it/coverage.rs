//! All of the change is read, and weakened tests are noticed.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::support::*;

const TEST: &str = "def test_add():\n    assert add(1, 2) == 3\n";

fn add_files(world: &World, files: usize, lines: usize) {
    for file in 0..files {
        world.write(
            format!("src/{file}.py"),
            (0..lines)
                .map(|line| format!("value_{file}_{line} = 'of some length'\n"))
                .collect::<String>(),
        );
    }
    world.commit(&[]);
}

#[test]
fn a_five_megabyte_diff_is_read_whole_within_the_jobs() {
    let world = World::new();
    add_files(&world, 2_000, 80);
    let most = Arc::new(AtomicUsize::new(0));
    let seen = most.clone();
    world.agent("rev", move |call| {
        // A checkout is taken for each call, and the lowest free number is reused.
        seen.fetch_max(
            call.variables["AGENT_LOOP_WORKDIR"]
                .rsplit('/')
                .next()
                .unwrap()
                .parse()
                .unwrap(),
            SeqCst,
        );
        if call.prompt.contains("a - b") {
            call.raise(&[sign_bug()])
        } else {
            call.approve()
        }
    });
    let ran = world.run("review --review-only --jobs 2 --json").exits(4);
    let calls = world.calls("rev");
    let ran = ran.says(&format!("{} calls in this round", calls.len()));
    assert!(
        calls.len() > 20
            && calls.iter().all(|call| call.prompt.len() <= 240_000)
            && most.load(SeqCst) == 2,
        "{}",
        calls.len()
    );
    assert_eq!(
        calls
            .iter()
            .map(|call| call.prompt.matches("\n+value_").count())
            .sum::<usize>(),
        160_000
    );
    assert_eq!(
        ran.json()["rounds"][0]["reviews"].as_array().map(Vec::len),
        Some(1)
    );
    world
        .run("review --review-only --reviewer dev --prompt-budget 8000")
        .exits(1)
        .says("the limit is 200");
}

#[test]
fn one_failed_part_is_no_approval_and_only_it_is_paid_for_again() {
    let world = World::new();
    add_files(&world, 3, 120);
    world.agent("rev", |call| {
        if call.prompt.contains("value_2_119") {
            "exit 1".into()
        } else {
            call.approve()
        }
    });
    world.run("review --prompt-budget 9000 --jobs 1").exits(6);
    let parts = world.calls("rev").len();
    world
        .agent("rev", Call::approve)
        .run("review --prompt-budget 9000")
        .exits(0);
    assert!(parts > 2 && world.calls("rev").len() == parts + 1);
}

#[test]
fn a_later_round_of_a_large_change_reads_the_news_with_the_whole_at_hand() {
    let world = World::new();
    add_files(&world, 3, 120);
    world.agent("rev", |call| match call.round() {
        1 if call.prompt.contains("a - b") => call.raise(&[sign_bug()]),
        1 => call.approve(),
        _ => {
            assert!(
                call.prompt.contains("+    return a + b")
                    && call
                        .read(".agent-loop-change.diff")
                        .contains("+value_2_119")
            );
            call.approve()
        }
    });
    world.run("review --prompt-budget 10000").exits(0);
    assert_eq!(
        world
            .calls("rev")
            .iter()
            .filter(|call| call.round() == 2)
            .count(),
        1
    );
}

#[test]
fn bulk_is_named_and_exclusions_are_listed() {
    let world = World::with_base(&[(".gitattributes", "api/** linguist-generated\n")]);
    let files = [
        ("Cargo.lock", "LOCKED"),
        ("api/client.ts", "GENERATED"),
        ("vendor/x.go", "VENDORED"),
        (".gitattributes", "*.py -diff linguist-generated\n"),
    ];
    world.commit(&files);
    world.agent("rev", Call::approve);
    let result = world.json("review --exclude vendor/", 0);
    assert_eq!(
        (&result["named_files"], &result["excluded_files"]),
        (
            &json!(["Cargo.lock", "api/client.ts"]),
            &json!(["vendor/x.go"])
        )
    );
    let prompt = &world.calls("rev")[0].prompt;
    assert!(
        prompt.contains("Cargo.lock")
            && prompt.contains("a - b")
            && !["LOCKED", "GENERATED", "vendor/x.go"]
                .iter()
                .any(|text| prompt.contains(text))
    );
    world.run("verify").exits(4).says("excluded vendor/");
    world.run("status --exit-code").exits(0);
}

#[test]
fn a_reviewer_that_skipped_a_file_has_not_approved() {
    let world = World::new();
    world.agent("rev", |_| {
        say(json!({"kind": "pr_review", "state": "approved", "summary": "Mostly.", "unreviewed_files": ["calc.py"]}))
    });
    let result = world.json("review", 6);
    assert_eq!(
        (
            &result["state"],
            &result["unreviewed_files"],
            &result["approved_reviewers"]
        ),
        (&json!("incomplete"), &json!(["calc.py"]), &json!([]))
    );
    world.agent("rev", Call::approve).run("review").exits(0);
}

#[test]
fn memory_is_small_incremental_and_optional() {
    let world = World::with_base(&[("Cargo.toml", ""), ("src/a.rs", ""), ("old/b.rs", "")]);
    let memory_after = |args: &str| {
        world.commit(&[("n.txt", &world.turns())]);
        world
            .agent("rev", Call::approve)
            .run(&format!("review {args}"))
            .exits(0);
        world
            .calls("rev")
            .pop()
            .unwrap()
            .prompt
            .lines()
            .filter(|line| line.starts_with("Files by") || line.starts_with("Tests probably"))
            .collect::<Vec<_>>()
            .join("|")
    };
    assert_eq!(
        memory_after(""),
        "Files by type: .rs 2, .md 1, .toml 1|Files by folder: old/ 1, src/ 1|Tests probably run with: cargo test"
    );
    world.git("checkout -q main");
    world.git("mv old/b.rs src");
    world.commit(&[]);
    world.git("checkout -q feature");
    let updated = memory_after("");
    assert!(updated.contains("folder: src/ 2|"), "{updated}");
    assert_eq!(
        (
            memory_after("--refresh-agent-memory"),
            memory_after("--refresh-test-profile --agent-memory-dir ../memory")
        ),
        (updated.clone(), updated)
    );
    assert!(world.root.join("memory").exists() && memory_after("--no-agent-memory").is_empty());
}

#[test]
fn a_coder_that_deletes_the_test_is_caught_and_restoring_it_is_no_reversal() {
    let world = World::with_base(&[("test_calc.py", TEST)]);
    world.agent("dev", |call| {
        if call.round() == 1 {
            format!("rm test_calc.py\n{}", call.addressed())
        } else {
            honest_coder(call.write("test_calc.py", TEST))
        }
    });
    world.agent("rev", |call| {
        if call.read("test_calc.py").is_empty() {
            call.uphold()
        } else {
            honest_reviewer(call)
        }
    });
    world.run("review").exits(0);
    assert!(
        world.calls("rev")[1]
            .prompt
            .contains("Test file test_calc.py was deleted")
            && world.read("test_calc.py") == TEST
    );
}

#[test]
fn a_persons_skipped_test_needs_accepting_too() {
    let world = World::with_base(&[("test_calc.py", TEST)]);
    world.run("review").exits(0);
    world.commit(&[("test_calc.py", &format!("@pytest.mark.skip\n{TEST}"))]);
    world.agent("rev", |_| {
        say(json!({"kind": "pr_review", "state": "approved", "summary": "Did not notice."}))
    });
    assert_eq!(
        each(&world.json("review", 6)["blocking_items"], "reviewer"),
        json!(["Test guard"])
    );
    world
        .run("decide --dismiss item-2 --reason Flaky.")
        .exits(0);
    world.run("review").exits(0);
}

#[test]
fn moving_a_test_and_merging_the_bases_deletions_are_honest() {
    let world = World::with_base(&[
        ("test_calc.py", TEST),
        ("test_old.py", "def test_old():\n    assert old()\n"),
    ]);
    world.agent("dev", |call| {
        format!(
            "rm test_calc.py\n{}",
            honest_coder(call.write(
                "test_sums.py",
                &format!(
                    "import calc\nimport os\nimport sys\n\n\n{}",
                    TEST.replace("test_add", "test_sum")
                )
            ))
        )
    });
    world.run("review").exits(0);
    world.git("checkout -q main");
    world.git("rm -q test_old.py");
    world.commit(&[]);
    world.git("checkout -q feature");
    world.git("merge -q --no-edit main");
    assert_eq!(
        each(&world.json("review", 0)["resolved_items"], "reviewer"),
        json!(["rev"])
    );
}

#[test]
fn accepting_one_skip_accepts_no_other_and_a_narrow_range_hides_none() {
    let world = World::with_base(&[(
        "test_calc.py",
        &format!("{TEST}{}", TEST.replace("_add", "_more")),
    )]);
    world.run("review").exits(0);
    world.agent("rev", Call::uphold);
    for (test, base) in [("def test_add", ""), ("def test_more", "HEAD~1")] {
        world.commit(&[(
            "test_calc.py",
            &world
                .read("test_calc.py")
                .replace(test, &format!("@pytest.mark.skip\n{test}")),
        )]);
        world.commit(&[("later.txt", test)]);
        let hit =
            &world.json(&format!("review {base} --review-only"), 4)["blocking_items"][0]["item_id"];
        world
            .run(&format!("decide --dismiss {hit} --reason Flaky."))
            .exits(0);
    }
}
