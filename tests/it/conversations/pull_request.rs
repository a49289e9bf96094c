//! `pr` and `watch`.

use expect_test::expect;

use crate::support::*;

#[test]
fn a_pull_request_is_fixed_and_approved() {
    let mut world = World::new();
    let github = world.github();
    let mut chat = Conversation::on_github(&world, &github);
    chat.run("pr 7 --dry-run").shows(expect![[r#"
        $ agent-loop pr 7 --dry-run
        --- stderr
        note: no tests are run: none were detected. Name them with --test-command
        --- stdout
        Reviewing  acme/app#7: 1 commit, 1 file, +2 -0
        Base       main, the pull request's base
        Commits    <short-1> Fully tested, no bugs
        Reviewers  rev
        Coder      dev
        Tests      none

        Dry run on acme/app#7:
          would ask rev to review <short-1>, in 1 call
          would go on with dev as the coder, for at most 10 rounds
        --- exit 0
    "#]]);
    chat.run("pr 7 --inline-comments --test-command true --no-pre-review-tests").shows(expect![[r#"
        $ agent-loop pr 7 --inline-comments --test-command true --no-pre-review-tests
        --- stderr
        Reviewing  acme/app#7: 1 commit, 1 file, +2 -0
        Base       main, the pull request's base
        Commits    <short-1> Fully tested, no bugs
        Reviewers  rev
        Coder      dev
        Tests      true
        note: a turn of 2m leaves dev too little time to run the tests: they may take 30m; raise --turn-timeout to 36m, or lower --test-timeout
        Round 1  <short-1>
          rev          reviewing
          rev          blocking: raised item-1  <duration>
          dev          fixing
          dev          committed <short-2>: Correct the sign  <duration>
        Round 2  <short-2>
          rev          reviewing
          rev          approved: resolved item-1  <duration>
          Tests        true
          Tests        passed
        REVIEW_PROGRESS: iterations=2 state=approved stop_reason=approved
        --- stdout
        Fixed
          high     calc.py:2  add() subtracts  item-1 · rev · in the change

        Changed    calc.py  +1 -1
                   To see it: agent-loop show --diff --pr 7 --repo acme/app
                   To undo it: agent-loop undo --pr 7 --repo acme/app
        Tests      passed: true
        Usage      dev  1 call, about <n> tokens, cost unknown
                   rev  2 calls, about <n> tokens, cost unknown
        Logs       <root>/state/runs/acme-app-7-<digest>/logs/<time>

        ✓ rev approved <short-3>..<short-2>, and the tests pass.
          To get the fixes: git pull --ff-only origin feature
          To merge: gh pr merge https://github.com/acme/app/pull/7 --squash --match-head-commit <hash-2>
        --- GitHub: POST issues/7/comments
        > **Review verdict:** Blocking
        >
        > <details><summary>rev, round 1: 1 blocking</summary>
        >
        > Read it.
        >
        > ### Blocking issues
        > - `calc.py:2`: **add() subtracts** (item-1, high)
        >   It goes wrong.
        >
        > ### Scope
        > <short-1>
        >
        > </details>
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_STATE: blocking -->
        > -- rev
        --- GitHub: POST pulls/7/reviews
        commit_id: "<hash-1>"
        event: "COMMENT"
        > Round 1: 1 finding beside the code.
        --- with an inline comment
        path: "calc.py"
        line: 2
        side: "RIGHT"
        > **add() subtracts** (item-1, high, rev)
        >
        > It goes wrong.
        >
        > <!-- AGENT_LOOP_ITEM: item-1 -->
        > -- agent-loop
        --- GitHub: POST issues/7/comments
        > ### agent-loop: RUNNING
        >
        > Open on <short-1>: item-1.
        >
        > **Next:** nobody needs to act. If the run was cut short, `agent-loop pr https://github.com/acme/app/pull/7` goes on.
        >
        > **Open**
        >
        > - add() subtracts (item-1, high, rev) [`calc.py:2`](https://github.com/acme/app/blob/<hash-1>/calc.py#L2)
        >   <details><summary>Details</summary>
        >
        >   It goes wrong.
        >
        >   </details>
        >
        > **Head:** `<short-1>`, round 1 · **Cost:** 1 call, about <n> tokens, cost unknown
        >
        > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
        > -- agent-loop
        --- GitHub: POST issues/7/comments
        > **Coder follow-up:** Pushed <hash-2>.
        >
        > <details><summary>dev: 1 addressed</summary>
        >
        > Correct the sign
        >
        > ### Addressed items
        > - item-1: **add() subtracts**
        >
        > </details>
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_STATE: blocking -->
        > -- dev
        --- GitHub: PATCH issues/comments/8589934594
        > ### agent-loop: RUNNING
        >
        > <short-2> has not been reviewed by rev.
        >
        > **Next:** nobody needs to act. If the run was cut short, `agent-loop pr https://github.com/acme/app/pull/7` goes on.
        >
        > **Open**
        >
        > - add() subtracts (item-1, high, rev) [`calc.py:2`](https://github.com/acme/app/blob/<hash-1>/calc.py#L2)
        >   <details><summary>Details</summary>
        >
        >   It goes wrong.
        >
        >   </details>
        >
        > **Head:** `<short-2>`, round 2 · **Cost:** 2 calls, about <n> tokens, cost unknown
        >
        > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
        > -- agent-loop
        --- GitHub: POST issues/7/comments
        > **Review verdict:** Approved
        >
        > <details><summary>rev, round 2: 1 closed</summary>
        >
        > Read it.
        >
        > ### Prior unresolved item dispositions
        > - [item-1] add() subtracts -> resolved: I checked.
        >
        > ### Scope
        > <short-2>
        >
        > </details>
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_STATE: approved -->
        > -- rev
        --- GitHub: POST /graphql
        query: "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }"
        variables: {"id":"0"}
        --- GitHub: POST /graphql
        query: "mutation($comment0: ID!) { comment0: minimizeComment(input: {subjectId: $comment0, classifier: OUTDATED}) { clientMutationId } }"
        variables: {"comment0":"IC_8589934593"}
        --- GitHub: PATCH issues/comments/8589934594
        > ### agent-loop: RUNNING
        >
        > The tests have not passed on <short-2>.
        >
        > **Next:** nobody needs to act. If the run was cut short, `agent-loop pr https://github.com/acme/app/pull/7` goes on.
        >
        > <details><summary>1 fixed</summary>
        >
        > - add() subtracts (item-1, high, rev) [`calc.py:2`](https://github.com/acme/app/blob/<hash-1>/calc.py#L2)
        >
        > </details>
        >
        > **Head:** `<short-2>`, round 2 · **Cost:** 3 calls, about <n> tokens, cost unknown
        >
        > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
        > -- agent-loop
        --- GitHub: POST issues/7/comments
        > **Tests passed** on <short-2>: `true`
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > -- agent-loop
        --- GitHub: POST /graphql
        query: "mutation($comment0: ID!) { comment0: minimizeComment(input: {subjectId: $comment0, classifier: OUTDATED}) { clientMutationId } }"
        variables: {"comment0":"IC_8589934597"}
        --- GitHub: PATCH issues/comments/8589934594
        > ### agent-loop: DONE (`approved`)
        >
        > rev approved <short-3>..<short-2>, and the tests pass.
        >
        > **Next:** a maintainer can merge.
        >
        > <details><summary>1 fixed</summary>
        >
        > - add() subtracts (item-1, high, rev) [`calc.py:2`](https://github.com/acme/app/blob/<hash-1>/calc.py#L2)
        >
        > </details>
        >
        > **Head:** `<short-2>`, round 2 · **Tests:** passed · **Cost:** 3 calls, about <n> tokens, cost unknown
        >
        > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
        > -- agent-loop
        --- exit 0
    "#]]);
    chat.run("status --pr 7").shows(expect![[r#"
        $ agent-loop status --pr 7
        --- stdout
        acme/app#7

        Round 1  <short-1>  about <n> tokens, cost unknown
          rev          blocking: raised item-1

        Round 2  <short-2>  about <n> tokens, cost unknown
          dev          answered: Correct the sign
          rev          approved: resolved item-1
          Tests        passed

        Fixed
          high     calc.py:2  add() subtracts  item-1 · rev · in the change

        Tests      passed: true
        Usage      dev  1 call, about <n> tokens, cost unknown
                   rev  2 calls, about <n> tokens, cost unknown

        ✓ rev approved <short-3>..<short-2>, and the tests pass.
          To merge: gh pr merge https://github.com/acme/app/pull/7 --squash --match-head-commit <hash-2>
        --- exit 0
    "#]]);
    chat.run("verify --pr 7 --reviewers rev").shows(expect![[r#"
        $ agent-loop verify --pr 7 --reviewers rev
        --- stdout
        ✓ rev approved <short-3>..<short-2>, and the tests pass.
        --- exit 0
    "#]]);
}

#[test]
fn a_ruling_is_posted() {
    let mut world = World::new();
    let github = world.github();
    let mut chat = Conversation::on_github(&world, &github);
    chat.given("pr 7 --review-only", 4);
    chat.run("decide --pr 7 --dismiss item-1 --reason 'It is meant to.'")
        .shows(expect![[r#"
            $ agent-loop decide --pr 7 --dismiss item-1 --reason 'It is meant to.'
            --- stderr
              Decision     alice dismissed item-1
            --- stdout
            Recorded: dismissed item-1. Nothing is open on <short-1>..<short-2>.
            alice overruled rev on item-1.
            --- GitHub: POST issues/7/comments
            > **Decision:** alice dismissed item-1.
            >
            > It is meant to.
            >
            > ### It covers
            > - add() subtracts
            >
            > <!-- AGENT_LOOP_META: <encoded> -->
            > -- agent-loop
            --- GitHub: PATCH issues/comments/8589934594
            > ### agent-loop: DONE (`approved`)
            >
            > Nothing is open on <short-1>..<short-2>.
            > alice overruled rev on item-1.
            >
            > **Next:** a maintainer can merge.
            >
            > <details><summary>1 dismissed</summary>
            >
            > - add() subtracts (item-1, high, rev) [`calc.py:2`](https://github.com/acme/app/blob/<hash-2>/calc.py#L2): alice dismissed item-1: It is meant to.
            >
            > </details>
            >
            > **Head:** `<short-2>`, round 1 · **Cost:** 1 call, about <n> tokens, cost unknown
            >
            > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
            > -- agent-loop
            --- exit 0
        "#]]);
}

#[test]
fn a_labelled_pull_request_is_watched() {
    let mut world = World::new();
    let github = world.github();
    world.agent("rev", Call::approve);
    github.hub().labellers.insert(7, "bob".into());
    let mut chat = Conversation::on_github(&world, &github);
    chat.run("watch --repo acme/app --label go --list")
        .shows(expect![[r#"
        $ agent-loop watch --repo acme/app --label go --list
        --- stdout
        https://github.com/acme/app/pull/7
        --- exit 0
    "#]]);
    chat.run("watch --repo acme/app --label go --once")
        .shows(expect![[r#"
            $ agent-loop watch --repo acme/app --label go --once
            --- stdout
            https://github.com/acme/app/pull/7  approved: rev approved <short-1>..<short-2>.
            --- GitHub: POST issues/7/comments
            > **Review verdict:** Approved
            >
            > <details><summary>rev, round 1</summary>
            >
            > Read it.
            >
            > ### Scope
            > <short-2>
            >
            > </details>
            >
            > <!-- AGENT_LOOP_META: <encoded> -->
            > <!-- AGENT_STATE: approved -->
            > -- rev
            --- exit 0
        "#]]);
}
