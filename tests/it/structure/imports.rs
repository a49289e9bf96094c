//! Finds which source file uses which, by following each path through its re-exports. Unit tests are left out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::support::files_under;

/// The segments of a path, such as `["engine", "rules", "next"]`.
pub type Module = Vec<String>;

const SRC: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src");

static COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^\s*//.*").unwrap());
static USE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\s*(pub(?:\([^)]*\))? )?use ([^;]+);").unwrap());
static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)\w+(?:::\w+)+").unwrap());
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m-u)^pub (?:async )?(?:struct|enum|type|trait|fn|const) (\w+)").unwrap()
});

/// Relative to `src`.
pub fn source_files() -> Vec<String> {
    let files = files_under(Path::new(SRC));
    let relative = files
        .iter()
        .map(|file| file.strip_prefix(SRC).unwrap().display().to_string());
    relative.filter(|file| file.ends_with(".rs")).collect()
}

pub struct Sources(BTreeMap<Module, File>);

#[derive(Default)]
struct File {
    /// The path behind each name that a `use` brings in.
    names: BTreeMap<String, Vec<String>>,
    /// The modules of which everything is re-exported.
    globs: Vec<Vec<String>>,
    definitions: BTreeSet<String>,
    /// Every path in the file, other than those that it only re-exports.
    used: Vec<Vec<String>>,
}

impl Sources {
    pub fn read() -> Self {
        let mut files = source_files();
        let is_for_tests = |file: &str| {
            file.contains("tests") || file.ends_with("samples.rs") || file == "fuzzing.rs"
        };
        files.retain(|file| !is_for_tests(file) && file != "main.rs" && file != "lib.rs");
        Self::of(files.iter().map(|file| {
            let name = file.trim_end_matches(".rs").trim_end_matches("/mod");
            (
                name.to_owned(),
                std::fs::read_to_string(Path::new(SRC).join(file)).unwrap(),
            )
        }))
    }

    pub fn of(files: impl IntoIterator<Item = (String, String)>) -> Self {
        let parse = |(name, text): (String, String)| {
            (
                name.split('/').map(Into::into).collect(),
                File::parse(&text),
            )
        };
        Self(files.into_iter().map(parse).collect())
    }

    /// For each file, the other files that define what it uses.
    pub fn imports(&self) -> BTreeMap<Module, BTreeSet<Module>> {
        let mut imports = BTreeMap::new();
        for (module, file) in &self.0 {
            let used = file
                .used
                .iter()
                .filter_map(|path| self.definer(module, path));
            imports.insert(module.clone(), used.filter(|used| used != module).collect());
        }
        imports
    }

    /// `None` for a path that ends at a module.
    fn definer(&self, from: &[String], path: &[String]) -> Option<Module> {
        let (first, rest) = path.split_first()?;
        let child = [from, std::slice::from_ref(first)].concat();
        match first.as_str() {
            "crate" => return self.definer(&[], rest),
            "super" => return self.definer(&from[..from.len() - 1], rest),
            "self" => return self.definer(from, rest),
            _ if self.0.contains_key(&child) => return self.definer(&child, rest),
            _ => {}
        }
        let file = self.0.get(from)?;
        if let Some(imported) = file.names.get(first) {
            // A name that stands for itself is another crate's.
            let is_foreign = imported[0] == *first;
            return if is_foreign {
                None
            } else {
                self.definer(from, &[imported, rest].concat())
            };
        }
        let mut globbed = file
            .globs
            .iter()
            .filter_map(|glob| self.definer(from, &[glob, path].concat()));
        let definer = globbed.find(|module| self.0[module].definitions.contains(first));
        Some(definer.unwrap_or_else(|| from.to_vec()))
    }
}

impl File {
    fn parse(text: &str) -> Self {
        let without_tests = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let code = COMMENT.replace_all(without_tests, "");
        let mut file = Self::default();
        for statement in USE.captures_iter(&code) {
            let is_re_export = statement.get(1).is_some();
            for entry in expand("", &statement[2]) {
                let (path, alias) = entry.split_once(" as ").unzip();
                let mut path = segments(path.unwrap_or(&entry).trim_end_matches("::self"));
                if path.pop_if(|last| last == "*").is_some() {
                    if is_re_export {
                        file.globs.push(path);
                    }
                    continue;
                }
                file.names.insert(
                    alias.unwrap_or(path.last().unwrap()).to_owned(),
                    path.clone(),
                );
                if !is_re_export {
                    file.used.push(path);
                }
            }
        }
        let body = USE.replace_all(&code, "");
        file.used
            .extend(PATH.find_iter(&body).map(|path| segments(path.as_str())));
        file.definitions = DEFINITION
            .captures_iter(&body)
            .map(|found| found[1].to_owned())
            .collect();
        file
    }
}

fn segments(path: &str) -> Vec<String> {
    path.split("::").map(Into::into).collect()
}

/// `a::{b, c::{d}}` is `a::b` and `a::c::d`.
fn expand(prefix: &str, tree: &str) -> Vec<String> {
    let Some((start, list)) = tree.trim().split_once('{') else {
        return vec![format!("{prefix}{}", tree.trim())];
    };
    let mut depth = 0;
    let is_separator = |c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    };
    let entries = list.strip_suffix('}').unwrap().split(is_separator);
    let entries = entries.filter(|entry| !entry.trim().is_empty());
    entries
        .flat_map(|entry| expand(&format!("{prefix}{start}"), entry))
        .collect()
}
