//! The runs that end without an approval, and those that ask a person to rule.

use expect_test::expect;

use crate::support::*;

/// Changes something each time, and mends nothing.
fn busy_coder(call: &Call) -> String {
    call.write(&format!("attempt{}.txt", call.round()), "Tried.")
        .addressed()
}

#[test]
fn the_rounds_run_out_and_a_person_allows_more() {
    let world = World::new();
    world.agent("dev", busy_coder);
    let mut chat = Conversation::local(&world);
    chat.run("review --max-rounds 2").shows(expect![[r#"
        $ agent-loop review --max-rounds 2
        --- stderr
        Reviewing  feature in repo: 1 commit, 1 file, +2 -0
        Base       main, the default branch
        Commits    <short-1> Fully tested, no bugs
        Reviewers  rev
        Coder      dev
        Tests      none
        note: no tests are run: none were detected. Name them with --test-command
        Round 1  <short-1>
          rev          reviewing
          rev          blocking: raised item-1  <duration>
          dev          fixing
          dev          committed <short-2>: Correct the sign  <duration>
        Round 2  <short-2>
          rev          reviewing
          rev          blocking: upheld item-1  <duration>
        REVIEW_PROGRESS: iterations=2 state=blocking stop_reason=round_limit
        --- stdout
        Open
          high     calc.py:2  add() subtracts  item-1 · rev · in the change
                   It goes wrong.
                   Coder: accepted.
                   rev: upheld. I checked.

        Changed    attempt1.txt  +1 -0
                   To see it: agent-loop show --diff --branch feature --workdir <root>/repo
                   To undo it: agent-loop undo --branch feature --workdir <root>/repo
        Usage      dev  1 call, about <n> tokens, cost unknown
                   rev  2 calls, about <n> tokens, cost unknown
        Logs       <root>/state/runs/repo-feature-<digest>/logs/<time>

        ✗ Not approved: the limit of 2 rounds is reached with 1 finding open.
          Next: agent-loop decide --extend 2 --branch feature --workdir <root>/repo
        --- exit 4
    "#]]);
    chat.run("decide --extend 1").shows(expect![[r#"
        $ agent-loop decide --extend 1
        --- stderr
          Decision     Test User allowed 1 more round
        --- stdout
        Recorded: allowed 1 more round. Open on <short-2>: item-1.
        Next: agent-loop review --max-rounds 2 --branch feature --workdir <root>/repo
        --- exit 0
    "#]]);
}

#[test]
fn the_coder_changes_nothing() {
    let world = World::new();
    world.agent("dev", Call::addressed);
    let mut chat = Conversation::local(&world);
    chat.run("review").shows(expect![[r#"
        $ agent-loop review
        --- stderr
        Reviewing  feature in repo: 1 commit, 1 file, +2 -0
        Base       main, the default branch
        Commits    <short-1> Fully tested, no bugs
        Reviewers  rev
        Coder      dev
        Tests      none
        note: no tests are run: none were detected. Name them with --test-command
        Round 1  <short-1>
          rev          reviewing
          rev          blocking: raised item-1  <duration>
          dev          fixing
          dev          changed nothing: Correct the sign  <duration>
        REVIEW_PROGRESS: iterations=1 state=blocking stop_reason=no_progress
        --- stdout
        Open
          high     calc.py:2  add() subtracts  item-1 · rev · in the change
                   It goes wrong.

        Failed     dev, changed nothing: Correct the sign
        Usage      dev  1 call, about <n> tokens, cost unknown
                   rev  1 call, about <n> tokens, cost unknown
        Logs       <root>/state/runs/repo-feature-<digest>/logs/<time>

        ✗ No progress: dev changed nothing, and said: "Correct the sign"
          To have it fixed: agent-loop decide --uphold item-1 --branch feature --workdir <root>/repo
          To dismiss it: agent-loop decide --dismiss item-1 --reason TEXT --branch feature --workdir <root>/repo
          Next: agent-loop decide --uphold item-1 --branch feature --workdir <root>/repo
        --- exit 4
    "#]]);
}

#[test]
fn each_round_finds_a_new_problem() {
    let world = World::new();
    world.agent("dev", busy_coder);
    world.agent("rev", |call| {
        call.raise(&[json!({"severity": "high", "title": format!("Problem {}", call.round())})])
    });
    let mut chat = Conversation::local(&world);
    chat.run("review --max-rounds 10").shows(expect![[r#"
        $ agent-loop review --max-rounds 10
        --- stderr
        Reviewing  feature in repo: 1 commit, 1 file, +2 -0
        Base       main, the default branch
        Commits    <short-1> Fully tested, no bugs
        Reviewers  rev
        Coder      dev
        Tests      none
        note: no tests are run: none were detected. Name them with --test-command
        Round 1  <short-1>
          rev          reviewing
          rev          blocking: raised item-1  <duration>
          dev          fixing
          dev          committed <short-2>: Correct the sign  <duration>
        Round 2  <short-2>
          rev          reviewing
          rev          blocking: raised item-2; resolved item-1  <duration>
          dev          fixing
          dev          committed <short-3>: Correct the sign  <duration>
        Round 3  <short-3>
          rev          reviewing
          rev          blocking: raised item-3; resolved item-2  <duration>
        REVIEW_PROGRESS: iterations=3 state=blocking stop_reason=not_converging
        --- stdout
        Fixed
          high     Problem 1  item-1 · rev · in the change
          high     Problem 2  item-2 · rev · in the change

        Open
          high     Problem 3  item-3 · rev · in the change

        Changed    attempt1.txt  +1 -0
                   attempt2.txt  +1 -0
                   2 files in all, +2 -0
                   To see it: agent-loop show --diff --branch feature --workdir <root>/repo
                   To undo it: agent-loop undo --branch feature --workdir <root>/repo
        Usage      dev  2 calls, about <n> tokens, cost unknown
                   rev  3 calls, about <n> tokens, cost unknown
        Logs       <root>/state/runs/repo-feature-<digest>/logs/<time>

        ✗ Not converging: three rounds in a row brought new problems, leaving 1 finding open. Consider a smaller change.
          Next: agent-loop decide --extend 2 --branch feature --workdir <root>/repo
        --- exit 4
    "#]]);
}

#[test]
fn the_gate_keeps_failing() {
    let world = World::new();
    world.agent("rev", Call::approve).agent("dev", busy_coder);
    let mut chat = Conversation::local(&world);
    chat.run("review --test-command 'echo 1 failed; exit 1' --no-pre-review-tests --max-rounds 2")
        .shows(expect![[r#"
            $ agent-loop review --test-command 'echo 1 failed; exit 1' --no-pre-review-tests --max-rounds 2
            --- stderr
            Reviewing  feature in repo: 1 commit, 1 file, +2 -0
            Base       main, the default branch
            Commits    <short-1> Fully tested, no bugs
            Reviewers  rev
            Coder      dev
            Tests      echo 1 failed; exit 1
            note: a turn of 2m leaves dev too little time to run the tests: they may take 30m; raise --turn-timeout to 36m, or lower --test-timeout
            Round 1  <short-1>
              rev          reviewing
              rev          approved  <duration>
              Tests        echo 1 failed; exit 1
            note: the tests fail; trying them on the base, <short-2>
              Tests        failed (already fails on the base)
            note: only the tests stand in the way; running them once more
              Tests        echo 1 failed; exit 1
              dev          fixing
              dev          committed <short-3>: Correct the sign  <duration>
            Round 2  <short-3>
              rev          reviewing
              rev          approved  <duration>
              Tests        echo 1 failed; exit 1
              Tests        failed (already fails on the base)
            REVIEW_PROGRESS: iterations=2 state=blocking stop_reason=gate_failed
            --- stdout
            Open
              high     The test command fails: echo 1 failed; exit 1  item-test-gate · Test gate
                       Coder: accepted.

            Test output
              1 failed
              [this fails on the base too, without the change]

            Changed    attempt1.txt  +1 -0
                       To see it: agent-loop show --diff --branch feature --workdir <root>/repo
                       To undo it: agent-loop undo --branch feature --workdir <root>/repo
            Tests      failed (already fails on the base): echo 1 failed; exit 1
            Usage      dev  1 call, about <n> tokens, cost unknown
                       rev  2 calls, about <n> tokens, cost unknown
            Logs       <root>/state/runs/repo-feature-<digest>/logs/<time>

            ✗ The reviewers have no objection, but the tests failed (already fails on the base) on <short-3>.
              Next: agent-loop decide --extend 2 --branch feature --workdir <root>/repo
            --- exit 4
        "#]]);
}

#[test]
fn the_budget_is_spent() {
    let world = World::new();
    let mut chat = Conversation::local(&world);
    chat.run("review --max-calls 1").shows(expect![[r#"
        $ agent-loop review --max-calls 1
        --- stderr
        Reviewing  feature in repo: 1 commit, 1 file, +2 -0
        Base       main, the default branch
        Commits    <short-1> Fully tested, no bugs
        Reviewers  rev
        Coder      dev
        Tests      none
        note: no tests are run: none were detected. Name them with --test-command
        Round 1  <short-1>
          rev          reviewing
          rev          blocking: raised item-1  <duration>
        REVIEW_PROGRESS: iterations=1 state=blocking stop_reason=budget
        --- stdout
        Open
          high     calc.py:2  add() subtracts  item-1 · rev · in the change
                   It goes wrong.

        Usage      rev  1 call, about <n> tokens, cost unknown
        Logs       <root>/state/runs/repo-feature-<digest>/logs/<time>

        ✗ The budget is spent: 1 of 1 calls (--max-calls). Raise it to go on.
          Next: agent-loop review --branch feature --workdir <root>/repo --max-calls 2
        --- exit 4
    "#]]);
}

#[test]
fn a_disputed_finding_goes_to_a_person() {
    let world = World::new();
    world.agent("dev", |call| call.dispute("The spec says so."));
    let mut chat = Conversation::local(&world);
    chat.run("review").shows(expect![[r#"
        $ agent-loop review
        --- stderr
        Reviewing  feature in repo: 1 commit, 1 file, +2 -0
        Base       main, the default branch
        Commits    <short-1> Fully tested, no bugs
        Reviewers  rev
        Coder      dev
        Tests      none
        note: no tests are run: none were detected. Name them with --test-command
        Round 1  <short-1>
          rev          reviewing
          rev          blocking: raised item-1  <duration>
          dev          fixing
          dev          rebutted: No.  <duration>
        Round 2  <short-1>
          rev          reviewing
          rev          blocking: upheld item-1  <duration>
        REVIEW_PROGRESS: iterations=2 state=blocking stop_reason=dispute
        --- stdout
        Open
          high     calc.py:2  add() subtracts  item-1 · rev · in the change
                   It goes wrong.
                   Coder: disputed. The spec says so.
                   rev: upheld. I checked.

        Usage      dev  1 call, about <n> tokens, cost unknown
                   rev  2 calls, about <n> tokens, cost unknown
        Logs       <root>/state/runs/repo-feature-<digest>/logs/<time>

        ✗ The coder disputes item-1, and the review upholds it.
          To have it fixed: agent-loop decide --uphold item-1 --branch feature --workdir <root>/repo
          To dismiss it: agent-loop decide --dismiss item-1 --reason TEXT --branch feature --workdir <root>/repo
          Next: agent-loop decide --uphold item-1 --branch feature --workdir <root>/repo
        --- exit 5
    "#]]);
    chat.run("decide --uphold item-1").shows(expect![[r#"
        $ agent-loop decide --uphold item-1
        --- stderr
          Decision     Test User upheld item-1
        --- stdout
        Recorded: upheld item-1. Open on <short-1>: item-1.
        Next: agent-loop review --branch feature --workdir <root>/repo
        --- exit 0
    "#]]);
}

#[test]
fn a_fix_undoes_an_earlier_one() {
    let world = World::new();
    world.agent("rev", |call| match call.round() {
        2 => call.raise(&[finding("high", "It should subtract", "a + b")]),
        _ => honest_reviewer(call),
    });
    world.agent("dev", |call| {
        call.write("calc.py", if call.round() == 2 { BUGGY } else { FIXED })
            .addressed()
    });
    let mut chat = Conversation::local(&world);
    chat.run("review --max-rounds 9").shows(expect![[r#"
        $ agent-loop review --max-rounds 9
        --- stderr
        Reviewing  feature in repo: 1 commit, 1 file, +2 -0
        Base       main, the default branch
        Commits    <short-1> Fully tested, no bugs
        Reviewers  rev
        Coder      dev
        Tests      none
        note: no tests are run: none were detected. Name them with --test-command
        Round 1  <short-1>
          rev          reviewing
          rev          blocking: raised item-1  <duration>
          dev          fixing
          dev          committed <short-2>: Correct the sign  <duration>
        Round 2  <short-2>
          rev          reviewing
          rev          blocking: raised item-2; resolved item-1  <duration>
          dev          fixing
          dev          committed <short-3>: Correct the sign  <duration>
        REVIEW_PROGRESS: iterations=3 state=blocking stop_reason=reversal
        --- stdout
        Open
          high     calc.py:2  add() subtracts  item-1 · rev · in the change
                   It goes wrong.
                   Coder: accepted.
                   Open until rev has ruled on it.
          high     calc.py:2  It should subtract  item-2 · rev · in fix round 1
                   It goes wrong.
                   Coder: accepted.
                   Open until rev has ruled on it.

        Usage      dev  2 calls, about <n> tokens, cost unknown
                   rev  2 calls, about <n> tokens, cost unknown
        Logs       <root>/state/runs/repo-feature-<digest>/logs/<time>

        ✗ The last fix undid round 1's fix in calc.py. That one answered item-1 "add() subtracts"; this one answers item-2 "It should subtract".
          To have it fixed: agent-loop decide --uphold item-2 --branch feature --workdir <root>/repo
          To dismiss it: agent-loop decide --dismiss item-2 --reason TEXT --branch feature --workdir <root>/repo
          Next: agent-loop decide --uphold item-2 --branch feature --workdir <root>/repo
        --- exit 5
    "#]]);
}
