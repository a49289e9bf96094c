//! Works out which checks a repository probably has, from its files. It runs nothing.

mod detection;
mod just;
mod packages;
mod stacks;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;

pub use self::detection::{Detected, Detection, Kind};
use self::packages::Package;
use self::tree::{Tree, join};
use crate::text::decode_file;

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
    // The project's own recipes replace the usual commands, for the kinds of check that they cover.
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
    {
        let install = install.as_shell();
        if !checks.is_empty() && !installs.contains(&install) {
            installs.push(install);
        }
    }
    Detection {
        checks,
        setup_command: (!installs.is_empty()).then(|| installs.join(" && ")),
    }
}
