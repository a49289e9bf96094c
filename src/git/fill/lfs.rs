//! Replaces LFS pointers with the files that they stand for.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::sources::Level;
use crate::engine::Sha;
use crate::error::failure;
use crate::git::Mirror;
use crate::git::command::Config;
use crate::store;
use crate::text::{clip, list, pattern};

/// The LFS specification keeps a pointer below this size.
const POINTER_LIMIT: u64 = 1024;
const FETCH_SETTINGS: &str =
    r"^lfs\.(url|fetchinclude|fetchexclude|.*\.access)$|^remote\.origin\.lfsurl$";

struct Pointer {
    path: String,
    object: String,
}

pub(super) async fn is_used(mirror: &Mirror, commit: &Sha) -> Result<bool> {
    let search = mirror.git.read([
        "grep",
        "--quiet",
        "--fixed-strings",
        "filter=lfs",
        commit.as_str(),
        "--",
        ":(glob)**/.gitattributes",
    ]);
    Ok(search.answer().await?.is_some())
}

/// Returns a note if pointers are left, as they are in the user's own checkout.
pub(super) async fn fill(level: &Level<'_>) -> Result<Option<String>> {
    if !is_used(level.mirror, level.commit).await? {
        return Ok(None);
    }
    // Without the filter, each filled file would count as an edit.
    let filter = level.sources.settings(r"^filter\.lfs\.").await?;
    level.checkout.add_settings(&filter)?;
    let pointers = pointers(level).await?;
    if pointers.is_empty() {
        return Ok(None);
    }
    if filter.is_empty() {
        return Ok(Some(format!(
            "git has no LFS filter here, so these files are only pointers: {}. `git lfs install` sets it up",
            named(&pointers)
        )));
    }

    // git-lfs looks for objects beside those that a checkout borrows.
    let own_store = level.mirror.path().join("lfs");
    let users_stores = users_stores(level).await?;
    let mut lacks_objects = false;
    for pointer in &pointers {
        lacks_objects |= !copy_object(&pointer.object, &users_stores, &own_store)?;
    }
    let settings = fetch_settings(level).await?;
    let mut fetched = Ok(());
    if lacks_objects {
        fetched = fetch(level, &settings).await;
    }
    let check_out = level.checkout.git.write(["lfs", "checkout"]);
    check_out.run().await?;

    let left = self::pointers(level).await?;
    if left.is_empty() {
        return Ok(None);
    }
    let is_selective = settings.iter().any(|(key, _)| key.starts_with("lfs.fetch"));
    if is_selective && fetched.is_ok() {
        return Ok(Some(format!(
            "these LFS files are not fetched, as git's settings say: {}",
            named(&left)
        )));
    }
    let why = fetched.map_or_else(|error| format!(", and {error:#}"), |()| String::new());
    Err(failure(
        format!(
            "these LFS files cannot be filled in: {}. Your clone lacks them{why}",
            named(&left)
        ),
        "check out this change, and run `git lfs pull`",
    ))
}

fn named(pointers: &[Pointer]) -> String {
    clip(&list(pointers.iter().map(|pointer| &pointer.path)), 200)
}

async fn pointers(level: &Level<'_>) -> Result<Vec<Pointer>> {
    let listing = level
        .checkout
        .git
        .read(["ls-files", "-z", "--", ":(attr:filter=lfs)"]);
    let pointer = |path: String| {
        let object = object_of(&level.checkout.path().join(&path))?;
        Some(Pointer { path, object })
    };
    Ok(listing
        .fields()
        .await?
        .into_iter()
        .filter_map(pointer)
        .collect())
}

/// The object that this file points to, if it is a pointer.
fn object_of(file: &Path) -> Option<String> {
    let metadata = file.symlink_metadata().ok()?;
    if !metadata.is_file() || metadata.len() >= POINTER_LIMIT {
        return None;
    }
    let text = std::fs::read_to_string(file).ok()?;
    let found = pattern!(r"(?s)^version https://.*\noid sha256:([0-9a-f]{64})").captures(&text)?;
    Some(found[1].to_owned())
}

async fn users_stores(level: &Level<'_>) -> Result<Vec<PathBuf>> {
    let configured = level.sources.settings(r"^lfs\.storage$").await?;
    let folder = configured.last().map_or("lfs", |(_, folder)| folder);
    let git_dirs = level.sources.git_dirs.iter();
    Ok(git_dirs.map(|git_dir| git_dir.join(folder)).collect())
}

/// Returns whether our store has the object now.
fn copy_object(object: &str, users_stores: &[PathBuf], own_store: &Path) -> Result<bool> {
    let folder: PathBuf = ["objects", &object[..2], &object[2..4]].iter().collect();
    let own = own_store.join(&folder).join(object);
    if own.is_file() {
        return Ok(true);
    }
    let mut candidates = users_stores
        .iter()
        .map(|store| store.join(&folder).join(object));
    let Some(source) = candidates.find(|file| file.is_file()) else {
        return Ok(false);
    };
    store::create_dir(&own_store.join(&folder))?;
    // The object gets its name last, so that a kill leaves no half of one.
    let unfinished = tempfile::NamedTempFile::new_in(own_store)?;
    std::fs::copy(source, unfinished.path())?;
    unfinished.persist(own)?;
    Ok(true)
}

/// What the base's `.lfsconfig` says on where and what to fetch, and after it what the user's git says.
async fn fetch_settings(level: &Level<'_>) -> Result<Config> {
    let mut settings = Config::new();
    if let Some(base) = level.base {
        let blob = format!("{base}:.lfsconfig");
        let git = &level.mirror.git;
        settings = git.config(&["--blob", &blob], FETCH_SETTINGS).await?;
    }
    settings.extend(level.sources.settings(FETCH_SETTINGS).await?);
    Ok(settings)
}

/// Fetches in the mirror, which has no files checked out, so that the change's own `.lfsconfig` is not read.
async fn fetch(level: &Level<'_>, settings: &Config) -> Result<()> {
    let Some(origin) = &level.sources.origin else {
        anyhow::bail!("there is no remote to fetch them from");
    };
    let address = [("remote.origin.url".to_owned(), origin.url.clone())];
    let fetch = || {
        let git = &level.mirror.git;
        git.write(["lfs", "fetch", "origin", level.commit.as_str()])
            .config(settings)
            .config(&address)
    };
    origin.call(fetch).await.map(drop)
}
