//! The files that decide what is installed, and how tests run.

use std::path::{Path, PathBuf};

use crate::text::{digest, pattern, sha256};

pub(super) fn is_lock_file(name: &str) -> bool {
    name.ends_with(".lock")
        || name.ends_with(".lockfile")
        || [
            "package-lock.json",
            "npm-shrinkwrap.json",
            "pnpm-lock.yaml",
            "bun.lockb",
            "go.sum",
            "packages.lock.json",
        ]
        .contains(&name)
        || (name.ends_with(".txt")
            && (name.starts_with("requirements") || name.starts_with("constraints")))
}

pub(super) fn is_manifest(name: &str) -> bool {
    [
        "package.json",
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "Cargo.toml",
        "go.mod",
        "Gemfile",
        "pom.xml",
    ]
    .contains(&name)
}

pub(super) fn is_test_configuration(name: &str) -> bool {
    pattern!(r"^([Jj]ustfile|Makefile|(pytest|tox)\.ini|(noxfile|conftest)\.py|(jest|vitest|playwright)\.config\..*)$")
        .is_match(name)
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A hash that changes when any of these files under `root` does. A link could lead to a device,
/// and is not read.
pub(super) fn fingerprint(
    root: &Path,
    paths: impl IntoIterator<Item = impl Into<PathBuf>>,
) -> String {
    let mut listing = String::new();
    for path in paths {
        let path: PathBuf = path.into();
        let file = root.join(&path);
        let is_regular = file
            .symlink_metadata()
            .is_ok_and(|metadata| metadata.is_file());
        let bytes = if is_regular {
            std::fs::read(file).unwrap_or_default()
        } else {
            Vec::new()
        };
        listing += &format!("{} {}\n", path.display(), sha256(bytes));
    }
    digest(&[&listing])
}
