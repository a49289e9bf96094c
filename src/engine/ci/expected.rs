//! Which checks a head should get, going by its base, its previous head and the base's workflows.

use super::triggers::Workflow;
use super::{CiJob, JobKind, LeftOut, Progress, Reported, triggers};

#[derive(Debug, Clone, Default)]
pub struct Expected {
    /// What the base's protection and rulesets require: names of checks, and files of workflows.
    pub required_checks: Vec<String>,
    pub required_workflows: Vec<String>,
    /// The checks of the base's tip and of the previous head.
    pub earlier_jobs: Vec<CiJob>,
    /// The workflows of the base.
    pub workflows: Vec<Workflow>,
    /// Managed CI holds the workflows back, and its own status is required instead.
    pub is_managed: bool,
}

impl Expected {
    pub fn required(&self, reported: &Reported, left_out: &LeftOut<'_>) -> Vec<String> {
        let missing_workflows = self
            .required_workflows
            .iter()
            .filter(|file| !reported.has_run_of(file));
        self.required_checks
            .iter()
            .chain(missing_workflows)
            .filter(|name| !left_out.has_name(name))
            .cloned()
            .collect()
    }

    /// The names of the earlier checks that this head should get too, and of the workflows that
    /// should have started and have not.
    pub fn usual(&self, reported: &Reported, left_out: &LeftOut<'_>) -> Vec<String> {
        let mut names: Vec<String> = self.usual_jobs().map(|job| job.name.clone()).collect();
        let lacking = self
            .workflows
            .iter()
            .filter(|workflow| self.is_lacking(workflow, reported, left_out));
        names.extend(lacking.map(|workflow| workflow.name.clone()));
        names.retain(|name| !left_out.has_name(name));
        names
    }

    fn usual_jobs(&self) -> impl Iterator<Item = &CiJob> {
        let has_run =
            |job: &&CiJob| job.kind != JobKind::Workflow && job.progress != Progress::Skipped;
        self.earlier_jobs
            .iter()
            .filter(has_run)
            .filter(|job| !triggers::is_filtered_out(job, &self.workflows))
    }

    /// Whether the head should have started this workflow and has not, unless a missing check shows
    /// that already. This matters because a workflow that runs only for pull requests leaves no
    /// check on the base.
    fn is_lacking(&self, workflow: &Workflow, reported: &Reported, left_out: &LeftOut<'_>) -> bool {
        if self.is_managed || workflow.is_started != Some(true) {
            return false;
        }
        if reported
            .jobs
            .iter()
            .chain(&reported.workflows)
            .any(|job| workflow.owns(job))
        {
            return false;
        }
        let is_absent = |job: &CiJob| reported.jobs.iter().all(|other| other.name != job.name);
        let is_told_by_a_check = self
            .usual_jobs()
            .any(|job| workflow.owns(job) && is_absent(job));
        let is_ignored =
            !workflow.jobs.is_empty() && workflow.jobs.iter().all(|name| left_out.has_name(name));
        !is_told_by_a_check && !is_ignored
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::ci::WorkflowRun;
    use crate::engine::ci::triggers::Proposal;

    fn job(name: &str, workflow: Option<&str>) -> CiJob {
        let run = workflow.map(|name| WorkflowRun {
            id: 1,
            event: "push".into(),
            workflow: name.into(),
            file: None,
        });
        CiJob {
            name: name.into(),
            run,
            progress: Progress::Passed,
            ..CiJob::default()
        }
    }

    #[test]
    fn no_other_check_stands_in_for_a_workflow_that_never_ran() {
        let proposal = Proposal {
            base_branch: "main",
            head_branch: None,
            paths: vec!["a.py"],
        };
        let tests = Workflow::read(
            "ci.yml",
            "{name: Tests, on: pull_request, jobs: {build: {}}}",
            &proposal,
        );
        let usual = |on_base: &[CiJob], on_head: CiJob| {
            let expected = Expected {
                earlier_jobs: on_base.into(),
                workflows: vec![tests.clone()],
                ..Expected::default()
            };
            let reported = Reported {
                jobs: vec![on_head],
                ..Reported::default()
            };
            expected
                .usual(
                    &reported,
                    &LeftOut {
                        names: &[],
                        own_run: None,
                    },
                )
                .join(" ")
        };
        let build = job("build", Some("Tests"));
        assert_eq!(usual(&[], job("DCO", None)), "Tests");
        assert_eq!(usual(&[], job("label", Some("Labeler"))), "Tests");
        assert_eq!(
            usual(std::slice::from_ref(&build), job("build", Some("Lint"))),
            "build Tests"
        );
        assert_eq!(
            usual(std::slice::from_ref(&build), job("DCO", None)),
            "build"
        );
        assert_eq!(
            usual(
                &[CiJob {
                    progress: Progress::Skipped,
                    ..job("deploy", None)
                }],
                build
            ),
            ""
        );
    }
}
