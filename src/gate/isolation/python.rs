//! What a Python environment holds, and which of it leads into the user's tree.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::trees::OtherTrees;
use crate::process::{Environment, Launch, Supervision};
use crate::store;
use crate::text::decode_file;

/// The first statements take the current folder off the path, so that none of the project's code is imported.
const PROBE: &str = "\
import sys
sys.path = [entry for entry in sys.path if entry]
import json, os, site, sysconfig
folders = [os.path.dirname(sys.executable), sysconfig.get_path('scripts')]
if site.ENABLE_USER_SITE:
    folders.append(os.path.join(site.getuserbase(), 'bin'))
print(json.dumps({'executable': sys.executable, 'path': sys.path, 'script_folders': folders}))";

/// The Python that `python3` starts for the user.
#[derive(Debug, Deserialize)]
pub(super) struct Python {
    pub executable: PathBuf,
    path: Vec<PathBuf>,
    pub script_folders: Vec<PathBuf>,
}

/// A file that Python reads as it starts, or that such a file imports. Editable installs are made of these.
pub(super) struct StartupFile {
    pub path: PathBuf,
    pub text: String,
}

/// `direct_url.json`, which says where a package was installed from.
#[derive(Deserialize)]
struct DirectUrl {
    url: String,
    #[serde(default)]
    dir_info: DirInfo,
}

#[derive(Default, Deserialize)]
struct DirInfo {
    #[serde(default)]
    editable: bool,
}

impl Python {
    /// `None` if no Python answers. `dir` matters to version managers such as pyenv.
    pub async fn ask(dir: &Path) -> Option<Self> {
        let program = which::which("python3").or_else(|_| which::which("python"));
        let mut launch = Launch::new(program.ok()?, ["-c", PROBE]);
        launch.dir = Some(dir.to_owned());
        launch.environment = Environment::for_git();
        launch.environment.remove(&["PYTHONPATH"]);
        let asking = launch.output(Supervision::Direct, Duration::from_secs(30), 1 << 20);
        let output = asking.await.ok()?;
        serde_json::from_str(String::from_utf8_lossy(&output.stdout).lines().last()?).ok()
    }

    /// The folders of installed packages, in the order in which they are searched.
    pub fn sites(&self) -> Vec<PathBuf> {
        let is_site =
            |entry: &&PathBuf| entry.ends_with("site-packages") || entry.ends_with("dist-packages");
        self.path.iter().filter(is_site).cloned().collect()
    }

    /// The folders outside the installation that packages are, or were, taken from.
    pub fn source_folders(&self) -> Vec<PathBuf> {
        let sites = self.sites();
        // The standard library comes before the first folder of packages.
        let added = self.path.iter().skip_while(|entry| !sites.contains(entry));
        let mut folders: Vec<PathBuf> = added
            .filter(|entry| !sites.contains(entry))
            .cloned()
            .collect();
        folders.extend(
            self.installed_folders()
                .into_iter()
                .map(|(folder, _)| folder),
        );
        folders
    }

    /// The folders of a tree's code of which a copy is installed, from the top of that tree.
    pub fn copied_code(&self, trees: &OtherTrees) -> Vec<PathBuf> {
        let mut folders = self.installed_folders();
        folders.retain(|(folder, info)| !info.editable && folder.is_dir());
        let import_root = |(folder, _): (PathBuf, DirInfo)| {
            let source = Some(folder.join("src")).filter(|source| source.is_dir());
            trees.code_path(&source.unwrap_or(folder))
        };
        folders.into_iter().filter_map(import_root).collect()
    }

    fn installed_folders(&self) -> Vec<(PathBuf, DirInfo)> {
        let installed_from = |entry: PathBuf| {
            let bytes = std::fs::read(entry.join("direct_url.json")).ok()?;
            let direct: DirectUrl = serde_json::from_slice(&bytes).ok()?;
            let folder = url::Url::parse(&direct.url).ok()?.to_file_path().ok()?;
            Some((folder, direct.dir_info))
        };
        let sites = self.sites();
        let entries = sites.iter().flat_map(|site| store::entries(site));
        entries.filter_map(installed_from).collect()
    }
}

/// The folders of installed packages in the environment at `prefix`.
pub(super) fn sites_under(prefix: &Path) -> Vec<PathBuf> {
    let versions = store::entries(&prefix.join("lib")).into_iter();
    versions
        .map(|version| version.join("site-packages"))
        .filter(|site| site.is_dir())
        .collect()
}

pub(super) fn startup_files(site: &Path) -> Vec<StartupFile> {
    let read = |path: PathBuf| {
        let name = path.file_name()?.to_str()?;
        let is_finder = name.starts_with('_') && name.ends_with(".py");
        if !is_finder && !name.ends_with(".pth") {
            return None;
        }
        let text = decode_file(&std::fs::read(&path).ok()?);
        Some(StartupFile { path, text })
    };
    store::entries(site).into_iter().filter_map(read).collect()
}

/// The packages that are links to a tree's code, each with the path of that code within the tree.
pub(super) fn linked_packages(site: &Path, trees: &OtherTrees) -> Vec<(PathBuf, PathBuf)> {
    let links = store::entries(site)
        .into_iter()
        .filter(|entry| entry.is_symlink());
    let with_code = |link: PathBuf| {
        let code = trees.code_path(&link.canonicalize().ok()?)?;
        Some((link, code))
    };
    links.filter_map(with_code).collect()
}

/// A place in the user's tree from which these folders of packages load code.
pub(super) fn editable_install(sites: &[PathBuf], trees: &OtherTrees) -> Option<PathBuf> {
    for site in sites {
        for file in startup_files(site) {
            if let Some(place) = trees.mentioned_in(&file.text) {
                return Some(place.to_owned());
            }
        }
        if let Some((link, _)) = linked_packages(site, trees).pop() {
            return link.canonicalize().ok();
        }
    }
    None
}
