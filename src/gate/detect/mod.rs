//! Works out which checks a repository probably has, from its files. It runs nothing.

mod just;
mod packages;
mod stacks;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;

use self::packages::Package;
use crate::config::CheckSpec;
use crate::text::decode_file;

#[derive(Debug, Clone, Default)]
pub struct Detection {
    pub checks: Vec<Detected>,
    pub setup_command: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Detected {
    pub check: CheckSpec,
    pub kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Test,
    Lint,
}

/// The names of all files, and the text of the few that matter.
struct Tree<'a> {
    paths: BTreeSet<&'a str>,
    texts: BTreeMap<String, String>,
}

impl Tree<'_> {
    fn has(&self, folder: &str, name: &str) -> bool {
        self.paths.contains(join(folder, name).as_str())
    }

    fn text(&self, folder: &str, name: &str) -> &str {
        self.texts
            .get(&join(folder, name))
            .map_or("", String::as_str)
    }

    /// The nearest of this folder and those above it that has the file.
    fn find_up<'f>(&self, folder: &'f str, name: &str) -> Option<&'f str> {
        ancestors(folder).find(|folder| self.has(folder, name))
    }
}

fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() {
        name.into()
    } else {
        format!("{folder}/{name}")
    }
}

/// The folder, and each above it up to the top, which is "".
fn ancestors(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| {
        (!folder.is_empty()).then(|| parent(folder))
    })
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// `read` gives the bytes of one of `paths`.
pub async fn detect(paths: &[String], read: impl AsyncFn(&str) -> Option<Vec<u8>>) -> Detection {
    let mut tree = Tree {
        paths: paths.iter().map(String::as_str).collect(),
        texts: BTreeMap::new(),
    };
    let packages = packages::find(&tree);
    let of_packages = packages.iter().flat_map(|package| {
        package
            .stack
            .files()
            .iter()
            .map(|name| join(package.folder, name))
    });
    let wanted = of_packages
        .chain(just::FILES.map(String::from))
        .filter(|path| tree.paths.contains(path.as_str()));
    let texts = wanted.map(async |path| {
        let text = decode_file(&read(&path).await.unwrap_or_default());
        (path, text)
    });
    tree.texts = join_all(texts).await.into_iter().collect();
    conclude(&tree, &packages)
}

fn conclude(tree: &Tree<'_>, packages: &[Package<'_>]) -> Detection {
    let mut checks = just::checks(tree);
    // The recipes are the project's own word, but only on the kinds of check that they cover.
    let covered: Vec<Kind> = checks.iter().map(|found| found.kind).collect();
    let of_packages = packages
        .iter()
        .flat_map(|package| stacks::checks(tree, package));
    checks.extend(of_packages.filter(|found| !covered.contains(&found.kind)));
    let mut names = BTreeSet::new();
    checks.retain(|found| names.insert(found.check.name.clone()));

    let mut installs: Vec<String> = Vec::new();
    for install in packages
        .iter()
        .filter_map(|package| stacks::install(tree, package))
        .map(|it| it.as_shell())
    {
        if !checks.is_empty() && !installs.contains(&install) {
            installs.push(install);
        }
    }
    Detection {
        checks,
        setup_command: (!installs.is_empty()).then(|| installs.join(" && ")),
    }
}
