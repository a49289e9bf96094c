//! Says who wrote the code that a finding is about.

use crate::engine::diff::Diff;
use crate::engine::{Anchor, Finding, Origin};

/// `steps` holds, newest first, who made each reviewed head and the diff from the head before it
/// to the current one. The newest step that touches the finding's lines wrote them.
pub fn origin(finding: &Finding, change: &Diff, steps: &[(Origin, &Diff)]) -> Origin {
    let Some(path) = &finding.file else { return Origin::Change };
    let lines = finding.lines().filter(|_| finding.anchor != Anchor::Unfounded);
    if lines.is_some() && !change.touches(path, lines.as_ref()) {
        return Origin::OlderCode;
    }
    let step = steps.iter().find(|(_, diff)| lines.is_some() && diff.touches(path, lines.as_ref()));
    step.map_or(Origin::Change, |(origin, _)| *origin)
}

/// Whether the finding is on code that has not changed since its reviewer last read the change.
/// A finding with no file cannot be placed, and so is never discounted.
pub fn passed_before(finding: &Finding, since_last_look: &Diff) -> bool {
    let lines = finding.lines().filter(|_| finding.anchor == Anchor::Found);
    finding.file.as_ref().is_some_and(|path| !since_last_look.touches(path, lines.as_ref()))
}
