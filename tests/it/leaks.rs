//! What must not reach a vendor or GitHub, and which repository is written to.

use crate::support::*;

/// Letters and digits that look generated.
fn generated(seed: u64) -> String {
    let mut generator = fastrand::Rng::with_seed(seed);
    let rest: String = (0..33).map(|_| generator.alphanumeric()).collect();
    format!("q7Z{rest}")
}

/// Every write to GitHub, and the metadata in the comments on this thread.
fn posted(github: &GitHub, number: u64) -> String {
    let records = github.records_on(number);
    let hub = github.hub();
    let writes = hub.requests.iter().filter(|request| request.is_write());
    let bodies: Vec<&Value> = writes.map(|request| &request.body).collect();
    json!([bodies, records]).to_string()
}

#[test]
fn uncommitted_names_files_of_secrets_and_does_not_send_them() {
    let world = World::new();
    let secret = generated(1);
    let setting = format!("API_TOKEN={secret}\n");
    let withheld = [".env.bak", ".env.local", ".npmrc", "api/.env", "id_rsa"];
    for path in withheld {
        world.write(path, &setting);
    }
    world.git("add .env.bak");
    world.git("add -N api/.env");
    world.write("calc.py", FIXED);
    world.write(".env.example", "API_TOKEN=\n");
    world.write(".env.js", "run();\n");
    world.write("secrets.py", format!("TOKEN = 'ghp_{}'\n", generated(2)));
    world.agent("rev", move |call| {
        assert!(withheld.iter().all(|path| !call.dir().join(path).exists()));
        call.approve()
    });
    let staged = world.git("status --porcelain");

    let result = world.json("review --uncommitted", 0);
    let call = &world.calls("rev")[0];
    assert!(!call.prompt.contains(&secret));
    assert_eq!(
        call.request["files"],
        json!([".env.example", ".env.js", "calc.py", "secrets.py"])
    );
    assert!(result["notes"].to_string().contains(&withheld.join(", ")));
    assert_eq!(world.git("status --porcelain"), staged);
}

#[test]
fn an_edit_to_a_committed_environment_file_is_reviewed() {
    let world = World::with_base(&[(".env", "DEBUG=0\n")]);
    world.write(".env", "DEBUG=1\n");
    world.agent("rev", Call::approve);
    let result = world.json("review --uncommitted", 0);
    assert_eq!(world.calls("rev")[0].request["files"], json!([".env"]));
    assert!(!result["notes"].to_string().contains("secrets"));
}

#[test]
fn a_file_of_secrets_alone_is_named_and_not_approved() {
    let world = World::new();
    world.write(".env.local", "A=1\n");
    world
        .run("review --uncommitted")
        .exits(1)
        .says("nothing to review")
        .says(".env.local");
}

#[test]
fn neither_secrets_nor_the_home_path_are_posted() {
    let mut world = World::with_base(&[(".gitignore", ".env\n")]);
    let github = world.github();
    let home = world.variables["HOME"].clone();
    let [in_url, base, pass, key, lent] = [1, 2, 3, 4, 5].map(generated);
    world
        .set("DATABASE_URL", &format!("postgres://app:{in_url}@db/app"))
        .set("SECRET_KEY_BASE", &base)
        .set("DB_PASS", &pass)
        .set("AWS_SECRET_ACCESS_KEY", &format!("/{key}"));
    world.write(".env", format!("export CACHE=redis://:{lent}@cache\n"));
    let words = format!("{in_url} {base} {pass} /{key} {lent} {home}/notes");
    world.write("../home/words", &words);
    world.settings(&format!(
        "coder = 'dev'\nreviewers = ['rev']\ncopy_files = ['.env']\n\
         test_command = 'cat {home}/words; grep -q + calc.py'"
    ));
    let said = format!("{words} ![a](https://host/a.png)");
    let summary = said.clone();
    world.agent("rev", move |call| {
        if call.read("calc.py") == FIXED {
            return call.approve();
        }
        let mut finding = sign_bug();
        finding["detail"] = said.as_str().into();
        call.raise(&[finding])
    });
    world.agent("dev", move |call| {
        let mut reply = call.write("calc.py", FIXED).addressed_json();
        reply["summary"] = summary.as_str().into();
        say(reply)
    });

    world.run("pr 7 --inline-comments --post-receipt").exits(0);
    world.run("verify --pr 7").exits(0);
    let posted = posted(&github, 7) + &github.origin.git("log feature");
    for hidden in [&in_url, &base, &pass, &key, &lent, &home] {
        assert!(!posted.contains(hidden), "{hidden} in {posted}");
    }
    assert!(posted.contains("$HOME/notes"));
    let hub = github.hub();
    assert!(hub.comments.iter().all(|it| !it.body.contains("![")));
}

#[test]
fn a_failed_turn_is_posted_without_the_home_path_and_its_files_can_be_found() {
    let mut world = World::new();
    let github = world.github();
    let home = world.variables["HOME"].clone();
    world.set("AGENT_LOOP_STATE_DIR", &format!("{home}/state"));
    world.agent("rev", |_| say("It looks fine, or it does not."));
    let result = world.run("pr-round --pr 7").json();
    assert_eq!(github.records().len(), 1);
    assert!(!posted(&github, 7).contains(&home));
    assert!(result["log_dir"].as_str().unwrap().starts_with(&home));
}

#[test]
fn a_task_is_filed_without_the_home_path() {
    let mut world = World::new();
    let github = world.github();
    let home = &world.variables["HOME"];
    world.run(&format!("task-round --task 'Add, as {home}/spec.md says'"));
    assert_eq!(github.issue(8).title, "Add, as $HOME/spec.md says");
}

#[test]
fn a_finding_that_quotes_a_removed_secret_still_blocks() {
    let line = format!("connect(password='{}')", generated(1));
    let world = World::with_base(&[("db.py", &format!("{line}\n"))]);
    world.commit(&[("db.py", "pass\n")]);
    world.agent("rev", move |call| {
        let mut finding = finding("high", "Nothing connects", &line);
        finding["file"] = "db.py".into();
        call.raise(&[finding])
    });
    let result = world.json("review --review-only", 4);
    assert_eq!(each(&result["blocking_items"], "file"), json!(["db.py"]));
}

fn from_fork(world: &mut World) -> GitHub {
    let github = world.github();
    github.origin.git("update-ref refs/pull/7/head feature");
    github.hub().pull = json!({"isCrossRepository": true});
    github
}

/// Those of `names` that the reviewer gets, when all of them are set.
fn passed(mut world: World, reviewer: &str, flags: &str, names: &str) -> String {
    let _github = from_fork(&mut world);
    for name in names.split(' ') {
        world.set(name, "1");
    }
    world.agent(reviewer, |call| {
        say(if call.request.is_null() { "9.9.9" } else { "" })
    });
    world.run(&format!("pr-round --pr 7 --reviewer {reviewer} {flags}"));
    let variables = &world.calls(reviewer)[0].variables;
    assert!(variables.contains_key("GH_CONFIG_DIR") && !variables.contains_key("GH_TOKEN"));
    let mut names: Vec<&str> = names.split(' ').collect();
    names.retain(|name| variables.contains_key(*name));
    names.join(" ")
}

#[test]
fn on_an_untrusted_fork_a_reviewer_gets_only_what_its_cli_needs() {
    let names =
        "LC_TIME SSL_CERT_DIR ANTHROPIC_BASE_URL CODEX_API_KEY GEMINI_API_KEY AWS_PROFILE DB_PASS";
    for (reviewer, expected) in [
        ("rev", "LC_TIME SSL_CERT_DIR"),
        ("claude", "LC_TIME SSL_CERT_DIR ANTHROPIC_BASE_URL"),
        ("codex", "LC_TIME SSL_CERT_DIR CODEX_API_KEY"),
        ("gemini", "LC_TIME SSL_CERT_DIR GEMINI_API_KEY"),
    ] {
        assert_eq!(passed(World::new(), reviewer, "", names), expected);
    }
    assert_eq!(passed(World::new(), "rev", "--trust-fork", names), names);
}

#[test]
fn a_setting_passes_more_variables_but_no_github_token() {
    let world = World::new();
    world.settings("fork_variables = ['LINT_*', 'MODE', 'GH_TOKEN']");
    assert_eq!(
        passed(world, "rev", "", "LINT_KEY MODE MODEL"),
        "LINT_KEY MODE"
    );
}

#[test]
fn on_an_untrusted_fork_a_cli_keeps_the_provider_that_it_is_set_up_for() {
    let names = "AWS_PROFILE GATEWAY_KEY AZURE_CLIENT_SECRET";
    for (reviewer, file, text, expected) in [
        (
            "claude",
            ".claude/settings.json",
            r#"{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}"#,
            "AWS_PROFILE",
        ),
        (
            "codex",
            ".codex/config.toml",
            "[model_providers.ours]\nenv_key = 'GATEWAY_KEY'",
            "GATEWAY_KEY",
        ),
    ] {
        let world = World::new();
        world.write(format!("../home/{file}"), text);
        assert_eq!(passed(world, reviewer, "", names), expected);
    }
}

/// The repository whose pull request a command asks for.
fn asked_repository(world: &World, github: &GitHub) -> String {
    github.hub().requests.clear();
    world.run("status --pr 7");
    let hub = github.hub();
    let variables = &hub.requests[0].body["variables"];
    let part = |name: &str| variables[name].as_str().unwrap_or_default();
    format!("{}/{}", part("owner"), part("name"))
}

#[test]
fn the_repository_is_the_one_that_gh_would_choose() {
    let mut world = World::new();
    let github = world.github();
    for (change, expected) in [
        ("remote add alice https://github.com/alice/app", "acme/app"),
        (
            "remote add upstream https://lab.example/far/app",
            "acme/app",
        ),
        (
            "remote set-url upstream https://github.com/big/app",
            "big/app",
        ),
        ("config remote.alice.gh-resolved base", "alice/app"),
        ("config remote.origin.gh-resolved base", "acme/app"),
        ("config remote.origin.gh-resolved parent/app", "parent/app"),
    ] {
        world.git(change);
        assert_eq!(asked_repository(&world, &github), expected, "{change}");
    }
    world.set("GH_REPO", "named/app");
    assert_eq!(asked_repository(&world, &github), "named/app");
}

#[test]
fn an_ssh_alias_is_resolved_by_ssh() {
    let mut world = World::new();
    let _github = world.github();
    world.agent("ssh", |call| {
        let host = match call.args.last().map(String::as_str) {
            Some("github.work") => "ssh.github.com",
            Some("git.corp.example") => "192.0.2.1",
            other => other.unwrap_or_default(),
        };
        say(format!("user git\nhostname {host}"))
    });
    for (url, repo) in [
        ("git@github.work:acme/app.git", "acme/app"),
        ("ssh://git@github.work/acme/app", "acme/app"),
        ("git@git.corp.example:acme/app", "git.corp.example/acme/app"),
        ("git@git.example:acme/app", "git.example/acme/app"),
    ] {
        world.git(&format!("remote set-url origin {url}"));
        world
            .run("status --pr 7")
            .exits(0)
            .says(&format!("--repo {repo}"));
    }
}

#[test]
fn nothing_is_written_for_work_that_could_not_be_pushed() {
    let (mut world, github) = world_with_issue();
    world.set("GH_TOKEN", "token-of-reader");
    for command in [
        "task Add",
        "task Add --plan-first --implement-after-approval",
        "issue 8 --plan-first --implement-after-approval",
        "issue 8 --plan-first --plan-execution-mode implement-by-phase",
    ] {
        world
            .run(command)
            .exits(1)
            .says("reader has no write access")
            .says("gh repo set-default");
    }
    assert_eq!((github.writes(), world.turns().as_str()), (0, ""));
    // A plan needs no branch.
    world.run("task Add --plan-first").exits(0);
}
