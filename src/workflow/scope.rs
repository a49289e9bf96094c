//! The diffs of a run, and which of their files reviewers are to read.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::config::Settings;
use crate::engine::coverage::{self, Bulk};
use crate::engine::diff::{Diff, FileDiff};
use crate::engine::{Sha, Subject};
use crate::error::usage;
use crate::git::{Mirror, is_commit_id};
use crate::report::FileView;
use crate::text::digest;

/// Patterns in the manner of `.gitignore`: one without a slash matches at any depth, and one that
/// matches a folder matches all that is in it.
pub(super) struct Patterns(Vec<(String, GlobSet)>);

impl Patterns {
    pub fn new(patterns: &[String]) -> Result<Self> {
        let compile = |pattern: &String| {
            let bare = pattern.trim_start_matches("./").trim_matches('/');
            let rooted =
                if pattern.trim_end_matches('/').contains('/') { bare.to_owned() } else { format!("**/{bare}") };
            let mut set = GlobSetBuilder::new();
            for glob in [format!("{rooted}/**"), rooted] {
                let glob = GlobBuilder::new(&glob).literal_separator(true).build();
                set.add(glob.map_err(|error| {
                    usage(
                        format!("`{pattern}` is not a path pattern: {}", error.kind()),
                        "write it as in .gitignore: vendor/, *.snap or docs/**/*.svg",
                    )
                })?);
            }
            Ok((pattern.clone(), set.build()?))
        };
        patterns.iter().map(compile).collect::<Result<_>>().map(Self)
    }

    /// Both names of a renamed file must match, or moving code into a folder would hide it.
    pub fn matches(&self, file: &FileDiff) -> bool {
        [file.old_path(), &file.path].iter().all(|path| self.0.iter().any(|(_, set)| set.is_match(path)))
    }
}

/// A diff's files, by how they are shown.
#[derive(Default)]
pub(super) struct Sorted<'a> {
    pub inlined: Vec<&'a FileDiff>,
    pub named: Vec<(&'a FileDiff, Bulk)>,
    pub excluded: Vec<&'a FileDiff>,
}

pub(super) struct Scope {
    pub mirror: Rc<Mirror>,
    exclude: Patterns,
    /// A digest of the user's.
    pub instructions: Option<String>,
    diffs: RefCell<HashMap<(Sha, Sha), Rc<Diff>>>,
    /// Kept for the whole run, since each fix is compared with all before it.
    fixes: RefCell<HashMap<(Sha, Sha), Rc<Diff>>>,
}

impl Scope {
    pub fn new(mirror: Rc<Mirror>, settings: &Settings) -> Result<Self> {
        let instructions = settings.instructions.as_ref().map(|text| digest(&[text.trim()]));
        Ok(Self {
            mirror,
            exclude: Patterns::new(&settings.exclude)?,
            instructions,
            diffs: RefCell::default(),
            fixes: RefCell::default(),
        })
    }

    pub async fn subject(&self, head: Sha, base: Sha) -> Result<Subject> {
        self.diffs.borrow_mut().retain(|(_, to), _| *to == head);
        let mut excluded = Vec::new();
        if !self.exclude.0.is_empty() {
            let change = self.diff(&base, &head).await?;
            let hides_a_file = |set: &GlobSet| change.files.iter().any(|file| set.is_match(&file.path));
            excluded
                .extend(self.exclude.0.iter().filter(|(_, set)| hides_a_file(set)).map(|(pattern, _)| pattern.clone()));
        }
        Ok(Subject { head, base: Some(base), excluded, instructions: self.instructions.clone(), ..Subject::default() })
    }

    pub async fn diff(&self, from: &Sha, to: &Sha) -> Result<Rc<Diff>> {
        let key = (from.clone(), to.clone());
        if let Some(diff) = self.diffs.borrow().get(&key) {
            return Ok(diff.clone());
        }
        let diff = Rc::new(if from == to { Diff::default() } else { self.mirror.diff(from, to).await? });
        self.diffs.borrow_mut().insert(key, diff.clone());
        Ok(diff)
    }

    /// `None` if `from` was rewritten away before this machine saw it.
    pub async fn diff_since(&self, from: &Sha, to: &Sha) -> Result<Option<Rc<Diff>>> {
        let is_known = self.diffs.borrow().contains_key(&(from.clone(), to.clone()));
        if is_known || self.has(from).await? { self.diff(from, to).await.map(Some) } else { Ok(None) }
    }

    /// `None` if either end was rewritten away before this machine saw it.
    pub async fn fix(&self, from: &Sha, to: &Sha) -> Result<Option<Rc<Diff>>> {
        let key = (from.clone(), to.clone());
        if let Some(diff) = self.fixes.borrow().get(&key) {
            return Ok(Some(diff.clone()));
        }
        let diff = if self.has(to).await? { self.diff_since(from, to).await? } else { None };
        self.fixes.borrow_mut().extend(diff.clone().map(|diff| (key, diff)));
        Ok(diff)
    }

    async fn has(&self, recorded: &Sha) -> Result<bool> {
        Ok(is_commit_id(recorded) && self.mirror.has(recorded).await?)
    }

    /// The whole change.
    pub async fn change(&self, subject: &Subject) -> Result<Rc<Diff>> {
        self.diff(base_of(subject), &subject.head).await
    }

    /// The size of the change, file by file, if it has been read.
    pub fn changed_files(&self, subject: &Subject) -> Option<Vec<FileView>> {
        let diffs = self.diffs.borrow();
        Some(diffs.get(&(subject.base.clone()?, subject.head.clone()))?.files.iter().map(FileView::from).collect())
    }

    /// `generated` are the base's `linguist-generated` patterns.
    pub fn sort<'a>(&self, diff: &'a Diff, generated: &Patterns) -> Sorted<'a> {
        let mut sorted = Sorted::default();
        for file in &diff.files {
            match coverage::bulk(file).or_else(|| generated.matches(file).then_some(Bulk::Generated)) {
                _ if self.exclude.matches(file) => sorted.excluded.push(file),
                Some(bulk) => sorted.named.push((file, bulk)),
                None => sorted.inlined.push(file),
            }
        }
        sorted
    }

    pub fn excludes(&self, file: &FileDiff) -> bool {
        self.exclude.matches(file)
    }
}

/// A subject that we observed always has a base.
pub(super) fn base_of(subject: &Subject) -> &Sha {
    subject.base.as_ref().unwrap_or(&subject.head)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_read_as_in_gitignore() {
        let patterns = Patterns::new(&["vendor/".into(), "*.snap".into(), "/docs/*.svg".into()]).unwrap();
        let file = |path: &str| FileDiff { path: path.into(), ..FileDiff::default() };
        for (path, matches) in [
            ("a/vendor/x.go", true),
            ("t/a.snap", true),
            ("docs/a.svg", true),
            ("docs/x/a.svg", false),
            ("vendors.go", false),
        ] {
            assert_eq!(patterns.matches(&file(path)), matches, "{path}");
        }
        assert!(!patterns.matches(&FileDiff { renamed_from: Some("src/auth.go".into()), ..file("vendor/auth.go") }));
    }
}
