//! Finds the files that no commit of ours may hold: secrets and droppings.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use crate::engine::Sha;
use crate::engine::judge::leftovers::{Unwanted, dropping};
use crate::git::{Checkout, StagedFile};
use crate::text::{decode_file, pattern};
use crate::workflow::turn::context::RunResources;

/// The files that `tree` adds or changes against `start` and must not, each with the reason.
pub(super) async fn unwanted_files(
    resources: &RunResources,
    checkout: &Checkout,
    start: &Sha,
    tree: &str,
) -> Result<Vec<(PathBuf, Unwanted)>> {
    let files = checkout.files_changed(start, tree).await?;
    let checkouts = &resources.gate_env.checkouts;
    let mut known: HashSet<String> = HashSet::new();
    if files.iter().any(|file| file.is_new) {
        let lent = checkouts
            .copied
            .iter()
            .map(|path| path.to_string_lossy().into_owned());
        let new = files
            .iter()
            .map(|file| file.path.to_string_lossy().into_owned());
        known.extend(lent.chain(new));
        for path in resources.mirror.paths(start).await? {
            known.extend(
                path.match_indices('/')
                    .map(|(end, _)| path[..end].to_owned()),
            );
            known.insert(path);
        }
    }
    let lent = checkouts.copied_contents();
    let lent_tokens: Vec<String> = lent
        .iter()
        .flat_map(|content| random_words(content))
        .collect();
    let mut unwanted = Vec::new();
    let mut to_read = Vec::new();
    for file in &files {
        let name = file.path.to_string_lossy();
        let is_known = |path: &str| path != name && known.contains(path);
        match dropping(&name, file.size, &is_known).filter(|_| file.is_new) {
            Some(why) => unwanted.push((file.path.clone(), why)),
            None => to_read.push(file),
        }
    }

    let ids: Vec<&str> = to_read.iter().map(|file| file.blob.as_str()).collect();
    let mut suspects: Vec<(String, Vec<String>)> = Vec::new();
    let mut leaking: Vec<String> = Vec::new();
    let look = |id: &str, bytes: &[u8]| {
        let text = decode_file(bytes);
        let mut found = resources.gate_env.secrets.found_in(&text);
        found.extend(
            lent_tokens
                .iter()
                .map(String::as_str)
                .filter(|token| text.contains(token)),
        );
        if lent.iter().any(|content| content == bytes) {
            suspects.push((id.to_owned(), vec![text.clone()]));
        } else if !found.is_empty() {
            suspects.push((id.to_owned(), found.into_iter().map(Into::into).collect()));
        }
    };
    checkout.read_blobs(&ids, look).await?;
    for (id, values) in suspects {
        for value in values {
            // What the project holds already, such as a test's key, is no secret that we could leak.
            if !resources.mirror.holds_text(start, &value).await? {
                leaking.push(id);
                break;
            }
        }
    }
    let has_secret = |file: &&StagedFile| leaking.contains(&file.blob);
    unwanted.extend(
        to_read
            .into_iter()
            .filter(has_secret)
            .map(|file| (file.path.clone(), Unwanted::Secret)),
    );
    Ok(unwanted)
}

/// The long mixtures of letters and digits. In a file that the user keeps out of git they are keys, whatever they are called.
fn random_words(content: &[u8]) -> Vec<String> {
    let text = decode_file(content);
    let is_mixed = |word: &&str| {
        word.contains(|c: char| c.is_ascii_digit()) && word.contains(char::is_alphabetic)
    };
    let words = pattern!(r"[A-Za-z0-9]{20,}")
        .find_iter(&text)
        .map(|found| found.as_str());
    words.filter(is_mixed).map(Into::into).collect()
}
