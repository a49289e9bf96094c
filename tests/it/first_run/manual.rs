//! The commands in the README and the guides work, and the manual's links lead somewhere.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::*;

const WALK: &str = "docs/getting-started.md";
const MOST_WORDS: usize = 8_000;
/// `.ci/check-install` runs the first, this very run is the second, and the third needs a person.
const NOT_RUN: [&str; 3] = ["cargo install ", "cargo test", "tmux attach "];

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn read(path: &str) -> String {
    std::fs::read_to_string(project(path)).unwrap()
}

fn captures(pattern: &str, text: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    let found = pattern.captures_iter(text);
    found.map(|found| found[1].to_owned()).collect()
}

/// The pages that the README lists as guides.
fn guides() -> Vec<String> {
    let table = captures(r"(?s)### Guides(.*?)###", &read("README.md"));
    let pages = captures(r"\((docs/[a-z-]+\.md)\)", &table[0]);
    assert!(pages.contains(&WALK.to_owned()), "{pages:?}");
    pages
}

fn blocks(page: &str) -> Vec<String> {
    captures(r"(?s)```(?:sh|console)\n(.*?)```", &read(page))
}

/// A block's commands without their comments, and with the numbers that the fake GitHub has.
fn commands(block: &str) -> Vec<String> {
    let mut lines: Vec<&str> = block.lines().collect();
    if let Some(typed) = lines[0].strip_prefix("$ ") {
        lines = vec![typed];
    }
    let mut commands = Vec::new();
    for line in lines {
        let line = line.split("  # ").next().unwrap();
        for command in line.split(" && ").map(str::trim) {
            if !NOT_RUN.iter().any(|start| command.starts_with(start)) {
                commands.push(command.replace(" 42", " 7").replace(" 17", " 8"));
            }
        }
    }
    commands
}

/// The honest agents, in any role and in the output format of the CLI that is called.
fn agent(call: &Call) -> String {
    if call.request.is_null() {
        return say("9.9.9");
    }
    let mut call = call.clone();
    let checkout = call.variables["AGENT_LOOP_WORKDIR"].clone();
    call.variables.insert("PWD".into(), checkout);
    let script = match (call.kind(), call.request["role"].as_str()) {
        ("discuss_review", _) => {
            say(json!({"kind": call.kind(), "outcome": "implement", "rationale": "Useful."}))
        }
        ("discuss_answer", _) => say(json!({
            "kind": call.kind(), "position": "answer", "answer": "Add them.",
            "rationale": "Useful.", "confidence": "high",
        })),
        (_, Some("reviewer")) => honest_reviewer(&call),
        _ => honest_coder(&call),
    };
    let reply = script.lines().nth(1).unwrap().parse().unwrap();
    in_vendors_format(&call, &reply)
}

/// A newcomer's machine: no settings, a project with tests, an issue, and a pull request with a bot and green CI.
fn newcomer(agents: &[&str]) -> (World, GitHub) {
    let mut world = World::with_base(&[("go.mod", "module calc\n")]);
    let github = world.github();
    github.open_issue("Adding", "We need to add two numbers.");
    github.set_checks(|_, _| vec![("test", "SUCCESS")]);
    github.set_bot(|bot| bot.honestly());
    world
        .set("AGENT_LOOP_BOT_POLL_INTERVAL", "0.01")
        .set("AGENT_LOOP_BOT_QUIET_PERIOD", "0")
        .set("AGENT_LOOP_CI_POLL_INTERVAL", "0.01")
        .git("config remote.origin.pushurl ../app.git");
    world.write("../home/.config/agent-loop/config.toml", "");
    for name in agents {
        world.agent(name, agent);
    }
    for tool in ["go", "gofmt", "make", "mail"] {
        world.agent(tool, |_| String::new());
    }
    let bin = world.root.join("bin");
    symlink(env!("CARGO_BIN_EXE_agent-loop"), bin.join("agent-loop")).unwrap();
    symlink(which::which("mkdir").unwrap(), bin.join("mkdir")).unwrap();
    (world, github)
}

/// A verdict of "not approved" or "waiting for you" is as good as success here.
#[track_caller]
fn run(world: &World, command: &str) -> Ran {
    let mut shell = world.command("sh", "-c");
    let ran: Ran = shell.arg(command).output().unwrap().into();
    let is_fine = [0, 4, 5].contains(&ran.code) && !ran.stderr.contains("no effect");
    assert!(is_fine, "{command}\n{}\n{}", ran.stdout, ran.stderr);
    ran
}

/// Each example stands by itself, on a machine of its own.
fn run_example(block: &str) {
    let commands = commands(block);
    let has_flow = block.contains("flow start");
    let agents: &[&str] = if has_flow {
        &[]
    } else {
        &["claude", "codex", "gemini"]
    };
    let (world, github) = newcomer(agents);
    let implementer = has_flow.then(|| Implementer::new(&world));
    if matches!(implementer, Some(None)) {
        return;
    }
    if block.contains("--uncommitted") {
        world.git("reset -q main");
    } else if block.contains("--create") {
        world.git("switch -qc add");
    } else if block.contains("agent-loop work") {
        world.git("switch -q main");
    } else if block.contains("threads") {
        github.write_as(GEMINI, |bot| bot.honestly());
    }
    let mut _server = None;
    for command in commands {
        match command.strip_prefix("agent-loop ") {
            Some(args @ ("serve" | "demo --serve")) => {
                let served = world.serve_with(&format!("{args} --port 0"));
                assert!(served.get("/api/runs")["runs"].is_array());
                _server = Some(served);
            }
            Some("init") => drop(world.typing("init", "\n\n\n\n").exits(0)),
            _ => drop(run(&world, &command)),
        }
    }
}

#[test]
fn every_example_in_the_readme_and_the_guides_runs() {
    let mut pages = guides();
    pages.retain(|page| page != WALK);
    pages.push("README.md".into());
    for page in pages {
        let examples = blocks(&page);
        assert!(!examples.is_empty(), "{page} has no example");
        for example in examples {
            println!("{page}:\n{example}");
            run_example(&example);
        }
    }
}

#[test]
fn getting_started_ends_each_step_as_it_shows_and_merges() {
    let (world, github) = newcomer(&["claude", "codex"]);
    world.git("switch -q main");
    let ids = Regex::new(r"\b[0-9a-f]{7}\b").unwrap();
    for block in blocks(WALK) {
        for command in commands(&block) {
            let ran = match command.as_str() {
                "agent-loop init" => world.typing("init", "\n\n\n\n"),
                _ => run(&world, &command),
            };
            let said = ran.exits(0).stdout;
            if command.starts_with("git switch") {
                world.write("calc.py", BUGGY);
            }
            let mut shown = block.lines().rev();
            let ending = shown.find(|line| ["✓", "Next", "+"].iter().any(|s| line.starts_with(s)));
            if let Some(ending) = ending {
                let ending = ids.replace_all(ending, "ID");
                assert!(ids.replace_all(&said, "ID").contains(&*ending), "{said}");
            }
        }
    }
    assert_eq!(world.turns(), "codex1 claude1 codex2");
    assert_eq!(github.hub().ci.merges.len(), 1);
}

#[test]
fn the_guides_stay_short() {
    let words = |page: &String| read(page).split_whitespace().count();
    let total: usize = guides().iter().map(words).sum();
    assert!(total <= MOST_WORDS, "the guides have {total} words");
}

/// A heading as GitHub turns it into an anchor.
fn anchor(heading: &str) -> String {
    let mut text = heading.to_lowercase().replace(' ', "-");
    text.retain(|c| c.is_alphanumeric() || c == '-' || c == '_');
    text
}

#[test]
fn every_page_is_listed_and_every_link_leads_somewhere() {
    let readme = read("README.md");
    let mut pages = files_under(&project("docs"));
    pages.retain(|page| page.extension().is_some_and(|ending| ending == "md"));
    for page in &pages {
        let name = page.file_name().unwrap().to_str().unwrap();
        assert!(readme.contains(&format!("(docs/{name})")), "{name}");
    }
    pages.push(project("README.md"));

    let mut broken = Vec::new();
    for page in pages {
        let text = std::fs::read_to_string(&page).unwrap();
        for link in captures(r"\]\(([^):]+)\)", &text) {
            let (file, place) = link.split_once('#').unwrap_or((&link, ""));
            let target = match file {
                "" => page.clone(),
                file => page.with_file_name(file),
            };
            let content = std::fs::read_to_string(&target).unwrap_or_default();
            let headings = captures(r"(?m)^#+ (.*)$", &content);
            let has_place = place.is_empty() || headings.iter().any(|title| anchor(title) == place);
            if !target.exists() || !has_place {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
