//! Keeps a command in a checkout of ours from running the code in the user's own tree.
//!
//! Variables and the active Python environment are redirected. Any other way there is refused.

mod leaks;
mod overlay;
mod python;
mod trees;
mod variables;

use std::path::{Path, PathBuf};

use anyhow::Result;

use self::python::Python;
use self::trees::OtherTrees;
use super::manifests::{file_name, is_manifest};
use crate::config::Settings;
use crate::engine::Sha;
use crate::error::{Failure, failure};
use crate::git::{Checkout, Mirror, Repository};
use crate::process::Environment;
use crate::process::environment::{variable, variables};
use crate::text::pattern;

/// The virtual environment that is activated for a command, if its checkout has one.
pub(super) const VENV: &str = ".venv";

pub struct Isolation {
    trees: OtherTrees,
    /// The user's Python, if checkouts need a virtual environment over it.
    python: Option<Python>,
    /// The commit tracks a link in the place of a folder of installed packages.
    has_tracked_link: bool,
}

impl Isolation {
    pub async fn find(
        repository: Option<&Repository>,
        mirror: &Mirror,
        head: &Sha,
        settings: &Settings,
    ) -> Result<Self> {
        let paths = mirror.paths(head).await?;
        let mut python = None;
        if paths.iter().any(|path| path.ends_with(".py")) {
            python = Python::ask(repository.map_or(Path::new("/"), Repository::root)).await;
        }
        let mut trees = OtherTrees::default();
        if let Some(repository) = repository {
            for root in repository.worktrees().await? {
                trees.add(root);
            }
        }
        let mut source_folders = Vec::from_iter(variable("PWD").map(PathBuf::from));
        source_folders.extend(python.iter().flat_map(Python::source_folders));
        source_folders.extend(std::env::split_paths(
            &variable("PYTHONPATH").unwrap_or_default(),
        ));
        for folder in source_folders.iter().filter(|folder| folder.is_absolute()) {
            if trees.code_path(folder).is_none()
                && let Some(root) = other_clone(folder, mirror).await
            {
                trees.add(root);
            }
            trees.add_spelling(folder);
        }
        let needs_overlay = |python: &Python| {
            settings.setup_command.is_some()
                || !python.copied_code(&trees).is_empty()
                || python::editable_install(&python.sites(), &trees).is_some()
        };
        Ok(Self {
            python: python.filter(needs_overlay),
            has_tracked_link: paths
                .iter()
                .any(|path| leaks::is_tracked_link(file_name(path))),
            trees,
        })
    }

    /// Refuses checks whose own words lead into the user's tree.
    pub fn require_contained_commands(&self, settings: &Settings) -> Result<()> {
        let checks = settings.gate_checks();
        let mut found = checks
            .iter()
            .filter_map(|check| leaks::in_command(&check.command, &self.trees));
        match found.next() {
            Some(leak) => Err(Failure::from(leak).into()),
            None => Ok(()),
        }
    }

    /// Whether there is reason to think that a checkout in `pool` may leak once it is set up.
    pub fn may_leak(&self, pool: &Path, settings: &Settings) -> bool {
        let may_link =
            |command: &String| pattern!(r"\b(ln|link|cp|rsync)\b|\.sh\b|^\./").is_match(command);
        let is_leaking =
            |folder: &PathBuf| leaks::in_node_modules(folder, &self.trees, None).is_some();
        self.has_tracked_link
            || settings.setup_command.as_ref().is_some_and(may_link)
            || leaks::outer_node_folders(pool).iter().any(is_leaking)
    }

    /// Refuses a checkout from which installed packages lead into the user's tree.
    pub async fn require_contained(&self, checkout: &Checkout) -> Result<()> {
        let mut package_folders = vec![PathBuf::new()];
        for path in checkout.paths().await? {
            if is_manifest(file_name(&path)) {
                package_folders.extend(Path::new(&path).parent().map(Path::to_owned));
            }
        }
        package_folders.dedup();
        match leaks::in_checkout(checkout.path(), &package_folders, &self.trees) {
            Some(leak) => Err(Failure::from(leak).into()),
            None => Ok(()),
        }
    }

    pub fn needs_python_environment(&self) -> bool {
        self.python.is_some()
    }

    /// Gives the checkout its Python environment. Returns whether that is new, and so lacks what was installed.
    pub async fn make_python_environment(&self, checkout: &Checkout) -> Result<bool> {
        let Some(python) = &self.python else {
            return Ok(false);
        };
        overlay::make(python, &self.trees, checkout)
            .await
            .map_err(|error| {
                failure(
                    format!(
                        "the checks need a virtual environment of their own, to test the commit and not your working tree, and {} cannot make one: {error:#}",
                        python.executable.display()
                    ),
                    "install that Python's venv module, or activate a virtual environment",
                )
            })
    }

    /// The changes to the user's variables for a command that starts in `dir`, within `checkout`.
    pub fn environment(&self, checkout: &Checkout, dir: &Path) -> Environment {
        let mut environment = Environment::default();
        let mut search_path = variable("PATH").unwrap_or_default();
        for (name, value) in variables() {
            match variables::redirected(&name, &value, &self.trees, checkout.path()) {
                Some(value) if name == "PATH" => search_path = value,
                Some(value) => {
                    environment.set(name, value);
                }
                None => {}
            }
        }
        let mut activate =
            |prefix: &Path| search_path = format!("{}/bin:{search_path}", prefix.display());
        if self.python.is_some() {
            let prefix = overlay::folder(checkout);
            activate(&prefix);
            // Without an active environment, poetry and its like choose their own, and still should.
            if variable("VIRTUAL_ENV")
                .or(variable("CONDA_PREFIX"))
                .is_some()
            {
                environment.set("VIRTUAL_ENV", prefix);
            }
        }
        let folders = dir
            .ancestors()
            .take_while(|folder| folder.starts_with(checkout.path()));
        let mut prefixes = folders.map(|folder| folder.join(VENV));
        if let Some(prefix) = prefixes.find(|prefix| prefix.join("pyvenv.cfg").is_file()) {
            activate(&prefix);
            environment.set("VIRTUAL_ENV", prefix);
        }
        if !search_path.is_empty() {
            environment.set("PATH", search_path);
        }
        // A folder that two trees share holds whichever was built or installed last.
        let is_shared =
            |name| variable(name).is_some_and(|folder| Path::new(&folder).is_absolute());
        if is_shared("UV_PROJECT_ENVIRONMENT") {
            environment.remove(&["UV_PROJECT_ENVIRONMENT"]);
        }
        if is_shared("CARGO_TARGET_DIR") {
            environment.set("CARGO_TARGET_DIR", checkout.note_file("target"));
        }
        environment
    }
}

/// The top of the repository around `folder`, if that is another clone of this project.
async fn other_clone(folder: &Path, mirror: &Mirror) -> Option<PathBuf> {
    let repository = Repository::discover(folder).await.ok()??;
    let first = repository.first_commit().await.ok()??;
    let is_same_project = mirror.has(&first).await.ok()?;
    is_same_project.then(|| repository.root().to_owned())
}
