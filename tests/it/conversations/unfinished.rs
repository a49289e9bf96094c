//! The runs that could not finish, and the commands that go on with them.

use std::sync::mpsc;

use expect_test::expect;
use nix::sys::signal::Signal;

use crate::support::*;

#[test]
fn a_quota_pauses_the_run_until_it_is_resumed() {
    let world = World::new();
    world.agent("rev", |_| {
        "echo 'You have hit your usage limit. Try again at Dec 28th, 2099 5:23 PM.' >&2; exit 1"
            .into()
    });
    let mut chat = Conversation::local(&world);
    chat.run("review").shows(expect![[r#"
        $ agent-loop review
        --- stderr
        Reviewing  feature in repo: 1 commit, 1 file, +2 -0
        Base       main, the default branch
        Commits    <short-1> Fully tested, no bugs
        Reviewers  rev
        Coder      dev
        Tests      none
        note: no tests are run: none were detected. Name them with --test-command
        Round 1  <short-1>
          rev          reviewing
          rev          out of quota: it exited with 1. You have hit your usage limit. Try again at Dec 28th, 2099 5:23 PM.  <duration>
        REVIEW_PROGRESS: iterations=1 state=incomplete stop_reason=quota
        --- stdout
        Failed     rev, out of quota: it exited with 1. You have hit your usage limit. Try again at Dec 28th, 2099 5:23 PM.
        Usage      rev  1 call, about <n> tokens, cost unknown
        Logs       <root>/state/runs/repo-feature-<digest>/logs/<time>

        ! Out of quota. Run again after 2099-12-28 17:23 UTC; no round was spent.
          Next: agent-loop review --branch feature --workdir <root>/repo
        --- exit 3
    "#]]);
    chat.run("schedule").shows(expect![[r#"
        $ agent-loop schedule
        --- stdout
        There is no systemd for this user. Add this line with `crontab -e`:
        */15 * * * * env 'PATH=<root>/bin' 'AGENT_LOOP_STATE_DIR=<root>/state' <binary> resume --all --quiet
        It will have your stored logins, and no token or key from this shell's variables.
        --- exit 0
    "#]]);
    world.agent("systemctl", |_| String::new());
    chat.run("schedule install").shows(expect![[r#"
        $ agent-loop schedule install
        --- stdout
        Installed agent-loop-resume-repo-feature-<digest>.timer for 2099-12-28 17:23:01 UTC.
        It will have your stored logins, and no token or key from this shell's variables.
        To have it run while you are logged out: loginctl enable-linger
        --- exit 0
    "#]]);
    chat.run("schedule list").shows(expect![[r#"
        $ agent-loop schedule list
        --- stdout
        2099-12-28 17:23:01 UTC  repo-feature-<digest>
        --- exit 0
    "#]]);
    chat.run("schedule remove").shows(expect![[r#"
        $ agent-loop schedule remove
        --- stdout
        Removed agent-loop-resume-repo-feature-<digest>.timer.
        --- exit 0
    "#]]);
    world.agent("rev", Call::approve);
    chat.run("resume --now --dry-run").shows(expect![[r#"
        $ agent-loop resume --now --dry-run
        --- stdout
        feature in repo (repo-feature-<digest>): would run agent-loop review
        --- exit 0
    "#]]);
    chat.run("resume --now").shows(expect![[r#"
        $ agent-loop resume --now
        --- stderr
        Reviewing  feature in repo: 1 commit, 1 file, +2 -0
        Base       main, the default branch
        Commits    <short-1> Fully tested, no bugs
        Reviewers  rev
        Coder      dev
        Tests      none
        note: no tests are run: none were detected. Name them with --test-command
        Round 1  <short-1>
          rev          reviewing
          rev          approved  <duration>
        REVIEW_PROGRESS: iterations=1 state=approved stop_reason=approved
        --- stdout
        Usage      rev  2 calls, about <n> tokens, cost unknown
        Logs       <root>/state/runs/repo-feature-<digest>/logs/<time>

        ✓ rev approved <short-2>..<short-1>.
        --- exit 0
    "#]]);
}

#[test]
fn an_unusable_reply_is_corrected_by_hand() {
    let world = World::new();
    world.agent("rev", |_| say("Mumble."));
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
        note: rev's reply is malformed (it holds no JSON answer with a `kind`); asking for a repair
          rev          repairing a reply
        note: to use rev's reply, correct raw.md in that folder and run: agent-loop retry-validate --repair-dir <root>/state/runs/repo-feature-<digest>/repairs/<hash-2>
          rev          unusable reply: it holds no JSON answer with a `kind`, and the repair failed  <duration>
        REVIEW_PROGRESS: iterations=1 state=incomplete stop_reason=unavailable
        --- stdout
        Failed     rev, unusable reply: it holds no JSON answer with a `kind`, and the repair failed
        Usage      rev  2 calls, about <n> tokens, cost unknown
        Logs       <root>/state/runs/repo-feature-<digest>/logs/<time>

        ! Could not finish. rev: unusable reply.
          Next: agent-loop review --review-only --branch feature --workdir <root>/repo
        --- exit 6
    "#]]);
    let reply = &world.state_files("raw.md")[0];
    let retry = format!(
        "retry-validate --repair-dir {}",
        reply.parent().unwrap().display()
    );
    chat.run(&retry).shows(expect![[r#"
        $ agent-loop retry-validate --repair-dir <root>/state/runs/repo-feature-<digest>/repairs/<hash-2>
        --- stderr
        error: the reply is still unusable: it holds no JSON answer with a `kind`
        hint: correct <root>/state/runs/repo-feature-<digest>/repairs/<hash-2>/raw.md, and run this again
        --- stdout
        {
          "error": "the reply is still unusable: it holds no JSON answer with a `kind`",
          "hint": "correct <root>/state/runs/repo-feature-<digest>/repairs/<hash-2>/raw.md, and run this again"
        }
        --- exit 1
    "#]]);
    world.write(
        reply,
        json!({"kind": "pr_review", "state": "approved", "summary": "Read it."}).to_string(),
    );
    chat.run(&retry).shows(expect![[r#"
        $ agent-loop retry-validate --repair-dir <root>/state/runs/repo-feature-<digest>/repairs/<hash-2>
        --- stdout
        {
          "reviewer_name": "rev",
          "state": "approved",
          "blocking_items": [],
          "new_items": [],
          "dry_run": false,
          "next_command": "agent-loop review --review-only --branch feature --workdir <root>/repo"
        }
        --- exit 0
    "#]]);
}

#[test]
fn a_second_run_finds_the_target_locked() {
    let world = World::new();
    let mut chat = Conversation::local(&world);
    let place = chat.place();
    let (sender, refusals) = mpsc::channel();
    world.agent("rev", move |call| {
        sender.send(place.run("review")).unwrap();
        sender.send(place.run("review --json")).unwrap();
        call.approve()
    });
    chat.given("review", 0);
    chat.write_down("review", refusals.try_recv().unwrap())
        .shows(expect![[r#"
        $ agent-loop review
        --- stderr
        error: another run holds feature in repo: process <pid>, since <time>, `agent-loop review`
        hint: wait for it to end, or stop it; `agent-loop status` shows how far it is
        --- exit 6
    "#]]);
    chat.write_down("review --json", refusals.try_recv().unwrap()).shows(expect![[r#"
        $ agent-loop review --json
        --- stderr
        error: another run holds feature in repo: process <pid>, since <time>, `agent-loop review`
        hint: wait for it to end, or stop it; `agent-loop status` shows how far it is
        --- stdout
        {
          "error": "another run holds feature in repo: process <pid>, since <time>, `agent-loop review`",
          "hint": "wait for it to end, or stop it; `agent-loop status` shows how far it is",
          "stop_reason": "locked"
        }
        --- exit 6
    "#]]);
}

#[test]
fn a_signal_interrupts_the_run() {
    let world = World::new();
    let mut chat = Conversation::local(&world);
    let interrupt_with = |signal| {
        let place = world.place.clone();
        world.agent("rev", move |_| {
            place.signal(signal);
            // Nothing writes to this pipe, so the turn lasts until it is ended.
            "mkfifo \"$STAGE/never-$$\"; read -r _ <\"$STAGE/never-$$\"".into()
        });
    };
    interrupt_with(Signal::SIGINT);
    chat.run("review").shows(expect![[r#"
        $ agent-loop review
        --- stderr
        Reviewing  feature in repo: 1 commit, 1 file, +2 -0
        Base       main, the default branch
        Commits    <short-1> Fully tested, no bugs
        Reviewers  rev
        Coder      dev
        Tests      none
        note: no tests are run: none were detected. Name them with --test-command
        Round 1  <short-1>
          rev          reviewing
        REVIEW_PROGRESS: iterations=0 state=incomplete stop_reason=interrupted
        note: `resume` goes on with this run, unless you run `agent-loop resume --forget repo-feature-<digest>`
        --- stdout
        Logs       <root>/state/runs/repo-feature-<digest>/logs/<time>

        ! Interrupted. Nothing that was finished is lost.
          Next: agent-loop review --branch feature --workdir <root>/repo
        --- exit 130
    "#]]);
    interrupt_with(Signal::SIGTERM);
    chat.run("review").shows(expect![[r#"
        $ agent-loop review
        --- stderr
        Reviewing  feature in repo: 1 commit, 1 file, +2 -0
        Base       main, the default branch
        Commits    <short-1> Fully tested, no bugs
        Reviewers  rev
        Coder      dev
        Tests      none
        note: no tests are run: none were detected. Name them with --test-command
        Round 1  <short-1>
          rev          reviewing
        REVIEW_PROGRESS: iterations=0 state=incomplete stop_reason=interrupted
        --- stdout
        Logs       <root>/state/runs/repo-feature-<digest>/logs/<time>

        ! Interrupted. Nothing that was finished is lost.
          Next: agent-loop review --branch feature --workdir <root>/repo
        --- exit 143
    "#]]);
}
