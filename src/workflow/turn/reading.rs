//! Plans what one reviewer reads in a round, so that each prompt stays within the budget.

use std::path::Path;

use anyhow::Result;

use super::context::TaskContext;
use crate::engine::coverage::{Bulk, CoverageAccount, Part};
use crate::engine::diff::FileDiff;
use crate::engine::{Sha, coverage};
use crate::error::failure;
use crate::prompt;
use crate::prompt::ItemBrief;
use crate::seat::Seat;
use crate::text::{clip, count};

/// The most calls that one reviewer gets in one round.
const MOST_PARTS: usize = 200;
/// Fewer bytes of a diff than this say nothing.
const LEAST_ROOM: usize = 500;
/// The whole change is written to this file in the checkout when the prompt has room only for what is new.
pub const WHOLE_CHANGE_FILE: &str = ".agent-loop-change.diff";

pub struct ReadingPlan {
    pub parts: Vec<Part>,
    layout: Layout,
    /// The items that are shown beside the change.
    items: Vec<ItemBrief>,
    /// The items for which there is no room beside the change. Each batch has a part without files, after the others.
    further_items: Vec<Vec<ItemBrief>>,
    settled: String,
    pub account: CoverageAccount,
}

enum Layout {
    /// The parts are the whole change.
    Whole,
    /// There is one part. It shows the diff since the reviewer's last review, and then the whole change.
    Both { last_look: Sha, news: String },
    /// There is one part. It shows how the changed files differ from those that the reviewer read on another base, and
    /// then the whole change.
    Rebased { last_look: Sha, news: String },
    /// The parts are the diff since the reviewer's last review, and the whole change is in a file.
    News { last_look: Sha, whole: String },
}

impl ReadingPlan {
    pub async fn plan(task_context: &TaskContext, seat: &Seat) -> Result<Self> {
        let resources = &task_context.resources;
        let head_status = task_context.head_status();
        let budget = task_context.settings().prompt_budget;
        let change = resources.scope.change(&task_context.subject).await?;
        let sorted = resources
            .scope
            .sort(&task_context.subject, &change, &task_context.base_tip)
            .await?;
        // Two parts and a named file make the prompt show every heading that it can have.
        let sample = Part {
            named: vec![(String::new(), Bulk::Lock)],
            ..Part::default()
        };
        let mut batches = prompt::batches(&head_status.items_to_rule_on(), budget * 3 / 8);
        let mut reading = Self {
            parts: vec![sample; 2],
            layout: Layout::Whole,
            items: batches.remove(0),
            further_items: Vec::new(),
            settled: clip(&prompt::settled(&head_status), budget / 16),
            account: CoverageAccount::default(),
        };
        // The margin is for the checkout's path, the code fences and the headings of later rounds.
        let overhead = reading.prompt(task_context, 0, Path::new(""))?.len() + 1_000;
        let room = budget.saturating_sub(overhead);
        if room < LEAST_ROOM {
            return Err(failure(
                format!(
                    "the instructions and open findings alone take {overhead} of the prompt's {budget} bytes"
                ),
                "raise --prompt-budget",
            ));
        }

        let patch_of = |files: &[&FileDiff]| {
            files
                .iter()
                .map(|file| file.patch.as_str())
                .collect::<String>()
        };
        // The host reads its prompt as a file, at its own pace, and answers once.
        let part_size = if seat.is_host() { usize::MAX / 2 } else { room };
        reading.parts = coverage::split(sorted.inlined.iter().copied(), &sorted.named, part_size);
        let last_look = head_status.last_look(&seat.name);
        let since = match &last_look {
            Some(look) => {
                resources
                    .scope
                    .diff_since(look.head, &task_context.subject.head)
                    .await?
            }
            None => None,
        };
        let mut relies_on = None;
        if let Some((look, since)) = last_look.zip(since.as_deref()) {
            let new_files = sorted.news(look.review, since);
            let whole = patch_of(&sorted.inlined);
            let news = patch_of(&new_files);
            let names: usize = reading
                .parts
                .iter()
                .map(|part| part.named_list().len())
                .sum();
            if whole.len() + news.len() + names <= room {
                reading.layout = Layout::Both {
                    last_look: look.head.clone(),
                    news,
                };
            } else if news.len() < whole.len() {
                reading.layout = Layout::News {
                    last_look: look.head.clone(),
                    whole,
                };
                reading.parts = coverage::split(new_files, &sorted.named, part_size);
                relies_on = Some((look.review, since));
            }
        }
        if let Some(earlier) = head_status.head_read_before_rebase(&seat.name)
            && let [part] = &reading.parts[..]
            && let Some(since) = resources
                .scope
                .diff_since(&earlier.head, &task_context.subject.head)
                .await?
        {
            let files = sorted
                .inlined
                .iter()
                .filter_map(|file| since.file(&file.path));
            let news = patch_of(&files.collect::<Vec<_>>());
            let left = room.saturating_sub(part.patch.len() + part.named_list().len());
            // If the new base holds what was read, all of the change is new, and would be shown twice.
            if !news.is_empty() && news != part.patch && left >= LEAST_ROOM {
                reading.layout = Layout::Rebased {
                    last_look: earlier.head.clone(),
                    news: clip(&news, left),
                };
            }
        }
        reading.account = CoverageAccount::of(&change, &sorted, &reading.parts, relies_on);
        if seat.is_host() {
            reading.items.extend(batches.concat());
        } else {
            reading
                .parts
                .extend(batches.iter().map(|_| Part::default()));
            reading.further_items = batches;
        }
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

    /// The items that this part's reader rules on. An item goes to the first part that shows its file, else to part
    /// 0.
    pub fn items_of(&self, part: usize) -> Vec<ItemBrief> {
        if let Some(batch) = self.further_items_of(part) {
            return batch.to_vec();
        }
        let part_of = |item: &ItemBrief| {
            item.file
                .as_ref()
                .and_then(|file| self.parts.iter().position(|part| part.files.contains(file)))
                .unwrap_or(0)
        };
        self.items
            .iter()
            .filter(|item| part_of(item) == part)
            .cloned()
            .collect()
    }

    fn further_items_of(&self, part: usize) -> Option<&[ItemBrief]> {
        let parts_with_files = self.parts.len() - self.further_items.len();
        Some(&self.further_items[part.checked_sub(parts_with_files)?])
    }

    pub fn whole_change_for_file(&self) -> Option<&str> {
        if let Layout::News { whole, .. } = &self.layout {
            Some(whole)
        } else {
            None
        }
    }

    pub fn prompt(
        &self,
        task_context: &TaskContext,
        part: usize,
        workdir: &Path,
    ) -> Result<String> {
        let patch = &self.parts[part].patch;
        let items = self.items_of(part);
        let file = workdir.join(WHOLE_CHANGE_FILE);
        let fix = task_context
            .head_status()
            .round
            .and_then(|round| round.fix.as_ref());
        let whole_change_file = match self.layout {
            Layout::News { .. } => Some(file.as_path()),
            Layout::Whole | Layout::Both { .. } | Layout::Rebased { .. } => None,
        };
        let files = &self.parts[part].files;
        // The sample part, by which the prompt's overhead is measured, has no files and must show every guideline.
        let context = if self.parts.len() > 1 && !files.is_empty() {
            &task_context.context.for_files(files)
        } else {
            &*task_context.context
        };
        prompt::review(&prompt::Review {
            brief: prompt::Brief {
                context,
                ..task_context.brief(workdir, &items)
            },
            block_on: task_context.policy.block_on,
            wants_repro: task_context.policy.verify_findings,
            part: part + 1,
            parts: self.parts.len(),
            has_only_items: self.further_items_of(part).is_some(),
            named: &self.parts[part].named_list(),
            settled: &self.settled,
            authors_summary: fix.map(|fix| {
                clip(
                    &fix.response.summary,
                    task_context.settings().prompt_budget / 32,
                )
            }),
            unmarked_conflicts: fix
                .map(|fix| fix.unmarked_conflicts.join("\n"))
                .unwrap_or_default(),
            since: match &self.layout {
                Layout::Whole => None,
                Layout::Both { last_look, news } | Layout::Rebased { last_look, news } => {
                    Some(prompt::Since {
                        head: last_look.short(),
                        patch: news,
                    })
                }
                Layout::News { last_look, .. } => Some(prompt::Since {
                    head: last_look.short(),
                    patch,
                }),
            },
            is_rebased: matches!(self.layout, Layout::Rebased { .. }),
            whole_change_file,
            patch,
        })
    }
}
