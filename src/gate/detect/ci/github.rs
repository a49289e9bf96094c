//! The jobs of GitHub Actions.

use yaml_rust2::Yaml;

use super::job::{Job, Step, entries, scalars, variables};
use crate::gate::detect::recipes::pre_commit;
use crate::gate::detect::tree::{Tree, resolve};
use crate::gate::detect::words::listed;
use crate::text::pattern;

const FOLDER: &str = ".github/workflows";
const MOST_WORKFLOWS: usize = 40;

/// Of a job's or a workflow's variables, most are for other steps. These change how tests run.
const SHARED_VARIABLES: &str = "DJANGO_SETTINGS_MODULE PYTHONPATH NODE_ENV NODE_OPTIONS RAILS_ENV \
    RACK_ENV MIX_ENV APP_ENV CGO_ENABLED GOFLAGS GOEXPERIMENT TZ";

pub fn jobs(tree: &Tree<'_>) -> Vec<Job> {
    let files = tree
        .below(FOLDER)
        .filter(|file| file.ends_with(".yml") || file.ends_with(".yaml"));
    let workflows: Vec<(&str, Yaml)> = files
        .take(MOST_WORKFLOWS)
        .map(|file| (file, tree.yaml(FOLDER, file)))
        .collect();
    let on_changes = || {
        workflows
            .iter()
            .filter(|(_, workflow)| runs_on_changes(&workflow["on"]))
    };
    let called: Vec<&str> = on_changes()
        .flat_map(|(_, workflow)| entries(&workflow["jobs"]))
        .filter_map(|(_, job)| job["uses"].as_str()?.strip_prefix("./.github/workflows/"))
        .collect();
    let mut jobs = Vec::new();
    for (file, workflow) in &workflows {
        if !runs_on_changes(&workflow["on"]) && !called.contains(file) {
            continue;
        }
        // One workflow often tests a pull request and releases a tag, in different jobs.
        let title = if workflow["on"]["pull_request"].is_badvalue() {
            (*file).into()
        } else {
            pattern!("release|publish|deploy").replace_all(file, "")
        };
        for (id, job) in entries(&workflow["jobs"]).filter(|(_, job)| is_ordinary(job)) {
            let steps = job["steps"].as_vec().into_iter().flatten();
            jobs.push(Job {
                label: format!("{title} {id}"),
                steps: steps
                    .filter_map(|found| step(workflow, job, found))
                    .collect(),
            });
        }
    }
    jobs
}

fn runs_on_changes(on: &Yaml) -> bool {
    if on.as_hash().is_none() {
        return scalars(on)
            .iter()
            .any(|event| listed("push pull_request", event));
    }
    let push = &on["push"];
    let only_on_tags = !push["tags"].is_badvalue() && push["branches"].is_badvalue();
    !on["pull_request"].is_badvalue() || (!push.is_badvalue() && !only_on_tags)
}

/// Whether a developer's machine can stand in for the job's.
fn is_ordinary(job: &Yaml) -> bool {
    let mut machines = scalars(&job["runs-on"]).join(" ");
    if machines.contains("matrix") {
        machines += &scalars(&job["strategy"]).join(" ");
    }
    let machines = machines.to_lowercase();
    let is_on_linux = pattern!("ubuntu|linux").is_match(&machines)
        || !pattern!("windows|macos").is_match(&machines);
    let is_on_nightly = job["steps"].as_vec().into_iter().flatten().any(|step| {
        let toolchain = [scalars(&step["uses"]), scalars(&step["with"]["toolchain"])];
        toolchain.concat().concat().contains("nightly")
    });
    is_on_linux
        && !is_on_nightly
        && job["services"].is_badvalue()
        && job["container"].is_badvalue()
        && job["environment"].is_badvalue()
        && counts(job)
}

/// Whether a job or a step runs on an ordinary change, and may fail it.
fn counts(part: &Yaml) -> bool {
    let elsewhere = pattern!(
        r"(?i)(== *'|with\([^,]*, *'|contains\([^,]*, *')(windows|macos|nightly|schedule|release|workflow_dispatch|refs/tags)|failure\(\)|\.label"
    );
    let condition = part["if"].as_str().unwrap_or_default();
    let is_negated = condition.contains("!starts") || condition.contains("!contains");
    (is_negated || !elsewhere.is_match(condition))
        && part["continue-on-error"].as_bool() != Some(true)
}

fn step(workflow: &Yaml, job: &Yaml, step: &Yaml) -> Option<Step> {
    let setting = |key: &str| {
        let defaults = [job, workflow].map(|part| &part["defaults"]["run"][key]);
        [&step[key]]
            .into_iter()
            .chain(defaults)
            .find_map(Yaml::as_str)
    };
    let script = match step["uses"].as_str() {
        Some(action) if pattern!("^pre-commit/action|/prek-action").is_match(action) => {
            pre_commit::COMMAND
        }
        _ => step["run"].as_str()?,
    };
    let own = variables(&step["env"]);
    let needs_secret = own
        .iter()
        .any(|(_, value)| value.contains("secrets.") && !value.contains("GITHUB_TOKEN"));
    let is_shell = setting("shell").is_none_or(|shell| shell.starts_with("bash") || shell == "sh");
    if needs_secret || !is_shell || !counts(step) {
        return None;
    }
    let mut shared = [variables(&workflow["env"]), variables(&job["env"])].concat();
    shared.retain(|(name, _)| listed(SHARED_VARIABLES, name));
    Some(Step {
        folder: resolve("", setting("working-directory").unwrap_or("."))?,
        script: pattern!(r"\$\{\{.*?\}\}")
            .replace_all(script, "$$expression")
            .into_owned(),
        variables: [shared, own].concat(),
    })
}
