//! The code around each finding, as the finding's reviewer saw it.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use crate::engine::{Finding, ItemId, Sha};
use crate::git::Mirror;
use crate::process::environment;
use crate::report::Excerpt;
use crate::text::{decode_file, pattern};
use crate::workflow::session::summary::RunView;

/// Each file costs a call of git.
const MOST_FILES: usize = 50;
/// The keys of a result that list items.
const ITEM_LISTS: [&str; 4] = [
    "blocking_items",
    "follow_ups",
    "resolved_items",
    "dismissed_items",
];

/// The keys of a result's item that say where the item is.
#[derive(Deserialize)]
struct Place {
    item_id: ItemId,
    file: String,
    line: u32,
    quote: Option<String>,
    round: u32,
}

pub(super) async fn excerpts(view: &RunView) -> Result<BTreeMap<ItemId, Excerpt>> {
    let mut excerpts = BTreeMap::new();
    if !Mirror::path_in(&view.mirror).exists() {
        return Ok(excerpts);
    }
    let mirror = Mirror::open(&view.mirror, None).await?;
    let secrets = environment::secrets();
    let mut files: BTreeMap<(Sha, String), Option<String>> = BTreeMap::new();
    let items = ITEM_LISTS
        .into_iter()
        .flat_map(|key| entries(&view.result[key]));
    for place in items.filter_map(|item| Place::deserialize(item).ok()) {
        let Some(head) = head_of_round(&view.result, place.round) else {
            continue;
        };
        let key = (head.clone(), place.file.clone());
        if !files.contains_key(&key) && files.len() < MOST_FILES {
            let bytes = mirror.file(&head, &place.file).await.ok().flatten();
            files.insert(key.clone(), bytes.map(|bytes| decode_file(&bytes)));
        }
        if let Some(Some(text)) = files.get(&key)
            && let Some(excerpt) = Excerpt::of(&place.finding(), text, &secrets)
        {
            excerpts.insert(place.item_id, excerpt);
        }
    }
    Ok(excerpts)
}

fn entries(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn head_of_round(result: &Value, number: u32) -> Option<Sha> {
    let round = entries(&result["rounds"]).find(|round| round["round_number"] == number)?;
    let head = round["head_sha"].as_str()?;
    // The head comes from a ledger and goes on git's command line, so it must be a commit id.
    if !pattern!("^[0-9a-f]{40,64}$").is_match(head) {
        return None;
    }
    Some(Sha::new(head))
}

impl Place {
    fn finding(&self) -> Finding {
        Finding {
            file: Some(self.file.clone()),
            line: Some(self.line),
            quote: self.quote.clone(),
            ..Finding::default()
        }
    }
}
