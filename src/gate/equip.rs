//! Readies a checkout of ours for running tests.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::manifests::{file_name, fingerprint, is_lock_file, is_manifest};
use super::{Finished, Runner};
use crate::config::{CheckSpec, SETUP_COMMAND};
use crate::engine::CheckStatus;
use crate::git::Checkout;
use crate::store;
use crate::text::digest;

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
    let note_file = checkout.note_file("setup.json");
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
