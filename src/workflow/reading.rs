//! Plans what one reviewer reads in a round, so that each prompt stays within the budget.

use std::path::Path;

use anyhow::Result;

use super::workshop::Stage;
use crate::engine::Sha;
use crate::engine::coverage::{self, Part};
use crate::engine::diff::FileDiff;
use crate::error::failure;
use crate::prompt::{self, ItemBrief};
use crate::seat::Seat;
use crate::text::{clip, count};

/// Calls for one reviewer in one round.
const MOST_PARTS: usize = 200;
/// Written into the checkout when the prompt has room only for what is new.
pub(super) const WHOLE_CHANGE_FILE: &str = ".agent-loop-change.diff";

pub(super) struct Reading {
    pub parts: Vec<Part>,
    layout: Layout,
    items: Vec<ItemBrief>,
    settled: String,
    named_list: String,
    pub named_files: Vec<String>,
    pub excluded_files: Vec<String>,
}

enum Layout {
    /// The parts are the whole change.
    Whole,
    /// One part with the whole change, after the diff since the reviewer's last look.
    Both { last_look: Sha, news: String },
    /// The parts are that diff, and the whole change is in a file.
    News { last_look: Sha, whole: String },
}

impl Reading {
    pub async fn plan(stage: &Stage, seat: &Seat) -> Result<Self> {
        let (workshop, standing, budget) = (&stage.workshop, stage.standing(), stage.settings().prompt_budget);
        let change = workshop.scope.change(&stage.subject).await?;
        let sorted = workshop.scope.sort(&change, &workshop.generated);
        let named_list: String =
            sorted.named.iter().map(|(file, bulk)| format!("{} ({bulk:?})\n", file.path)).collect();
        let mut reading = Self {
            parts: vec![Part::default(); 2],
            layout: Layout::Whole,
            items: prompt::briefs(&standing.items_to_rule_on(), budget / 4),
            settled: clip(&prompt::settled(&standing), budget / 16),
            named_list: clip(&named_list, budget / 16),
            named_files: sorted.named.iter().map(|(file, _)| file.path.clone()).collect(),
            excluded_files: sorted.excluded.iter().map(|file| file.path.clone()).collect(),
        };
        // The checkout's path, the fences and the later-round headings come on top.
        let overhead = reading.prompt(stage, 0, Path::new(""))?.len() + 1_000;
        let room = budget.saturating_sub(overhead);
        if room < 500 {
            return Err(failure(
                format!("the instructions and open items alone take {overhead} of the prompt's {budget} bytes"),
                "raise --prompt-budget",
            ));
        }

        let patch_of = |files: &[&FileDiff]| files.iter().map(|file| file.patch.as_str()).collect::<String>();
        let mut to_read = sorted.inlined;
        let last_look = standing.last_look(&seat.name);
        let since = match last_look {
            Some(head) => workshop.scope.diff_since(head, &stage.subject.head).await?,
            None => None,
        };
        if let Some((last_look, since)) = last_look.cloned().zip(since.as_deref()) {
            let new_files = workshop.scope.sort(since, &workshop.generated).inlined;
            let (whole, news) = (patch_of(&to_read), patch_of(&new_files));
            if whole.len() + news.len() <= room {
                reading.layout = Layout::Both { last_look, news };
            } else if news.len() < whole.len() {
                (reading.layout, to_read) = (Layout::News { last_look, whole }, new_files);
            }
        }
        // The host reads its prompt as a file, at its own pace, and answers once.
        reading.parts = coverage::split(to_read, if seat.is_host() { usize::MAX / 2 } else { room });
        if reading.parts.len() > MOST_PARTS {
            let message = format!(
                "this change would take {} of each reviewer, and the limit is {MOST_PARTS}",
                count(reading.parts.len(), "call")
            );
            return Err(failure(
                message,
                "review it in smaller ranges, --exclude what needs no review, or raise --prompt-budget",
            ));
        }
        Ok(reading)
    }

    /// Each item goes to the first part that shows its file, else to the first of all.
    pub fn items_of(&self, part: usize) -> Vec<ItemBrief> {
        let home = |item: &ItemBrief| {
            item.file
                .as_ref()
                .and_then(|file| self.parts.iter().position(|part| part.files.contains(file)))
                .unwrap_or(0)
        };
        self.items.iter().filter(|item| home(item) == part).cloned().collect()
    }

    pub fn whole_change_for_file(&self) -> Option<&str> {
        if let Layout::News { whole, .. } = &self.layout { Some(whole) } else { None }
    }

    pub fn prompt(&self, stage: &Stage, part: usize, workdir: &Path) -> Result<String> {
        let (patch, items, file) = (&self.parts[part].patch, self.items_of(part), workdir.join(WHOLE_CHANGE_FILE));
        let fix = stage.standing().round.and_then(|round| round.fix.as_ref());
        prompt::review(&prompt::Review {
            brief: stage.brief(workdir, &items),
            block_on: stage.policy.block_on,
            wants_repro: stage.policy.verify_findings,
            part: part + 1,
            parts: self.parts.len(),
            named: if part == 0 { &self.named_list } else { "" },
            settled: &self.settled,
            authors_summary: fix.map(|fix| clip(&fix.response.summary, stage.settings().prompt_budget / 32)),
            unmarked_conflicts: fix.map(|fix| fix.unmarked_conflicts.join("\n")).unwrap_or_default(),
            since: match &self.layout {
                Layout::Whole => None,
                Layout::Both { last_look, news } => Some(prompt::Since { head: last_look.short(), patch: news }),
                Layout::News { last_look, .. } => Some(prompt::Since { head: last_look.short(), patch }),
            },
            whole_change_file: self.whole_change_for_file().map(|_| file.as_path()),
            patch,
        })
    }
}
