//! The other checkouts of the project on this machine, whose code a check must not reach.

use std::path::{Path, PathBuf};

/// Folders of installed packages. What is in them is not the project's code, wherever they are.
const PACKAGE_FOLDERS: [&str; 3] = ["site-packages", "dist-packages", "node_modules"];

#[derive(Debug, Default)]
pub(super) struct OtherTrees {
    /// Longest first, since one worktree may lie inside another.
    roots: Vec<PathBuf>,
}

impl OtherTrees {
    pub fn add(&mut self, root: PathBuf) {
        if !self.roots.contains(&root) {
            self.roots.push(root);
            self.roots
                .sort_by_key(|root| std::cmp::Reverse(root.as_os_str().len()));
        }
    }

    /// If `path` reaches a tree through a link, notes that way to the tree too.
    pub fn add_spelling(&mut self, path: &Path) {
        let inside = path.canonicalize().ok().and_then(|real| self.inside(&real));
        if let Some(inside) = inside
            && path.ends_with(&inside)
            && let Some(root) = path.ancestors().nth(inside.components().count())
        {
            self.add(root.to_owned());
        }
    }

    /// The path from the top of a tree to `path`, if that is in one of them and no installed package.
    pub fn code_path(&self, path: &Path) -> Option<PathBuf> {
        let code_path = |path: &Path| {
            let root = self.roots.iter().find(|root| path.starts_with(root))?;
            if is_installed(path, root) {
                return None;
            }
            self.inside(path)
        };
        if !path.is_absolute() {
            return None;
        }
        code_path(path).or_else(|| code_path(&path.canonicalize().ok()?))
    }

    /// The first path to a tree's code in `text`.
    pub fn mentioned_in<'a>(&self, text: &'a str) -> Option<&'a Path> {
        let (place, _) = self.mentions(text).into_iter().next()?;
        Some(path_at(text, place))
    }

    /// `text`, with each path to a tree's code leading into `checkout` instead.
    pub fn redirect(&self, text: &str, checkout: &Path) -> String {
        let mut redirected = text.to_owned();
        for (place, length) in self.mentions(text).into_iter().rev() {
            redirected.replace_range(place..place + length, &checkout.to_string_lossy());
        }
        redirected
    }

    /// Where each mention of a root begins, and its length, in the order of the text.
    fn mentions(&self, text: &str) -> Vec<(usize, usize)> {
        let mut mentions: Vec<(usize, usize)> = Vec::new();
        for root in self.roots.iter().filter_map(|root| root.to_str()) {
            for (place, _) in text.match_indices(root) {
                let path = path_at(text, place);
                let begins_a_path = !text[..place].ends_with(|c: char| c.is_alphanumeric());
                let is_known = mentions.iter().any(|(known, _)| *known == place);
                if begins_a_path
                    && path.starts_with(root)
                    && !is_installed(path, Path::new(root))
                    && !is_known
                {
                    mentions.push((place, root.len()));
                }
            }
        }
        mentions.sort_unstable();
        mentions
    }

    fn inside(&self, path: &Path) -> Option<PathBuf> {
        let mut paths = self.roots.iter().map(|root| path.strip_prefix(root));
        paths.find_map(Result::ok).map(Path::to_owned)
    }
}

/// The path that begins at this place in a `.pth` file or in Python source.
fn path_at(text: &str, place: usize) -> &Path {
    let rest = &text[place..];
    Path::new(rest.split(['\n', '\r', '"', '\'']).next().unwrap_or(rest))
}

/// Whether the path is in a folder of packages, a virtual environment or a conda environment below `root`.
fn is_installed(path: &Path, root: &Path) -> bool {
    let mut folders = path.ancestors().take_while(|folder| *folder != root);
    folders.any(|folder| {
        PACKAGE_FOLDERS.iter().any(|name| folder.ends_with(name))
            || folder.join("conda-meta").is_dir()
            || folder.join("pyvenv.cfg").is_file()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_to_a_trees_code_are_redirected() {
        let mut trees = OtherTrees::default();
        trees.add("/u/app".into());
        trees.add("/u/app/trees/b".into());
        for (text, redirected) in [
            ("/u/app/src\n/u/app", "/ours/src\n/ours"),
            ("{'a': '/u/app/trees/b/a'}", "{'a': '/ours/a'}"),
            ("/u/app2/src\n/home/u/app", "/u/app2/src\n/home/u/app"),
            ("/u/app/v/lib/site-packages", "/u/app/v/lib/site-packages"),
        ] {
            assert_eq!(trees.redirect(text, Path::new("/ours")), redirected);
        }
    }
}
