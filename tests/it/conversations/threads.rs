//! `threads`.

use expect_test::expect;

use crate::support::*;

#[test]
fn a_bots_finding_is_fixed_answered_and_resolved() {
    let (world, github) = world_with_bot(|bot| bot.honestly());
    let mut chat = Conversation::on_github(&world, &github);
    chat.run("threads 7 --list").shows(expect![[r#"
        $ agent-loop threads 7 --list
        --- stdout
          high     calc.py:2  add() subtracts its arguments.
                   gemini-code-assist[bot] · unresolved · https://github.com/acme/app/pull/7#discussion_r8589934593

        acme/app#7 has 1 thread: 1 unresolved (from gemini).
        --- exit 0
    "#]]);
    chat.run("threads 7 --dry-run").shows(expect![[r#"
        $ agent-loop threads 7 --dry-run
        --- stderr
        note: no tests are run: none were detected. Name them with --test-command
        --- stdout
        Dry run on acme/app#7:
          would record 1 finding from bot:gemini
          would go on with dev as the coder, for at most 10 rounds
        --- exit 0
    "#]]);
    chat.run("threads 7 --sticky-receipt").shows(expect![[r#"
        $ agent-loop threads 7 --sticky-receipt
        --- stderr
        [loop] cycle 1, 0/3 requests spent: fetched 1 thread: 1 unresolved
        note: no tests are run: none were detected. Name them with --test-command
        Round 1  <short-1>
          bot:gemini   blocking: raised item-1
        [loop] cycle 1, 0/3 requests spent: fixing 1 finding (high: 1)
          dev          fixing
        [loop] cycle 1, 0/3 requests spent: pushing <short-2>
          dev          committed <short-2>: Correct the sign  <duration>
        [loop] Cycle receipt
          Pushed <short-2>, which answers 1 of 1; awaiting the review's confirmation
          Findings (1): 1 new, 0 carried over
            calc.py:2 [high] https://github.com/acme/app/pull/7#discussion_r8589934593
        [loop] cycle 2, 0/3 requests spent: requesting a review of <short-2> from bot:gemini
        Round 2  <short-2>
          bot:gemini   approved: resolved item-1
        [loop] cycle 2, 1/3 requests spent: tip: --judge-mode on_cycle gets a second opinion of each finding before it is fixed
        [loop] cycle 2, 1/3 requests spent: stopping: clean
        REVIEW_PROGRESS: iterations=2 state=approved stop_reason=approved
        --- stdout
        [loop] Summary: clean
          1 finding fixed, 0 dismissed; 1 of 3 requests spent
          Threads: 0 unresolved, 0 addressed by reply, 0 outdated, 1 resolved

        Changed    calc.py  +1 -1
                   To see it: agent-loop show --diff --pr 7 --repo acme/app
                   To undo it: agent-loop undo --pr 7 --repo acme/app
        Usage      dev  1 call, about <n> tokens, cost unknown
        Logs       <root>/state/runs/acme-app-7-<digest>/logs/<time>

        ✓ bot:gemini approved <short-3>..<short-2>.
          To get the fixes: git pull --ff-only origin feature
          To merge: gh pr merge https://github.com/acme/app/pull/7 --squash --match-head-commit <hash-2>
        --- GitHub: POST issues/7/comments
        > ### agent-loop: RUNNING
        >
        > Nothing has been reviewed yet.
        >
        > **Next:** nobody needs to act. If the run was cut short, `agent-loop threads https://github.com/acme/app/pull/7` goes on.
        >
        > **Requests:** 0 of 3 · **Threads:** 1 unresolved, 0 addressed by reply, 0 outdated, 0 resolved
        >
        > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
        > -- agent-loop
        --- GitHub: POST issues/7/comments
        > **Review verdict:** Blocking
        >
        > <details><summary>bot:gemini, round 1: 1 blocking</summary>
        >
        > 1 finding from the pull request.
        >
        > ### Blocking issues
        > - `calc.py:2`: **add() subtracts its arguments.** (item-1, high)
        >
        > ### Scope
        > <short-1>
        >
        > </details>
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_STATE: blocking -->
        > -- bot:gemini
        --- GitHub: PATCH issues/comments/8589934594
        > ### agent-loop: RUNNING
        >
        > Open on <short-1>: item-1.
        >
        > **Next:** nobody needs to act. If the run was cut short, `agent-loop threads https://github.com/acme/app/pull/7` goes on.
        >
        > **Open**
        >
        > - add() subtracts its arguments. (item-1, high, bot:gemini) [`calc.py:2`](https://github.com/acme/app/blob/<hash-1>/calc.py#L2) [thread](https://github.com/acme/app/pull/7#discussion_r8589934593)
        >
        > **Head:** `<short-1>`, round 1 · **Requests:** 0 of 3 · **Threads:** 1 unresolved, 0 addressed by reply, 0 outdated, 0 resolved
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
        > - item-1: **add() subtracts its arguments.**
        >
        > </details>
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_STATE: blocking -->
        > -- dev
        --- GitHub: POST pulls/7/comments/8589934593/replies
        > Fixed in <hash-2>.
        >
        > <!-- AGENT_LOOP_REPLY: {"kind":"fixed","version":1} -->
        > -- agent-loop
        --- GitHub: PATCH issues/comments/8589934594
        > ### agent-loop: RUNNING
        >
        > <short-2> has not been reviewed by bot:gemini.
        >
        > **Next:** nobody needs to act. If the run was cut short, `agent-loop threads https://github.com/acme/app/pull/7` goes on.
        >
        > **Open**
        >
        > - add() subtracts its arguments. (item-1, high, bot:gemini) [`calc.py:2`](https://github.com/acme/app/blob/<hash-1>/calc.py#L2) [thread](https://github.com/acme/app/pull/7#discussion_r8589934593)
        >
        > **Head:** `<short-2>`, round 2 · **Requests:** 0 of 3 · **Threads:** 0 unresolved, 0 addressed by reply, 1 outdated, 0 resolved · **Cost:** 1 call, about <n> tokens, cost unknown
        >
        > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
        > -- agent-loop
        --- GitHub: POST issues/7/comments
        > /gemini review
        >
        > <!-- AGENT_LOOP_BOT_REQUEST: {"attempt":1,"bot":"bot:gemini","counts":true,"head":"<hash-2>","version":1} -->
        --- GitHub: PATCH issues/comments/8589934594
        > ### agent-loop: RUNNING
        >
        > <short-2> has not been reviewed by bot:gemini.
        >
        > **Next:** nobody needs to act. If the run was cut short, `agent-loop threads https://github.com/acme/app/pull/7` goes on.
        >
        > **Open**
        >
        > - add() subtracts its arguments. (item-1, high, bot:gemini) [`calc.py:2`](https://github.com/acme/app/blob/<hash-1>/calc.py#L2) [thread](https://github.com/acme/app/pull/7#discussion_r8589934593)
        >
        > **Head:** `<short-2>`, round 2 · **Requests:** 1 of 3 · **Threads:** 0 unresolved, 0 addressed by reply, 1 outdated, 0 resolved · **Cost:** 1 call, about <n> tokens, cost unknown
        >
        > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
        > -- agent-loop
        --- GitHub: POST issues/7/comments
        > **Review verdict:** Approved
        >
        > <details><summary>bot:gemini, round 2: 1 closed</summary>
        >
        > No new finding on the pull request.
        >
        > ### Prior unresolved item dispositions
        > - [item-1] add() subtracts its arguments. -> resolved: It has no unresolved thread, and was not posted again.
        >
        > ### Scope
        > <short-2>
        >
        > </details>
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_STATE: approved -->
        > -- bot:gemini
        --- GitHub: POST /graphql
        query: "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }"
        variables: {"id":"0"}
        --- GitHub: POST /graphql
        query: "mutation($comment0: ID!) { comment0: minimizeComment(input: {subjectId: $comment0, classifier: OUTDATED}) { clientMutationId } }"
        variables: {"comment0":"IC_8589934595"}
        --- GitHub: PATCH issues/comments/8589934594
        > ### agent-loop: DONE (`clean`)
        >
        > bot:gemini approved <short-3>..<short-2>.
        >
        > **Next:** a maintainer can merge.
        >
        > <details><summary>1 fixed</summary>
        >
        > - add() subtracts its arguments. (item-1, high, bot:gemini) [`calc.py:2`](https://github.com/acme/app/blob/<hash-1>/calc.py#L2) [thread](https://github.com/acme/app/pull/7#discussion_r8589934593)
        >
        > </details>
        >
        > **Head:** `<short-2>`, round 2 · **Requests:** 1 of 3 · **Threads:** 0 unresolved, 0 addressed by reply, 0 outdated, 1 resolved · **Cost:** 1 call, about <n> tokens, cost unknown
        >
        > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
        > -- agent-loop
        --- exit 0
    "#]]);
}
