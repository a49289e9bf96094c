//! Finds the jobs that failed only because a job that they need was cancelled.

use std::collections::BTreeSet;

use regex::Regex;
use yaml_rust2::{Yaml, YamlLoader};

use super::{CiJob, Progress, Reported};
use crate::text::pattern;

/// The jobs of one workflow file, and what each needs.
pub struct JobGraph {
    file: String,
    name: String,
    jobs: Vec<JobSpec>,
}

struct JobSpec {
    id: String,
    /// Matches the names of the job's checks.
    check_names: Regex,
    /// How much of those names the file spells out. Of two jobs that match a check, the more definite one owns it.
    definite_length: usize,
    needs: Vec<String>,
}

impl JobGraph {
    pub fn read(file: &str, text: &str) -> Self {
        let documents = YamlLoader::load_from_str(text).unwrap_or_default();
        let document = documents.first().unwrap_or(&Yaml::BadValue);
        let jobs = document["jobs"].as_hash().into_iter().flatten();
        Self {
            file: file.to_owned(),
            name: document["name"].as_str().unwrap_or(file).to_owned(),
            jobs: jobs
                .filter_map(|(id, job)| JobSpec::read(id.as_str()?, job))
                .collect(),
        }
    }

    fn spec_of(&self, check: &CiJob) -> Option<&JobSpec> {
        let is_ours = check.run.as_ref().is_none_or(|run| match &run.file {
            Some(file) => *file == self.file,
            None => run.workflow == self.name,
        });
        let matching = self
            .jobs
            .iter()
            .filter(|spec| is_ours && spec.check_names.is_match(&check.name));
        matching.max_by_key(|spec| spec.definite_length)
    }

    /// The ids of the jobs that this one needs, directly or through others.
    fn needed_by<'a>(&'a self, spec: &'a JobSpec) -> BTreeSet<&'a str> {
        let mut needed = BTreeSet::new();
        let mut unvisited: Vec<&String> = spec.needs.iter().collect();
        while let Some(id) = unvisited.pop() {
            if needed.insert(id.as_str()) {
                let specs = self.jobs.iter().filter(|spec| spec.id == *id);
                unvisited.extend(specs.flat_map(|spec| &spec.needs));
            }
        }
        needed
    }

    /// Whether, of the jobs that `check` needs, some were cancelled and none failed.
    fn follows_a_cancellation(&self, check: &CiJob, all: &[CiJob]) -> bool {
        let Some(spec) = self.spec_of(check) else {
            return false;
        };
        let needed = self.needed_by(spec);
        let run_of = |job: &CiJob| job.run.as_ref().map(|run| run.id);
        let is_needed = |other: &&CiJob| {
            run_of(other) == run_of(check)
                && self
                    .spec_of(other)
                    .is_some_and(|spec| needed.contains(spec.id.as_str()))
        };
        let worst = all.iter().filter(is_needed).map(|job| job.progress).max();
        worst == Some(Progress::Aborted)
    }
}

impl JobSpec {
    fn read(id: &str, job: &Yaml) -> Option<Self> {
        let name = job["name"].as_str().unwrap_or(id);
        let literals: Vec<&str> = pattern!(r"\$\{\{.*?\}\}").split(name).collect();
        let escaped: Vec<String> = literals.iter().map(|text| regex::escape(text)).collect();
        // A matrix adds its values in brackets, and a called workflow its own jobs after a slash.
        let check_names = format!(r"^{}( \(.*\))?( / .*)?$", escaped.join(".*"));
        let needs = match &job["needs"] {
            Yaml::Array(ids) => ids.iter().collect(),
            one => vec![one],
        };
        Some(Self {
            id: id.to_owned(),
            check_names: Regex::new(&check_names).ok()?,
            definite_length: literals.concat().len(),
            needs: needs
                .into_iter()
                .filter_map(Yaml::as_str)
                .map(Into::into)
                .collect(),
        })
    }
}

impl Reported {
    /// Whether the workflow files could change how a failure is read.
    pub fn has_failure_and_cancellation(&self) -> bool {
        let has = |progress| self.jobs.iter().any(|job| job.progress == progress);
        has(Progress::Failed) && has(Progress::Aborted)
    }

    /// Counts a job as cancelled if its failure only reports that others were.
    pub fn discount_summary_jobs(&mut self, graphs: &[JobGraph]) {
        let is_summary = |job: &CiJob, all: &[CiJob]| {
            job.progress == Progress::Failed
                && graphs
                    .iter()
                    .any(|graph| graph.follows_a_cancellation(job, all))
        };
        // One summary may need another, so each change starts the search again.
        while let Some(place) = self.jobs.iter().position(|job| is_summary(job, &self.jobs)) {
            self.jobs[place].progress = Progress::Aborted;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WORKFLOW: &str = "
jobs:
  lint: {}
  unit: {name: 'Test on ${{ matrix.os }}'}
  build: {needs: unit}
  green: {name: All green, needs: [build], if: always()}
  last: {needs: green, if: always()}
";

    /// The checks that still count as failed.
    fn failed(checks: &[(&str, Progress)]) -> String {
        let job = |(name, progress): &(&str, Progress)| CiJob {
            name: (*name).into(),
            progress: *progress,
            ..CiJob::default()
        };
        let mut reported = Reported {
            jobs: checks.iter().map(job).collect(),
            ..Reported::default()
        };
        reported.discount_summary_jobs(&[JobGraph::read("ci.yml", WORKFLOW)]);
        reported.jobs.retain(|job| job.progress == Progress::Failed);
        crate::text::list(reported.jobs.iter().map(|job| &job.name))
    }

    #[test]
    fn a_failure_counts_unless_only_cancelled_jobs_led_to_it() {
        use Progress::{Aborted, Failed, Passed, Skipped};
        let cancelled = [
            ("Test on mac", Aborted),
            ("Test on linux", Passed),
            ("build", Skipped),
        ];
        let with = |more: &[(&str, Progress)]| failed(&[&cancelled, more].concat());
        assert_eq!(with(&[("last", Failed), ("All green", Failed)]), "");
        assert_eq!(with(&[("lint", Failed), ("All green", Failed)]), "lint");
        assert_eq!(
            with(&[("Test on bsd", Failed), ("All green", Failed)]),
            "Test on bsd, All green"
        );
        assert_eq!(
            failed(&[("lint", Aborted), ("All green", Failed)]),
            "All green"
        );
    }
}
