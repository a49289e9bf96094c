//! Tells from a workflow's own `on` whether each head of a pull request starts it.

use regex::Regex;
use yaml_rust2::{Yaml, YamlLoader};

use super::{CiJob, JobKind, WorkflowRun};

/// GitHub's own workflows, which have no file and never run for a pull request.
const BUILT_IN_FOR_BRANCHES: [&str; 2] = ["dynamic/dependabot/", "dynamic/pages/"];

/// What a workflow's filters look at.
pub struct Proposal<'a> {
    pub base_branch: &'a str,
    /// `None` for a fork, whose pushes start nothing in this repository.
    pub head_branch: Option<&'a str>,
    pub paths: Vec<&'a str>,
}

/// A file under `.github/workflows`.
#[derive(Debug, Clone)]
pub struct Workflow {
    file: String,
    /// The workflow's name as GitHub shows it.
    pub name: String,
    /// Whether a push to the pull request starts the workflow. `None` if its triggers cannot be
    /// read.
    pub is_started: Option<bool>,
    /// The names of its jobs.
    pub jobs: Vec<String>,
}

impl Workflow {
    pub fn read(file: &str, text: &str, proposal: &Proposal<'_>) -> Self {
        let document = YamlLoader::load_from_str(text)
            .ok()
            .and_then(|mut all| all.pop())
            .unwrap_or(Yaml::BadValue);
        let name = document["name"].as_str().unwrap_or(file).to_owned();
        let jobs = document["jobs"].as_hash().into_iter().flatten();
        let jobs = jobs
            .filter_map(|(id, job)| job["name"].as_str().or(id.as_str()))
            .map(Into::into)
            .collect();
        Self {
            file: file.to_owned(),
            name,
            is_started: is_started(&document["on"], proposal),
            jobs,
        }
    }

    /// Whether this check belongs to this workflow. A check that names no run is recognised by its
    /// job's name, to which a matrix adds its values.
    pub fn owns(&self, job: &CiJob) -> bool {
        match &job.run {
            Some(WorkflowRun {
                file: Some(file), ..
            }) => *file == self.file,
            Some(run) => run.workflow == self.name,
            None if job.kind == JobKind::Status => false,
            None => {
                self.jobs.is_empty()
                    || self
                        .jobs
                        .iter()
                        .any(|name| job.name.split(" (").next() == Some(name))
            }
        }
    }
}

/// Whether the filters of this check's workflow explain that a head lacks it.
pub fn is_filtered_out(job: &CiJob, workflows: &[Workflow]) -> bool {
    let Some(run) = &job.run else { return false };
    if run.file.as_ref().is_some_and(|file| {
        BUILT_IN_FOR_BRANCHES
            .iter()
            .any(|start| file.starts_with(start))
    }) {
        return true;
    }
    let mut own = workflows
        .iter()
        .filter(|workflow| workflow.owns(job))
        .peekable();
    own.peek().is_some() && own.all(|workflow| workflow.is_started == Some(false))
}

fn is_started(on: &Yaml, proposal: &Proposal<'_>) -> Option<bool> {
    let events: Vec<(&str, &Yaml)> = match on {
        Yaml::Hash(events) => events
            .iter()
            .map(|(event, filters)| Some((event.as_str()?, filters)))
            .collect::<Option<_>>()?,
        names => strings(names)?
            .into_iter()
            .map(|event| (event, &Yaml::Null))
            .collect(),
    };
    let mut is_started = false;
    for (event, filters) in events {
        is_started |= match event {
            "pull_request" | "pull_request_target" => starts_on_pull_request(filters, proposal)?,
            "push" => starts_on_push(filters, proposal)?,
            _ => false,
        };
    }
    Some(is_started)
}

fn starts_on_pull_request(filters: &Yaml, proposal: &Proposal<'_>) -> Option<bool> {
    let on_each_head =
        filters["types"].is_badvalue() || strings(&filters["types"])?.contains(&"synchronize");
    Some(
        on_each_head
            && admits_any(filters, "branches", &[proposal.base_branch])?
            && admits_any(filters, "paths", &proposal.paths)?,
    )
}

fn starts_on_push(filters: &Yaml, proposal: &Proposal<'_>) -> Option<bool> {
    let Some(branch) = proposal.head_branch else {
        return Some(false);
    };
    let filters_by = |key: &str| {
        !filters[key].is_badvalue() || !filters[&*format!("{key}-ignore")].is_badvalue()
    };
    if filters_by("tags") && !filters_by("branches") {
        return Some(false);
    }
    Some(
        admits_any(filters, "branches", &[branch])?
            && admits_any(filters, "paths", &proposal.paths)?,
    )
}

/// Whether any of the values passes the filter `key`, or else the filter `key-ignore`.
fn admits_any(filters: &Yaml, key: &str, values: &[&str]) -> Option<bool> {
    let wanted = &filters[key];
    let ignored = &filters[&*format!("{key}-ignore")];
    if !wanted.is_badvalue() {
        let patterns = patterns(wanted)?;
        Some(values.iter().any(|value| matches(&patterns, value)))
    } else if !ignored.is_badvalue() {
        let patterns = patterns(ignored)?;
        Some(values.iter().any(|value| !matches(&patterns, value)))
    } else {
        Some(true)
    }
}

fn strings(list: &Yaml) -> Option<Vec<&str>> {
    match list {
        Yaml::String(only) => Some(vec![only]),
        list => list.as_vec()?.iter().map(Yaml::as_str).collect(),
    }
}

struct Pattern {
    regex: Regex,
    is_negated: bool,
}

/// The last pattern that matches decides.
fn matches(patterns: &[Pattern], value: &str) -> bool {
    patterns
        .iter()
        .rfind(|pattern| pattern.regex.is_match(value))
        .is_some_and(|pattern| !pattern.is_negated)
}

/// GitHub's filter patterns are not globs: `?`, `+` and `[]` mean what they do in a regular
/// expression.
fn patterns(list: &Yaml) -> Option<Vec<Pattern>> {
    let token = crate::text::pattern!(r"(?s)\*\*/|\*\*|\*|\[[^\]]*\]|\\.|.");
    let pattern = |source: &str| {
        let bare = source.strip_prefix('!');
        let translate = |token: regex::Match<'_>| match token.as_str() {
            "**/" => "(?:.*/)?".to_owned(),
            "**" => ".*".to_owned(),
            "*" => "[^/]*".to_owned(),
            same if same == "?" || same == "+" || (same.starts_with('[') && same.len() > 1) => {
                same.to_owned()
            }
            literal => regex::escape(literal.strip_prefix('\\').unwrap_or(literal)),
        };
        let translated: String = token
            .find_iter(bare.unwrap_or(source))
            .map(translate)
            .collect();
        Some(Pattern {
            regex: Regex::new(&format!("^{translated}$")).ok()?,
            is_negated: bare.is_some(),
        })
    };
    strings(list)?.into_iter().map(pattern).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_workflows_own_filters_explain_that_it_did_not_run() {
        let proposal = Proposal {
            base_branch: "main",
            head_branch: Some("fix/a"),
            paths: vec!["docs/a.md", "b.js"],
        };
        for (on, is_started) in [
            ("pull_request", Some(true)),
            ("[push, schedule]", Some(true)),
            ("{push: {branches: [main]}, pull_request: }", Some(true)),
            (
                "{push: {branches: [main]}, workflow_dispatch: }",
                Some(false),
            ),
            ("{push: {branches: ['fix/*']}}", Some(true)),
            ("{push: {branches: ['*']}}", Some(false)),
            ("{push: {branches-ignore: ['fix/**']}}", Some(false)),
            ("{push: {tags: ['v*']}}", Some(false)),
            ("{pull_request: {branches: ['release/**']}}", Some(false)),
            ("{pull_request: {types: [closed]}}", Some(false)),
            ("{pull_request: {paths: ['src/**']}}", Some(false)),
            ("{pull_request: {paths: ['**/*.jsx?']}}", Some(true)),
            (
                "{pull_request: {paths: ['**', '!**.md', '!*.js']}}",
                Some(false),
            ),
            ("{pull_request: {paths-ignore: ['docs/**']}}", Some(true)),
            (
                "{pull_request: {paths-ignore: ['docs/**', '**.js']}}",
                Some(false),
            ),
            ("{pull_request: {paths: 7}}", None),
            ("{pull_request", None),
        ] {
            assert_eq!(
                Workflow::read("ci.yml", &format!("on: {on}"), &proposal).is_started,
                is_started,
                "{on}"
            );
        }
    }
}
