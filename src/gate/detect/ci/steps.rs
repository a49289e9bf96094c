//! Picks the commands that verify something out of CI's jobs.

use std::collections::{BTreeMap, BTreeSet};

use super::job::{Job, Step};
use super::{github, others, portable};
use crate::gate::detect::candidate::Candidate;
use crate::gate::detect::commands::shell::{self, Part, assignment};
use crate::gate::detect::commands::{self, Verifier};
use crate::gate::detect::detection::Kind;
use crate::gate::detect::packages::Stack;
use crate::gate::detect::tree::{Tree, resolve};
use crate::gate::detect::words::{listed, mentions, names_any};
use crate::text::pattern;

const MOST_JOBS: usize = 60;
const MOST_COMMANDS: usize = 400;

#[derive(Default)]
pub struct Ci {
    /// Each is understood. The likeliest to be the everyday check come first.
    pub checks: Vec<Candidate>,
    /// The folders that steps run in.
    pub folders: BTreeSet<String>,
    /// The arguments of the Python installers in the first job that runs Python's tests.
    pub python_installs: Vec<Vec<String>>,
    /// For each folder, the command that builds it before a `test` script runs.
    pub builds: BTreeMap<String, String>,
    /// All steps' scripts.
    scripts: String,
    commands_read: usize,
}

impl Ci {
    pub fn read(tree: &Tree<'_>) -> Self {
        let mut jobs = github::jobs(tree);
        jobs.extend(others::gitlab(tree));
        jobs.extend(others::circleci(tree));
        jobs.retain(|job| {
            !portable::is_special(&job.label) && !job.steps.iter().any(starts_service)
        });
        // The main job has a short and usual name.
        jobs.sort_by_key(|job| {
            (
                !names_any("test tests ci unit main build lint", &job.label),
                job.label.len(),
            )
        });
        let mut ci = Self::default();
        for job in jobs.iter().take(MOST_JOBS) {
            ci.add(tree, job);
        }
        ci
    }

    pub fn exists(&self) -> bool {
        !self.scripts.is_empty()
    }

    pub fn mentions(&self, program: &str) -> bool {
        mentions(&self.scripts, program)
    }

    fn add(&mut self, tree: &Tree<'_>, job: &Job) {
        let mut python_installs = Vec::new();
        let mut build: Option<Candidate> = None;
        for step in &job.steps {
            self.scripts += &step.script;
            self.scripts.push('\n');
            self.folders.insert(step.folder.clone());
            python_installs
                .extend(commands::read(tree, &step.folder, &step.script).python_installs);
            if self.python_installs.is_empty() && pattern!("pytest|unittest").is_match(&step.script)
            {
                self.python_installs.clone_from(&python_installs);
            }
            if let Some(build) = &build
                && pattern!("(npm|pnpm|yarn|bun) (run )?test").is_match(&step.script)
            {
                self.builds
                    .insert(build.folder.clone(), build.command.clone());
            }
            for PlainCommand {
                folder,
                variables,
                command,
            } in plain_commands(step)
            {
                self.commands_read += 1;
                if self.commands_read > MOST_COMMANDS {
                    return;
                }
                let mut candidate = Candidate::read(tree, &folder, command);
                self.folders.insert(folder);
                if pattern!("^(npm|pnpm|yarn|bun) (run )?build$").is_match(&candidate.command) {
                    build = Some(candidate).filter(|build| !build.is_refused());
                } else if is_check(&candidate) {
                    let build = build
                        .as_ref()
                        .filter(|build| build.folder == candidate.folder);
                    candidate.build = build.map(|build| build.command.clone());
                    candidate.variables = variables;
                    candidate
                        .reading
                        .python_installs
                        .clone_from(&python_installs);
                    self.checks.push(candidate);
                }
            }
        }
    }
}

fn starts_service(step: &Step) -> bool {
    pattern!(r"docker[ -](compose|run)|systemctl start|service \S+ start").is_match(&step.script)
}

fn is_check(candidate: &Candidate) -> bool {
    // CI names a version of Python to these runners. The stack's own command for them does not.
    let is_matrix_entry = pattern!("^(python3? -m )?(tox|nox) ").is_match(&candidate.command);
    let is_sure =
        candidate.is_sure(Kind::Lint) || (candidate.is_sure(Kind::Test) && !is_matrix_entry);
    is_sure && !needs_global_install(candidate)
}

/// The set-ups of these stacks put nothing on `PATH`, so CI's `eslint` or `rake` came from elsewhere.
fn needs_global_install(candidate: &Candidate) -> bool {
    let program = candidate.command.split(' ').next().unwrap_or_default();
    let is_its_tool = |verifier: &Verifier| {
        matches!(verifier.stack, Stack::Node | Stack::Php | Stack::Ruby)
            && verifier.tool.split(' ').next() == Some(program)
    };
    program == "rake"
        || (!listed("node bun php", program) && candidate.reading.verifiers.iter().any(is_its_tool))
}

struct PlainCommand {
    folder: String,
    variables: Vec<String>,
    command: String,
}

/// The commands before any condition or loop. A step with a pipe or a subshell has none.
fn plain_commands(step: &Step) -> Vec<PlainCommand> {
    let script = shell::parse(&step.script);
    if script.has_plumbing {
        return Vec::new();
    }
    let mut folder = step.folder.clone();
    let mut variables: Vec<String> = step
        .variables
        .iter()
        .filter_map(|(name, value)| portable::variable(name, value))
        .collect();
    let mut found = Vec::new();
    for part in script.parts {
        let Part::Command(command) = part else {
            continue;
        };
        match &command.words[..] {
            [keyword, ..] if listed("if for while case", keyword) => break,
            [cd, path] if listed("cd pushd", cd) => match resolve(&folder, path) {
                Some(other) => folder = other,
                None => break,
            },
            [export, settings @ ..] if export == "export" => {
                let settings = settings.iter().filter_map(|word| assignment(word));
                variables
                    .extend(settings.filter_map(|(name, value)| portable::variable(name, value)));
            }
            _ => {
                let words = portable::words(&command);
                found.extend(words.map(|words| PlainCommand {
                    folder: folder.clone(),
                    variables: variables.clone(),
                    command: words.join(" "),
                }));
            }
        }
    }
    found
}
