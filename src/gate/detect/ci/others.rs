//! The jobs of GitLab CI and CircleCI.

use yaml_rust2::Yaml;

use super::job::{Job, Step, entries, scalars, variables};
use crate::gate::detect::tree::Tree;

pub fn gitlab(tree: &Tree<'_>) -> Vec<Job> {
    let pipeline = tree.yaml("", ".gitlab-ci.yml");
    let is_ordinary = |(name, job): &(&str, &Yaml)| {
        let only = scalars(&job["only"]);
        !name.starts_with('.')
            && [
                &job["services"],
                &pipeline["services"],
                &job["environment"],
                &job["when"],
            ]
            .iter()
            .all(|setting| setting.is_badvalue())
            && job["allow_failure"].as_bool() != Some(true)
            && !only
                .iter()
                .any(|event| event == "tags" || event == "schedules")
    };
    let job = |(name, job): (&str, &Yaml)| {
        // One shell runs all of a job's lines.
        let lines = [scalars(&job["before_script"]), scalars(&job["script"])].concat();
        Job {
            label: format!("{name} {}", job["stage"].as_str().unwrap_or_default()),
            steps: vec![Step {
                folder: String::new(),
                script: lines.join("\n"),
                variables: variables(&job["variables"]),
            }],
        }
    };
    entries(&pipeline).filter(is_ordinary).map(job).collect()
}

pub fn circleci(tree: &Tree<'_>) -> Vec<Job> {
    let settings = tree.yaml(".circleci", "config.yml");
    // Every image after the first is a service.
    let is_ordinary =
        |(_, job): &(&str, &Yaml)| job["docker"][1].is_badvalue() && job["macos"].is_badvalue();
    let step = |step: &Yaml| {
        let run = &step["run"];
        Some(Step {
            folder: run["working_directory"].as_str().unwrap_or_default().into(),
            script: run.as_str().or(run["command"].as_str())?.into(),
            variables: variables(&run["environment"]),
        })
    };
    let job = |(name, job): (&str, &Yaml)| Job {
        label: name.into(),
        steps: job["steps"]
            .as_vec()
            .into_iter()
            .flatten()
            .filter_map(step)
            .collect(),
    };
    entries(&settings["jobs"])
        .filter(is_ordinary)
        .map(job)
        .collect()
}
