//! A virtual environment for one checkout, which borrows the packages of the user's Python.
//!
//! Its editable installs lead into the checkout instead of the user's tree. What a set-up command installs goes
//! here too, so the user's environment is never pointed at a checkout of ours.

use std::collections::BTreeMap;
use std::fs::{File, Permissions};
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::python::{Python, StartupFile, linked_packages, sites_under, startup_files};
use super::trees::OtherTrees;
use crate::git::Checkout;
use crate::process::{Launch, Supervision};
use crate::store;
use crate::text::{digest, shell_quote};

/// Sorts before other `.pth` files, whose imports need the borrowed packages.
const BORROWING_FILE: &str = "0-borrowed.pth";
/// Holds the digest of what the environment was made from. It is written last.
const STAMP_FILE: &str = "made-from.json";

pub(super) fn folder(checkout: &Checkout) -> PathBuf {
    checkout.note_file("venv")
}

/// Makes the environment, unless the user's is as it was when that was last done. Returns whether it is new.
pub(super) async fn make(python: &Python, trees: &OtherTrees, checkout: &Checkout) -> Result<bool> {
    let prefix = folder(checkout);
    let files = site_files(python, trees, checkout.path());
    let scripts = scripts(python);
    let made_from = digest(&[&format!("{python:?} {files:?} {scripts:?}")]);
    let stamp = prefix.join(STAMP_FILE);
    // Without one of these parts, a command would fall through to the user's environment.
    let site = sites_under(&prefix).pop().unwrap_or_default();
    let mut parts = vec![
        prefix.join("pyvenv.cfg"),
        prefix.join("bin/python"),
        prefix.join("bin/python3"),
    ];
    parts.extend(files.keys().map(|name| site.join(name)));
    parts.extend(
        scripts
            .iter()
            .filter_map(|script| Some(prefix.join("bin").join(script.file_name()?))),
    );
    let is_current =
        store::read_json::<String>(&stamp).is_ok_and(|old| old.as_ref() == Some(&made_from));
    if is_current && parts.iter().all(|part| part.exists()) {
        return Ok(false);
    }
    store::remove_dir(&prefix)?;
    let mut launch = Launch::new(&python.executable, ["-I", "-m", "venv", "--without-pip"]);
    launch.args.push(prefix.clone().into());
    let making = launch.output(Supervision::Shim, Duration::from_secs(120), 1 << 20);
    let output = making.await?;
    ensure!(
        output.exit.success(),
        "venv {}: {}",
        output.exit,
        output.stderr.trim()
    );

    let site = sites_under(&prefix)
        .pop()
        .context("venv made no site-packages")?;
    for (name, text) in files {
        store::write(&site.join(name), text)?;
    }
    for users_site in python.sites().iter().rev() {
        for (link, code) in linked_packages(users_site, trees) {
            let own_link = site.join(link.strip_prefix(users_site)?);
            store::remove_file(&own_link)?;
            symlink(checkout.path().join(code), own_link)?;
        }
    }
    for script in scripts {
        copy_script(&script, &prefix.join("bin"))?;
    }
    store::write_json(&stamp, &made_from)?;
    Ok(true)
}

/// The files for our `site-packages`, by name.
///
/// A folder that a `.pth` file names is searched, but the `.pth` files in it are not read. So the user's are copied.
fn site_files(python: &Python, trees: &OtherTrees, checkout: &Path) -> BTreeMap<PathBuf, String> {
    let mut files = BTreeMap::new();
    let mut borrowed = String::new();
    // The checkout's code comes before an installed copy of the user's.
    for folder in python.copied_code(trees) {
        borrowed += &format!("{}\n", checkout.join(folder).display());
    }
    for site in python.sites() {
        borrowed += &format!("{}\n", site.display());
        for StartupFile { path, text } in startup_files(&site) {
            let is_pth = path.extension().is_some_and(|ending| ending == "pth");
            let text = match trees.mentioned_in(&text) {
                _ if is_pth => with_absolute_paths(&text, &site),
                Some(_) => text,
                None => continue,
            };
            let name = PathBuf::from(path.file_name().unwrap_or_default());
            files.entry(name).or_insert(trees.redirect(&text, checkout));
        }
    }
    files.insert(BORROWING_FILE.into(), borrowed);
    files
}

/// A line of a `.pth` file is a comment, an import, or a path from the file's folder.
fn with_absolute_paths(text: &str, site: &Path) -> String {
    let mut absolute = String::new();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        if line.starts_with(['#', '/'])
            || line.starts_with("import ")
            || line.starts_with("import\t")
        {
            absolute += &format!("{line}\n");
        } else if let Ok(path) = site.join(line).canonicalize() {
            absolute += &format!("{}\n", path.display());
        }
    }
    absolute
}

/// The commands, such as `pytest`, that name the user's Python as their interpreter.
fn scripts(python: &Python) -> Vec<PathBuf> {
    let interpreter = python.executable.with_file_name("python");
    let is_script = |file: &PathBuf| {
        let mut start = Vec::new();
        let reading = File::open(file).and_then(|file| file.take(512).read_to_end(&mut start));
        let start = String::from_utf8_lossy(&start);
        // uv's relocatable scripts find the interpreter beside themselves.
        let names_it =
            start.contains(&*interpreter.to_string_lossy()) || start.contains("/'python");
        reading.is_ok() && start.starts_with("#!") && names_it
    };
    let mut folders = python.script_folders.clone();
    folders.dedup();
    let files = folders.iter().flat_map(|folder| store::entries(folder));
    files
        .filter(|file| file.is_file() && !file.is_symlink())
        .filter(is_script)
        .collect()
}

/// The new first lines are a command to the shell and a string to Python. Unlike a `#!` line, they allow any path.
fn copy_script(script: &Path, own_bin: &Path) -> Result<()> {
    let copy = own_bin.join(script.file_name().unwrap_or_default());
    if copy.exists() {
        return Ok(());
    }
    let interpreter = own_bin.join("python");
    let mut text = format!(
        "#!/bin/sh\n'''exec' {} \"$0\" \"$@\"\n' '''\n",
        shell_quote(&interpreter.to_string_lossy())
    )
    .into_bytes();
    text.extend(store::read(script)?.unwrap_or_default());
    store::write(&copy, text)?;
    Ok(std::fs::set_permissions(
        copy,
        Permissions::from_mode(0o700),
    )?)
}
