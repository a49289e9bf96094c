//! The text of a phase's issue, and the checks that come before any phase is filed.

use anyhow::Result;

use crate::engine::phases;
use crate::engine::phases::{Automation, Defect};
use crate::error::{failure, usage};
use crate::ledger::BODY_LIMIT;
use crate::ledger::notice::{Checkpoint, Topology};
use crate::text::{inert_document, inert_line, list};
use crate::workflow::pull::filing::NewIssue;

/// `body` is the comment that records the checkpoint, and `limit` the most phases that are allowed.
pub(super) fn require_fileable(checkpoint: &Checkpoint, body: &str, limit: usize) -> Result<()> {
    let phases = &checkpoint.phases;
    phases::check(phases, limit).map_err(|defect| {
        let message = format!("the division cannot be filed: {defect}");
        match (defect, checkpoint.topology_source) {
            (Defect::TooMany { .. }, _) => usage(
                message,
                "no issue was filed. Join related phases in the plan, split the issue into several parents, or raise --flat-child-limit",
            ),
            (_, Topology::Model) => failure(message, "no issue was filed; a rerun asks afresh"),
            (_, Topology::Typed) => failure(message, "no issue was filed; correct the plan's stages"),
        }
    })?;
    for place in 0..phases.len() {
        // The issue numbers are not known yet, so the longest possible ones stand in for them.
        issue_of_phase(checkpoint, place, &vec![u32::MAX; place]).require_fit()?;
    }
    if body.chars().count() > BODY_LIMIT {
        return Err(failure(
            "the phases are too long for one comment to record",
            "no issue was filed; shorten the plan, or use fewer phases",
        ));
    }
    Ok(())
}

/// `earlier` holds the issue numbers of the phases before `place`.
pub(super) fn issue_of_phase(checkpoint: &Checkpoint, place: usize, earlier: &[u32]) -> NewIssue {
    let phase = &checkpoint.phases[place];
    let parent = checkpoint.parent_issue;
    let dependencies = phase.dependencies(&checkpoint.phases);
    let needed_issues = dependencies
        .iter()
        .filter_map(|dependency| earlier.get(*dependency));
    let needs = list(needed_issues.map(|number| format!("#{number}")));
    let context = if phase.parent_context.is_empty() {
        checkpoint.shared_parent_context.as_ref()
    } else {
        Some(&phase.parent_context)
    };
    let mut text = format!(
        "Phase {} of {} of #{parent}.",
        place + 1,
        checkpoint.phases.len()
    );
    if !needs.is_empty() {
        text += &format!(" It waits for {needs}.");
    }
    text += match phase.automation {
        Automation::AgentPr => "",
        Automation::HumanAction => " A person must do this, and then close it.",
        Automation::ManualClose => " A person must check this, and then close it.",
    };
    for (heading, section) in [
        ("Scope", Some(&phase.scope)),
        ("Not in this phase", Some(&phase.non_goals)),
        ("Dependencies", Some(&phase.dependency_notes)),
        ("Validation", Some(&phase.validation)),
        ("Risk", Some(&phase.rollout_risk)),
        ("From the plan, for context", context),
    ] {
        if let Some(section) = section
            && !section.trim().is_empty()
        {
            text += &format!("\n\n### {heading}\n\n{}", inert_document(section));
        }
    }
    let human = if phase.automation == Automation::AgentPr {
        ""
    } else {
        "[Human] "
    };
    NewIssue {
        title: format!(
            "{human}Phase {}: {} (from #{parent})",
            place + 1,
            inert_line(&phase.title)
        ),
        text,
        marker: checkpoint.identity(place),
    }
}
