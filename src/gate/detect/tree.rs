//! A repository's files, as detection sees them.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use yaml_rust2::{Yaml, YamlLoader};

use crate::text::{pattern, sorted_json};

/// The loader copies what an alias names, so a few dozen nested aliases can fill the memory.
const MOST_YAML_ALIASES: usize = 24;

/// Files and listings are parsed each time that they are asked for. This bounds the work on a
/// repository that is made to keep us busy.
const MOST_BYTES_HANDED_OUT: usize = 128 << 20;

/// The names of all files, and the text of those that have been read so far.
pub struct Tree<'a> {
    pub paths: BTreeSet<&'a str>,
    pub texts: BTreeMap<String, Option<String>>,
    /// What `just` says about the justfile at the top, if it was asked.
    pub just_dump: Option<serde_json::Value>,
    wanted: RefCell<BTreeSet<String>>,
    bytes_handed_out: Cell<usize>,
}

impl<'a> Tree<'a> {
    pub fn new(paths: &'a [String]) -> Self {
        Self {
            paths: paths.iter().map(String::as_str).collect(),
            texts: BTreeMap::new(),
            just_dump: None,
            wanted: RefCell::default(),
            bytes_handed_out: Cell::new(0),
        }
    }

    pub fn has(&self, folder: &str, name: &str) -> bool {
        self.paths.contains(join(folder, name).as_str())
    }

    /// The first of these blank-separated names that the folder has.
    pub fn first_of<'n>(&self, folder: &str, names: &'n str) -> Option<&'n str> {
        names.split_whitespace().find(|name| self.has(folder, name))
    }

    /// The files at any depth below the folder, relative to it.
    pub fn below(&self, folder: &str) -> impl Iterator<Item = &'a str> {
        let prefix = join(folder, "");
        let from_prefix = self.paths.range::<str, _>((
            std::ops::Bound::Included(prefix.as_str()),
            std::ops::Bound::Unbounded,
        ));
        from_prefix.map_while(move |path| self.hand_out(path.strip_prefix(&prefix)?))
    }

    /// `None` if the file is absent, unreadable or not read yet. Asking marks it as wanted.
    pub fn file(&self, folder: &str, name: &str) -> Option<&str> {
        let path = resolve(folder, name)?;
        if let Some(text) = self.texts.get(&path) {
            return self.hand_out(text.as_deref()?);
        }
        if self.paths.contains(path.as_str()) {
            self.wanted.borrow_mut().insert(path);
        }
        None
    }

    /// Once it is, files seem to be missing, and nothing that is concluded from them holds.
    pub fn is_exhausted(&self) -> bool {
        self.bytes_handed_out.get() > MOST_BYTES_HANDED_OUT
    }

    fn hand_out<'t>(&self, text: &'t str) -> Option<&'t str> {
        if self.is_exhausted() {
            return None;
        }
        self.bytes_handed_out
            .set(self.bytes_handed_out.get() + text.len());
        Some(text)
    }

    pub fn take_wanted(&self) -> Vec<String> {
        self.wanted.take().into_iter().collect()
    }

    pub fn text(&self, folder: &str, name: &str) -> &str {
        self.file(folder, name).unwrap_or_default()
    }

    /// With sorted keys, so that their order in the file decides nothing.
    pub fn json(&self, folder: &str, name: &str) -> serde_json::Value {
        let parsed: Option<serde_json::Value> = serde_json::from_str(self.text(folder, name)).ok();
        sorted_json(&parsed)
    }

    /// As JSON, whose values can be indexed by keys that are absent.
    pub fn toml(&self, folder: &str, name: &str) -> serde_json::Value {
        let table = self.text(folder, name).parse::<toml::Table>();
        serde_json::to_value(table.unwrap_or_default()).unwrap_or_default()
    }

    pub fn yaml(&self, folder: &str, name: &str) -> Yaml {
        let text = self.text(folder, name);
        if pattern!(r"(?-u)[\s\[,]\*[\w-]").find_iter(text).count() > MOST_YAML_ALIASES {
            return Yaml::BadValue;
        }
        let mut documents = YamlLoader::load_from_str(text).unwrap_or_default();
        documents.pop().unwrap_or(Yaml::BadValue)
    }

    /// The nearest of this folder and its ancestors that has the file.
    pub fn find_up<'f>(&self, folder: &'f str, name: &str) -> Option<&'f str> {
        ancestors(folder).find(|folder| self.has(folder, name))
    }
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() {
        name.into()
    } else {
        format!("{folder}/{name}")
    }
}

/// Where a relative path leads from the folder. `None` if it leaves the repository or has a variable.
pub fn resolve(folder: &str, path: &str) -> Option<String> {
    if path.starts_with(['/', '~']) || path.contains('$') {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop()?;
            }
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

/// The folder, and each of its ancestors up to the root, which is "".
pub fn ancestors(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| {
        (!folder.is_empty()).then(|| parent(folder))
    })
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}
