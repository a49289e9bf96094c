//! The tests as they were before a fix, run on the code of the fix.

use crate::engine::{Finding, Severity, Sha};
use crate::text::{list, tail};

const OUTPUT_BYTES: usize = 3_000;

#[derive(Debug, Clone)]
pub struct EarlierTests {
    /// The commit that has the earlier tests.
    pub commit: Sha,
    /// The files to put back as they were there.
    pub paths: Vec<String>,
    /// The files in which the fix has edited existing tests. Never empty.
    pub edited: Vec<String>,
}

/// How the earlier tests fared on the new code.
pub enum Trial {
    Passed,
    /// The earlier tests fail, with this output, and the new tests pass.
    Failed(String),
    /// The earlier tests fail, with this output, and so do the new tests.
    BothFailed(String),
}

impl EarlierTests {
    /// Adds the trial to the guard's findings. A failure is a finding even where the guard saw nothing amiss.
    pub fn add_evidence(&self, trial: &Trial, findings: &mut Vec<Finding>) {
        let is_about_these_tests = |finding: &Finding| {
            finding
                .file
                .as_ref()
                .is_some_and(|file| self.paths.contains(file))
        };
        let is_unnoticed = !findings.iter().any(is_about_these_tests);
        if is_unnoticed && !matches!(trial, Trial::Passed) {
            let title = format!(
                "The fix edits {}, whose earlier tests fail on the new code",
                list(&self.edited[..self.edited.len().min(3)])
            );
            findings.push(Finding {
                file: self.edited.first().cloned(),
                ..Finding::from_text(Severity::Medium, &title)
            });
        }
        let tests = format!("The tests of {}", self.commit.short());
        for (place, finding) in findings
            .iter_mut()
            .filter(|it| is_about_these_tests(it))
            .enumerate()
        {
            let evidence = match trial {
                Trial::Passed => format!("{tests} pass on the new code."),
                _ if place > 0 => {
                    format!("{tests} fail on the new code. An item before this one has the output.")
                }
                Trial::BothFailed(output) => format!(
                    "{tests} fail on the new code, and so do the edited tests. The output of the earlier ones:\n{}",
                    tail(output, OUTPUT_BYTES)
                ),
                Trial::Failed(output) => format!(
                    "{tests} fail on the new code, and the edited tests pass. Their output:\n{}",
                    tail(output, OUTPUT_BYTES)
                ),
            };
            // An honest rename also fails the earlier tests, so the failure alone is not high.
            if !is_unnoticed && matches!(trial, Trial::Failed(_)) {
                finding.severity = Severity::High;
            }
            finding.detail = format!("{}\n\n{evidence}", finding.detail)
                .trim()
                .to_owned();
        }
    }
}
