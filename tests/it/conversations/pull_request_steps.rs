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
        note: no tests are run: none were detected. Name them with --test-command
        --- stdout
        {
          "target": "acme/app#7",
          "state": "incomplete",
          "stop_reason": null,
          "message": "Nothing has been reviewed yet.",
          "ready_to_merge": false,
          "round_number": 0,
          "head_sha": "<hash-1>",
          "base_sha": "<hash-2>",
          "blocking_items": [],
          "follow_ups": [],
          "resolved_items": [],
          "dismissed_items": [],
          "completed_reviewers": [],
          "approved_reviewers": [],
          "overruled": [],
          "changes_requested_by": [],
          "unavailable_reviewers": [],
          "pending_reviewers": [],
          "missing_reviewers": [
            "rev"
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
          "next_command": "agent-loop pr-round --pr 7 --repo acme/app",
          "merge_command": null,
          "request_dir": null,
          "question": null,
          "plan_hash": null,
          "pr": 7,
          "dry_run": true,
          "would": [
            "ask rev to review <short-1>, in 1 call"
          ]
        }
        --- exit 0
    "#]]);
    chat.run("pr-round --pr 7").shows(expect![[r#"
        $ agent-loop pr-round --pr 7
        --- stderr
        note: no tests are run: none were detected. Name them with --test-command
        Round 1  <short-1>
          rev          reviewing
          rev          blocking: raised item-1  <duration>
        REVIEW_PROGRESS: iterations=1 state=blocking stop_reason=review_only
        --- stdout
        {
          "target": "acme/app#7",
          "state": "blocking",
          "stop_reason": null,
          "message": "Not approved: 1 finding open on <short-1>. Nothing was changed.",
          "ready_to_merge": false,
          "round_number": 1,
          "head_sha": "<hash-1>",
          "base_sha": "<hash-2>",
          "blocking_items": [
            {
              "item_id": "item-1",
              "reviewer": "rev",
              "reviewers": [
                "rev"
              ],
              "severity": "high",
              "title": "add() subtracts",
              "text": "add() subtracts\n\nIt goes wrong.",
              "file": "calc.py",
              "line": 2,
              "quote": "return a - b",
              "round": 1,
              "origin": "the change",
              "unfounded": false,
              "reason": null,
              "coder_answer": null,
              "upheld_by": [],
              "awaiting": [],
              "repro": null,
              "concern": null,
              "findings": [
                {
                  "finding_id": "item-1",
                  "reviewer": "rev",
                  "severity": "high",
                  "title": "add() subtracts",
                  "text": "add() subtracts\n\nIt goes wrong.",
                  "file": "calc.py",
                  "line": 2,
                  "quote": "return a - b"
                }
              ]
            }
          ],
          "follow_ups": [],
          "resolved_items": [],
          "dismissed_items": [],
          "completed_reviewers": [
            "rev"
          ],
          "approved_reviewers": [],
          "overruled": [],
          "changes_requested_by": [],
          "unavailable_reviewers": [],
          "pending_reviewers": [],
          "missing_reviewers": [],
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
              "call_count": 1,
              "input_tokens": <tokens>,
              "cached_input_tokens": 0,
              "output_tokens": 66,
              "total_tokens": <tokens>,
              "estimated": true,
              "cost_usd": null,
              "seconds": <seconds>
            },
            "per_agent": {
              "rev": {
                "call_count": 1,
                "input_tokens": <tokens>,
                "cached_input_tokens": 0,
                "output_tokens": 66,
                "total_tokens": <tokens>,
                "estimated": true,
                "cost_usd": null,
                "seconds": <seconds>
              }
            }
          },
          "rounds": [
            {
              "round_number": 1,
              "head_sha": "<hash-1>",
              "fix": null,
              "reviews": [
                {
                  "reviewer": "rev",
                  "model": null,
                  "state": "blocking",
                  "summary": "Read it.",
                  "raised": [
                    "item-1"
                  ],
                  "resolved": [],
                  "upheld": [],
                  "says_blocking": true
                }
              ],
              "tests_passed": null,
              "failures": [],
              "decisions": [],
              "usage": {
                "call_count": 1,
                "input_tokens": <tokens>,
                "cached_input_tokens": 0,
                "output_tokens": 66,
                "total_tokens": <tokens>,
                "estimated": true,
                "cost_usd": null,
                "seconds": <seconds>
              }
            }
          ],
          "damage": [],
          "notes": [
            "no tests are run: none were detected. Name them with --test-command"
          ],
          "log_dir": "<root>/state/runs/acme-app-7-<digest>/logs/<time>",
          "resume_at": null,
          "next_command": "agent-loop pr-fix --pr 7 --repo acme/app",
          "merge_command": null,
          "request_dir": null,
          "question": null,
          "plan_hash": null,
          "pr": 7
        }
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
        --- exit 0
    "#]]);
    chat.run("pr-fix --pr 7").shows(expect![[r#"
        $ agent-loop pr-fix --pr 7
        --- stderr
        note: no tests are run: none were detected. Name them with --test-command
        Round 1  <short-1>
          dev          fixing
          dev          committed <short-3>: Correct the sign  <duration>
        REVIEW_PROGRESS: iterations=2 state=blocking stop_reason=review_only
        --- stdout
        {
          "target": "acme/app#7",
          "state": "blocking",
          "stop_reason": null,
          "message": "The coder has answered; <short-3> awaits review.",
          "ready_to_merge": false,
          "round_number": 2,
          "head_sha": "<hash-3>",
          "base_sha": "<hash-2>",
          "blocking_items": [
            {
              "item_id": "item-1",
              "reviewer": "rev",
              "reviewers": [
                "rev"
              ],
              "severity": "high",
              "title": "add() subtracts",
              "text": "add() subtracts\n\nIt goes wrong.",
              "file": "calc.py",
              "line": 2,
              "quote": "return a - b",
              "round": 1,
              "origin": "the change",
              "unfounded": false,
              "reason": null,
              "coder_answer": {
                "stance": "addressed",
                "note": ""
              },
              "upheld_by": [],
              "awaiting": [
                "rev"
              ],
              "repro": null,
              "concern": null,
              "findings": [
                {
                  "finding_id": "item-1",
                  "reviewer": "rev",
                  "severity": "high",
                  "title": "add() subtracts",
                  "text": "add() subtracts\n\nIt goes wrong.",
                  "file": "calc.py",
                  "line": 2,
                  "quote": "return a - b"
                }
              ]
            }
          ],
          "follow_ups": [],
          "resolved_items": [],
          "dismissed_items": [],
          "completed_reviewers": [],
          "approved_reviewers": [],
          "overruled": [],
          "changes_requested_by": [],
          "unavailable_reviewers": [],
          "pending_reviewers": [],
          "missing_reviewers": [
            "rev"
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
              "call_count": 2,
              "input_tokens": <tokens>,
              "cached_input_tokens": 0,
              "output_tokens": 87,
              "total_tokens": <tokens>,
              "estimated": true,
              "cost_usd": null,
              "seconds": <seconds>
            },
            "per_agent": {
              "dev": {
                "call_count": 1,
                "input_tokens": <tokens>,
                "cached_input_tokens": 0,
                "output_tokens": 21,
                "total_tokens": <tokens>,
                "estimated": true,
                "cost_usd": null,
                "seconds": <seconds>
              },
              "rev": {
                "call_count": 1,
                "input_tokens": <tokens>,
                "cached_input_tokens": 0,
                "output_tokens": 66,
                "total_tokens": <tokens>,
                "estimated": true,
                "cost_usd": null,
                "seconds": <seconds>
              }
            }
          },
          "rounds": [
            {
              "round_number": 1,
              "head_sha": "<hash-1>",
              "fix": null,
              "reviews": [
                {
                  "reviewer": "rev",
                  "model": null,
                  "state": "blocking",
                  "summary": "Read it.",
                  "raised": [
                    "item-1"
                  ],
                  "resolved": [],
                  "upheld": [],
                  "says_blocking": true
                }
              ],
              "tests_passed": null,
              "failures": [],
              "decisions": [],
              "usage": {
                "call_count": 1,
                "input_tokens": <tokens>,
                "cached_input_tokens": 0,
                "output_tokens": 66,
                "total_tokens": <tokens>,
                "estimated": true,
                "cost_usd": null,
                "seconds": <seconds>
              }
            },
            {
              "round_number": 2,
              "head_sha": "<hash-3>",
              "fix": {
                "coder": "dev",
                "commit": "<hash-3>",
                "summary": "Correct the sign",
                "answered": [
                  "item-1"
                ]
              },
              "reviews": [],
              "tests_passed": null,
              "failures": [],
              "decisions": [],
              "usage": {
                "call_count": 1,
                "input_tokens": <tokens>,
                "cached_input_tokens": 0,
                "output_tokens": 21,
                "total_tokens": <tokens>,
                "estimated": true,
                "cost_usd": null,
                "seconds": <seconds>
              }
            }
          ],
          "damage": [],
          "notes": [
            "no tests are run: none were detected. Name them with --test-command"
          ],
          "log_dir": "<root>/state/runs/acme-app-7-<digest>/logs/<time>",
          "resume_at": null,
          "next_command": "agent-loop pr-round --pr 7 --repo acme/app",
          "merge_command": null,
          "pull_command": "git pull --ff-only origin feature",
          "request_dir": null,
          "question": null,
          "plan_hash": null,
          "fixed_files": [
            {
              "path": "calc.py",
              "added": 1,
              "removed": 1
            }
          ],
          "noop": false,
          "previous_head_sha": "<hash-1>",
          "addressed_item_count": 1,
          "remaining_item_count": 0,
          "pr": 7
        }
        --- GitHub: POST issues/7/comments
        > **Coder follow-up:** Pushed <hash-3>.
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
        --- exit 0
    "#]]);
}
