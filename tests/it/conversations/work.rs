//! `work`, which waits twice for a confirmation.

use expect_test::expect;

use crate::support::*;

#[test]
fn a_plan_and_then_its_code_are_confirmed() {
    let world = World::new();
    world.git("checkout -q main");
    let mut chat = Conversation::local(&world);
    chat.run("work 'Add numbers'").shows(expect![[r#"
        $ agent-loop work 'Add numbers'
        --- stderr
          dev          planning
          dev          wrote plan <short-1>: One function.  <duration>
        Round 1  <short-1>
          rev          reviewing
          rev          blocking: raised item-1  <duration>
          dev          planning
          dev          wrote plan <short-2>: One function.  <duration>
        Round 2  <short-2>
          rev          reviewing
          rev          approved: resolved item-1  <duration>
        REVIEW_PROGRESS: iterations=2 state=approved stop_reason=confirmation
        --- stdout
        main in repo

        Round 1  <short-1>  about <n> tokens, cost unknown
          dev          wrote: One function.
          rev          blocking: raised item-1

        Round 2  <short-2>  about <n> tokens, cost unknown
          dev          answered: One function.
          rev          approved: resolved item-1

        Fixed
          high     The plan subtracts  item-1 · rev

        Plan       <root>/state/runs/repo-main-plan-<digest>/plan.md
        Usage      dev  2 calls, about <n> tokens, cost unknown
                   rev  2 calls, about <n> tokens, cost unknown
        Logs       <root>/state/runs/repo-main-plan-<digest>/logs/<time>

        ! rev approved plan <short-2>. Confirm it, or send it back with --revise NOTE.
          Next: agent-loop decide --confirm-plan --branch main --workdir <root>/repo
        --- exit 5
    "#]]);
    chat.run("decide --confirm-plan").shows(expect![[r#"
        $ agent-loop decide --confirm-plan
        --- stderr
          Decision     Test User confirmed <short-2>
        --- stdout
        Recorded: confirmed <short-2>.
        Next: agent-loop work 'Add numbers' --branch main --workdir <root>/repo
        --- exit 0
    "#]]);
    chat.run("work 'Add numbers'").shows(expect![[r#"
        $ agent-loop work 'Add numbers'
        --- stderr
        note: no tests are run: none were detected. Name them with --test-command
          dev          coding
          dev          committed <short-3>: Add add()  <duration>
        Round 1  <short-3>
          rev          reviewing
          rev          blocking: raised item-1  <duration>
          dev          fixing
          dev          committed <short-4>: Correct the sign  <duration>
        Round 2  <short-4>
          rev          reviewing
          rev          approved: resolved item-1  <duration>
        REVIEW_PROGRESS: iterations=2 state=approved stop_reason=confirmation
        --- stdout
        main in repo

        Round 1  <short-3>  about <n> tokens, cost unknown
          dev          wrote: Add add() It fixes #1.
          rev          blocking: raised item-1

        Round 2  <short-4>  about <n> tokens, cost unknown
          dev          answered: Correct the sign
          rev          approved: resolved item-1

        Fixed
          high     calc.py:2  add() subtracts  item-1 · rev · in the change

        Plan       <root>/state/runs/repo-main-plan-<digest>/plan.md
        Changed    calc.py  +2 -0
        Usage      dev  2 calls, about <n> tokens, cost unknown
                   rev  2 calls, about <n> tokens, cost unknown
        Logs       <root>/state/runs/repo-main-code-<digest>/logs/<time>

        ! rev approved <short-5>..<short-4>. Confirm it, or send it back with --revise NOTE.
          Next: agent-loop decide --confirm-final --branch main --workdir <root>/repo
        --- exit 5
    "#]]);
    chat.run("decide --confirm-final").shows(expect![[r#"
        $ agent-loop decide --confirm-final
        --- stderr
          Decision     Test User confirmed <short-4>
        --- stdout
        Recorded: confirmed <short-4>.
        --- exit 0
    "#]]);
    chat.run("work 'Add numbers'").shows(expect![[r#"
        $ agent-loop work 'Add numbers'
        --- stderr
        REVIEW_PROGRESS: iterations=2 state=approved stop_reason=done
        --- stdout
        main in repo

        Round 1  <short-3>  about <n> tokens, cost unknown
          dev          wrote: Add add() It fixes #1.
          rev          blocking: raised item-1

        Round 2  <short-4>  about <n> tokens, cost unknown
          dev          answered: Correct the sign
          rev          approved: resolved item-1
          Decision     Test User confirmed <short-4>

        Fixed
          high     calc.py:2  add() subtracts  item-1 · rev · in the change

        Plan       <root>/state/runs/repo-main-plan-<digest>/plan.md
        Changed    calc.py  +2 -0
        Usage      dev  2 calls, about <n> tokens, cost unknown
                   rev  2 calls, about <n> tokens, cost unknown

        ✓ Test User confirmed <short-4>.
        --- exit 0
    "#]]);
}
