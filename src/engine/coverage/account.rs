//! Which files of a change one reviewer has covered. A review counts only if it covers them all.

use std::collections::{HashMap, HashSet};

use super::{Bulk, Part};
use crate::engine::Review;
use crate::engine::diff::{Diff, FileDiff};

/// A change's files, by how they are shown.
#[derive(Debug, Default)]
pub struct Sorted<'a> {
    pub inlined: Vec<&'a FileDiff>,
    pub named: Vec<(&'a FileDiff, Bulk)>,
    pub excluded: Vec<&'a FileDiff>,
}

impl<'a> Sorted<'a> {
    /// What is left to read after the `earlier` review. For a file that the reviewer read, that is
    /// the diff since then. For any other file, it is the whole diff.
    pub fn news(&self, earlier: &Review, since: &'a Diff) -> Vec<&'a FileDiff> {
        let skipped = earlier.skipped_files();
        let since_by_path: HashMap<&str, &FileDiff> = since
            .files
            .iter()
            .map(|file| (file.path.as_str(), file))
            .collect();
        let mut news = Vec::new();
        for file in &self.inlined {
            let newer = since_by_path.get(file.path.as_str()).copied();
            let earlier_path = newer.map_or(file.path.as_str(), FileDiff::old_path);
            if skipped.contains(earlier_path) || newer.is_some_and(FileDiff::is_binary) {
                news.push(*file);
            } else {
                news.extend(newer);
            }
        }
        // A file that is back as it is on the base has left the change, and an item may be about it.
        let in_change: HashSet<&str> = self.all().map(|file| file.path.as_str()).collect();
        let is_taken_back = |file: &&FileDiff| {
            !in_change.contains(file.path.as_str()) && !skipped.contains(file.old_path())
        };
        news.extend(since.files.iter().filter(is_taken_back));
        news
    }

    fn all(&self) -> impl Iterator<Item = &'a FileDiff> {
        let named = self.named.iter().map(|(file, _)| *file);
        self.inlined
            .iter()
            .copied()
            .chain(named)
            .chain(self.excluded.iter().copied())
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CoverageAccount {
    pub named: Vec<String>,
    pub excluded: Vec<String>,
    /// The changed files that were neither read, named nor excluded.
    pub missing: Vec<String>,
}

impl CoverageAccount {
    /// The account of a reviewer that answers these parts. `earlier` is its last review with the diff
    /// since then, if the parts rely on that review.
    pub fn of(
        change: &Diff,
        sorted: &Sorted<'_>,
        parts: &[Part],
        earlier: Option<(&Review, &Diff)>,
    ) -> Self {
        let named: Vec<String> = parts
            .iter()
            .flat_map(|part| &part.named)
            .map(|(path, _)| path.clone())
            .collect();
        let excluded: Vec<String> = sorted
            .excluded
            .iter()
            .map(|file| file.path.clone())
            .collect();
        let shown = parts.iter().flat_map(|part| &part.files);
        let mut accounted: HashSet<&str> = shown
            .chain(&named)
            .chain(&excluded)
            .map(String::as_str)
            .collect();
        if let Some((review, since)) = earlier {
            let mut unread = review.skipped_files();
            unread.extend(since.files.iter().map(|file| file.path.as_str()));
            accounted.extend(
                change
                    .files
                    .iter()
                    .map(|file| file.path.as_str())
                    .filter(|path| !unread.contains(path)),
            );
        }
        let missing = change
            .files
            .iter()
            .filter(|file| !accounted.contains(file.path.as_str()));
        Self {
            missing: missing.map(|file| file.path.clone()).collect(),
            named,
            excluded,
        }
    }
}

impl Review {
    /// The changed files whose diff its reviewer did not read.
    pub fn skipped_files(&self) -> HashSet<&str> {
        self.named_files
            .iter()
            .chain(&self.excluded_files)
            .chain(&self.unreviewed_files)
            .map(String::as_str)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::coverage::split;
    use crate::engine::diff::Change;

    #[test]
    fn a_file_that_was_skipped_is_news_and_is_missing_until_it_is_shown() {
        let change = Diff::sample(&[
            ("read.py", Change::Added, "+a"),
            ("fixed.py", Change::Added, "+whole"),
            ("skipped.py", Change::Added, "+c"),
        ]);
        let since = Diff::sample(&[("fixed.py", Change::Modified, "+fix")]);
        let earlier = Review {
            named_files: vec!["skipped.py".into()],
            ..Review::default()
        };
        let sorted = Sorted {
            inlined: change.files.iter().collect(),
            ..Sorted::default()
        };
        let missing = |files: Vec<&FileDiff>, earlier| {
            CoverageAccount::of(&change, &sorted, &split(files, &[], 1_000), earlier).missing
        };

        let news = sorted.news(&earlier, &since);
        assert_eq!(
            [&news[0].patch, &news[1].patch],
            [&since.files[0].patch, &change.files[2].patch]
        );
        assert_eq!(missing(news.clone(), Some((&earlier, &since))), [""; 0]);
        assert_eq!(
            missing(since.files.iter().collect(), Some((&earlier, &since))),
            ["skipped.py"]
        );
        assert_eq!(missing(news, None), ["read.py"]);
    }
}
