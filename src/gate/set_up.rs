//! Runs the set-up command in a checkout of ours, when what it made there before will not do.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::isolation::VENV;
use super::manifests::{file_name, fingerprint, is_lock_file, is_manifest};
use super::{Finished, Runner};
use crate::config::{CheckSpec, SETUP_COMMAND, Settings};
use crate::engine::{CheckStatus, Sha};
use crate::git::Checkout;
use crate::store;
use crate::text::{digest, pattern};

const NOTE: &str = "set-up.json";

/// What the set-up has done in one checkout.
#[derive(Default, Serialize, Deserialize)]
struct Note {
    command: Option<String>,
    /// The digest of what it last passed with.
    passed_with: Option<String>,
    /// The ignored paths that it built from the project's code.
    built: BTreeSet<String>,
}

impl Note {
    fn read(checkout: &Checkout) -> Self {
        let note = store::read_json(&checkout.note_file(NOTE));
        note.ok().flatten().unwrap_or_default()
    }

    fn write(&self, checkout: &Checkout) -> Result<()> {
        store::write_json(&checkout.note_file(NOTE), self)
    }
}

/// Removes what another set-up command left. That may be a link into the user's tree, through which this one would write.
pub async fn clear_other_set_up(checkout: &Checkout, settings: &Settings) -> Result<()> {
    if Note::read(checkout).command == settings.setup_command {
        return Ok(());
    }
    checkout.remove_ignored().await?;
    let note = Note {
        command: settings.setup_command.clone(),
        ..Note::default()
    };
    note.write(checkout)
}

pub fn forget(checkout: &Checkout) -> Result<()> {
    let note = Note {
        passed_with: None,
        ..Note::read(checkout)
    };
    note.write(checkout)
}

/// Runs the command in a checkout of `commit` with no edits, unless it has passed there with the same dependencies. One
/// that builds the project's code must also have passed on the same commit. `None` if the command did not run.
pub async fn run(
    runner: Runner<'_>,
    checkout: &Checkout,
    commit: &Sha,
) -> Result<Option<Finished>> {
    let Some(command) = &runner.settings.setup_command else {
        return Ok(None);
    };
    let dependencies = dependencies(checkout).await?;
    let inputs = |note: &Note| {
        let builds = !note.built.is_empty() || says_it_builds(command);
        digest(&[&dependencies, if builds { commit.as_str() } else { "" }])
    };
    let mut note = Note::read(checkout);
    if note.passed_with.take() == Some(inputs(&note)) {
        return Ok(None);
    }
    note.write(checkout)?;
    // A build that writes elsewhere, or nothing, must not leave the last commit's output in use.
    checkout.remove_ignored_among(&note.built).await?;
    let before = checkout.ignored_paths().await?;
    let check = CheckSpec::new(SETUP_COMMAND, command);
    let finished = runner.run(&check, checkout.path(), Path::new("")).await?;
    ignore_virtual_environments(checkout, runner.settings)?;
    let after = checkout.ignored_paths().await?;
    note.built.extend(
        after
            .difference(&before)
            .filter(|path| is_built(path))
            .cloned(),
    );
    if finished.part.status == CheckStatus::Passed {
        if checkout.has_edits().await? {
            (runner.note)(
                "setup_command changes files that git does not ignore. They are not kept between rounds, or given to \
                 the coder; add them to .gitignore"
                    .into(),
            );
        } else {
            note.passed_with = Some(inputs(&note));
        }
    }
    note.write(checkout)?;
    Ok(Some(finished))
}

/// Whether the command compiles the project, or installs a copy of it.
fn says_it_builds(command: &str) -> bool {
    let builds = pattern!(
        r"(?-u)(^|[\s:/])(build|compile|generate|codegen|make|cmake|tsc|maturin)(\s|:|$)|--no-editable"
    );
    let installs_a_copy = |part: &str| {
        let names_a_folder = pattern!(r#"pip[0-9]* install.*[ '"]\.(/[^ .]*)?(\[|['"]| |$)"#);
        names_a_folder.is_match(part) && !pattern!(r" (-e|--editable) ").is_match(part)
    };
    builds.is_match(command) || command.split(['&', ';', '\n']).any(installs_a_copy)
}

/// Whether an ignored path looks made from the project's code, and not installed from elsewhere.
fn is_built(path: &str) -> bool {
    let is_installed = pattern!(
        r"(^|/)(\.[^/]+|node_modules|venv|vendor|deps|__pycache__|[^/]+\.egg-info)(/|$)|version\.py$"
    );
    let is_output = pattern!(
        r"(^|/)(dist|build|lib|out|bin|es|esm|cjs|types|gen|generated)/|\.([cm]?js|tsx?|py|rb|go|c|h|so|wasm|node)$"
    );
    is_output.is_match(path) && !is_installed.is_match(path)
}

/// Python's venv module does this itself only from version 3.13.
fn ignore_virtual_environments(checkout: &Checkout, settings: &Settings) -> Result<()> {
    let checks = settings.gate_checks();
    let folders = checks.iter().map(|check| settings.folder_of(check));
    for folder in folders.chain([PathBuf::new()]) {
        let prefix = checkout.path().join(folder).join(VENV);
        let is_own = prefix.join("pyvenv.cfg").is_file() && !prefix.is_symlink();
        if is_own && !prefix.join(".gitignore").exists() {
            store::write(&prefix.join(".gitignore"), "*\n")?;
        }
    }
    Ok(())
}

/// A hash of the lock files and manifests. It includes `.gitignore`, since a change there may have let a clean-up remove
/// what was installed.
async fn dependencies(checkout: &Checkout) -> Result<String> {
    let matters = |name: &str| name == ".gitignore" || is_lock_file(name) || is_manifest(name);
    let paths = checkout.paths().await?;
    Ok(fingerprint(
        checkout.path(),
        paths.iter().filter(|path| matters(file_name(path))),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn building_is_told_from_installing() {
        for command in [
            "npm ci && npm run build",
            "uv pip install --reinstall .",
            "pip install '.[test]'",
            "make",
        ] {
            assert!(says_it_builds(command), "{command}");
        }
        for command in [
            "npm ci",
            "python3 -m venv .venv && .venv/bin/pip install -e .",
            "pip install -r ./a.txt",
        ] {
            assert!(!says_it_builds(command), "{command}");
        }
        for path in ["packages/a/dist/", "src/api_pb2.py", "src/fast.so"] {
            assert!(is_built(path), "{path}");
        }
        for path in [
            "node_modules/",
            ".venv/lib/",
            "src/a/_version.py",
            "src/a.egg-info/",
            "vendor/bin/",
        ] {
            assert!(!is_built(path), "{path}");
        }
    }
}
