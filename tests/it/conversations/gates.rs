//! The commands that set up and run the gate.

use expect_test::expect;

use crate::support::*;

#[test]
fn checks_are_detected_changed_and_run() {
    let world = World::with_base(&[("package.json", r#"{"scripts": {"test": "jest"}}"#)]);
    world.agent("npm", |_| say("2 passed"));
    let mut chat = Conversation::local(&world);
    chat.run("init").shows(expect![[r#"
        $ agent-loop init
        --- stderr
        error: there is no terminal to ask on; detected: npm test
        hint: take that with --yes, or choose with --preset all, tests or skip
        --- exit 2
    "#]]);
    chat.run("init --dry-run").shows(expect![[r#"
        $ agent-loop init --dry-run
        --- stdout
        # Settings for agent-loop. Once this file is committed, runs read it from the base branch.

        # Each run chooses among the installed agents, unless you name them.
        # coder = "claude"
        # reviewers = ["codex"]

        # Ignored files that the tests need, copied from your checkout; never for a fork.
        # copy_files = [".env"]

        # A change is ready only when every required check passes. A check may also have a
        # `folder`, a `timeout` such as "10m", and `required = false`. Try them with `agent-loop profile run`.
        [[checks]]
        name = "npm-test"
        command = "npm test"
        --- exit 0
    "#]]);
    chat.run("init --yes").shows(expect![[r#"
        $ agent-loop init --yes
        --- stdout
        Coder: dev
        Reviewers: rev
        Checks, from .agent-loop.toml:
          npm-test  npm test

        Wrote <root>/repo/.agent-loop.toml. It counts at once on this machine. Commit and merge it to share it.

        Next, on a branch with commits: agent-loop review
        --- exit 0
    "#]]);
    chat.run("profile set lint 'echo untidy; exit 1' --optional").shows(expect![[r#"
        $ agent-loop profile set lint 'echo untidy; exit 1' --optional
        --- stdout
        Checks, from .agent-loop.toml:
          npm-test  npm test
          lint      echo untidy; exit 1  (optional)

        Wrote <root>/repo/.agent-loop.toml. It counts at once on this machine. Commit and merge it to share it.
        --- exit 0
    "#]]);
    chat.run("profile show").shows(expect![[r#"
        $ agent-loop profile show
        --- stdout
        Checks, from .agent-loop.toml:
          npm-test  npm test
          lint      echo untidy; exit 1  (optional)
        --- exit 0
    "#]]);
    chat.run("profile run").shows(expect![[r#"
        $ agent-loop profile run
        --- stderr
        ── npm-test ──
        2 passed
        ── lint ──
        untidy
        --- stdout
        ✓ npm-test  passed in 0 s
        ! lint      failed with exit code 1 (optional)
        --- exit 0
    "#]]);
    chat.run("profile remove lint").shows(expect![[r#"
        $ agent-loop profile remove lint
        --- stdout
        Checks, from .agent-loop.toml:
          npm-test  npm test

        Wrote <root>/repo/.agent-loop.toml. It counts at once on this machine. Commit and merge it to share it.
        --- exit 0
    "#]]);
    chat.run("profile skip").shows(expect![[r#"
        $ agent-loop profile skip
        --- stderr
        error: .agent-loop.toml already has 1 check: npm-test
        hint: change them with `agent-loop profile set` or `remove`, or give them up with --force
        --- exit 1
    "#]]);
}

#[test]
fn a_test_command_keeps_its_output_and_exit_code() {
    let world = World::new();
    let mut chat = Conversation::local(&world);
    chat.run("run-tests -- sh -c 'echo 1 failed; exit 3'")
        .shows(expect![[r#"
        $ agent-loop run-tests -- sh -c 'echo 1 failed; exit 3'
        --- stdout
        1 failed
        --- exit 3
    "#]]);
}

#[test]
fn the_preflight_says_why_there_are_no_limits() {
    let world = World::new();
    // The default limits are shares of this machine. The world's PATH has no systemd on any machine.
    world.settings("[containment]\nmemory_max = '1G'\ntasks_max = 400");
    let mut chat = Conversation::local(&world);
    chat.run("containment-preflight --containment-mode auto")
        .shows(expect![[r#"
        $ agent-loop containment-preflight --containment-mode auto
        --- stdout
        Mode     auto
        Backend  process-group: children are ended, but not limited
        Why      systemd-run or systemctl is not on PATH
        Fix      use Linux with systemd 253+

        Limits         memory max  memory high     swap max    tasks max   (not enforced)
          aggregate       1.0 GiB         none            0          400
          coder           768 MiB         none            0          300
          reviewer        768 MiB         none            0          300
          repair          768 MiB         none            0          300
          test-gate       768 MiB         none            0          300

        Counters
          forks_refused        not collected on this host
          memory_high_events   not collected on this host
          memory_peak          not collected on this host
          memory_stall_micros  not collected on this host
          oom_kills            not collected on this host
          swap_peak            not collected on this host
          tasks_peak           not collected on this host
        --- exit 0
    "#]]);
}
