//! Readies a checkout of ours for running tests.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::isolation::VENV;
use super::manifests::{file_name, fingerprint, is_lock_file, is_manifest};
use super::{Finished, Runner};
use crate::config::{CheckSpec, SETUP_COMMAND, Settings};
use crate::engine::CheckStatus;
use crate::git::Checkout;
use crate::store;
use crate::text::digest;

/// Holds the digest of the command and the dependencies with which the set-up last passed.
const SET_UP_NOTE: &str = "setup.json";

/// Copies these files from under `source` into the checkout.
pub async fn copy_files(
    checkout: &Checkout,
    source: &Path,
    files: &[PathBuf],
    note: &dyn Fn(String),
) -> Result<()> {
    for file in files {
        if !checkout.copy_in(file, &source.join(file)).await? {
            note(format!(
                "{} is not copied, since git would not ignore it in this commit",
                file.display()
            ));
        }
    }
    Ok(())
}

/// Runs the set-up command in a checkout with no edits, unless it has already passed there with the
/// same dependencies. `None` if the command did not run.
pub async fn set_up(runner: Runner<'_>, checkout: &Checkout) -> Result<Option<Finished>> {
    let Some(command) = &runner.settings.setup_command else {
        return Ok(None);
    };
    let note_file = checkout.note_file(SET_UP_NOTE);
    let inputs = digest(&[command, &dependencies(checkout).await?]);
    if store::read_json::<String>(&note_file)
        .is_ok_and(|done_for| done_for.as_ref() == Some(&inputs))
    {
        return Ok(None);
    }
    store::remove_file(&note_file)?;
    let finished = runner
        .run(
            &CheckSpec::new(SETUP_COMMAND, command),
            checkout.path(),
            Path::new(""),
        )
        .await?;
    if finished.part.status == CheckStatus::Passed {
        ignore_virtual_environments(checkout, runner.settings)?;
        if checkout.has_edits().await? {
            (runner.note)(
                "setup_command changes files that git does not ignore. They are not kept between rounds, or given to \
                 the coder; add them to .gitignore"
                    .into(),
            );
        } else {
            store::write_json(&note_file, &inputs)?;
        }
    }
    Ok(Some(finished))
}

pub fn forget_set_up(checkout: &Checkout) -> Result<()> {
    store::remove_file(&checkout.note_file(SET_UP_NOTE))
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

/// A hash of the lock files, or of the manifests if nothing is locked. It includes `.gitignore`,
/// since a change there may have let a clean-up remove what was installed.
async fn dependencies(checkout: &Checkout) -> Result<String> {
    let paths = checkout.paths().await?;
    let is_locked = paths.iter().any(|path| is_lock_file(file_name(path)));
    let lists_dependencies = if is_locked { is_lock_file } else { is_manifest };
    let matters = |name: &str| name == ".gitignore" || lists_dependencies(name);
    Ok(fingerprint(
        checkout.path(),
        paths.iter().filter(|path| matters(file_name(path))),
    ))
}
