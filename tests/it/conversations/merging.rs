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
        note: this run has no gate, so no tests are run; none were detected, and --test-command names one
        Round 1  <short-1>
          rev          reviewing
          rev          approved  <duration>
        REVIEW_PROGRESS: iterations=1 state=approved stop_reason=approved
        --- stdout
        CI         pending: test
        Usage      rev  1 call, about <n> tokens, cost unknown
        Logs       <root>/state/runs/acme-app-7-<digest>/logs/<time>

        ✓ rev approved <short-2>..<short-1>.
          To merge: gh pr merge https://github.com/acme/app/pull/7 --match-head-commit <hash-1>
        --- GitHub: POST issues/7/comments
        > **Review verdict:** Approved
        >
        > Read it.
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_STATE: approved -->
        > -- rev
        --- exit 0
    "#]]);
    chat.run("pr 7 --auto-merge --ci-timeout-seconds 0").shows(expect![[r#"
        $ agent-loop pr 7 --auto-merge --ci-timeout-seconds 0
        --- stderr
        REVIEW_PROGRESS: iterations=1 state=approved stop_reason=ci_pending
        --- stdout
        CI         pending: test
        Usage      rev  1 call, about <n> tokens, cost unknown

        ! The reviewers are content, but CI has not finished on <short-1>: test.
          If a check does not apply, leave it out with `ignored_checks` in the settings, or: --ignore-check test
          Next: agent-loop pr 7 --auto-merge --ci-timeout-seconds 0 --repo acme/app
        --- exit 6
    "#]]);
    github.set_checks(|_, _| vec![("test", "SUCCESS")]);
    chat.run("pr 7 --auto-merge --dry-run").shows(expect![[r#"
        $ agent-loop pr 7 --auto-merge --dry-run
        --- stderr
        note: this run has no gate, so no tests are run; none were detected, and --test-command names one
        --- stdout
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
            REVIEW_PROGRESS: iterations=1 state=approved stop_reason=merged
            --- stdout
            CI         1 check passed
            Usage      rev  1 call, about <n> tokens, cost unknown

            ✓ Merged <short-1>, which rev approved.
            --- GitHub: PUT pulls/7/merge
            sha: "<hash-1>"
            merge_method: "squash"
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
        note: this run has no gate, so no tests are run; none were detected, and --test-command names one
        Round 1  <short-1>
          rev          reviewing
          rev          approved  <duration>
        REVIEW_PROGRESS: iterations=1 state=approved stop_reason=ci_stalled
        --- stdout
        CI         stalled: test
        Usage      rev  1 call, about <n> tokens, cost unknown
        Logs       <root>/state/runs/acme-app-7-<digest>/logs/<time>

        ! CI has stalled on <short-1>, which is no fault of the code. Rerun or approve this on GitHub, then go on:
          test https://github.com/acme/app/actions/runs/4/job/5
          If a check does not apply, leave it out with `ignored_checks` in the settings, or: --ignore-check test
          Next: agent-loop pr 7 --auto-merge --ci-poll-interval-seconds 0.01 --repo acme/app
        --- GitHub: POST issues/7/comments
        > **Review verdict:** Approved
        >
        > Read it.
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_STATE: approved -->
        > -- rev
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
        note: this run has no gate, so no tests are run; none were detected, and --test-command names one
        Round 1  <short-1>
          rev          reviewing
          rev          approved  <duration>
        REVIEW_PROGRESS: iterations=1 state=approved stop_reason=changes_requested
        --- stdout
        CI         1 check passed
        Usage      rev  1 call, about <n> tokens, cost unknown
        Logs       <root>/state/runs/acme-app-7-<digest>/logs/<time>

        ! Nothing of ours is open on <short-1>, but it is not ready to merge.
          bob requests changes: "Not like this." https://github.com/acme/app/pull/7#discussion_r8589934593
          Only their approval, or the dismissal of that review on GitHub, lifts it.
          Next: agent-loop pr 7 --auto-merge --ci-poll-interval-seconds 0.01 --repo acme/app
        --- GitHub: POST issues/7/comments
        > **Review verdict:** Approved
        >
        > Read it.
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_STATE: approved -->
        > -- rev
        --- exit 5
    "#]]);
}
