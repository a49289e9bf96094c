//! The ways into the user's tree that no variable can close. A gate that has one is refused.

use std::path::{Path, PathBuf};

use super::python::{editable_install, sites_under};
use super::trees::OtherTrees;
use crate::error::{Failure, FailureKind};
use crate::process::environment::variable;
use crate::store;
use crate::text::pattern;

const NODE_MODULES: &str = "node_modules";
const VENV_NAMES: [&str; 2] = [".venv", "venv"];
/// After one of these words, a path is the project that a command works on.
const ENTERING_WORDS: [&str; 9] = [
    "cd",
    "pushd",
    "-C",
    "--directory",
    "--dir",
    "--cwd",
    "--prefix",
    "--project",
    "--manifest-path",
];

pub(super) enum Leak {
    /// A package under `node_modules` that is a link to `code`.
    NodePackage { link: PathBuf, code: PathBuf },
    /// A Python environment, other than the active one, with an editable install of `code`.
    PythonEnvironment { prefix: PathBuf, code: PathBuf },
    /// A command enters `code`, or puts it on a search path.
    NamedInCommand { code: PathBuf },
}

impl From<Leak> for Failure {
    fn from(leak: Leak) -> Self {
        let (way, code, cure) = match leak {
            Leak::NodePackage { link, code } => (
                format!("{} is a link to", link.display()),
                code,
                "have each checkout install its own packages, with a setup_command such as `npm ci`, and link no node_modules into it",
            ),
            Leak::PythonEnvironment { prefix, code } => (
                format!("{} has an editable install of", prefix.display()),
                code,
                "activate that environment and name its programs without a path, as in `pytest`; or have setup_command make a .venv in each checkout",
            ),
            Leak::NamedInCommand { code } => (
                "a command names".to_owned(),
                code,
                "give the path from the top of the repository; each check starts in a checkout of the commit",
            ),
        };
        let message = format!(
            "the checks would test your working tree, and not the commit: {way} {}",
            code.display()
        );
        Self::of(FailureKind::Error, message, cure)
    }
}

/// A leak that the text of a check's command shows.
pub(super) fn in_command(command: &str, trees: &OtherTrees) -> Option<Leak> {
    let home = variable("HOME").unwrap_or_default();
    let expanded =
        pattern!(r"\$HOME\b|\$\{HOME\}|\B~").replace_all(command, regex::NoExpand(&home));
    in_words(&expanded, trees)
}

fn in_words(command: &str, trees: &OtherTrees) -> Option<Leak> {
    let words = shell_words::split(command).ok()?;
    let mut previous = "";
    for word in &words {
        // The word may be the command of another shell, as in `sh -c`.
        if pattern!(r"^-[a-z]*c$").is_match(previous)
            && let Some(leak) = in_words(word, trees)
        {
            return Some(leak);
        }
        let word = word.trim_start_matches('(').trim_end_matches([';', ')']);
        let (name, value) = word.split_once('=').unwrap_or(("", word));
        let enters = ENTERING_WORDS.contains(&previous) || ENTERING_WORDS.contains(&name);
        let loads_code = enters || (name.ends_with("PATH") && name != "PATH");
        previous = word;
        for path in std::env::split_paths(value).filter(|path| path.is_absolute()) {
            if loads_code && trees.code_path(&path).is_some() {
                return Some(Leak::NamedInCommand { code: path });
            }
            let bin = path
                .ancestors()
                .take(2)
                .find(|folder| folder.ends_with("bin"));
            let leak = match bin.and_then(Path::parent) {
                Some(prefix) if prefix.join("pyvenv.cfg").is_file() => {
                    in_environment(prefix, trees)
                }
                _ if path.ends_with(NODE_MODULES) => in_node_modules(&path, trees, None),
                _ => None,
            };
            if leak.is_some() {
                return leak;
            }
        }
    }
    None
}

/// The folders outside a checkout in which Node looks for packages.
pub(super) fn outer_node_folders(checkout: &Path) -> Vec<PathBuf> {
    let above = checkout.ancestors().skip(1);
    let mut folders: Vec<PathBuf> = above.map(|folder| folder.join(NODE_MODULES)).collect();
    let node_path = variable("NODE_PATH").unwrap_or_default();
    folders.extend(std::env::split_paths(&node_path).filter(|entry| entry.ends_with(NODE_MODULES)));
    folders
}

/// Whether git tracks something under the name of an installation, which can then only be a link.
pub(super) fn is_tracked_link(name: &str) -> bool {
    name == NODE_MODULES || VENV_NAMES.contains(&name)
}

/// A leak in what is installed in the checkout's `package_folders`, or is in reach from there.
pub(super) fn in_checkout(
    checkout: &Path,
    package_folders: &[PathBuf],
    trees: &OtherTrees,
) -> Option<Leak> {
    let mut node_folders = outer_node_folders(checkout);
    for folder in package_folders {
        node_folders.push(checkout.join(folder).join(NODE_MODULES));
        for name in VENV_NAMES {
            let leak = in_environment(&checkout.join(folder).join(name), trees);
            if leak.as_ref().is_some_and(|leak| !leak.stays_in(checkout)) {
                return leak;
            }
        }
    }
    node_folders
        .iter()
        .find_map(|folder| in_node_modules(folder, trees, Some(checkout)))
}

fn in_environment(prefix: &Path, trees: &OtherTrees) -> Option<Leak> {
    Some(Leak::PythonEnvironment {
        code: editable_install(&sites_under(prefix), trees)?,
        prefix: prefix.canonicalize().ok()?,
    })
}

/// A package that the checkout has for itself is found first, so a link of that name further out does no harm.
pub(super) fn in_node_modules(
    folder: &Path,
    trees: &OtherTrees,
    checkout: Option<&Path>,
) -> Option<Leak> {
    let mut packages = Vec::new();
    for entry in store::entries(folder) {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with('@') {
            packages.extend(store::entries(&entry));
        } else {
            packages.push(entry);
        }
    }
    let is_shadowed = |link: &Path| {
        let Some((checkout, name)) = checkout.zip(link.strip_prefix(folder).ok()) else {
            return false;
        };
        !folder.starts_with(checkout) && checkout.join(NODE_MODULES).join(name).exists()
    };
    let leak = |link: PathBuf| {
        let code = link.canonicalize().ok()?;
        trees.code_path(&code)?;
        Some(Leak::NodePackage { link, code })
    };
    packages
        .into_iter()
        .filter(|package| package.is_symlink() && !is_shadowed(package))
        .filter_map(leak)
        .find(|leak| !checkout.is_some_and(|checkout| leak.stays_in(checkout)))
}

impl Leak {
    /// Our checkouts lie inside the user's tree if the state folder does.
    fn stays_in(&self, checkout: &Path) -> bool {
        let (Self::NodePackage { code, .. }
        | Self::PythonEnvironment { code, .. }
        | Self::NamedInCommand { code }) = self;
        code.starts_with(checkout)
            || checkout
                .canonicalize()
                .is_ok_and(|real| code.starts_with(real))
    }
}
