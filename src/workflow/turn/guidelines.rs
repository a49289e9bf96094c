//! Reads the project's instructions for agents from the base: those at its top, and those of the changed packages.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use futures_util::future::try_join_all;

use crate::engine::Sha;
use crate::engine::diff::Diff;
use crate::git::Mirror;
use crate::prompt::Guideline;
use crate::text::{clip, decode_file};

const NAMES: [&str; 3] = ["REVIEW.md", "AGENTS.md", "CLAUDE.md"];
/// A guideline that is clipped to fewer bytes would say nothing.
const LEAST_ROOM: usize = 500;

pub fn is_guideline(path: &str) -> bool {
    NAMES.iter().any(|name| Path::new(path).ends_with(name))
}

/// Each text is clipped to `room` bytes.
pub async fn at_the_top(mirror: &Mirror, base: &Sha, room: usize) -> Result<Vec<Guideline>> {
    let files = try_join_all(NAMES.map(|name| mirror.file(base, name))).await?;
    let mut guidelines = Vec::new();
    for (name, bytes) in NAMES.into_iter().zip(files) {
        add(&mut guidelines, name, &bytes.unwrap_or_default(), room);
    }
    Ok(guidelines)
}

/// The guidelines of every folder below the top that holds a changed file, the outer folders first. They share `room`.
pub async fn of_packages(
    mirror: &Mirror,
    base: &Sha,
    change: &Diff,
    room: usize,
) -> Result<Vec<Guideline>> {
    let mut folders = BTreeSet::new();
    for file in &change.files {
        for path in [file.path.as_str(), file.old_path()] {
            folders.extend(Path::new(path).ancestors().skip(1));
        }
    }
    folders.remove(Path::new(""));
    let mut guidelines = Vec::new();
    if folders.is_empty() {
        return Ok(guidelines);
    }
    let on_base: BTreeSet<String> = mirror.paths(base).await?.into_iter().collect();
    for folder in folders {
        let mut of_folder = Vec::new();
        for name in NAMES {
            let path = folder.join(name).to_string_lossy().into_owned();
            if on_base.contains(&path)
                && let Some(bytes) = mirror.file(base, &path).await?
            {
                add(&mut of_folder, &path, &bytes, room);
            }
        }
        guidelines.extend(of_folder);
    }
    share_room(&mut guidelines, room);
    Ok(guidelines)
}

/// Clips the longest texts, until all fit.
fn share_room(guidelines: &mut Vec<Guideline>, mut room: usize) {
    guidelines.truncate(room / LEAST_ROOM);
    let mut shortest_first: Vec<&mut Guideline> = guidelines.iter_mut().collect();
    shortest_first.sort_by_key(|guideline| guideline.text.len());
    let count = shortest_first.len();
    for (position, guideline) in shortest_first.into_iter().enumerate() {
        guideline.text = clip(&guideline.text, room / (count - position));
        room = room.saturating_sub(guideline.text.len());
    }
}

/// One file of a folder is often a link to another, an import of it or a copy of it, and is then left out.
fn add(of_folder: &mut Vec<Guideline>, path: &str, bytes: &[u8], room: usize) {
    let text = clip(decode_file(bytes).trim(), room);
    let is_reference = NAMES.contains(&text.trim_start_matches(['@', '.', '/']));
    let is_copy = of_folder.iter().any(|other| other.text == text);
    if !text.is_empty() && !is_reference && !is_copy {
        of_folder.push(Guideline {
            name: path.to_owned(),
            text,
        });
    }
}
