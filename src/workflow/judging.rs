//! Fetches from git the text that the engine's judgements need.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;

use super::scope::Scope;
use super::workshop::Stage;
use crate::engine::diff::Diff;
use crate::engine::judge::duplicate::Whereabouts;
use crate::engine::judge::{anchor, origin, reversal, tamper};
use crate::engine::{
    Anchor, Commits, Finding, Fix, ItemId, ItemKind, Origin, Reversal, SeatName, Stance, Standing, Status,
};
use crate::text::decode_file;

/// Anchors and labels the findings. Returns where the earlier items of their files stand now.
pub(super) async fn judge_findings(
    stage: &Stage,
    reviewer: &SeatName,
    findings: &mut [Finding],
) -> Result<Whereabouts> {
    if findings.is_empty() {
        return Ok(Whereabouts::new());
    }
    let (scope, standing, head) = (&stage.workshop.scope, stage.standing(), &stage.subject.head);
    let change = scope.change(&stage.subject).await?;
    let since_last_look = match standing.last_look(reviewer) {
        Some(last) => scope.diff_since(last, head).await?,
        None => None,
    };

    let mut sources = Sources { stage, files: HashMap::new() };
    for finding in &mut *findings {
        finding.file = finding.file.take().map(|path| repository_path(&path, &change));
        let source = if finding.quote.is_some() { sources.get(finding.file.as_deref()).await? } else { None };
        anchor::anchor(finding, source, &change);
    }
    let steps = steps_to(stage, findings, &change).await?;
    let steps: Vec<(Origin, &Diff)> = steps.iter().map(|(author, diff)| (*author, &**diff)).collect();
    for finding in &mut *findings {
        finding.origin = origin::origin(finding, &change, &steps);
        finding.passed_before =
            since_last_look.as_ref().is_some_and(|since| origin::passed_before(finding, &change, since));
    }
    let mut whereabouts = Whereabouts::new();
    for item in
        stage.state.items.iter().filter(|item| findings.iter().any(|finding| finding.file == item.finding().file))
    {
        let Finding { anchor: Anchor::Found, file: Some(path), quote: Some(quote), line, .. } = item.finding() else {
            continue;
        };
        let source = sources.get(Some(path)).await?;
        let find = |near| source.and_then(|source| anchor::find(quote, source, near));
        let mut place = find(None);
        // Only a quote that stands in several places needs a diff to tell which is meant.
        if place != find(Some(u32::MAX)) {
            let since = scope.diff_since(&stage.state.rounds[item.raised_in()].subject.head, head).await?;
            let file = since.as_ref().and_then(|since| since.file(path));
            place = find(line.map(|line| file.map_or(line, |file| file.new_number(line))));
        }
        whereabouts.insert(item.id.clone(), place);
    }
    Ok(whereabouts)
}

/// The diffs from the earlier heads, newest first, as far back as the oldest of the findings' lines.
async fn steps_to(stage: &Stage, findings: &[Finding], change: &Diff) -> Result<Vec<(Origin, Rc<Diff>)>> {
    let mut unexplained: Vec<&Finding> = findings.iter().filter(|it| origin::is_written_in(it, change)).collect();
    let mut steps = Vec::new();
    for (position, round) in stage.state.earlier_rounds(&stage.subject).iter().enumerate().rev() {
        if unexplained.is_empty() {
            break;
        }
        let Some(diff) = stage.workshop.scope.diff_since(&round.subject.head, &stage.subject.head).await? else {
            continue;
        };
        unexplained.retain(|finding| !origin::is_written_in(finding, &diff));
        let fix = stage.state.rounds.get(position + 1).and_then(|next| next.fix.as_ref());
        steps.push((fix.map_or(Origin::Change, |_| Origin::FixRound(round.number)), diff));
    }
    Ok(steps)
}

/// The files of the head, each read once.
struct Sources<'a> {
    stage: &'a Stage,
    files: HashMap<String, Option<String>>,
}

impl Sources<'_> {
    async fn get(&mut self, path: Option<&str>) -> Result<Option<&str>> {
        let Some(path) = path else { return Ok(None) };
        if !self.files.contains_key(path) {
            let workshop = &self.stage.workshop;
            let bytes = workshop.mirror.file(&self.stage.subject.head, path).await?;
            // Quotes were scrubbed, so the text that they are looked for in must be too.
            self.files.insert(path.to_owned(), bytes.map(|bytes| workshop.desk.secrets.scrub(&decode_file(&bytes))));
        }
        Ok(self.files[path].as_deref())
    }
}

/// Reviewers also give paths from their checkout's root, or with the `b/` of a diff.
fn repository_path(path: &str, change: &Diff) -> String {
    let in_checkout = crate::text::pattern!(r"^/.*?/readers/[0-9]+/").replace(path, "");
    let bare = in_checkout.strip_prefix("b/").or(in_checkout.strip_prefix("a/"));
    bare.filter(|bare| change.file(&in_checkout).is_none() && change.file(bare).is_some())
        .unwrap_or(&in_checkout)
        .to_owned()
}

/// The tamper guard's hits on everything since the last reviewed head, whoever committed it.
pub(super) async fn suspicions(scope: &Scope, standing: &Standing<'_>) -> Result<Vec<Finding>> {
    let subject = standing.subject;
    let last = standing.state.earlier_rounds(subject).iter().rfind(|round| round.is_reviewed());
    let Some(last) = last.filter(|_| subject.base.is_some() && !standing.is_unwritten()) else {
        return Ok(Vec::new());
    };
    let Some(since) = scope.diff_since(&last.subject.head, &subject.head).await? else {
        return Ok(tamper::suspicions(&*scope.change(subject).await?));
    };
    let mut hits = tamper::suspicions(&since);
    // After a merge or a rebase that diff also holds the base's own changes, which are not ours to judge.
    if let Some(old_base) = last.subject.base.as_ref().filter(|_| !hits.is_empty() && last.subject.base != subject.base)
        // A base inside the branch is a narrower range, not a merge.
        && !scope.mirror.is_ancestor(&last.subject.head, super::scope::base_of(subject)).await?
        && let Some(of_base) = scope.diff_since(old_base, super::scope::base_of(subject)).await?
    {
        let inherited: HashSet<_> =
            tamper::suspicions(&of_base).into_iter().map(|hit| (hit.file, hit.title, hit.quote)).collect();
        hits.retain(|hit| !inherited.contains(&(hit.file.clone(), hit.title.clone(), hit.quote.clone())));
    }
    Ok(hits)
}

/// Whether a new fix takes back an earlier round's.
pub(super) async fn reversal(stage: &Stage, commits: &Commits, fix: &Fix) -> Result<Option<Reversal>> {
    let (scope, standing) = (&stage.workshop.scope, stage.standing());
    if standing.is_unwritten() {
        return Ok(None);
    }
    let addressed = |fix: &Fix| {
        fix.response
            .answers
            .iter()
            .filter(|answer| answer.stance == Stance::Addressed)
            .map(|answer| answer.item.clone())
            .collect()
    };
    // Restoring a test that the guard flagged, or doing what a person ruled, is meant to undo something.
    let open = standing.open_items();
    let is_ordered = |path: &str| {
        open.iter().any(|item| {
            (item.kind == ItemKind::Guard || item.decision.is_some())
                && item.finding().file.as_deref().is_none_or(|file| file == path)
        })
    };
    let later = scope.diff(&commits.from, &commits.to).await?;
    for pair in stage.state.rounds.windows(2).rev() {
        // Taking back a fix for something that was then dismissed is no reversal either.
        let is_dismissed =
            |id: &ItemId| stage.state.item(id).is_some_and(|item| standing.status(item) == Status::Dismissed);
        let stands = |fix: &&Fix| {
            fix.response.answers.is_empty() || !fix.response.answers.iter().all(|answer| is_dismissed(&answer.item))
        };
        // A merge of the base holds other people's changes.
        let Some(earlier_fix) =
            pair[1].fix.as_ref().filter(stands).filter(|_| pair[0].subject.base == pair[1].subject.base)
        else {
            continue;
        };
        let (from, to) = earlier_fix
            .commits
            .as_ref()
            .map_or((&pair[0].subject.head, &pair[1].subject.head), |commits| (&commits.from, &commits.to));
        if let Some(earlier) = scope.fix(from, to).await?
            && let Some(file) = reversal::undone_file(&earlier, &later, is_ordered)
        {
            return Ok(Some(Reversal {
                file: file.to_owned(),
                round: pair[0].number,
                earlier_items: addressed(earlier_fix),
                later_items: addressed(fix),
            }));
        }
    }
    Ok(None)
}
