//! coding-review-agent-loop's names for the steps.

use expect_test::expect;

use crate::support::*;

/// The usage line names the step that an old name stands for.
#[test]
fn each_old_name_is_a_step() {
    let world = World::new();
    let mut chat = Conversation::local(&world);
    chat.run("run-plan-round").shows(expect![[r#"
        $ agent-loop run-plan-round
        --- stderr
        error: the following required arguments were not provided:
          --issue <ISSUE>

        Usage: agent-loop plan-round --issue <ISSUE> --host <AGENT>

        For more information, try '--help'.
        --- stdout
        {
          "error": "the following required arguments were not provided: --issue <ISSUE>",
          "hint": "run the command with --help"
        }
        --- exit 2
    "#]]);
    chat.run("run-task-round --nope").shows(expect![[r#"
        $ agent-loop run-task-round --nope
        --- stderr
        error: unexpected argument '--nope' found

          tip: a similar argument exists: '--no-pre-review-tests'

        Usage: agent-loop task-round --host <AGENT> --no-pre-review-tests

        For more information, try '--help'.
        --- stdout
        {
          "error": "unexpected argument '--nope' found",
          "hint": "run the command with --help"
        }
        --- exit 2
    "#]]);
    chat.run("run-pr-fix --nope").shows(expect![[r#"
        $ agent-loop run-pr-fix --nope
        --- stderr
        error: unexpected argument '--nope' found

          tip: a similar argument exists: '--no-pre-review-tests'

        Usage: agent-loop pr-fix --pr <PR> --host <AGENT> --no-pre-review-tests

        For more information, try '--help'.
        --- stdout
        {
          "error": "unexpected argument '--nope' found",
          "hint": "run the command with --help"
        }
        --- exit 2
    "#]]);
    chat.run("run-implement").shows(expect![[r#"
        $ agent-loop run-implement
        --- stderr
        error: the following required arguments were not provided:
          --issue <ISSUE>

        Usage: agent-loop implement --issue <ISSUE> --host <AGENT>

        For more information, try '--help'.
        --- stdout
        {
          "error": "the following required arguments were not provided: --issue <ISSUE>",
          "hint": "run the command with --help"
        }
        --- exit 2
    "#]]);
    chat.run("run-implement-by-phase").shows(expect![[r#"
        $ agent-loop run-implement-by-phase
        --- stderr
        error: the following required arguments were not provided:
          --issue <ISSUE>

        Usage: agent-loop implement --issue <ISSUE> --by-phase --host <AGENT>

        For more information, try '--help'.
        --- stdout
        {
          "error": "the following required arguments were not provided: --issue <ISSUE>",
          "hint": "run the command with --help"
        }
        --- exit 2
    "#]]);
    chat.run("run-decompose").shows(expect![[r#"
        $ agent-loop run-decompose
        --- stderr
        error: the following required arguments were not provided:
          --issue <ISSUE>

        Usage: agent-loop decompose --issue <ISSUE> --host <AGENT>

        For more information, try '--help'.
        --- stdout
        {
          "error": "the following required arguments were not provided: --issue <ISSUE>",
          "hint": "run the command with --help"
        }
        --- exit 2
    "#]]);
}

#[test]
fn an_old_name_seats_the_host_as_claude() {
    let mut world = World::new();
    let github = world.github();
    let mut chat = Conversation::on_github(&world, &github);
    chat.run("run-pr-round --pr 7 --reviewers claude").shows(expect![[r#"
        $ agent-loop run-pr-round --pr 7 --reviewers claude
        --- stderr
        note: no tests are run: none were detected. Name them with --test-command
        Round 1  <short-1>
        REVIEW_PROGRESS: iterations=0 state=pending stop_reason=host
        --- stdout
        {
          "target": "acme/app#7",
          "state": "pending",
          "stop_reason": null,
          "message": "Waiting for Claude. Answer <root>/state/runs/acme-app-7-<digest>/requests/pr-review-1-<hash-2>/prompt.md in host-review.md beside it.",
          "ready_to_merge": false,
          "round_number": 0,
          "head_sha": "<hash-1>",
          "base_sha": "<hash-3>",
          "blocking_items": [],
          "follow_ups": [],
          "resolved_items": [],
          "dismissed_items": [],
          "completed_reviewers": [],
          "approved_reviewers": [],
          "overruled": [],
          "changes_requested_by": [],
          "unavailable_reviewers": [],
          "pending_reviewers": [
            "Claude"
          ],
          "missing_reviewers": [
            "Claude"
          ],
          "same_vendor": false,
          "stand_ins": {},
          "failures": [],
          "unreviewed_files": [],
          "excluded_files": [],
          "named_files": [],
          "tests": null,
          "ci": {
            "state": "none",
            "checks": [],
            "passed": 0
          },
          "usage": {
            "scope": "external-agents-only",
            "note": "The host's turns are not counted.",
            "totals": {
              "call_count": 0,
              "input_tokens": 0,
              "cached_input_tokens": 0,
              "output_tokens": 0,
              "total_tokens": 0,
              "estimated": false,
              "cost_usd": null,
              "seconds": <seconds>
            },
            "per_agent": {}
          },
          "rounds": [],
          "damage": [],
          "notes": [
            "no tests are run: none were detected. Name them with --test-command"
          ],
          "log_dir": null,
          "resume_at": null,
          "next_command": "agent-loop complete-host-review --dir <root>/state/runs/acme-app-7-<digest>/requests/pr-review-1-<hash-2>",
          "merge_command": null,
          "request_dir": "<root>/state/runs/acme-app-7-<digest>/requests/pr-review-1-<hash-2>",
          "question": null,
          "plan_hash": null,
          "pr": 7
        }
        --- exit 0
    "#]]);
}
