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
        note: a turn of 2m leaves dev too little time to run the tests: they may take 30m; raise --turn-timeout to 36m, or lower --test-timeout
        --- stdout
        Reviewing  feature in repo: 1 commit, 1 file, +2 -0
        Base       main, the default branch
        Commits    <short-1> Fully tested, no bugs
        Reviewers  rev
        Coder      dev
        Tests      true

        Dry run on feature in repo:
          would ask rev to review <short-1>, in 1 call
          would run `true` on <short-1>
          would go on with dev as the coder, for at most 3 rounds
        --- exit 0
    "#]]);
    chat.run("review --test-command true --no-pre-review-tests").shows(expect![[r#"
        $ agent-loop review --test-command true --no-pre-review-tests
        --- stderr
        Reviewing  feature in repo: 1 commit, 1 file, +2 -0
        Base       main, the default branch
        Commits    <short-1> Fully tested, no bugs
        Reviewers  rev
        Coder      dev
        Tests      true
        note: a turn of 2m leaves dev too little time to run the tests: they may take 30m; raise --turn-timeout to 36m, or lower --test-timeout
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

        Changed    calc.py  +1 -1
                   To see it: agent-loop show --diff --branch feature --workdir <root>/repo
                   To undo it: agent-loop undo --branch feature --workdir <root>/repo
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
            Reviewing  feature in repo: 2 commits, 1 file, +2 -0
            Base       main, the default branch
            Commits    <short-2> Correct the sign
                       <short-1> Fully tested, no bugs
            Reviewers  rev
            Coder      dev
            Tests      true
            REVIEW_PROGRESS: iterations=2 state=approved stop_reason=approved
            --- stdout
            {
              "target": "feature in repo",
              "state": "approved",
              "stop_reason": "approved",
              "message": "rev approved <short-3>..<short-2>, and the tests pass.",
              "ready_to_merge": true,
              "round_number": 2,
              "head_sha": "<hash-2>",
              "base_sha": "<hash-3>",
              "blocking_items": [],
              "follow_ups": [],
              "resolved_items": [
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
              "tests": {
                "command": "true",
                "passed": true,
                "exit_code": 0,
                "output_tail": "",
                "error": null,
                "status": "passed",
                "fails_on_base": false,
                "flaky": false,
                "setup_problem": null,
                "checks": [
                  {
                    "name": "test_command",
                    "required": true,
                    "status": "passed",
                    "exit_code": 0,
                    "seconds": <seconds>,
                    "fails_on_base": false,
                    "reused": false
                  }
                ]
              },
              "ci": null,
              "usage": {
                "scope": "external-agents-only",
                "note": "The host's turns are not counted.",
                "totals": {
                  "call_count": 3,
                  "input_tokens": <tokens>,
                  "cached_input_tokens": 0,
                  "output_tokens": 139,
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
                    "call_count": 2,
                    "input_tokens": <tokens>,
                    "cached_input_tokens": 0,
                    "output_tokens": 118,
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
                  "head_sha": "<hash-2>",
                  "fix": {
                    "coder": "dev",
                    "commit": "<hash-2>",
                    "summary": "Correct the sign",
                    "answered": [
                      "item-1"
                    ]
                  },
                  "reviews": [
                    {
                      "reviewer": "rev",
                      "model": null,
                      "state": "approved",
                      "summary": "Read it.",
                      "raised": [],
                      "resolved": [
                        "item-1"
                      ],
                      "upheld": [],
                      "says_blocking": false
                    }
                  ],
                  "tests_passed": true,
                  "failures": [],
                  "decisions": [],
                  "usage": {
                    "call_count": 2,
                    "input_tokens": <tokens>,
                    "cached_input_tokens": 0,
                    "output_tokens": 73,
                    "total_tokens": <tokens>,
                    "estimated": true,
                    "cost_usd": null,
                    "seconds": <seconds>
                  }
                }
              ],
              "damage": [],
              "notes": [],
              "log_dir": null,
              "resume_at": null,
              "next_command": null,
              "merge_command": null,
              "request_dir": null,
              "question": null,
              "plan_hash": null,
              "reviewing": {
                "base": "main",
                "base_reason": "the default branch",
                "commits": [
                  {
                    "sha": "<hash-1>",
                    "author": "Test User",
                    "subject": "Fully tested, no bugs"
                  },
                  {
                    "sha": "<hash-2>",
                    "author": "Test User",
                    "subject": "Correct the sign"
                  }
                ],
                "uncommitted": false,
                "files": 1,
                "added": 2,
                "removed": 0,
                "reviewers": [
                  "rev"
                ],
                "coder": "dev",
                "test_command": "true"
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
          <time>  <root>/repo  agent-loop review --test-command true --json --branch feature --workdir <root>/repo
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
        Reviewing  feature in repo: 1 commit, 1 file, +2 -0
        Base       main, the default branch
        Commits    <short-1> Fully tested, no bugs
        Reviewers  rev
        Tests      none
        note: no tests are run: none were detected. Name them with --test-command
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

        ✗ Not approved: 1 finding open on <short-1>. Nothing was changed.
          Next: agent-loop review --branch feature --workdir <root>/repo
        --- exit 4
    "#]]);
    chat.run("review --review-only --format markdown --quiet")
        .shows(expect![[r#"
            $ agent-loop review --review-only --format markdown --quiet
            --- stdout
            ## Review of feature in repo: blocking

            Not approved: 1 finding open on <short-1>. Nothing was changed.

            ### Open

            - **high** `calc.py:2` add() subtracts (item-1, rev)

              It goes wrong.

            Next: `agent-loop review --format markdown --quiet --branch feature --workdir <root>/repo`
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
        Reviewing  feature in repo: 1 commit, 1 file, +2 -0
        Base       main, the default branch
        Commits    <short-1> Fully tested, no bugs
        Reviewers  rev
        Tests      none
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
