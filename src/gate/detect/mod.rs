//! Works out which checks a repository has, from its files. It runs none of the project's code.

mod candidate;
mod choice;
mod ci;
mod commands;
mod detection;
mod formatter;
mod just_dump;
mod packages;
mod recipes;
mod stacks;
#[cfg(test)]
mod tests;
mod tree;
mod words;

use std::path::Path;

use futures_util::future::join_all;

pub use self::detection::{Detected, Detection, Kind};
use self::tree::Tree;
use crate::text::decode_file;

const MOST_FILES: usize = 400;
const LARGEST_FILE: usize = 512 * 1024;
/// Reading a file from a commit takes a process.
const FILES_AT_ONCE: usize = 16;
const MOST_PASSES: usize = 12;

/// `read` gives the bytes of one of `paths`. This starts no program.
pub async fn detect(paths: &[String], read: impl AsyncFn(&str) -> Option<Vec<u8>>) -> Detection {
    detect_in(Tree::new(paths), read).await
}

/// As [`detect`], but `just`, if it is installed, is asked about the justfile in the folder `root`.
pub async fn detect_in_working_tree(
    root: &Path,
    paths: &[String],
    read: impl AsyncFn(&str) -> Option<Vec<u8>>,
) -> Detection {
    let mut tree = Tree::new(paths);
    if let Some(file) = tree.first_of("", recipes::just::FILES) {
        tree.just_dump = just_dump::ask(&root.join(file)).await;
    }
    detect_in(tree, read).await
}

/// Which files matter shows only as others are read, so the choice is made again until it asks for no more.
async fn detect_in(mut tree: Tree<'_>, read: impl AsyncFn(&str) -> Option<Vec<u8>>) -> Detection {
    let packages = packages::find(&tree);
    for _ in 0..MOST_PASSES {
        let detection = choice::choose(&tree, &packages);
        if tree.is_exhausted() {
            break;
        }
        let mut wanted = tree.take_wanted();
        wanted.truncate(MOST_FILES.saturating_sub(tree.texts.len()));
        if wanted.is_empty() {
            return detection;
        }
        for paths in wanted.chunks(FILES_AT_ONCE) {
            let texts = paths.iter().map(async |path| {
                let bytes = read(path).await.filter(|bytes| bytes.len() <= LARGEST_FILE);
                (path.clone(), bytes.as_deref().map(decode_file))
            });
            tree.texts.extend(join_all(texts).await);
        }
    }
    Detection::default()
}
