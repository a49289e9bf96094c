//! Checks out each submodule at the commit that is pinned, from a mirror of its own.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use anyhow::Result;

use super::lfs;
use super::refs::RefCopies;
use super::sources::{Level, Sources};
use crate::engine::Sha;
use crate::error::failure;
use crate::git::command::Config;
use crate::git::{Checkout, Leftovers, Mirror, Remote};
use crate::store;
use crate::text::shell_quote;

const FILE: &str = ".gitmodules";
const KEYS: &str = r"^submodule\..*\.(path|url|update|active)$";

/// What a `.gitmodules` file, or the user's git, says of one submodule.
#[derive(Default)]
struct Declaration {
    path: String,
    url: Option<String>,
    /// `None` if nothing is said either way.
    is_wanted: Option<bool>,
}

struct Submodule {
    name: String,
    path: String,
    commit: Sha,
    commit_on_base: Option<Sha>,
    trusted_url: Option<String>,
    is_wanted: bool,
}

pub(super) async fn are_declared(mirror: &Mirror, commit: &Sha) -> Result<bool> {
    let names = mirror.top_level(commit).await?;
    Ok(names.iter().any(|name| name == FILE))
}

/// Fills one repository and all that are nested in it.
pub(super) async fn fill_with_lfs(level: &Level<'_>) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let mut first_error = None;
    for submodule in list(level).await? {
        let folder = level.checkout.path().join(&submodule.path);
        if !submodule.is_wanted {
            empty(&folder)?;
            notes.push(format!(
                "the submodule {} is left empty, as git's settings say",
                submodule.path
            ));
            continue;
        }
        match check_out(level, &submodule, &folder).await {
            Ok(nested_notes) => notes.extend(nested_notes),
            Err(error) => {
                // Left at another commit, the submodule would be tested, or committed as a change.
                empty(&folder)?;
                first_error.get_or_insert(error);
            }
        }
    }
    if let Some(error) = first_error {
        return Err(error);
    }
    notes.extend(lfs::fill(level).await?);
    Ok(notes)
}

fn empty(folder: &Path) -> Result<()> {
    store::remove_dir(folder)?;
    store::create_dir(folder)
}

async fn list(level: &Level<'_>) -> Result<Vec<Submodule>> {
    let at_head = declared(level.mirror, Some(level.commit)).await?;
    let on_base = declared(level.mirror, level.base).await?;
    if at_head.is_empty() && on_base.is_empty() {
        return Ok(Vec::new());
    }
    let users = by_name(level.sources.settings(KEYS).await?);
    let mut pinned_on_base = BTreeMap::new();
    if let Some(base) = level.base {
        pinned_on_base = pinned(level.mirror, base).await?;
    }
    let mut submodules = Vec::new();
    for (path, commit) in pinned(level.mirror, level.commit).await? {
        // The base's declaration counts too, so that a change cannot leave a submodule empty by removing its own.
        let mut declarations = on_base.iter().chain(&at_head);
        let Some((name, _)) = declarations.find(|(_, declaration)| declaration.path == path) else {
            continue;
        };
        let trusted: Vec<&Declaration> = users
            .get(name)
            .into_iter()
            .chain(on_base.get(name))
            .collect();
        let path_on_base = on_base.get(name).map(|declaration| &declaration.path);
        submodules.push(Submodule {
            name: name.clone(),
            commit_on_base: path_on_base.and_then(|path| pinned_on_base.get(path).cloned()),
            trusted_url: trusted.iter().find_map(|said| said.url.clone()),
            is_wanted: trusted.iter().all(|said| said.is_wanted != Some(false)),
            path,
            commit,
        });
    }
    Ok(submodules)
}

async fn declared(mirror: &Mirror, commit: Option<&Sha>) -> Result<BTreeMap<String, Declaration>> {
    match commit {
        Some(commit) if are_declared(mirror, commit).await? => {
            let blob = format!("{commit}:{FILE}");
            Ok(by_name(mirror.git.config(&["--blob", &blob], KEYS).await?))
        }
        _ => Ok(BTreeMap::new()),
    }
}

fn by_name(settings: Config) -> BTreeMap<String, Declaration> {
    let mut declarations: BTreeMap<String, Declaration> = BTreeMap::new();
    for (key, value) in settings {
        let Some((name, field)) = key.trim_start_matches("submodule.").rsplit_once('.') else {
            continue;
        };
        let declaration = declarations.entry(name.to_owned()).or_default();
        match (field, value.as_str()) {
            ("path", _) => declaration.path = value.trim_end_matches('/').to_owned(),
            ("url", _) => declaration.url = Some(value),
            ("update", "none") | ("active", "false") => declaration.is_wanted = Some(false),
            _ => {}
        }
    }
    declarations
}

/// The commit of each submodule, by path.
async fn pinned(mirror: &Mirror, commit: &Sha) -> Result<BTreeMap<String, Sha>> {
    let listing = mirror.git.read(["ls-tree", "-r", "-z", commit.as_str()]);
    let entries = listing.fields().await?;
    let links = entries
        .iter()
        .filter_map(|entry| entry.strip_prefix("160000 commit ")?.split_once('\t'));
    Ok(links
        .map(|(commit, path)| (path.to_owned(), Sha::new(commit)))
        .collect())
}

async fn check_out(
    parent: &Level<'_>,
    submodule: &Submodule,
    folder: &Path,
) -> Result<Vec<String>> {
    let Submodule {
        name, path, commit, ..
    } = submodule;
    // The name becomes part of a path in the user's git folder.
    let mut parts = Path::new(name).components();
    if !parts.all(|part| matches!(part, Component::Normal(_))) {
        return Err(failure(
            format!("the submodule {path} has the name `{name}`, which git refuses"),
            format!("rename it in {FILE}"),
        ));
    }
    let url = submodule.trusted_url.as_deref();
    let sources = parent.sources.of_submodule(name, path, url);
    let home = Mirror::submodules_in(parent.mirror.home()).join(store::folder_name(name, &[name]));
    let mirror = Mirror::open(&home, None).await?;
    if let Err(error) = obtain(&mirror, commit, &sources).await {
        let quoted = shell_quote(path);
        let key = format!("submodule.{name}.update");
        return Err(failure(
            format!(
                "the submodule {path} cannot be filled in: your clone lacks its commit {}, and {error:#}",
                commit.short()
            ),
            format!(
                "check out this change, and run `git submodule update --init --recursive -- {quoted}`; if the tests do not need the submodule, `git config {} none`",
                shell_quote(&key)
            ),
        ));
    }
    let checkout = Checkout::at(folder);
    checkout
        .reset(&mirror, commit, &[], Leftovers::KeepIgnored)
        .await?;
    // Without its tags a submodule is still of use.
    if let Some(git_dir) = sources.git_dirs.first() {
        let _ = mirror.fetch_tags(&Remote::local(git_dir)).await;
    }
    checkout.set_refs(&RefCopies::tags_of(&mirror).await?)?;
    let mut base = submodule.commit_on_base.as_ref();
    if let Some(on_base) = base
        && obtain(&mirror, on_base, &sources).await.is_err()
    {
        base = None;
    }
    let level = Level {
        checkout: &checkout,
        mirror: &mirror,
        commit,
        base,
        sources: &sources,
    };
    Box::pin(fill_with_lfs(&level)).await
}

/// Brings a commit into the submodule's mirror.
async fn obtain(mirror: &Mirror, commit: &Sha, sources: &Sources) -> Result<()> {
    // A ref is written last, so it shows that an earlier fetch was not cut short.
    let own_ref = format!("refs/pinned/{commit}");
    if mirror.commit(&own_ref).await?.is_some() {
        return Ok(());
    }
    let by_id = [(commit.as_str(), own_ref.as_str())];
    for git_dir in &sources.git_dirs {
        if mirror.fetch(&Remote::local(git_dir), &by_id).await.is_ok() {
            return Ok(());
        }
    }
    let Some(origin) = &sources.origin else {
        anyhow::bail!("only the change gives an address for it, which is not trusted");
    };
    if mirror.fetch(origin, &by_id).await.is_ok() {
        return Ok(());
    }
    // Some servers hand out only what a ref names.
    let everything = [
        ("refs/heads/*", "refs/heads/*"),
        ("refs/tags/*", "refs/tags/*"),
    ];
    mirror.fetch(origin, &everything).await?;
    anyhow::ensure!(mirror.has(commit).await?, "so does its usual address");
    Ok(())
}
