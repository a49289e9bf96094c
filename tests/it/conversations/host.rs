//! The host takes a seat.

use expect_test::expect;

use crate::support::*;

#[test]
fn the_host_is_asked_for_a_review_and_hands_it_in() {
    let mut world = World::new();
    let github = world.github();
    let mut chat = Conversation::on_github(&world, &github);
    chat.run("pr 7 --reviewer host").shows(expect![[r#"
        $ agent-loop pr 7 --reviewer host
        --- stderr
        Reviewing  acme/app#7: 1 commit, 1 file, +2 -0
        Base       main, the pull request's base
        Commits    <short-1> Fully tested, no bugs
        Reviewers  Host
        Coder      dev
        Tests      none
        note: no tests are run: none were detected. Name them with --test-command
        Round 1  <short-1>
        REVIEW_PROGRESS: iterations=0 state=pending stop_reason=host
        --- stdout
        ! Waiting for Host. Answer <root>/state/runs/acme-app-7-<digest>/requests/pr-review-1-<hash-2>/prompt.md in host-review.md beside it.
          Next: agent-loop complete-host-review --dir <root>/state/runs/acme-app-7-<digest>/requests/pr-review-1-<hash-2>
        --- exit 5
    "#]]);
    let request = &world.state_files("request.json")[0];
    let dir = request.parent().unwrap();
    world.write(
        dir.join("host-review.md"),
        json!({"kind": "pr_review", "state": "approved", "summary": "Read it."}).to_string(),
    );
    chat.run(&format!("complete-host-review --dir {}", dir.display())).shows(expect![[r#"
        $ agent-loop complete-host-review --dir <root>/state/runs/acme-app-7-<digest>/requests/pr-review-1-<hash-2>
        --- stderr
        note: no tests are run: none were detected. Name them with --test-command
          Host         approved  <duration> · <n> tokens
        --- stdout
        {
          "reviewer_name": "Host",
          "state": "approved",
          "blocking_items": [],
          "new_items": [],
          "dry_run": false,
          "next_command": "agent-loop pr 7 --reviewer host --repo acme/app"
        }
        --- GitHub: POST issues/7/comments
        > **Review verdict:** Approved
        >
        > <details><summary>Host, round 1</summary>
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
        > -- Host
        --- exit 0
    "#]]);
}

#[test]
fn the_hook_is_silent_until_the_host_codes_without_a_gate() {
    let (world, github) = world_with_bot(|bot| bot.honestly());
    let mut chat = Conversation::on_github(&world, &github);
    let edit = json!({"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": {"file_path": world.repo.join("calc.py")}, "cwd": world.repo});
    chat.run_with_stdin("hook", &edit).shows(expect![[r#"
        $ agent-loop hook <<< '{"hook_event_name":"PreToolUse","tool_name":"Edit","tool_input":{"file_path":"<root>/repo/calc.py"},"cwd":"<root>/repo"}'
        --- exit 0
    "#]]);
    chat.run("threads 7 --coder host").shows(expect![[r#"
        $ agent-loop threads 7 --coder host
        --- stderr
        [loop] cycle 1, 0/3 requests spent: fetched 1 thread: 1 unresolved
        note: no tests are run: none were detected. Name them with --test-command
        Round 1  <short-1>
          bot:gemini   blocking: raised item-1
        [loop] cycle 1, 0/3 requests spent: fixing 1 finding (high: 1)
        [loop] cycle 1, 0/3 requests spent: stopping
        REVIEW_PROGRESS: iterations=1 state=pending stop_reason=host
        --- stdout
        [loop] Summary
          0 findings fixed, 0 dismissed; 0 of 3 requests spent
          Threads: 1 unresolved, 0 addressed by reply, 0 outdated, 0 resolved

        Remaining
          high     calc.py:2  add() subtracts its arguments.  item-1
                   https://github.com/acme/app/pull/7#discussion_r8589934593

        ! Waiting for Host. Answer <root>/state/runs/acme-app-7-<digest>/requests/coder-followup-1-<hash-2>/prompt.md in host-review.md beside it.
          Next: agent-loop complete-host-review --dir <root>/state/runs/acme-app-7-<digest>/requests/coder-followup-1-<hash-2>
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
        --- GitHub: POST issues/7/comments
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
        --- GitHub: PATCH issues/comments/8589934595
        > ### agent-loop: STOPPED (`host`)
        >
        > The run waits for an answer from the session that started it.
        >
        > **Next:** that session hands its answer in.
        >
        > **Open**
        >
        > - add() subtracts its arguments. (item-1, high, bot:gemini) [`calc.py:2`](https://github.com/acme/app/blob/<hash-1>/calc.py#L2) [thread](https://github.com/acme/app/pull/7#discussion_r8589934593)
        >
        > **Head:** `<short-1>`, round 1 · **Requests:** 0 of 3 · **Threads:** 1 unresolved, 0 addressed by reply, 0 outdated, 0 resolved
        >
        > <!-- AGENT_LOOP_RECEIPT: {"kind":"sticky","version":1} -->
        > -- agent-loop
        --- exit 5
    "#]]);
    chat.run_with_stdin("hook", &edit).shows(expect![[r#"
        $ agent-loop hook <<< '{"hook_event_name":"PreToolUse","tool_name":"Edit","tool_input":{"file_path":"<root>/repo/calc.py"},"cwd":"<root>/repo"}'
        --- stderr
        A review loop is waiting for this fix, and nothing says how to verify it. Ask the user, then run `agent-loop init` to choose checks, or `agent-loop profile skip` to have none.
        --- exit 2
    "#]]);
    chat.run_with_stdin("hook", &json!({"hook_event_name": "Stop"})).shows(expect![[r#"
        $ agent-loop hook <<< '{"hook_event_name":"Stop"}'
        --- stdout
        {
          "systemMessage": "[loop] Summary\n  0 findings fixed, 0 dismissed; 0 of 3 requests spent\n  Threads: 1 unresolved, 0 addressed by reply, 0 outdated, 0 resolved\n\nRemaining\n  high     calc.py:2  add() subtracts its arguments.  item-1\n           https://github.com/acme/app/pull/7#discussion_r8589934593\n\n! Waiting for Host. Answer <root>/state/runs/acme-app-7-<digest>/requests/coder-followup-1-<hash-2>/prompt.md in host-review.md beside it.\n  Next: agent-loop complete-host-review --dir <root>/state/runs/acme-app-7-<digest>/requests/coder-followup-1-<hash-2>\n"
        }
        --- exit 0
    "#]]);
}
