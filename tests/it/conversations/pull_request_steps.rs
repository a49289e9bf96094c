//! The steps on a pull request.

use expect_test::expect;

use crate::support::*;

#[test]
fn a_round_blocks_and_a_fix_answers_it() {
    let mut world = World::new();
    let github = world.github();
    let mut chat = Conversation::on_github(&world, &github);
    chat.run("pr-round --pr 7 --dry-run").shows(expect![[r#"
        $ agent-loop pr-round --pr 7 --dry-run
        --- stderr
        note: this run has no gate, so no tests are run; none were detected, and --test-command names one
        --- stdout
        {
          "approved_reviewers": [],
          "base_sha": "<hash-1>",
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
          "dry_run": true,
          "excluded_files": [],
          "failures": [],
          "follow_ups": [],
          "head_sha": "<hash-2>",
          "log_dir": null,
          "merge_command": null,
          "message": "Nothing has been reviewed yet.",
          "missing_reviewers": [
            "rev"
          ],
          "named_files": [],
          "next_command": "agent-loop pr-round --pr 7",
          "notes": [
            "this run has no gate, so no tests are run; none were detected, and --test-command names one"
          ],
          "overruled": [],
          "pending_reviewers": [],
          "plan_hash": null,
          "pr": 7,
          "question": null,
          "ready_to_merge": false,
          "request_dir": null,
          "resolved_items": [],
          "resume_at": null,
          "round_number": 0,
          "rounds": [],
          "same_vendor": false,
          "stand_ins": {},
          "state": "incomplete",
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
          },
          "would": [
            "ask rev to review <short-2>, in 1 call"
          ]
        }
        --- exit 0
    "#]]);
    chat.run("pr-round --pr 7").shows(expect![[r#"
        $ agent-loop pr-round --pr 7
        --- stderr
        note: this run has no gate, so no tests are run; none were detected, and --test-command names one
        Round 1  <short-2>
          rev          reviewing
          rev          blocking: raised item-1  <duration>
        REVIEW_PROGRESS: iterations=1 state=blocking stop_reason=review_only
        --- stdout
        {
          "approved_reviewers": [],
          "base_sha": "<hash-1>",
          "blocking_items": [
            {
              "awaiting": [],
              "coder_answer": null,
              "concern": null,
              "file": "calc.py",
              "findings": [
                {
                  "file": "calc.py",
                  "finding_id": "item-1",
                  "line": 2,
                  "quote": "return a - b",
                  "reviewer": "rev",
                  "severity": "high",
                  "text": "add() subtracts\n\nIt goes wrong.",
                  "title": "add() subtracts"
                }
              ],
              "item_id": "item-1",
              "line": 2,
              "origin": "the change",
              "quote": "return a - b",
              "reason": null,
              "repro": null,
              "reviewer": "rev",
              "reviewers": [
                "rev"
              ],
              "round": 1,
              "severity": "high",
              "text": "add() subtracts\n\nIt goes wrong.",
              "title": "add() subtracts",
              "unfounded": false,
              "upheld_by": []
            }
          ],
          "changes_requested_by": [],
          "ci": {
            "checks": [],
            "passed": 0,
            "state": "none"
          },
          "completed_reviewers": [
            "rev"
          ],
          "damage": [],
          "dismissed_items": [],
          "excluded_files": [],
          "failures": [],
          "follow_ups": [],
          "head_sha": "<hash-2>",
          "log_dir": "<root>/state/runs/acme-app-7-<digest>/logs/<time>",
          "merge_command": null,
          "message": "Not approved: 1 item open on <short-2>. Nothing was changed.",
          "missing_reviewers": [],
          "named_files": [],
          "next_command": "agent-loop pr-fix --pr 7",
          "notes": [
            "this run has no gate, so no tests are run; none were detected, and --test-command names one"
          ],
          "overruled": [],
          "pending_reviewers": [],
          "plan_hash": null,
          "pr": 7,
          "question": null,
          "ready_to_merge": false,
          "request_dir": null,
          "resolved_items": [],
          "resume_at": null,
          "round_number": 1,
          "rounds": [
            {
              "decisions": [],
              "failures": [],
              "fix": null,
              "head_sha": "<hash-2>",
              "reviews": [
                {
                  "model": null,
                  "raised": [
                    "item-1"
                  ],
                  "resolved": [],
                  "reviewer": "rev",
                  "says_blocking": true,
                  "state": "blocking",
                  "summary": "Read it.",
                  "upheld": []
                }
              ],
              "round_number": 1,
              "tests_passed": null,
              "usage": {
                "cached_input_tokens": 0,
                "call_count": 1,
                "cost_usd": null,
                "estimated": true,
                "input_tokens": <tokens>,
                "output_tokens": 66,
                "seconds": <seconds>,
                "total_tokens": <tokens>
              }
            }
          ],
          "same_vendor": false,
          "stand_ins": {},
          "state": "blocking",
          "stop_reason": null,
          "target": "acme/app#7",
          "tests": null,
          "unavailable_reviewers": [],
          "unreviewed_files": [],
          "usage": {
            "note": "The host's turns are not counted.",
            "per_agent": {
              "rev": {
                "cached_input_tokens": 0,
                "call_count": 1,
                "cost_usd": null,
                "estimated": true,
                "input_tokens": <tokens>,
                "output_tokens": 66,
                "seconds": <seconds>,
                "total_tokens": <tokens>
              }
            },
            "scope": "external-agents-only",
            "totals": {
              "cached_input_tokens": 0,
              "call_count": 1,
              "cost_usd": null,
              "estimated": true,
              "input_tokens": <tokens>,
              "output_tokens": 66,
              "seconds": <seconds>,
              "total_tokens": <tokens>
            }
          }
        }
        --- GitHub: POST issues/7/comments
        > **Review verdict:** Blocking
        >
        > Read it.
        >
        > ### Blocking issues
        > - `calc.py:2`: **add() subtracts** (item-1, high)
        >   It goes wrong.
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_STATE: blocking -->
        > -- rev
        --- exit 0
    "#]]);
    chat.run("pr-fix --pr 7").shows(expect![[r#"
        $ agent-loop pr-fix --pr 7
        --- stderr
        note: this run has no gate, so no tests are run; none were detected, and --test-command names one
        Round 1  <short-2>
          dev          fixing
          dev          committed <short-3>: Correct the sign  <duration>
        REVIEW_PROGRESS: iterations=2 state=blocking stop_reason=review_only
        --- stdout
        {
          "addressed_item_count": 1,
          "approved_reviewers": [],
          "base_sha": "<hash-1>",
          "blocking_items": [
            {
              "awaiting": [
                "rev"
              ],
              "coder_answer": {
                "note": "",
                "stance": "addressed"
              },
              "concern": null,
              "file": "calc.py",
              "findings": [
                {
                  "file": "calc.py",
                  "finding_id": "item-1",
                  "line": 2,
                  "quote": "return a - b",
                  "reviewer": "rev",
                  "severity": "high",
                  "text": "add() subtracts\n\nIt goes wrong.",
                  "title": "add() subtracts"
                }
              ],
              "item_id": "item-1",
              "line": 2,
              "origin": "the change",
              "quote": "return a - b",
              "reason": null,
              "repro": null,
              "reviewer": "rev",
              "reviewers": [
                "rev"
              ],
              "round": 1,
              "severity": "high",
              "text": "add() subtracts\n\nIt goes wrong.",
              "title": "add() subtracts",
              "unfounded": false,
              "upheld_by": []
            }
          ],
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
          "head_sha": "<hash-3>",
          "log_dir": "<root>/state/runs/acme-app-7-<digest>/logs/<time>",
          "merge_command": null,
          "message": "The coder has answered; <short-3> awaits review.",
          "missing_reviewers": [
            "rev"
          ],
          "named_files": [],
          "next_command": "agent-loop pr-round --pr 7",
          "noop": false,
          "notes": [
            "this run has no gate, so no tests are run; none were detected, and --test-command names one"
          ],
          "overruled": [],
          "pending_reviewers": [],
          "plan_hash": null,
          "pr": 7,
          "previous_head_sha": "<hash-2>",
          "question": null,
          "ready_to_merge": false,
          "remaining_item_count": 0,
          "request_dir": null,
          "resolved_items": [],
          "resume_at": null,
          "round_number": 2,
          "rounds": [
            {
              "decisions": [],
              "failures": [],
              "fix": null,
              "head_sha": "<hash-2>",
              "reviews": [
                {
                  "model": null,
                  "raised": [
                    "item-1"
                  ],
                  "resolved": [],
                  "reviewer": "rev",
                  "says_blocking": true,
                  "state": "blocking",
                  "summary": "Read it.",
                  "upheld": []
                }
              ],
              "round_number": 1,
              "tests_passed": null,
              "usage": {
                "cached_input_tokens": 0,
                "call_count": 1,
                "cost_usd": null,
                "estimated": true,
                "input_tokens": <tokens>,
                "output_tokens": 66,
                "seconds": <seconds>,
                "total_tokens": <tokens>
              }
            },
            {
              "decisions": [],
              "failures": [],
              "fix": {
                "coder": "dev",
                "commit": "<hash-3>",
                "summary": "Correct the sign"
              },
              "head_sha": "<hash-3>",
              "reviews": [],
              "round_number": 2,
              "tests_passed": null,
              "usage": {
                "cached_input_tokens": 0,
                "call_count": 1,
                "cost_usd": null,
                "estimated": true,
                "input_tokens": <tokens>,
                "output_tokens": 21,
                "seconds": <seconds>,
                "total_tokens": <tokens>
              }
            }
          ],
          "same_vendor": false,
          "stand_ins": {},
          "state": "blocking",
          "stop_reason": null,
          "target": "acme/app#7",
          "tests": null,
          "unavailable_reviewers": [],
          "unreviewed_files": [],
          "usage": {
            "note": "The host's turns are not counted.",
            "per_agent": {
              "dev": {
                "cached_input_tokens": 0,
                "call_count": 1,
                "cost_usd": null,
                "estimated": true,
                "input_tokens": <tokens>,
                "output_tokens": 21,
                "seconds": <seconds>,
                "total_tokens": <tokens>
              },
              "rev": {
                "cached_input_tokens": 0,
                "call_count": 1,
                "cost_usd": null,
                "estimated": true,
                "input_tokens": <tokens>,
                "output_tokens": 66,
                "seconds": <seconds>,
                "total_tokens": <tokens>
              }
            },
            "scope": "external-agents-only",
            "totals": {
              "cached_input_tokens": 0,
              "call_count": 2,
              "cost_usd": null,
              "estimated": true,
              "input_tokens": <tokens>,
              "output_tokens": 87,
              "seconds": <seconds>,
              "total_tokens": <tokens>
            }
          }
        }
        --- GitHub: POST issues/7/comments
        > ## Coder follow-up
        >
        > Correct the sign
        >
        > Pushed <hash-3>.
        >
        > ### Addressed items
        > - item-1: **add() subtracts**
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_STATE: blocking -->
        > -- dev
        --- exit 0
    "#]]);
}
