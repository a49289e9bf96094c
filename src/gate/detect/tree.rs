//! A repository's files, as detection sees them.

use std::collections::{BTreeMap, BTreeSet};

/// The names of all files, and the text of the few that matter.
pub struct Tree<'a> {
    pub paths: BTreeSet<&'a str>,
    pub texts: BTreeMap<String, String>,
}

impl Tree<'_> {
    pub fn has(&self, folder: &str, name: &str) -> bool {
        self.paths.contains(join(folder, name).as_str())
    }

    pub fn text(&self, folder: &str, name: &str) -> &str {
        self.texts
            .get(&join(folder, name))
            .map_or("", String::as_str)
    }

    /// The nearest of this folder and its ancestors that has the file.
    pub fn find_up<'f>(&self, folder: &'f str, name: &str) -> Option<&'f str> {
        ancestors(folder).find(|folder| self.has(folder, name))
    }
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() {
        name.into()
    } else {
        format!("{folder}/{name}")
    }
}

/// The folder, and each of its ancestors up to the root, which is "".
pub fn ancestors(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| {
        (!folder.is_empty()).then(|| parent(folder))
    })
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}
