//! `review`, and the commands that read what it left.

use expect_test::expect;

use crate::support::*;

#[test]
fn a_bug_is_found_fixed_and_approved() {
    let world = World::new();
    let mut chat = Conversation::local(&world);
    chat.run("review --dry-run --test-command true").shows(expect![[r#"
        $ agent-loop review --dry-run --test-command true
        --- stderr
        note: a turn of 2m leaves dev no headroom for running tests: they may take 30m; raise --turn-timeout to 36m, or lower --test-timeout
        --- stdout
        Dry run on feature in repo:
          would ask rev to review <short-1>, in 1 call
          would run `true` on <short-1>
          would go on with dev as the coder, for at most 3 rounds
        --- exit 0
    "#]]);
    chat.run("review --test-command true --no-pre-review-tests").shows(expect![[r#"
        $ agent-loop review --test-command true --no-pre-review-tests
        --- stderr
        note: a turn of 2m leaves dev no headroom for running tests: they may take 30m; raise --turn-timeout to 36m, or lower --test-timeout
        Round 1  <short-1>
          rev          reviewing
          rev          blocking: raised item-1  <duration>
          dev          fixing
          dev          committed <short-2>: Correct the sign  <duration>
        Round 2  <short-2>
          rev          reviewing
          rev          approved: resolved item-1  <duration>
          Tests        true
          Tests        passed
        REVIEW_PROGRESS: iterations=2 state=approved stop_reason=approved
        --- stdout
        Fixed
          high     calc.py:2  add() subtracts  item-1 · rev · in the change

        Tests      passed: true
        Usage      dev  1 call, about <n> tokens, cost unknown
                   rev  2 calls, about <n> tokens, cost unknown
        Logs       <root>/state/runs/repo-feature-<digest>/logs/<time>

        ✓ rev approved <short-3>..<short-2>, and the tests pass.
        --- exit 0
    "#]]);
    chat.run("review --test-command true --json")
        .shows(expect![[r#"
            $ agent-loop review --test-command true --json
            --- stderr
            REVIEW_PROGRESS: iterations=2 state=approved stop_reason=approved
            --- stdout
            {
              "approved_reviewers": [
                "rev"
              ],
              "base_sha": "<hash-3>",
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
              "head_sha": "<hash-2>",
              "log_dir": null,
              "merge_command": null,
              "message": "rev approved <short-3>..<short-2>, and the tests pass.",
              "missing_reviewers": [],
              "named_files": [],
              "next_command": null,
              "notes": [],
              "overruled": [],
              "pending_reviewers": [],
              "plan_hash": null,
              "question": null,
              "ready_to_merge": true,
              "request_dir": null,
              "resolved_items": [
                {
                  "awaiting": [],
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
              "resume_at": null,
              "round_number": 2,
              "rounds": [
                {
                  "decisions": [],
                  "failures": [],
                  "fix": null,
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
                    "commit": "<hash-2>",
                    "summary": "Correct the sign"
                  },
                  "head_sha": "<hash-2>",
                  "reviews": [
                    {
                      "model": null,
                      "raised": [],
                      "resolved": [
                        "item-1"
                      ],
                      "reviewer": "rev",
                      "says_blocking": false,
                      "state": "approved",
                      "summary": "Read it.",
                      "upheld": []
                    }
                  ],
                  "round_number": 2,
                  "tests_passed": true,
                  "usage": {
                    "cached_input_tokens": 0,
                    "call_count": 2,
                    "cost_usd": null,
                    "estimated": true,
                    "input_tokens": <tokens>,
                    "output_tokens": 73,
                    "seconds": <seconds>,
                    "total_tokens": <tokens>
                  }
                }
              ],
              "same_vendor": false,
              "stand_ins": {},
              "state": "approved",
              "stop_reason": "approved",
              "target": "feature in repo",
              "tests": {
                "checks": [
                  {
                    "exit_code": 0,
                    "fails_on_base": false,
                    "name": "test_command",
                    "required": true,
                    "reused": false,
                    "seconds": <seconds>,
                    "status": "passed"
                  }
                ],
                "command": "true",
                "error": null,
                "exit_code": 0,
                "fails_on_base": false,
                "flaky": false,
                "output_tail": "",
                "passed": true,
                "setup_problem": null,
                "status": "passed"
              },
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
                    "call_count": 2,
                    "cost_usd": null,
                    "estimated": true,
                    "input_tokens": <tokens>,
                    "output_tokens": 118,
                    "seconds": <seconds>,
                    "total_tokens": <tokens>
                  }
                },
                "scope": "external-agents-only",
                "totals": {
                  "cached_input_tokens": 0,
                  "call_count": 3,
                  "cost_usd": null,
                  "estimated": true,
                  "input_tokens": <tokens>,
                  "output_tokens": 139,
                  "seconds": <seconds>,
                  "total_tokens": <tokens>
                }
              }
            }
            --- exit 0
        "#]]);
    chat.run("status").shows(expect![[r#"
        $ agent-loop status
        --- stdout
        feature in repo

        Round 1  <short-1>  about <n> tokens, cost unknown
          rev          blocking: raised item-1

        Round 2  <short-2>  about <n> tokens, cost unknown
          dev          answered: Correct the sign
          rev          approved: resolved item-1
          Tests        passed

        Fixed
          high     calc.py:2  add() subtracts  item-1 · rev · in the change

        Tests      passed: true
        Usage      dev  1 call, about <n> tokens, cost unknown
                   rev  2 calls, about <n> tokens, cost unknown

        ✓ rev approved <short-3>..<short-2>, and the tests pass.
        --- exit 0
    "#]]);
    chat.run("status --all").shows(expect![[r#"
        $ agent-loop status --all
        --- stdout
        feature in repo  round 2, approved
          <time>  <root>/repo  agent-loop review --test-command true --json
        --- exit 0
    "#]]);
    chat.run("verify --reviewers rev").shows(expect![[r#"
        $ agent-loop verify --reviewers rev
        --- stdout
        ✓ rev approved <short-3>..<short-2>, and the tests pass.
        --- exit 0
    "#]]);
    chat.run("verify --reviewers rev rev2").shows(expect![[r#"
        $ agent-loop verify --reviewers rev rev2
        --- stdout
        ! <short-2> has not been reviewed by rev2.
        --- exit 4
    "#]]);
    chat.run("stats")
        .naming(r" +~\d+", "  ~<n>")
        .shows(expect![[r#"
        $ agent-loop stats
        --- stdout
        1 run: 1 approved
        Rounds  2.0 for each run
        Time    <duration> of agents' work
        Tokens  ~<n>
        Cost    unknown

        Reviewer      raised       fixed   dismissed       alone  tokens/fix        cost
        rev                1           1           0           1  ~<n>     unknown

        ~ estimated from the length of the text
        --- exit 0
    "#]]);
    chat.run("clean --older-than 0 --dry-run")
        .naming(r"[\d.]+ MB", "<n> MB")
        .shows(expect![[r#"
            $ agent-loop clean --older-than 0 --dry-run
            --- stdout
            Would remove <root>/state/runs/repo-feature-<digest>/logs/<time>
            Would remove <root>/state/cache/repositories/local-<digest>/readers
            Would remove <root>/state/cache/repositories/local-<digest>/gates
            Would remove <root>/state/cache/repositories/local-<digest>/mirror.git
            Would remove 4 folders, <n> MB.
            --- exit 0
        "#]]);
    chat.run("clean --older-than 0")
        .naming(r"[\d.]+ MB", "<n> MB")
        .shows(expect![[r#"
            $ agent-loop clean --older-than 0
            --- stdout
            Removed <root>/state/runs/repo-feature-<digest>/logs/<time>
            Removed <root>/state/cache/repositories/local-<digest>/readers
            Removed <root>/state/cache/repositories/local-<digest>/gates
            Removed <root>/state/cache/repositories/local-<digest>/mirror.git
            Removed 4 folders, <n> MB.
            --- exit 0
        "#]]);
}

#[test]
fn a_review_alone_changes_nothing_and_its_finding_can_be_dismissed() {
    let world = World::new();
    let mut chat = Conversation::local(&world);
    chat.run("review --review-only").shows(expect![[r#"
        $ agent-loop review --review-only
        --- stderr
        note: this run has no gate, so no tests are run; none were detected, and --test-command names one
        Round 1  <short-1>
          rev          reviewing
          rev          blocking: raised item-1  <duration>
        REVIEW_PROGRESS: iterations=1 state=blocking stop_reason=review_only
        --- stdout
        Open
          high     calc.py:2  add() subtracts  item-1 · rev · in the change
                   It goes wrong.

        Usage      rev  1 call, about <n> tokens, cost unknown
        Logs       <root>/state/runs/repo-feature-<digest>/logs/<time>

        ✗ Not approved: 1 item open on <short-1>. Nothing was changed.
          Next: agent-loop review
        --- exit 4
    "#]]);
    chat.run("review --review-only --format markdown --quiet")
        .shows(expect![[r#"
        $ agent-loop review --review-only --format markdown --quiet
        --- stdout
        ## Review of feature in repo: blocking

        Not approved: 1 item open on <short-1>. Nothing was changed.

        ### Open

        - **high** `calc.py:2` add() subtracts (item-1, rev)

          It goes wrong.

        Next: `agent-loop review --format markdown --quiet`
        --- exit 4
    "#]]);
    chat.run("decide --dismiss item-1 --reason 'It is meant to.' --dry-run")
        .shows(expect![[r#"
        $ agent-loop decide --dismiss item-1 --reason 'It is meant to.' --dry-run
        --- stdout
        Dry run: would have dismissed item-1.
        --- exit 0
    "#]]);
    chat.run("decide --dismiss item-1 --reason 'It is meant to.'")
        .shows(expect![[r#"
        $ agent-loop decide --dismiss item-1 --reason 'It is meant to.'
        --- stderr
          Decision     Test User dismissed item-1
        --- stdout
        Recorded: dismissed item-1. Nothing is open on <short-2>..<short-1>.
        Test User overruled rev on item-1.
        --- exit 0
    "#]]);
    chat.run("review --review-only").shows(expect![[r#"
        $ agent-loop review --review-only
        --- stderr
        REVIEW_PROGRESS: iterations=1 state=approved stop_reason=approved
        --- stdout
        Dismissed
          high     calc.py:2  add() subtracts  item-1 · rev · in the change
                   Test User dismissed item-1: It is meant to.

        Usage      rev  1 call, about <n> tokens, cost unknown

        ✓ Nothing is open on <short-2>..<short-1>.
          Test User overruled rev on item-1.
        --- exit 0
    "#]]);
}
