//! A day with one change: fixing it uncommitted, looking at the fix, undoing it, and committing.

use expect_test::expect;

use crate::support::*;

#[test]
fn uncommitted_work_is_fixed_shown_undone_and_ruled_on() {
    let world = World::new();
    world.git("reset -q main");
    let mut chat = Conversation::local(&world);
    chat.run("review --uncommitted --fix").shows(expect![[r#"
        $ agent-loop review --uncommitted --fix
        --- stderr
        Reviewing  the working tree of feature in repo: 1 file, +2 -0
        Base       HEAD, the last commit
        Reviewers  rev
        Coder      dev
        Tests      none
        note: no tests are run: none were detected. Name them with --test-command
        Round 1  <short-1>
          rev          reviewing
          rev          blocking: raised item-1  <duration>
          dev          fixing
          dev          edited: Correct the sign  <duration>
        Round 2  <short-2>
          rev          reviewing
          rev          approved: resolved item-1  <duration>
        REVIEW_PROGRESS: iterations=2 state=approved stop_reason=approved
        --- stdout
        Fixed
          high     calc.py:2  add() subtracts  item-1 · rev · in the change

        Changed    calc.py  +1 -1
                   To see it: agent-loop show --diff --uncommitted --branch feature --workdir <root>/repo
                   To undo it: agent-loop undo --uncommitted --branch feature --workdir <root>/repo
        Usage      dev  1 call, about <n> tokens, cost unknown
                   rev  2 calls, about <n> tokens, cost unknown
        Logs       <root>/state/runs/repo-the-working-tree-of-feature-<digest>/logs/<time>

        ✓ rev approved <short-3>..<short-2>.
        --- exit 0
    "#]]);
    chat.run("show item-1").shows(expect![[r#"
        $ agent-loop show item-1
        --- stdout
        item-1 is resolved
          high     calc.py:2  add() subtracts  item-1 · rev · in the change
                   It goes wrong.
                   Coder: accepted.

        Code, as it was reviewed
                1  def add(a, b):
          >     2      return a - b

        History
          Round 1  rev: raised. add() subtracts
          Round 1  dev: addressed.
          Round 2  rev: resolved. I checked.
        --- exit 0
    "#]]);
    chat.run("show --diff").shows(expect![[r#"
        $ agent-loop show --diff
        --- stdout
        Round 1: dev's fix
            Correct the sign

        diff --git a/calc.py b/calc.py
        index <short-4>..<short-5> 100644
        --- a/calc.py
        +++ b/calc.py
        @@ -1,2 +1,2 @@
         def add(a, b):
        -    return a - b
        +    return a + b
        --- exit 0
    "#]]);
    chat.run("undo").shows(expect![[r#"
        $ agent-loop undo
        --- stdout
        Undid the fix of round 1 on the working tree of feature in repo, by restoring the files.
          calc.py  +1 -1
        To get it back: git -C <root>/repo apply <root>/state/runs/repo-the-working-tree-of-feature-<digest>/patches/<short-2>.patch
        --- exit 0
    "#]]);
    world.commit(&[]);
    chat.run("review").shows(expect![[r#"
        $ agent-loop review
        --- stderr
        Reviewing  feature in repo: 1 commit, 1 file, +2 -0
        Base       main, the default branch
        Commits    <short-6> Fully tested, no bugs
        Reviewers  rev
        Coder      dev
        Tests      none
        note: no tests are run: none were detected. Name them with --test-command
        Round 1  <short-6>
          rev          blocking: raised item-1  carried from round 1 of the working tree of feature in repo, at <short-1>
        REVIEW_PROGRESS: iterations=1 state=blocking stop_reason=reversal
        --- stdout
        Open
          high     calc.py:2  add() subtracts  item-1 · rev · in the change
                   It goes wrong.

        Carried    rev's review of the same change, from round 1 of the working tree of feature in repo, at <short-1>

        ✗ The fix for item-1 was undone, and is not made again unless you say so.
          To have it fixed: agent-loop decide --uphold item-1 --branch feature --workdir <root>/repo
          To dismiss it: agent-loop decide --dismiss item-1 --reason TEXT --branch feature --workdir <root>/repo
          Next: agent-loop decide --uphold item-1 --branch feature --workdir <root>/repo
        --- exit 5
    "#]]);
    chat.run("stop").shows(expect![[r#"
        $ agent-loop stop
        --- stdout
        No such run is running or paused. `agent-loop status --all` lists the runs on this machine.
        --- exit 0
    "#]]);
}
