//! The steps that have a plan reviewed.

use expect_test::expect;

use crate::support::*;

#[test]
fn a_round_blocks_the_coders_plan() {
    let (world, github) = world_with_issue();
    let mut chat = Conversation::on_github(&world, &github);
    chat.run("plan-round --issue 8").shows(expect![[r#"
        $ agent-loop plan-round --issue 8
        --- stderr
          dev          planning
          dev          wrote plan <short-1>: One function.  <duration>
        Round 1  <short-1>
          rev          reviewing
          rev          blocking: raised item-1  <duration>
        REVIEW_PROGRESS: iterations=1 state=blocking stop_reason=review_only
        --- stdout
        {
          "target": "acme/app#8",
          "state": "blocking",
          "stop_reason": null,
          "message": "Not approved: 1 finding open on plan <short-1>.",
          "ready_to_merge": false,
          "round_number": 1,
          "head_sha": "<hash-1>",
          "base_sha": null,
          "blocking_items": [
            {
              "item_id": "item-1",
              "reviewer": "rev",
              "reviewers": [
                "rev"
              ],
              "severity": "high",
              "title": "The plan subtracts",
              "text": "The plan subtracts",
              "file": null,
              "line": null,
              "quote": null,
              "round": 1,
              "origin": null,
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
                  "title": "The plan subtracts",
                  "text": "The plan subtracts",
                  "file": null,
                  "line": null,
                  "quote": null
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
          "ci": null,
          "usage": {
            "scope": "external-agents-only",
            "note": "The host's turns are not counted.",
            "totals": {
              "call_count": 2,
              "input_tokens": <tokens>,
              "cached_input_tokens": 0,
              "output_tokens": 79,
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
                "output_tokens": 31,
                "total_tokens": <tokens>,
                "estimated": true,
                "cost_usd": null,
                "seconds": <seconds>
              },
              "rev": {
                "call_count": 1,
                "input_tokens": <tokens>,
                "cached_input_tokens": 0,
                "output_tokens": 48,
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
              "fix": {
                "coder": "dev",
                "commit": null,
                "summary": "One function."
              },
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
                "call_count": 2,
                "input_tokens": <tokens>,
                "cached_input_tokens": 0,
                "output_tokens": 79,
                "total_tokens": <tokens>,
                "estimated": true,
                "cost_usd": null,
                "seconds": <seconds>
              }
            }
          ],
          "damage": [],
          "notes": [],
          "log_dir": "<root>/state/runs/acme-app-8-<digest>/logs/<time>",
          "resume_at": null,
          "next_command": "agent-loop plan-round --issue 8 --repo acme/app",
          "merge_command": null,
          "request_dir": null,
          "question": null,
          "plan_hash": "<hash-1>",
          "plan_url": "https://github.com/acme/app/issues/8#issuecomment-<digest>",
          "issue": 8
        }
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
        --- exit 0
    "#]]);
}

#[test]
fn a_task_is_filed_and_its_plan_approved() {
    let mut world = World::new();
    let github = world.github();
    world.write("../plan.md", GOOD_PLAN);
    let mut chat = Conversation::on_github(&world, &github);
    chat.run("task-round --task 'Add numbers' --plan-file ../plan.md").shows(expect![[r#"
        $ agent-loop task-round --task 'Add numbers' --plan-file ../plan.md
        --- stderr
        note: the task is issue #8
          Host         wrote plan <short-1>: The plan was supplied as a file.  <duration> · <n> tokens
        Round 1  <short-1>
          rev          reviewing
          rev          approved  <duration>
        REVIEW_PROGRESS: iterations=1 state=approved stop_reason=approved
        --- stdout
        {
          "target": "acme/app#8",
          "state": "approved",
          "stop_reason": null,
          "message": "rev approved plan <short-1>.",
          "ready_to_merge": false,
          "round_number": 1,
          "head_sha": "<hash-1>",
          "base_sha": null,
          "blocking_items": [],
          "follow_ups": [],
          "resolved_items": [],
          "dismissed_items": [],
          "completed_reviewers": [
            "rev"
          ],
          "approved_reviewers": [
            "rev"
          ],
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
          "ci": null,
          "usage": {
            "scope": "external-agents-only",
            "note": "The host's turns are not counted.",
            "totals": {
              "call_count": 1,
              "input_tokens": <tokens>,
              "cached_input_tokens": 0,
              "output_tokens": 36,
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
                "output_tokens": 36,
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
              "fix": {
                "coder": "Host",
                "commit": null,
                "summary": "The plan was supplied as a file."
              },
              "reviews": [
                {
                  "reviewer": "rev",
                  "model": null,
                  "state": "approved",
                  "summary": "Read it.",
                  "raised": [],
                  "resolved": [],
                  "upheld": [],
                  "says_blocking": false
                }
              ],
              "tests_passed": null,
              "failures": [],
              "decisions": [],
              "usage": {
                "call_count": 1,
                "input_tokens": <tokens>,
                "cached_input_tokens": 0,
                "output_tokens": 36,
                "total_tokens": <tokens>,
                "estimated": true,
                "cost_usd": null,
                "seconds": <seconds>
              }
            }
          ],
          "damage": [],
          "notes": [],
          "log_dir": "<root>/state/runs/acme-app-8-<digest>/logs/<time>",
          "resume_at": null,
          "next_command": "agent-loop implement --issue 8",
          "merge_command": null,
          "request_dir": null,
          "question": null,
          "plan_hash": "<hash-1>",
          "plan_url": "https://github.com/acme/app/issues/8#issuecomment-<digest>",
          "task_key": "<hash-2>",
          "issue": 8
        }
        --- GitHub: POST issues
        title: "Add numbers"
        > Add numbers
        >
        > <!-- AGENT_TASK_KEY: <encoded> -->
        --- GitHub: POST issues/8/comments
        > ## Plan
        >
        > Return the sum.
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_PLAN_STATE: blocking -->
        > -- Host
        --- GitHub: POST issues/8/comments
        > **Review verdict:** Approved
        >
        > <details><summary>rev, round 1</summary>
        >
        > Read it.
        >
        > ### Scope
        > plan <short-1>
        >
        > </details>
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_PLAN_STATE: approved -->
        > -- rev
        --- exit 0
    "#]]);
}
