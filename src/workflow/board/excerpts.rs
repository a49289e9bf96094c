//! The code around each finding: as the finding's reviewer saw it, and as it is now.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::commits::RunCommits;
use super::last_result::LastResult;
use crate::engine::diff::Diff;
use crate::engine::{Finding, ItemId, Sha};
use crate::process::environment;
use crate::report::Excerpt;
use crate::text::{Secrets, decode_file};

/// Each file costs a call of git.
const MOST_FILES: usize = 100;
/// The keys of a result that list items.
const ITEM_LISTS: [&str; 4] = [
    "blocking_items",
    "follow_ups",
    "resolved_items",
    "dismissed_items",
];

#[derive(Default, Serialize)]
pub struct Excerpts {
    code: BTreeMap<ItemId, Excerpt>,
    /// Only for the items that were raised on an earlier head.
    code_now: BTreeMap<ItemId, Excerpt>,
}

/// The keys of a result's item that say where the item is.
#[derive(Deserialize)]
struct Place {
    item_id: ItemId,
    file: String,
    line: u32,
    quote: Option<String>,
    round: u32,
}

struct Reader<'a> {
    commits: RunCommits<'a>,
    secrets: Secrets,
    files: BTreeMap<(Sha, String), Option<String>>,
    /// The change from each earlier head to the latest.
    diffs: BTreeMap<Sha, Option<Diff>>,
}

pub(super) async fn excerpts(last: &LastResult) -> Result<Excerpts> {
    let mut excerpts = Excerpts::default();
    let Some(commits) = RunCommits::open(last)
        .await?
        .filter(|_| !last.about.is_plan)
    else {
        return Ok(excerpts);
    };
    let mut reader = Reader {
        commits,
        secrets: environment::secrets(),
        files: BTreeMap::new(),
        diffs: BTreeMap::new(),
    };
    let items = ITEM_LISTS
        .into_iter()
        .flat_map(|key| last.result[key].as_array())
        .flatten();
    for place in items.filter_map(|item| Place::deserialize(item).ok()) {
        let Some(head) = reader.commits.head_of(place.round) else {
            continue;
        };
        let finding = Finding {
            file: Some(place.file),
            line: Some(place.line),
            quote: place.quote,
            ..Finding::default()
        };
        if let Some(excerpt) = reader.excerpt(&head, &finding).await {
            excerpts.code.insert(place.item_id.clone(), excerpt);
        }
        if let Some(excerpt) = reader.excerpt_now(&head, finding).await {
            excerpts.code_now.insert(place.item_id, excerpt);
        }
    }
    Ok(excerpts)
}

impl Reader<'_> {
    async fn excerpt(&mut self, head: &Sha, finding: &Finding) -> Option<Excerpt> {
        let key = (head.clone(), finding.file.clone()?);
        if !self.files.contains_key(&key) && self.files.len() < MOST_FILES {
            let bytes = self.commits.mirror.file(head, &key.1).await.ok().flatten();
            self.files
                .insert(key.clone(), bytes.map(|bytes| decode_file(&bytes)));
        }
        Excerpt::of(finding, self.files.get(&key)?.as_ref()?, &self.secrets)
    }

    /// The lines that have taken the place of those on which the finding was raised.
    async fn excerpt_now(&mut self, raised_on: &Sha, mut finding: Finding) -> Option<Excerpt> {
        let head = self.commits.head().filter(|head| head != raised_on)?;
        if !self.diffs.contains_key(raised_on) {
            let diff = self.commits.mirror.diff(raised_on, &head, |_| false).await;
            self.diffs.insert(raised_on.clone(), diff.ok());
        }
        let diff = self.diffs[raised_on].as_ref()?;
        if let Some(file) = diff
            .files
            .iter()
            .find(|it| Some(it.old_path()) == finding.file.as_deref())
        {
            finding.line = finding.line.map(|line| file.new_number(line).max(1));
            finding.file = Some(file.path.clone());
        }
        self.excerpt(&head, &finding).await
    }
}
