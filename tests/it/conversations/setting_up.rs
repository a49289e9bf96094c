//! The commands that are run once on a machine.

use expect_test::expect;

use crate::support::*;

#[test]
fn the_demo_runs_a_whole_loop() {
    let world = World::new();
    let mut chat = Conversation::local(&world);
    // The demo's two reviewers run at once. The quicker one has the lower item numbers, and words the shared item.
    let demo = chat
        .run("demo")
        .naming(
            r"(?m)(^  (Tests|scripted-[ab]) .*\n)+",
            "  <the tests and both reviewers, in any order>\n",
        )
        .naming(
            r"  high     shop.sh:8 .*\n +Also from .*",
            "  high     shop.sh:8  <what both reviewers found>",
        )
        .naming(r"item-\d", "item-<n>");
    demo.shows(expect![[r#"
        $ agent-loop demo
        --- stderr
        note: this is a throwaway repository with a bug on its branch. The agents are scripted; the rest is real
        Round 1  <short-1>
          <the tests and both reviewers, in any order>
          scripted-coder  fixing
          scripted-coder  committed <short-2>: Divide the discount by 100, and test it  <duration>
        Round 2  <short-2>
          Earlier tests  running those of <short-1> on the new code
          Test guard   the fix edits tests, and nothing shows that they check less
          <the tests and both reviewers, in any order>
        REVIEW_PROGRESS: iterations=2 state=approved stop_reason=approved
        --- stdout
        Fixed
          high     shop.sh:8  <what both reviewers found>
          medium   test.sh  No test covers discounts  item-<n> · scripted-b · in the change

        Follow-ups, not blocking
          low      shop.sh:7  A percentage above 100 gives a negative price  item-<n> · scripted-a · in the change
                   below the blocking severity

        Changed    shop.sh  +1 -1
                   test.sh  +1 -0
                   2 files in all, +2 -1
        Tests      passed: sh test.sh
        Usage      scripted-a      2 calls, about <n> tokens, cost unknown
                   scripted-b      2 calls, about <n> tokens, cost unknown
                   scripted-coder  1 call, about <n> tokens, cost unknown

        ✓ scripted-a, scripted-b approved <short-3>..<short-2>, and the tests pass.

        Try it next in a repository of your own:
          agent-loop doctor   Check that two agents, such as claude and codex, are logged in
          agent-loop init     Choose the agents and the tests, once
          agent-loop review   Have this branch's commits reviewed and fixed
        --- exit 0
    "#]]);
}

#[test]
fn doctor_checks_what_a_run_needs() {
    let mut world = World::new();
    let github = world.github();
    let mut chat = Conversation::on_github(&world, &github);
    chat.run("doctor").naming("git version .*", "git version <version>").shows(expect![[r#"
        $ agent-loop doctor
        --- stdout
        ✓ git          git version <version>
        ✓ identity     fixes are committed as Test User
        ✓ state        <root>/state
        ✓ GitHub       alice on github.com, with the token from GH_TOKEN; write access to acme/app
        ! claude       Claude needs `claude`, which is not an executable on PATH
                       fix: install it with `npm install -g @anthropic-ai/claude-code`, or name another agent with --coder or --reviewer
        ! codex        Codex needs `codex`, which is not an executable on PATH
                       fix: install it with `npm install -g @openai/codex`, or name another agent with --coder or --reviewer
        ! gemini       Gemini needs `gemini`, which is not an executable on PATH
                       fix: install it with `npm install -g @google/gemini-cli`, or name another agent with --coder or --reviewer
        ! antigravity  Antigravity needs `agy`, which is not an executable on PATH
                       fix: install it with the Antigravity CLI's installer, or name another agent with --coder or --reviewer
        ✓ dev          dev
        ! judge        judge needs `judge`, which is not an executable on PATH
                       fix: correct `command` under [agents.judge], or make the file executable
        ✓ rev          rev
        ! rev2         rev2 needs `rev2`, which is not an executable on PATH
                       fix: correct `command` under [agents.rev2], or make the file executable
        ✓ roles        dev codes, reviewed by rev
        ✓ containment  switched off
        ! tests        none, so no tests are run
                       fix: run `agent-loop init`, or give runs a --test-command

        Settings
          agent_retry_backoff_seconds = ["0"]  from the environment
          agents.dev.command = ["dev"]  from <root>/home/.config/agent-loop/config.toml
          agents.judge.command = ["judge"]  from <root>/home/.config/agent-loop/config.toml
          agents.rev.command = ["rev"]  from <root>/home/.config/agent-loop/config.toml
          agents.rev2.command = ["rev2"]  from <root>/home/.config/agent-loop/config.toml
          coder = "dev"  from <root>/home/.config/agent-loop/config.toml
          containment_mode = "off"  from the environment
          heartbeat_seconds = "0"  from the environment
          quota_patience = "0"  from the environment
          reviewers = ["rev"]  from <root>/home/.config/agent-loop/config.toml
          timeout = "120"  from the environment
          Everything else is at its default.
        --- exit 0
    "#]]);
}

#[test]
fn the_skill_is_installed() {
    let world = World::new();
    let mut chat = Conversation::local(&world);
    chat.run("skill install --agent claude --user --dry-run")
        .shows(expect![[r#"
        $ agent-loop skill install --agent claude --user --dry-run
        --- stdout
        Would write <root>/home/.claude/skills/agent-loop/SKILL.md
        --- exit 0
    "#]]);
    chat.run("skill install --agent claude --user")
        .shows(expect![[r#"
        $ agent-loop skill install --agent claude --user
        --- stdout
        Wrote <root>/home/.claude/skills/agent-loop/SKILL.md
        --- exit 0
    "#]]);
}

#[test]
fn completions_and_man_pages_are_printed() {
    let world = World::new();
    let mut chat = Conversation::local(&world);
    // The rest repeats the help texts, which docs/reference.md holds.
    chat.run("completions bash")
        .naming(
            r"(?s)(--- stdout\n(?-s:.*\n){3}).*(--- exit)",
            "$1<the rest>\n$2",
        )
        .shows(expect![[r#"
            $ agent-loop completions bash
            --- stdout
            _agent__loop() {
                local i cur prev opts cmd
                COMPREPLY=()
            <the rest>
            --- exit 0
        "#]]);
    let man = chat
        .run("man")
        .naming(r"(?s)\.SH SYNOPSIS.*(--- exit)", "<the rest>\n$1");
    man.naming(r#""agent-loop \S+" "#, r#""agent-loop <version>""#)
        .shows(expect![[r#"
        $ agent-loop man
        --- stdout
        .ie \n(.g .ds Aq \(aq
        .el .ds Aq '
        .TH agent-loop 1  "agent-loop <version>"
        .SH NAME
        agent\-loop \- One coding agent writes, other vendors\*(Aq agents review, until they approve
        <the rest>
        --- exit 0
    "#]]);
}
