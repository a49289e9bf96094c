//! The `exclude` patterns, which read as the lines of a `.gitignore`.

use anyhow::Result;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::engine::diff::{Diff, FileDiff};
use crate::error::usage;

pub struct Exclusions {
    all: Gitignore,
    /// Each pattern as the user wrote it, with a matcher of its own.
    each: Vec<(String, Gitignore)>,
}

impl Exclusions {
    pub fn new(patterns: &[String]) -> Result<Self> {
        let all = matcher(patterns)?;
        let mut each = Vec::new();
        for pattern in patterns {
            each.push((pattern.clone(), matcher(std::slice::from_ref(pattern))?));
        }
        Ok(Self { all, each })
    }

    pub fn is_empty(&self) -> bool {
        self.each.is_empty()
    }

    /// Both names of a renamed file must match, or moving code into a folder would hide it.
    pub fn matches(&self, file: &FileDiff) -> bool {
        [file.old_path(), &file.path].iter().all(|path| {
            self.all
                .matched_path_or_any_parents(path, false)
                .is_ignore()
        })
    }

    /// The patterns that hide a file of this change. Each is followed by the `!` patterns that bring a file
    /// back, since a review under the pattern alone would not have read that file.
    pub fn in_effect(&self, change: &Diff) -> Vec<String> {
        let applies = |matcher: &Gitignore| {
            change.files.iter().any(|file| {
                !matcher
                    .matched_path_or_any_parents(&file.path, false)
                    .is_none()
            })
        };
        let applying = self
            .each
            .iter()
            .filter(|(_, matcher)| applies(matcher))
            .map(|(pattern, _)| pattern);
        let (exceptions, hiding): (Vec<&String>, Vec<&String>) =
            applying.partition(|pattern| pattern.starts_with('!'));
        let exceptions: String = exceptions
            .iter()
            .map(|exception| format!(" {exception}"))
            .collect();
        hiding
            .iter()
            .map(|pattern| format!("{pattern}{exceptions}"))
            .collect()
    }
}

fn matcher(patterns: &[String]) -> Result<Gitignore> {
    let mut builder = GitignoreBuilder::new("");
    builder.allow_unclosed_class(false);
    for pattern in patterns {
        let line = match pattern.strip_prefix("./") {
            Some(rest) => format!("/{rest}"),
            None => pattern.clone(),
        };
        builder.add_line(None, &line).map_err(|error| {
            usage(
                format!("`{pattern}` is not a path pattern: {error}"),
                "write it as in .gitignore: vendor/, *.snap or docs/**/*.svg",
            )
        })?;
    }
    Ok(builder.build()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(path: &str) -> FileDiff {
        FileDiff {
            path: path.into(),
            ..FileDiff::default()
        }
    }

    #[test]
    fn patterns_read_as_in_gitignore() {
        let patterns =
            ["vendor/", "*.snap", "/docs/*.svg", "./gen", "!keep.snap"].map(String::from);
        let exclusions = Exclusions::new(&patterns).unwrap();
        for (path, matches) in [
            ("a/vendor/x.go", true),
            ("t/a.snap", true),
            ("t/keep.snap", false),
            ("docs/a.svg", true),
            ("docs/x/a.svg", false),
            ("vendors.go", false),
            ("gen/a.rs", true),
            ("src/gen/a.rs", false),
        ] {
            assert_eq!(exclusions.matches(&file(path)), matches, "{path}");
        }
        assert!(!exclusions.matches(&FileDiff {
            renamed_from: Some("src/auth.go".into()),
            ..file("vendor/auth.go")
        }));
        assert_eq!(
            exclusions.in_effect(&Diff {
                files: vec![file("a.snap")]
            }),
            ["*.snap"]
        );
        assert_eq!(
            exclusions.in_effect(&Diff {
                files: vec![file("keep.snap")]
            }),
            ["*.snap !keep.snap"]
        );
    }
}
