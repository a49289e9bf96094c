//! `demo`, `doctor`, `clean`, `status`, `--dry-run` and the output formats.

use crate::support::*;

#[test]
fn the_demo_needs_no_account_identity_or_settings() {
    let world = World::new();
    world.settings("this is not even TOML");
    world.at("home").write(
        ".gitconfig",
        "[commit]\ngpgsign = true\n[user]\nuseConfigOnly = true",
    );
    let ran = world
        .at("home")
        .run("demo --json")
        .exits(0)
        .says("scripted");
    assert_eq!(
        (
            &ran.json()["round_number"],
            ran.json()["resolved_items"].as_array().map(Vec::len)
        ),
        (&json!(2), Some(2))
    );
    assert!(!world.root.join("state").exists());
}

#[test]
fn doctor_gives_each_problem_its_fix() {
    let mut world = World::new();
    world.github();
    world.settings("reviewers = ['codex']\ncoder = 'dev'");
    world.agent("codex", |call| {
        if call.args == ["--version"] {
            say("codex-cli 0.177.3")
        } else {
            "echo 'Not logged in' >&2; exit 1".into()
        }
    });
    let ran = world
        .run("doctor")
        .exits(1)
        .says("0.177.3, not logged in")
        .says("fix: run `codex login`")
        .says("alice on github.com, with the token from GH_TOKEN; write access");
    ran.says("reviewers = [\"codex\"]")
        .says("config.toml")
        .says("npm install -g @google/gemini-cli");
    assert_eq!(
        world.set("CODEX_API_KEY", "dummy").json("doctor", 0)["ok"],
        true
    );
    world
        .settings("reviewer = 1")
        .run("doctor")
        .exits(1)
        .says("did you mean `reviewers`?");
}

#[test]
fn clean_removes_checkouts_and_logs_but_no_work_and_no_ledger() {
    let world = World::new();
    world.agent("dev", |_| "printf 'Half done.' > half.txt; exit 1".into());
    world.run("review").exits(6);
    assert_eq!(world.json("clean", 0)["removed"], json!([]));
    world
        .run("clean --older-than 0 --dry-run")
        .exits(0)
        .says("Would remove");
    assert!(!world.state_files("prompt.md").is_empty());
    world
        .run("clean --older-than 0")
        .exits(0)
        .says("unfinished work");
    assert!(
        world.state_files("prompt.md").is_empty()
            && world.state_files("readers/1/calc.py").is_empty()
    );
    world.agent("dev", honest_coder).run("review").exits(0);
    assert_eq!(world.read("half.txt"), "Half done.");
    world.run("clean --older-than 0").exits(0);
    assert!(
        world.state_files("calc.py").is_empty() && world.state_files("mirror.git/HEAD").is_empty()
    );
    world.run("review").exits(0);
    assert_eq!(world.turns(), "rev1 dev1 dev1 rev2");
}

#[test]
fn status_tells_the_story_and_needs_no_agent() {
    let world = World::new();
    assert_eq!(world.json("status", 0)["state"], "incomplete");
    world.run("review").exits(0);
    world.settings("");
    std::fs::remove_file(world.root.join("bin/rev")).unwrap();
    world
        .run("status --exit-code")
        .exits(0)
        .says("blocking: raised item-1")
        .says("answered: Correct the sign")
        .says("approved: resolved item-1")
        .says("tokens");
    assert_eq!(
        each(&world.json("status --all", 0)["runs"], "target"),
        json!(["feature in repo"])
    );
    world.run("verify").exits(2).says("--reviewers");
    world.run("verify --reviewers rev").exits(0);
    world
        .run("verify --reviewers rev,codex")
        .exits(4)
        .says("not been reviewed by Codex");
    world.commit(&[("more.py", "x")]);
    world.run("status").exits(0);
    assert_eq!(
        world.json("status --exit-code", 6)["missing_reviewers"],
        json!(["rev"])
    );
}

#[test]
fn a_dry_run_calls_nobody_and_records_nothing() {
    let mut world = World::new();
    let github = world.github();
    world
        .run("review --dry-run --test-command true")
        .exits(0)
        .says("would ask rev to review")
        .says("would run `true`");
    assert_eq!(
        world.run("pr-round --pr 7 --dry-run").exits(0).json()["dry_run"],
        true
    );
    assert!(
        world.turns().is_empty()
            && github.hub().comments.is_empty()
            && !world.root.join("state/runs").exists()
    );
}

#[test]
fn findings_come_in_every_format() {
    let world = World::new();
    world.agent("rev", |call| {
        call.raise(&[
            finding("high", "100% wrong\n::stop-commands::x", "return a - b"),
            finding("low", "Name", "def add"),
        ])
    });
    world
        .run("review --review-only")
        .exits(4)
        .says("high     calc.py:2  100% wrong")
        .says("Next: agent-loop review --branch feature --workdir ");
    world
        .run("review --review-only --format markdown")
        .exits(4)
        .says("- **high** `calc.py:2` 100% wrong (item-1, rev)");
    let annotations = world
        .run("review --review-only --format github")
        .exits(4)
        .stdout;
    assert!(
        annotations.starts_with(
            "::error file=calc.py,line=2,title=high item-1 from rev::100%25 wrong%0A%0A::stop"
        ) && annotations.lines().count() == 3,
        "{annotations}"
    );
    let results = &world.run("status --format sarif").exits(0).json()["runs"][0]["results"];
    assert_eq!(each(results, "level"), json!(["error", "note"]));
    assert_eq!(
        results[0]["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "calc.py"}, "region": {"startLine": 2}})
    );
}

#[test]
fn progress_is_plain_off_a_terminal_and_can_be_logged_or_silenced() {
    let world = World::new();
    world.agent("rev", |call| {
        format!(
            "until grep -q heartbeat \"$HOME/progress\"; do :; done\n{}",
            call.approve()
        )
    });
    let ran = world
        .run("review --heartbeat-seconds 0.05 --progress-log ../home/progress --artifacts-dir ../artifacts")
        .exits(0);
    let ran = ran
        .says("heartbeat: rev elapsed_seconds=")
        .says("REVIEW_PROGRESS: iterations=1 state=approved")
        .says("/artifacts/");
    assert!(!ran.stderr.contains('\x1b') && !ran.stdout.contains('\x1b'));
    assert_eq!(world.run("review --quiet").exits(0).stderr, "");
    world.run("review -v").exits(0).says("merge-base");
}

#[test]
fn a_damaged_local_ledger_never_approves_and_a_torn_last_line_is_no_damage() {
    let world = World::new();
    world.run("review").exits(0);
    let path = &world.state_files("ledger.jsonl")[0];
    let lines = std::fs::read_to_string(path).unwrap();
    std::fs::write(path, format!("{lines}{{\"version\":1,\"af")).unwrap();
    world.run("review").exits(0);
    std::fs::write(path, lines.replacen("\"findings\"", "findings", 1)).unwrap();
    world
        .run("review")
        .exits(1)
        .says("ledger.jsonl:1")
        .says("agent-loop decide --skip-damaged");
    world.run("decide --skip-damaged").exits(0);
    world.run("review").exits(0);
    assert_eq!(world.turns(), "rev1 dev1 rev2 rev3");
}

#[test]
fn help_groups_the_commands_gives_examples_and_hides_the_old_names() {
    let world = World::new();
    world
        .run("--help")
        .exits(0)
        .says("Loops:\n  review ")
        .says("Steering:\n  status ")
        .says("--json");
    let help = world
        .run("pr --help")
        .exits(0)
        .says("Agents:")
        .says("Examples:\n  agent-loop pr --create")
        .stdout;
    for old in [
        "--cli",
        "--max-iterations",
        "--artifacts-dir",
        "--review-parallel",
    ] {
        assert!(!help.contains(old), "{old}");
    }
}

#[test]
fn completions_offer_the_documented_flags_and_no_internal_one() {
    let world = World::new();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let ran = world
            .run(&format!("completions {shell}"))
            .exits(0)
            .says("max-rounds")
            .says("codex-model");
        assert!(
            !ran.stdout.contains("job-dir") && !ran.stdout.contains("review-parallel"),
            "{shell}"
        );
    }
    world.run("completions tcsh").exits(2).says("bash");
}

#[test]
fn bash_completes_a_commands_flags_and_their_values() {
    let world = World::new();
    world.write("script", world.run("completions bash").exits(0).stdout);
    for (words, offered) in [
        ("pr-round --head", "--head-sha"),
        ("review --format s", "sarif"),
    ] {
        let ask = format!(
            "-c '. ./script; set -- {words}; COMP_WORDS=(agent-loop $@); COMP_CWORD=$#; \
             _agent__loop agent-loop ${{COMP_WORDS[$#]}} ${{COMP_WORDS[$#-1]}}; printf %s ${{COMPREPLY[@]}}'"
        );
        let output = world
            .command(which::which("bash").unwrap(), &ask)
            .output()
            .unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), offered);
    }
}

#[test]
fn there_is_a_man_page_for_each_command() {
    let world = World::new();
    world
        .run("man")
        .exits(0)
        .says(".TH agent-loop 1")
        .says("agent\\-loop\\-review(1)");
    world
        .run("man --dir pages --dry-run")
        .exits(0)
        .says("pages/agent-loop-profile-set.1");
    assert!(!world.repo.join("pages").exists());
    world.run("man --dir pages").exits(0);
    let page = world.read("pages/agent-loop-pr.1");
    assert!(
        page.contains("\\-\\-auto\\-merge") && !page.contains('\x1b'),
        "{page}"
    );
}

#[test]
fn a_finding_on_no_file_has_a_location_in_sarif() {
    let world = World::new();
    world.agent("rev", |call| {
        call.raise(&[json!({"severity": "high", "title": "No tests"})])
    });
    let sarif = world
        .run("review --review-only --format sarif")
        .exits(4)
        .json();
    assert_eq!(
        sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "no-file"}, "region": {"startLine": 1}})
    );
}
