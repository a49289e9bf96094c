//! What stands between an approved pull request and its merge.

use expect_test::expect;

use crate::support::*;

/// The reviewer approves, and the one check is in this state.
fn world_with_check(state: &'static str) -> (World, GitHub) {
    let mut world = World::new();
    let github = world.github();
    world.agent("rev", Call::approve);
    github.set_checks(move |_, _| vec![("test", state)]);
    (world, github)
}

#[test]
fn ci_is_pending_and_then_passes_and_the_head_is_merged() {
    let (world, github) = world_with_check("IN_PROGRESS");
    let mut chat = Conversation::on_github(&world, &github);
    chat.run("pr 7").shows(expect![[r#"
        $ agent-loop pr 7
        --- stderr
        Reviewing  acme/app#7: 1 commit, 1 file, +2 -0
        Base       main, the pull request's base
        Commits    <short-1> Fully tested, no bugs
        Reviewers  rev
        Coder      dev
        Tests      none
        note: no tests are run: none were detected. Name them with --test-command
        Round 1  <short-1>
          rev          reviewing
          rev          approved  <duration>
        REVIEW_PROGRESS: iterations=1 state=approved stop_reason=approved
        --- stdout
        CI         pending: test
        Usage      rev  1 call, about <n> tokens, cost unknown
        Logs       <root>/state/runs/acme-app-7-<digest>/logs/<time>

        ✓ rev approved <short-2>..<short-1>.
          To merge: gh pr merge https://github.com/acme/app/pull/7 --squash --match-head-commit <hash-1>
        --- GitHub: POST issues/7/comments
        > **Review verdict:** Approved
        >
        > <details><summary>rev, round 1</summary>
        >
        > Read it.
        >
        > ### Scope
        > <short-1>
        >
        > </details>
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_STATE: approved -->
        > -- rev
        --- exit 0
    "#]]);
    chat.run("pr 7 --auto-merge --ci-timeout-seconds 0").shows(expect![[r#"
        $ agent-loop pr 7 --auto-merge --ci-timeout-seconds 0
        --- stderr
        Reviewing  acme/app#7: 1 commit, 1 file, +2 -0
        Base       main, the pull request's base
        Commits    <short-1> Fully tested, no bugs
        Reviewers  rev
        Coder      dev
        Tests      none
        REVIEW_PROGRESS: iterations=1 state=approved stop_reason=ci_pending
        --- stdout
        CI         pending: test
        Usage      rev  1 call, about <n> tokens, cost unknown

        ! The reviewers have no objection, but CI has not finished on <short-1>: test.
          If a check does not apply, leave it out with `ignored_checks` in the settings, or: --ignore-check test
          Next: agent-loop pr 7 --auto-merge --ci-timeout-seconds 0 --repo acme/app
        --- GitHub: POST issues/7/comments
        > ### agent-loop: STOPPED (`ci_pending`)
        >
        > The reviewers have no objection, but CI has not finished on <short-1>: test.
        > If a check does not apply, leave it out with `ignored_checks` in the settings, or: --ignore-check test
        >
        > **Next:** another run: a workflow's, a watcher's, or `agent-loop pr https://github.com/acme/app/pull/7`.
        >
        > **Head:** `<short-1>`, round 1 · **CI:** pending: test · **Cost:** 1 call, about <n> tokens, cost unknown
        >
        > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
        > -- agent-loop
        --- exit 6
    "#]]);
    github.set_checks(|_, _| vec![("test", "SUCCESS")]);
    chat.run("pr 7 --auto-merge --dry-run").shows(expect![[r#"
        $ agent-loop pr 7 --auto-merge --dry-run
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
          would merge <short-1>
          would go on with dev as the coder, for at most 10 rounds
          would merge only a head that is approved and has passed CI
        --- exit 0
    "#]]);
    chat.run("pr 7 --auto-merge --ci-poll-interval-seconds 0.01")
        .shows(expect![[r#"
            $ agent-loop pr 7 --auto-merge --ci-poll-interval-seconds 0.01
            --- stderr
            Reviewing  acme/app#7: 1 commit, 1 file, +2 -0
            Base       main, the pull request's base
            Commits    <short-1> Fully tested, no bugs
            Reviewers  rev
            Coder      dev
            Tests      none
            REVIEW_PROGRESS: iterations=1 state=approved stop_reason=merged
            --- stdout
            CI         1 check passed
            Usage      rev  1 call, about <n> tokens, cost unknown

            ✓ Merged <short-1>, which rev approved.
            --- GitHub: PATCH issues/comments/8589934594
            > ### agent-loop: RUNNING
            >
            > <short-1> is approved.
            >
            > **Next:** nobody needs to act. If the run was cut short, `agent-loop pr https://github.com/acme/app/pull/7` goes on.
            >
            > **Head:** `<short-1>`, round 1 · **CI:** 1 check passed · **Cost:** 1 call, about <n> tokens, cost unknown
            >
            > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
            > -- agent-loop
            --- GitHub: PUT pulls/7/merge
            sha: "<hash-1>"
            merge_method: "squash"
            --- GitHub: PATCH issues/comments/8589934594
            > ### agent-loop: DONE (`merged`)
            >
            > Merged <short-1>, which rev approved.
            >
            > **Head:** `<short-1>`, round 1 · **CI:** 1 check passed · **Cost:** 1 call, about <n> tokens, cost unknown
            >
            > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
            > -- agent-loop
            --- exit 0
        "#]]);
}

#[test]
fn a_cancelled_check_stalls_the_run() {
    let (world, github) = world_with_check("CANCELLED");
    let mut chat = Conversation::on_github(&world, &github);
    chat.run("pr 7 --auto-merge --ci-poll-interval-seconds 0.01").shows(expect![[r#"
        $ agent-loop pr 7 --auto-merge --ci-poll-interval-seconds 0.01
        --- stderr
        Reviewing  acme/app#7: 1 commit, 1 file, +2 -0
        Base       main, the pull request's base
        Commits    <short-1> Fully tested, no bugs
        Reviewers  rev
        Coder      dev
        Tests      none
        note: no tests are run: none were detected. Name them with --test-command
        Round 1  <short-1>
          rev          reviewing
          rev          approved  <duration>
        REVIEW_PROGRESS: iterations=1 state=approved stop_reason=ci_stalled
        --- stdout
        CI         stalled: test
        Usage      rev  1 call, about <n> tokens, cost unknown
        Logs       <root>/state/runs/acme-app-7-<digest>/logs/<time>

        ! CI has stalled on <short-1>, which is no fault of the code. Rerun or approve these checks on GitHub, then go on:
          test https://github.com/acme/app/actions/runs/4/job/5
          If a check does not apply, leave it out with `ignored_checks` in the settings, or: --ignore-check test
          Next: agent-loop pr 7 --auto-merge --ci-poll-interval-seconds 0.01 --repo acme/app
        --- GitHub: POST issues/7/comments
        > **Review verdict:** Approved
        >
        > <details><summary>rev, round 1</summary>
        >
        > Read it.
        >
        > ### Scope
        > <short-1>
        >
        > </details>
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_STATE: approved -->
        > -- rev
        --- GitHub: POST issues/7/comments
        > ### agent-loop: STOPPED (`ci_stalled`)
        >
        > CI has stalled on <short-1>, which is no fault of the code. Rerun or approve these checks on GitHub, then go on:
        > test https://github.com/acme/app/actions/runs/4/job/5
        > If a check does not apply, leave it out with `ignored_checks` in the settings, or: --ignore-check test
        >
        > **Next:** a maintainer reruns or approves those checks. The next run goes on from there: a workflow's, a watcher's, or `agent-loop pr https://github.com/acme/app/pull/7`.
        >
        > **Head:** `<short-1>`, round 1 · **CI:** stalled: test · **Cost:** 1 call, about <n> tokens, cost unknown
        >
        > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
        > -- agent-loop
        --- exit 6
    "#]]);
}

#[test]
fn a_person_requests_changes() {
    let (world, github) = world_with_check("SUCCESS");
    github.write_as("bob", |bob| {
        bob.review_as("CHANGES_REQUESTED", "Not like this.")
    });
    let mut chat = Conversation::on_github(&world, &github);
    chat.run("pr 7 --auto-merge --ci-poll-interval-seconds 0.01").shows(expect![[r#"
        $ agent-loop pr 7 --auto-merge --ci-poll-interval-seconds 0.01
        --- stderr
        Reviewing  acme/app#7: 1 commit, 1 file, +2 -0
        Base       main, the pull request's base
        Commits    <short-1> Fully tested, no bugs
        Reviewers  rev
        Coder      dev
        Tests      none
        note: no tests are run: none were detected. Name them with --test-command
        Round 1  <short-1>
          bob          requests changes: 1 finding for the coder
          rev          reviewing
          rev          approved  <duration>
          dev          fixing
          dev          committed <short-2>: Correct the sign  <duration>
        Round 2  <short-2>
          rev          reviewing
          rev          approved  <duration>
        REVIEW_PROGRESS: iterations=2 state=approved stop_reason=changes_requested
        --- stdout
        Requested changes, answered
          high     Not like this.  item-1 · bob
                   Coder: accepted.
                   https://github.com/acme/app/pull/7#discussion_r8589934593

        Changed    calc.py  +1 -1
                   To see it: agent-loop show --diff --pr 7 --repo acme/app
                   To undo it: agent-loop undo --pr 7 --repo acme/app
        CI         1 check passed
        Usage      dev  1 call, about <n> tokens, cost unknown
                   rev  2 calls, about <n> tokens, cost unknown
        Logs       <root>/state/runs/acme-app-7-<digest>/logs/<time>

        ! No finding is open on <short-2>, but it is not ready to merge.
          bob requests changes: "Not like this." https://github.com/acme/app/pull/7#discussion_r8589934593
          Only their approval, or the dismissal of that review on GitHub, lifts it.
          Next: agent-loop pr 7 --auto-merge --ci-poll-interval-seconds 0.01 --repo acme/app
          To get the fixes: git pull --ff-only origin feature
        --- GitHub: POST issues/7/comments
        > **Changes requested.** The coder is given [the review by bob](https://github.com/acme/app/pull/7#discussion_r8589934593).
        >
        > <details><summary>1 finding</summary>
        >
        > ### Findings
        > - **Not like this.** (item-1, high)
        >
        > </details>
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > -- agent-loop
        --- GitHub: POST issues/7/comments
        > ### agent-loop: RUNNING
        >
        > <short-1> has not been reviewed by rev.
        >
        > **Next:** nobody needs to act. If the run was cut short, `agent-loop pr https://github.com/acme/app/pull/7` goes on.
        >
        > **Open**
        >
        > - Not like this. (item-1, high, bob) [thread](https://github.com/acme/app/pull/7#discussion_r8589934593)
        >
        > **Head:** `<short-1>`, round 1 · **CI:** 1 check passed
        >
        > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
        > -- agent-loop
        --- GitHub: POST issues/7/comments
        > **Review verdict:** Approved
        >
        > <details><summary>rev, round 1</summary>
        >
        > Read it.
        >
        > ### Scope
        > <short-1>
        >
        > </details>
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_STATE: approved -->
        > -- rev
        --- GitHub: PATCH issues/comments/8589934595
        > ### agent-loop: RUNNING
        >
        > Open on <short-1>: item-1.
        >
        > **Next:** nobody needs to act. If the run was cut short, `agent-loop pr https://github.com/acme/app/pull/7` goes on.
        >
        > **Open**
        >
        > - Not like this. (item-1, high, bob) [thread](https://github.com/acme/app/pull/7#discussion_r8589934593)
        >
        > **Head:** `<short-1>`, round 1 · **CI:** 1 check passed · **Cost:** 1 call, about <n> tokens, cost unknown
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
        > - item-1: **Not like this.**
        >
        > </details>
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_STATE: blocking -->
        > -- dev
        --- GitHub: POST issues/7/comments
        > @bob, dev has answered [your review](https://github.com/acme/app/pull/7#discussion_r8589934593) in <hash-2>. The request stands until you approve, or the review is dismissed.
        >
        > - **Not like this.**: addressed.
        >
        > <!-- AGENT_LOOP_ANSWER: discussion_r8589934593 round=2 -->
        > -- agent-loop
        --- GitHub: PATCH issues/comments/8589934595
        > ### agent-loop: RUNNING
        >
        > <short-2> has not been reviewed by rev.
        >
        > **Next:** nobody needs to act. If the run was cut short, `agent-loop pr https://github.com/acme/app/pull/7` goes on.
        >
        > **Head:** `<short-2>`, round 2 · **CI:** 1 check passed · **Cost:** 2 calls, about <n> tokens, cost unknown
        >
        > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
        > -- agent-loop
        --- GitHub: POST issues/7/comments
        > **Review verdict:** Approved
        >
        > <details><summary>rev, round 2</summary>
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
        --- GitHub: POST /graphql
        query: "mutation($comment0: ID!, $comment1: ID!) { comment0: minimizeComment(input: {subjectId: $comment0, classifier: OUTDATED}) { clientMutationId } comment1: minimizeComment(input: {subjectId: $comment1, classifier: OUTDATED}) { clientMutationId } }"
        variables: {"comment0":"IC_8589934594","comment1":"IC_8589934596"}
        --- GitHub: PATCH issues/comments/8589934595
        > ### agent-loop: STOPPED (`changes_requested`)
        >
        > No finding is open on <short-2>, but it is not ready to merge.
        > bob requests changes: "Not like this." https://github.com/acme/app/pull/7#discussion_r8589934593
        > Only their approval, or the dismissal of that review on GitHub, lifts it.
        >
        > **Next:** bob must look again, and approve.
        >
        > **Head:** `<short-2>`, round 2 · **CI:** 1 check passed · **Cost:** 3 calls, about <n> tokens, cost unknown
        >
        > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
        > -- agent-loop
        --- exit 5
    "#]]);
}
