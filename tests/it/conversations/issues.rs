//! `issue` and `task`.

use expect_test::expect;

use crate::support::*;

#[test]
fn an_issue_becomes_an_approved_pull_request() {
    let (world, github) = world_with_issue();
    let mut chat = Conversation::on_github(&world, &github);
    chat.run("issue 8 --dry-run").shows(expect![[r#"
        $ agent-loop issue 8 --dry-run
        --- stderr
        note: no tests are run: none were detected. Name them with --test-command
        --- stdout
        Dry run on acme/app#8:
          would ask dev to write the code
          would push agent-loop/issue-8, and open its pull request into main
          would then review and fix the pull request until it is approved
        --- exit 0
    "#]]);
    chat.run("issue 8").shows(expect![[r#"
        $ agent-loop issue 8
        --- stderr
        note: no tests are run: none were detected. Name them with --test-command
          dev          coding
          dev          committed <short-1>: Add add()  <duration>
        Round 1  <short-1>
          rev          reviewing
          rev          blocking: raised item-1  <duration>
          dev          fixing
          dev          committed <short-2>: Correct the sign  <duration>
        Round 2  <short-2>
          rev          reviewing
          rev          approved: resolved item-1  <duration>
        REVIEW_PROGRESS: iterations=2 state=approved stop_reason=approved
        --- stdout
        Fixed
          high     calc.py:2  add() subtracts  item-1 · rev · in the change

        Changed    calc.py  +1 -1
                   To see it: agent-loop show --diff --pr 9 --repo acme/app
                   To undo it: agent-loop undo --pr 9 --repo acme/app
        Usage      dev  2 calls, about <n> tokens, cost unknown
                   rev  2 calls, about <n> tokens, cost unknown
        Logs       <root>/state/runs/acme-app-9-<digest>/logs/<time>

        ✓ rev approved <short-3>..<short-2>.
          To get the fixes: gh pr checkout https://github.com/acme/app/pull/9
          To merge: gh pr merge https://github.com/acme/app/pull/9 --squash --match-head-commit <hash-2>
        --- GitHub: POST pulls
        title: "Adding"
        head: "agent-loop/issue-8"
        base: "main"
        > Fixes #8
        >
        > Add add()
        >
        > It fi<word joiner>xes #1.
        --- GitHub: POST issues/8/comments
        > The work continues in #9.
        >
        > <!-- AGENT_ISSUE_PR_HANDOFF: <encoded> -->
        > -- agent-loop
        --- GitHub: POST issues/9/comments
        > **Implementation:** Pushed <hash-1>.
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_STATE: blocking -->
        > -- dev
        --- GitHub: POST issues/9/comments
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
        --- GitHub: POST issues/9/comments
        > ### agent-loop: RUNNING
        >
        > Open on <short-1>: item-1.
        >
        > **Next:** nobody needs to act. If the run was cut short, `agent-loop pr https://github.com/acme/app/pull/9` goes on.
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
        > **Head:** `<short-1>`, round 1 · **Cost:** 2 calls, about <n> tokens, cost unknown
        >
        > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
        > -- agent-loop
        --- GitHub: POST issues/9/comments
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
        --- GitHub: PATCH issues/comments/8589934596
        > ### agent-loop: RUNNING
        >
        > <short-2> has not been reviewed by rev.
        >
        > **Next:** nobody needs to act. If the run was cut short, `agent-loop pr https://github.com/acme/app/pull/9` goes on.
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
        > **Head:** `<short-2>`, round 2 · **Cost:** 3 calls, about <n> tokens, cost unknown
        >
        > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
        > -- agent-loop
        --- GitHub: POST issues/9/comments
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
        query: "mutation($comment0: ID!, $comment1: ID!) { comment0: minimizeComment(input: {subjectId: $comment0, classifier: OUTDATED}) { clientMutationId } comment1: minimizeComment(input: {subjectId: $comment1, classifier: OUTDATED}) { clientMutationId } }"
        variables: {"comment0":"IC_8589934594","comment1":"IC_8589934595"}
        --- GitHub: PATCH issues/comments/8589934596
        > ### agent-loop: DONE (`approved`)
        >
        > rev approved <short-3>..<short-2>.
        >
        > **Next:** a maintainer can merge.
        >
        > <details><summary>1 fixed</summary>
        >
        > - add() subtracts (item-1, high, rev) [`calc.py:2`](https://github.com/acme/app/blob/<hash-1>/calc.py#L2)
        >
        > </details>
        >
        > **Head:** `<short-2>`, round 2 · **Cost:** 4 calls, about <n> tokens, cost unknown
        >
        > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
        > -- agent-loop
        --- exit 0
    "#]]);
}

#[test]
fn a_task_is_filed_and_planned() {
    let mut world = World::new();
    let github = world.github();
    let mut chat = Conversation::on_github(&world, &github);
    chat.run("task 'Add numbers' --plan-first")
        .shows(expect![[r#"
            $ agent-loop task 'Add numbers' --plan-first
            --- stderr
            note: the task is issue #8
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
            REVIEW_PROGRESS: iterations=2 state=approved stop_reason=approved
            --- stdout
            Fixed
              high     The plan subtracts  item-1 · rev

            Plan       https://github.com/acme/app/issues/8#issuecomment-<digest>
            Usage      dev  2 calls, about <n> tokens, cost unknown
                       rev  2 calls, about <n> tokens, cost unknown
            Logs       <root>/state/runs/acme-app-8-<digest>/logs/<time>

            ✓ rev approved plan <short-2>.
              Next: agent-loop implement --issue 8
            --- GitHub: POST issues
            title: "Add numbers"
            > Add numbers
            >
            > <!-- AGENT_TASK_KEY: <encoded> -->
            --- GitHub: POST issues/8/comments
            > ## Plan
            >
            > One function.
            >
            > 1. Return the difference.
            >
            > <!-- AGENT_LOOP_META: <encoded> -->
            > <!-- AGENT_PLAN_STATE: blocking -->
            > -- dev
            --- GitHub: POST issues/8/comments
            > **Review verdict:** Blocking
            >
            > <details><summary>rev, round 1: 1 blocking</summary>
            >
            > Read it.
            >
            > ### Blocking plan issues
            > - **The plan subtracts** (item-1, high)
            >
            > ### Scope
            > plan <short-1>
            >
            > </details>
            >
            > <!-- AGENT_LOOP_META: <encoded> -->
            > <!-- AGENT_PLAN_STATE: blocking -->
            > -- rev
            --- GitHub: POST issues/8/comments
            > ### agent-loop: RUNNING
            >
            > Open on plan <short-1>: item-1.
            >
            > **Next:** nobody needs to act. If the run was cut short, `agent-loop issue https://github.com/acme/app/issues/8 --plan-first` goes on.
            >
            > **Open**
            >
            > - The plan subtracts (item-1, high, rev)
            >
            > **Head:** `<short-1>`, round 1 · **Cost:** 2 calls, about <n> tokens, cost unknown
            >
            > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
            > -- agent-loop
            --- GitHub: POST issues/8/comments
            > ## Plan, round 2
            >
            > <details><summary>dev: 1 addressed</summary>
            >
            > ### Addressed items
            > - item-1: **The plan subtracts**
            >   It adds now.
            >
            > </details>
            >
            > <details><summary>The whole plan</summary>
            >
            > One function.
            >
            > 1. Return the sum.
            >
            > </details>
            >
            > <!-- AGENT_LOOP_META: <encoded> -->
            > <!-- AGENT_PLAN_STATE: blocking -->
            > -- dev
            --- GitHub: PATCH issues/comments/8589934595
            > ### agent-loop: RUNNING
            >
            > plan <short-2> has not been reviewed by rev.
            >
            > **Next:** nobody needs to act. If the run was cut short, `agent-loop issue https://github.com/acme/app/issues/8 --plan-first` goes on.
            >
            > **Open**
            >
            > - The plan subtracts (item-1, high, rev)
            >
            > **Head:** `<short-2>`, round 2 · **Cost:** 3 calls, about <n> tokens, cost unknown
            >
            > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
            > -- agent-loop
            --- GitHub: POST issues/8/comments
            > **Review verdict:** Approved
            >
            > <details><summary>rev, round 2: 1 closed</summary>
            >
            > Read it.
            >
            > ### Prior unresolved plan item dispositions
            > - [item-1] The plan subtracts -> resolved: I checked.
            >
            > ### Scope
            > plan <short-2>
            >
            > </details>
            >
            > <!-- AGENT_LOOP_META: <encoded> -->
            > <!-- AGENT_PLAN_STATE: approved -->
            > -- rev
            --- GitHub: POST /graphql
            query: "mutation($comment0: ID!, $comment1: ID!) { comment0: minimizeComment(input: {subjectId: $comment0, classifier: OUTDATED}) { clientMutationId } comment1: minimizeComment(input: {subjectId: $comment1, classifier: OUTDATED}) { clientMutationId } }"
            variables: {"comment0":"IC_8589934593","comment1":"IC_8589934594"}
            --- GitHub: PATCH issues/comments/8589934595
            > ### agent-loop: DONE (`approved`)
            >
            > rev approved plan <short-2>.
            >
            > **Next:** a maintainer reads [the plan](https://github.com/acme/app/issues/8#issuecomment-<digest>), and has it implemented, or comments `/agent-loop revise NOTE`.
            >
            > <details><summary>1 fixed</summary>
            >
            > - The plan subtracts (item-1, high, rev)
            >
            > </details>
            >
            > **Head:** `<short-2>`, round 2 · **Cost:** 4 calls, about <n> tokens, cost unknown
            >
            > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
            > -- agent-loop
            --- exit 0
        "#]]);
}

#[test]
fn the_planner_asks_a_question() {
    let (world, github) = world_with_issue();
    world.agent("dev", |_| {
        say("Which kinds of number?\n<!-- AGENT_CLARIFY -->")
    });
    let mut chat = Conversation::on_github(&world, &github);
    chat.run("issue 8 --plan-first").shows(expect![[r#"
        $ agent-loop issue 8 --plan-first
        --- stderr
          dev          planning
          dev          asks: Which kinds of number?  <duration>
        REVIEW_PROGRESS: iterations=0 state=incomplete stop_reason=clarification
        --- stdout
        Usage      dev  1 call, about <n> tokens, cost unknown
        Logs       <root>/state/runs/acme-app-8-<digest>/logs/<time>

        ! dev asks: Which kinds of number?
          Answer in a comment on the issue, then go on.
          Next: agent-loop issue 8 --plan-first --repo acme/app
        --- GitHub: POST issues/8/comments
        > ## A question before going on
        >
        > Which kinds of number?
        >
        > _Anyone with write access can answer in a comment. Then run the same command again._
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_CLARIFY -->
        > -- dev
        --- GitHub: POST issues/8/comments
        > ### agent-loop: STOPPED (`clarification`)
        >
        > A question must be answered first.
        >
        > **Next:** a maintainer answers it, in a comment. The next run goes on from there: a workflow's, a watcher's, or `agent-loop issue https://github.com/acme/app/issues/8 --plan-first`.
        >
        > **Cost:** 1 call, about <n> tokens, cost unknown
        >
        > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
        > -- agent-loop
        --- exit 5
    "#]]);
    chat.run("decide --issue 8 --answer 'Whole numbers.'")
        .shows(expect![[r#"
            $ agent-loop decide --issue 8 --answer 'Whole numbers.'
            --- stderr
              Decision     alice answered the question
            --- stdout
            Recorded: answered the question. Nothing has been reviewed yet.
            Next: agent-loop issue 8 --plan-first --repo acme/app
            --- GitHub: POST issues/8/comments
            > **Decision:** alice answered the question.
            >
            > Whole numbers.
            >
            > <!-- AGENT_LOOP_META: <encoded> -->
            > -- agent-loop
            --- GitHub: PATCH issues/comments/8589934594
            > ### agent-loop: STOPPED
            >
            > Nothing has been reviewed yet.
            >
            > **Next:** another run: a workflow's, a watcher's, or `agent-loop issue https://github.com/acme/app/issues/8 --plan-first`.
            >
            > **Cost:** 1 call, about <n> tokens, cost unknown
            >
            > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
            > -- agent-loop
            --- exit 0
        "#]]);
}
