//! `init --github`: writes the sample workflows for GitHub Actions, fitted to this project.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::file_change::Change;
use crate::config::{SeatSpec, Settings};
use crate::error::{failure, usage};
use crate::store;
use crate::text::{decode_file, list, shell_join};
use crate::workflow::env::command::Intent;
use crate::workflow::env::working_tree::WorkingTree;

const SAMPLES: [(&str, &str); 4] = [
    (
        "review.yml",
        include_str!("../../../docs/samples/review.yml"),
    ),
    (
        "verify.yml",
        include_str!("../../../docs/samples/verify.yml"),
    ),
    (
        "ruling.yml",
        include_str!("../../../docs/samples/ruling.yml"),
    ),
    ("sweep.yml", include_str!("../../../docs/samples/sweep.yml")),
];
/// How the samples name the action.
const PLACEHOLDER: &str = "OWNER/agent-loop@main";
/// The samples' last line that sets up a toolchain.
const LAST_TOOLCHAIN_LINE: &str = "          node-version: 22\n";

/// The agents that the action installs, each with the secret that holds its key.
const AGENTS: [(&str, &str); 3] = [
    ("claude", "ANTHROPIC_API_KEY"),
    ("codex", "CODEX_API_KEY"),
    ("gemini", "GEMINI_API_KEY"),
];

/// The files at the top of a project that call for a step, and that step. GitHub's runners have Rust already.
const TOOLCHAINS: [(&[&str], &str); 5] = [
    (
        &["pyproject.toml", "setup.py", "requirements.txt"],
        "- uses: actions/setup-python@v6\n  with:\n    python-version: \"3.x\"\n",
    ),
    (&["uv.lock"], "- uses: astral-sh/setup-uv@v7\n"),
    (
        &["go.mod"],
        "- uses: actions/setup-go@v6\n  with:\n    go-version: stable\n    cache: false\n",
    ),
    (
        &["Gemfile"],
        "- uses: ruby/setup-ruby@v1\n  with:\n    ruby-version: ruby\n",
    ),
    (
        &["pom.xml", "build.gradle", "build.gradle.kts"],
        "- uses: actions/setup-java@v5\n  with:\n    distribution: temurin\n    java-version: 21\n",
    ),
];

#[derive(Serialize)]
pub struct Written {
    pub files: Vec<WorkflowFile>,
    /// What the user has yet to do.
    pub steps: Vec<String>,
    pub dry_run: bool,
}

#[derive(Serialize)]
pub struct WorkflowFile {
    pub path: PathBuf,
    pub change: Change,
    pub text: String,
}

/// `action` is `OWNER/REPO@REF`. A file that differs is replaced only if `replaces` is set.
pub fn write(
    tree: &WorkingTree,
    action: Option<&str>,
    replaces: bool,
    intent: Intent,
) -> Result<Written> {
    if tree.repository.is_none() {
        return Err(usage(
            "this is no git checkout",
            "run it in the repository that is to have the workflows",
        ));
    }
    let seats = Seats::of(&tree.settings);
    let own_action = option_env!("AGENT_LOOP_ACTION_REPOSITORY")
        .map(|repository| format!("{repository}@v{}", env!("CARGO_PKG_VERSION")));
    let action = action.or(own_action.as_deref());
    let mut files = Vec::new();
    for (name, sample) in SAMPLES {
        let path = PathBuf::from(".github/workflows").join(name);
        // The first line says where to save the file.
        let sample = sample.replacen(
            &format!("Save as {}", path.display()),
            "Written by `agent-loop init --github`",
            1,
        );
        let text = seats
            .fill(&sample)
            .replace(PLACEHOLDER, action.unwrap_or(PLACEHOLDER))
            .replace(
                LAST_TOOLCHAIN_LINE,
                &format!("{LAST_TOOLCHAIN_LINE}{}", toolchain_steps(tree)),
            );
        let change = match store::read(&tree.root.join(&path))? {
            None => Change::Created,
            Some(bytes) if decode_file(&bytes).replace("\r\n", "\n") == text => Change::Unchanged,
            Some(_) => Change::Updated,
        };
        files.push(WorkflowFile { path, change, text });
    }
    let differing = files.iter().filter(|file| file.change == Change::Updated);
    let differing = list(differing.map(|file| file.path.display()));
    if !differing.is_empty() && !replaces && intent == Intent::Write {
        return Err(failure(
            format!("nothing is written, since these files exist with other content: {differing}"),
            "rename them, or replace them with --force",
        ));
    }
    for file in files.iter().filter(|file| file.change != Change::Unchanged) {
        if intent == Intent::Write {
            let path = tree.root.join(&file.path);
            std::fs::create_dir_all(tree.root.join(".github/workflows"))?;
            std::fs::write(path, &file.text)?;
        }
    }
    Ok(Written {
        files,
        steps: remaining_steps(&seats, action.is_some()),
        dry_run: intent == Intent::Read,
    })
}

fn toolchain_steps(tree: &WorkingTree) -> String {
    let mut steps = String::new();
    for (files, step) in TOOLCHAINS {
        if files.iter().any(|file| tree.root.join(file).is_file()) {
            steps += &textwrap::indent(step, "      ");
        }
    }
    steps
}

fn remaining_steps(seats: &Seats, has_action: bool) -> Vec<String> {
    let mut steps = Vec::new();
    if !has_action {
        steps.push(format!(
            "Replace {PLACEHOLDER} with the repository and tag that you got agent-loop from, or run this again with --action and --force."
        ));
    }
    let all = [
        seats.reviewers.as_slice(),
        std::slice::from_ref(&seats.coder),
    ]
    .concat();
    let is_unknown = |spec: &&SeatSpec| {
        spec.bot().is_none() && AGENTS.iter().all(|(name, _)| *name != spec.agent)
    };
    let unknown = list(all.iter().filter(is_unknown).map(|spec| &spec.agent));
    if !unknown.is_empty() {
        steps.push(format!(
            "Add steps that install these agents, and give them their keys: {unknown}."
        ));
    }
    let keys = agents_among(&all).map(|(_, key)| key);
    steps.extend([
        format!(
            "Set these secrets: {}. The ledger key is any long random text.",
            list(keys.chain(["AGENT_LOOP_LEDGER_KEY"]))
        ),
        "For the sweep, set the variable AGENT_LOOP_APP_ID and the secret AGENT_LOOP_APP_KEY of a GitHub App, or the secret AGENT_LOOP_TOKEN of an account.".into(),
        "Set the variable AGENT_LOOP_TRUSTED_AUTHORS to github-actions[bot] and that app or account, with commas between.".into(),
        "Commit the files to the default branch, and make agent-loop/verify a required check.".into(),
    ]);
    steps
}

/// The seats of the settings, or else those of the samples.
struct Seats {
    coder: SeatSpec,
    reviewers: Vec<SeatSpec>,
}

impl Seats {
    fn of(settings: &Settings) -> Self {
        let named = |(name, _): &(&str, &str)| name.parse::<SeatSpec>().ok();
        let mut usual: Vec<SeatSpec> = AGENTS.iter().filter_map(named).collect();
        let is_reviewer =
            |spec: &SeatSpec| settings.reviewers.iter().any(|it| it.agent == spec.agent);
        usual.sort_by_key(is_reviewer);
        let coder = settings.coder.clone().unwrap_or_else(|| usual[0].clone());
        let mut reviewers = settings.reviewers.clone();
        if reviewers.is_empty() {
            reviewers = usual
                .into_iter()
                .filter(|spec| spec.agent != coder.agent)
                .collect();
        }
        Self { coder, reviewers }
    }

    /// Puts these seats in place of the samples', and gives each job the keys of its own agents alone.
    fn fill(&self, sample: &str) -> String {
        let mut seats = self.reviewers.clone();
        if sample.contains("--coder") {
            seats.push(self.coder.clone());
        }
        let mut text = String::new();
        let mut has_keys = false;
        for line in sample.lines() {
            let indent = &line[..line.len() - line.trim_start().len()];
            if line.trim_start().starts_with("agents: ") {
                let names: Vec<&str> = agents_among(&seats).map(|(name, _)| name).collect();
                text += &format!("{indent}agents: \"{}\"\n", names.join(" "));
            } else if !line.contains("_API_KEY: ") {
                text += &format!("{line}\n");
            } else if !std::mem::replace(&mut has_keys, true) {
                for (_, key) in agents_among(&seats) {
                    text += &format!("{indent}{key}: ${{{{ secrets.{key} }}}}\n");
                }
            }
        }
        let reviewers = shell_join(self.reviewers.iter().map(ToString::to_string));
        text.replace(
            "--reviewers codex gemini",
            &format!("--reviewers {reviewers}"),
        )
        .replace(
            "--coder claude",
            &format!("--coder {}", shell_join([self.coder.to_string()])),
        )
    }
}

fn agents_among(seats: &[SeatSpec]) -> impl Iterator<Item = (&'static str, &'static str)> {
    let is_seated = |(name, _): &(&str, &str)| seats.iter().any(|spec| spec.agent == *name);
    AGENTS.into_iter().filter(is_seated)
}
