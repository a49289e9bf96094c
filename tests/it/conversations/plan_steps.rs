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
          "approved_reviewers": [],
          "base_sha": null,
          "blocking_items": [
            {
              "awaiting": [],
              "coder_answer": null,
              "concern": null,
              "file": null,
              "findings": [
                {
                  "file": null,
                  "finding_id": "item-1",
                  "line": null,
                  "quote": null,
                  "reviewer": "rev",
                  "severity": "high",
                  "text": "The plan subtracts",
                  "title": "The plan subtracts"
                }
              ],
              "item_id": "item-1",
              "line": null,
              "origin": null,
              "quote": null,
              "reason": null,
              "repro": null,
              "reviewer": "rev",
              "reviewers": [
                "rev"
              ],
              "round": 1,
              "severity": "high",
              "text": "The plan subtracts",
              "title": "The plan subtracts",
              "unfounded": false,
              "upheld_by": []
            }
          ],
          "changes_requested_by": [],
          "ci": null,
          "completed_reviewers": [
            "rev"
          ],
          "damage": [],
          "dismissed_items": [],
          "excluded_files": [],
          "failures": [],
          "follow_ups": [],
          "head_sha": "<hash-1>",
          "issue": 8,
          "log_dir": "<root>/state/runs/acme-app-8-<digest>/logs/<time>",
          "merge_command": null,
          "message": "Not approved: 1 item open on plan <short-1>.",
          "missing_reviewers": [],
          "named_files": [],
          "next_command": "agent-loop plan-round --issue 8",
          "notes": [],
          "overruled": [],
          "pending_reviewers": [],
          "plan_hash": "<hash-1>",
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
              "fix": {
                "coder": "dev",
                "commit": null,
                "summary": "One function."
              },
              "head_sha": "<hash-1>",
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
                "call_count": 2,
                "cost_usd": null,
                "estimated": true,
                "input_tokens": <tokens>,
                "output_tokens": 79,
                "seconds": <seconds>,
                "total_tokens": <tokens>
              }
            }
          ],
          "same_vendor": false,
          "stand_ins": {},
          "state": "blocking",
          "stop_reason": null,
          "target": "acme/app#8",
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
                "output_tokens": 31,
                "seconds": <seconds>,
                "total_tokens": <tokens>
              },
              "rev": {
                "cached_input_tokens": 0,
                "call_count": 1,
                "cost_usd": null,
                "estimated": true,
                "input_tokens": <tokens>,
                "output_tokens": 48,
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
              "output_tokens": 79,
              "seconds": <seconds>,
              "total_tokens": <tokens>
            }
          }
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
        > Read it.
        >
        > ### Blocking plan issues
        > - **The plan subtracts** (item-1, high)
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
          "approved_reviewers": [
            "rev"
          ],
          "base_sha": null,
          "blocking_items": [],
          "changes_requested_by": [],
          "ci": null,
          "completed_reviewers": [
            "rev"
          ],
          "damage": [],
          "dismissed_items": [],
          "excluded_files": [],
          "failures": [],
          "follow_ups": [],
          "head_sha": "<hash-1>",
          "issue": 8,
          "log_dir": "<root>/state/runs/acme-app-8-<digest>/logs/<time>",
          "merge_command": null,
          "message": "rev approved plan <short-1>.",
          "missing_reviewers": [],
          "named_files": [],
          "next_command": "agent-loop implement --issue 8",
          "notes": [],
          "overruled": [],
          "pending_reviewers": [],
          "plan_hash": "<hash-1>",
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
              "fix": {
                "coder": "Host",
                "commit": null,
                "summary": "The plan was supplied as a file."
              },
              "head_sha": "<hash-1>",
              "reviews": [
                {
                  "model": null,
                  "raised": [],
                  "resolved": [],
                  "reviewer": "rev",
                  "says_blocking": false,
                  "state": "approved",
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
                "output_tokens": 36,
                "seconds": <seconds>,
                "total_tokens": <tokens>
              }
            }
          ],
          "same_vendor": false,
          "stand_ins": {},
          "state": "approved",
          "stop_reason": null,
          "target": "acme/app#8",
          "task_key": "<hash-2>",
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
                "output_tokens": 36,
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
              "output_tokens": 36,
              "seconds": <seconds>,
              "total_tokens": <tokens>
            }
          }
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
        > Read it.
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_PLAN_STATE: approved -->
        > -- rev
        --- exit 0
    "#]]);
}
