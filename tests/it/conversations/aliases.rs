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
        note: this run has no gate, so no tests are run; none were detected, and --test-command names one
        Round 1  <short-1>
        REVIEW_PROGRESS: iterations=0 state=pending stop_reason=host
        --- stdout
        {
          "approved_reviewers": [],
          "base_sha": "<hash-2>",
          "blocking_items": [],
          "changes_requested_by": [],
          "ci": {
            "checks": [],
            "passed": 0,
            "state": "none"
          },
          "completed_reviewers": [],
          "damage": [],
          "dismissed_items": [],
          "excluded_files": [],
          "failures": [],
          "follow_ups": [],
          "head_sha": "<hash-1>",
          "log_dir": null,
          "merge_command": null,
          "message": "Waiting for Claude. Answer <root>/state/runs/acme-app-7-<digest>/requests/pr-review-1-<hash-3>/prompt.md in host-review.md beside it.",
          "missing_reviewers": [
            "Claude"
          ],
          "named_files": [],
          "next_command": "agent-loop complete-host-review --dir <root>/state/runs/acme-app-7-<digest>/requests/pr-review-1-<hash-3>",
          "notes": [
            "this run has no gate, so no tests are run; none were detected, and --test-command names one"
          ],
          "overruled": [],
          "pending_reviewers": [
            "Claude"
          ],
          "plan_hash": null,
          "pr": 7,
          "question": null,
          "ready_to_merge": false,
          "request_dir": "<root>/state/runs/acme-app-7-<digest>/requests/pr-review-1-<hash-3>",
          "resolved_items": [],
          "resume_at": null,
          "round_number": 0,
          "rounds": [],
          "same_vendor": false,
          "stand_ins": {},
          "state": "pending",
          "stop_reason": null,
          "target": "acme/app#7",
          "tests": null,
          "unavailable_reviewers": [],
          "unreviewed_files": [],
          "usage": {
            "note": "The host's turns are not counted.",
            "per_agent": {},
            "scope": "external-agents-only",
            "totals": {
              "cached_input_tokens": 0,
              "call_count": 0,
              "cost_usd": null,
              "estimated": false,
              "input_tokens": 0,
              "output_tokens": 0,
              "seconds": <seconds>,
              "total_tokens": 0
            }
          }
        }
        --- exit 0
    "#]]);
}
