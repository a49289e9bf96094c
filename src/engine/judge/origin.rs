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
    let step = steps.iter().find(|(_, diff)| is_written_in(finding, diff));
    step.map_or(Origin::Change, |(origin, _)| *origin)
}

/// Whether the finding has lines, and this diff touches them.
pub fn is_written_in(finding: &Finding, diff: &Diff) -> bool {
    let lines = finding.lines().filter(|_| finding.anchor != Anchor::Unfounded);
    finding.file.as_ref().zip(lines).is_some_and(|(path, lines)| diff.touches(path, Some(&lines)))
}

/// Whether the finding is on code that has not changed since its reviewer last read the change.
/// With no quote to place it, that takes a file of the change that is untouched as a whole.
pub fn passed_before(finding: &Finding, change: &Diff, since_last_look: &Diff) -> bool {
    let lines = finding.lines().filter(|_| finding.anchor == Anchor::Found);
    let is_placed = |path: &&String| lines.is_some() || change.file(path).is_some();
    finding.file.as_ref().filter(is_placed).is_some_and(|path| !since_last_look.touches(path, lines.as_ref()))
}
