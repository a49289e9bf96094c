//! The steps that act on a plan.

use expect_test::expect;

use crate::support::*;

#[test]
fn an_issue_is_implemented() {
    let (world, github) = world_with_issue();
    let mut chat = Conversation::on_github(&world, &github);
    chat.run("implement --issue 8").shows(expect![[r#"
        $ agent-loop implement --issue 8
        --- stderr
        note: no tests are run: none were detected. Name them with --test-command
          dev          coding
          dev          committed <short-1>: Add add()  <duration>
        REVIEW_PROGRESS: iterations=0 state=incomplete stop_reason=done
        --- stdout
        {
          "target": "acme/app#8",
          "state": "incomplete",
          "stop_reason": null,
          "message": "The work is in pull request #9: https://github.com/acme/app/pull/9",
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
          "ci": null,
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
          "log_dir": "<root>/state/runs/acme-app-8-<digest>/logs/<time>",
          "resume_at": null,
          "next_command": "agent-loop pr-round --pr 9",
          "merge_command": null,
          "request_dir": null,
          "question": null,
          "plan_hash": null,
          "pr": 9,
          "pr_url": "https://github.com/acme/app/pull/9",
          "issue": 8,
          "reused": false
        }
        --- GitHub: POST pulls
        title: "Adding"
        head: "agent-loop/issue-8"
        base: "main"
        > Fixes #8
        >
        > Add add()
        >
        > It fi<word joiner>xes #1.
        --- GitHub: POST issues/8/comments
        > The work continues in #9.
        >
        > <!-- AGENT_ISSUE_PR_HANDOFF: <encoded> -->
        > -- agent-loop
        --- GitHub: POST issues/9/comments
        > **Implementation:** Pushed <hash-1>.
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_STATE: blocking -->
        > -- dev
        --- exit 0
    "#]]);
}

#[test]
fn a_plan_is_divided_into_phases() {
    let (world, github) = world_with_issue();
    world.write("../plan.md", GOOD_PLAN);
    let mut chat = Conversation::on_github(&world, &github);
    chat.run("decompose --issue 8 --plan-file ../plan.md").shows(expect![[r#"
        $ agent-loop decompose --issue 8 --plan-file ../plan.md
        --- stderr
          Host         wrote plan <short-1>: The plan was supplied as a file.  <duration> · <n> tokens
          dev          planning
        --- stdout
        {
          "stop_reason": null,
          "message": "The plan has 2 phases:\n  phase 1, \"Write add\"  https://github.com/acme/app/issues/9\n  phase 2, \"Announce it\"  https://github.com/acme/app/issues/10",
          "next_command": "agent-loop implement --issue 8 --plan-file ../plan.md --by-phase",
          "dry_run": false,
          "issue": 8,
          "plan_hash": "<hash-1>",
          "mode": "decompose-only",
          "reused": false,
          "phase_count": 2,
          "phases": [
            {
              "index": 1,
              "title": "Write add",
              "scope": "All of it.",
              "non_goals": "",
              "dependency_notes": "",
              "rollout_risk": "",
              "validation": "",
              "parent_context": "",
              "automation": "agent-pr",
              "depends_on": [],
              "issue_number": 9,
              "issue_url": "https://github.com/acme/app/issues/9"
            },
            {
              "index": 2,
              "title": "Announce it",
              "scope": "All of it.",
              "non_goals": "",
              "dependency_notes": "",
              "rollout_risk": "",
              "validation": "",
              "parent_context": "",
              "automation": "human-action",
              "depends_on": [
                "Write add"
              ],
              "issue_number": 10,
              "issue_url": "https://github.com/acme/app/issues/10"
            }
          ]
        }
        --- GitHub: POST issues/8/comments
        > ## Plan
        >
        > Return the sum.
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > <!-- AGENT_PLAN_STATE: blocking -->
        > -- Host
        --- GitHub: POST issues/8/comments
        > Dividing the plan into 2 phases.
        >
        > <!-- AGENT_PLAN_TOPOLOGY_CHECKPOINT: <encoded> -->
        > -- agent-loop
        --- GitHub: POST issues
        title: "Phase 1: Write add (from #8)"
        > Phase 1 of 2 of #8.
        >
        > ### Scope
        >
        > All of it.
        >
        > <!-- AGENT_PLAN_PHASE_IDENTITY: <encoded> -->
        --- GitHub: POST issues
        title: "[Human] Phase 2: Announce it (from #8)"
        > Phase 2 of 2 of #8. It waits for #9. A person must do this, and then close it.
        >
        > ### Scope
        >
        > All of it.
        >
        > <!-- AGENT_PLAN_PHASE_IDENTITY: <encoded> -->
        --- GitHub: POST issues/8/sub_issues
        sub_issue_id: 1009
        --- GitHub: POST issues/8/sub_issues
        sub_issue_id: 1010
        --- GitHub: POST issues/8/comments
        > ### Phases
        >
        > 1. #9
        > 2. #10
        >
        > <!-- AGENT_PLAN_DECOMPOSITION: <encoded> -->
        > -- agent-loop
        --- exit 0
    "#]]);
}
