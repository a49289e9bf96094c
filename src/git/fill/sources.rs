//! Where the objects of submodules and LFS files may come from.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::engine::Sha;
use crate::git::command::{Config, Git};
use crate::git::{Checkout, Mirror, Remote, Repository};
use crate::store;

/// The user's copies of a repository, which are asked first, and the remote that it comes from.
#[derive(Clone, Default)]
pub struct Sources {
    /// The user's working tree.
    root: Option<PathBuf>,
    /// The git folders of the user's copies. The first one holds the settings.
    pub(super) git_dirs: Vec<PathBuf>,
    pub(super) origin: Option<Remote>,
}

/// One repository to fill: the project itself, or one of its submodules.
pub(super) struct Level<'a> {
    pub checkout: &'a Checkout,
    pub mirror: &'a Mirror,
    pub commit: &'a Sha,
    /// The commit whose addresses are trusted. A submodule that the base lacks has none.
    pub base: Option<&'a Sha>,
    pub sources: &'a Sources,
}

impl Sources {
    pub fn new(repository: Option<&Repository>, origin: Option<Remote>) -> Self {
        let mut git_dirs = Vec::new();
        if let Some(repository) = repository {
            git_dirs.push(repository.common_dir.clone());
            // Each linked worktree has clones of the submodules for itself.
            git_dirs.extend(store::entries(&repository.common_dir.join("worktrees")));
        }
        Self {
            root: repository.map(|repository| repository.root().to_owned()),
            git_dirs,
            origin,
        }
    }

    pub(super) fn of_submodule(&self, name: &str, path: &str, url: Option<&str>) -> Self {
        let root = self.root.as_ref().map(|root| root.join(path));
        let mut git_dirs: Vec<PathBuf> = self
            .git_dirs
            .iter()
            .map(|git_dir| git_dir.join("modules").join(name))
            .collect();
        git_dirs.extend(root.iter().map(|root| root.join(".git")));
        git_dirs.retain(|git_dir| git_dir.join("HEAD").is_file());
        Self {
            root,
            git_dirs,
            origin: url.and_then(|url| self.remote_at(url)),
        }
    }

    /// The user's git settings whose keys match, as they apply in this repository.
    pub(super) async fn settings(&self, keys: &str) -> Result<Config> {
        let git = Git {
            git_dir: self.git_dirs.first().cloned(),
            ..Git::users_defaults()
        };
        git.config(&[], keys).await
    }

    /// A relative address starts from the origin, or from the working tree if there is no origin.
    fn remote_at(&self, url: &str) -> Option<Remote> {
        let origin = self.origin.clone().unwrap_or_default();
        let is_relative = url.starts_with("./") || url.starts_with("../");
        let url = match (&self.origin, is_relative) {
            (_, false) => url.to_owned(),
            (Some(origin), true) => resolve(&origin.url, url),
            (None, true) => resolve(self.root.as_deref().and_then(Path::to_str)?, url),
        };
        Some(origin.at(url))
    }
}

/// Follows a relative address from `start`, which may be a URL, a path, or `host:path`.
fn resolve(start: &str, relative: &str) -> String {
    let mut url = start.trim_end_matches('/').to_owned();
    for part in relative.split('/') {
        match (part, url.rfind(['/', ':'])) {
            ("" | ".", _) => {}
            ("..", Some(place)) if url[place..].starts_with(':') => url.truncate(place + 1),
            ("..", Some(place)) => url.truncate(place),
            _ if url.ends_with(':') => url += part,
            _ => url += &format!("/{part}"),
        }
    }
    url
}

#[cfg(test)]
mod tests {
    use super::resolve;

    #[test]
    fn a_relative_address_is_followed_as_git_follows_it() {
        for (start, relative, url) in [
            ("https://h/o/app.git", "../lib.git", "https://h/o/lib.git"),
            ("https://h/o/app/", "./lib", "https://h/o/app/lib"),
            ("git@h:o/app.git", "../../p/lib.git", "git@h:p/lib.git"),
            ("/srv/app", "../lib", "/srv/lib"),
        ] {
            assert_eq!(resolve(start, relative), url);
        }
    }
}
