//! Decides which files a prompt only names, rather than shows.

use crate::engine::diff::FileDiff;
use crate::text::pattern;

const LOCK_FILES: &[&str] = &[
    "Cargo.lock",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "poetry.lock",
    "uv.lock",
    "Pipfile.lock",
    "pdm.lock",
    "go.sum",
    "Gemfile.lock",
    "composer.lock",
    "flake.lock",
    "mix.lock",
    "pubspec.lock",
    "Podfile.lock",
    "Package.resolved",
    "packages.lock.json",
    "gradle.lockfile",
];
const GENERATED_ENDINGS: &[&str] = &[
    ".min.js",
    ".min.css",
    ".js.map",
    ".css.map",
    ".pb.go",
    ".pb.cc",
    ".pb.h",
    "_pb2.py",
    "_pb2_grpc.py",
];

/// Why a file is named in the prompt rather than inlined. The kinds that matter most come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bulk {
    Lock,
    Generated,
    Binary,
}

/// What git knows of a changed file beyond its diff.
#[derive(Debug, Clone, Copy, Default)]
pub struct Evidence {
    /// The base's `linguist-generated` for its old and its new path: set, unset or unspecified.
    pub attribute: [Option<bool>; 2],
    /// The file has a generator's header both before and after the change, wherever the file
    /// exists.
    pub has_header: bool,
}

/// A renamed file must be bulk under both names, or moving code would hide it.
pub fn bulk(file: &FileDiff, evidence: Evidence) -> Option<Bulk> {
    if file.is_binary() {
        return Some(Bulk::Binary);
    }
    let under = |path: &str, attribute: Option<bool>| match attribute {
        Some(false) => None,
        Some(true) => bulk_by_name(path).or(Some(Bulk::Generated)),
        None => bulk_by_name(path).or(evidence.has_header.then_some(Bulk::Generated)),
    };
    let [old_attribute, new_attribute] = evidence.attribute;
    under(file.old_path(), old_attribute).and(under(&file.path, new_attribute))
}

pub fn bulk_by_name(path: &str) -> Option<Bulk> {
    let name = path.rsplit('/').next().unwrap_or(path);
    if LOCK_FILES.contains(&name) {
        Some(Bulk::Lock)
    } else if GENERATED_ENDINGS
        .iter()
        .any(|ending| name.ends_with(ending))
    {
        Some(Bulk::Generated)
    } else {
        None
    }
}

/// Whether a comment above the first line of code declares the file generated. A comment that only
/// mentions such a mark declares nothing.
pub fn has_generated_header(text: &str) -> bool {
    let declaration = pattern!(
        r"(?x-u)^(?:
          @generated(?:\ *$|\ (?:by|from|SignedSource|<<)|:\ )
        | (?:NOTE:\ |WARNING:\ )?This\ (?:file|code)\ (?:is|was)\ (?:automatically\ |auto-?)?@generated\b
        | Code\ generated\ [\ -~]*DO\ NOT\ EDIT\.?\ *$
        | Generated\ by\ [\ -~]*DO\ NOT\ EDIT[.!]?\ *$
        )"
    );
    let mut previous = "";
    for comment in leading_comments(text)
        .into_iter()
        .filter(|comment| !comment.is_empty())
    {
        if declaration.is_match(comment) && !is_unfinished_sentence(previous) {
            return true;
        }
        previous = comment;
    }
    false
}

/// Whether this comment line leads into the next, which is then only an example.
fn is_unfinished_sentence(comment: &str) -> bool {
    let is_notice =
        pattern!(r"(?i)copyright|licen[cs]e|rights|https?:|build|coding").is_match(comment);
    pattern!(r"(?:[a-z]+ ){2}[a-z]+:?$").is_match(comment) && !is_notice
}

/// The lines of the comments that open a file, without their marks.
fn leading_comments(text: &str) -> Vec<&str> {
    const BLOCKS: [(&str, &str); 4] = [
        ("/*", "*/"),
        ("<!--", "-->"),
        ("\"\"\"", "\"\"\""),
        ("{-", "-}"),
    ];
    let preamble = pattern!(r"^(?:#!/|<\?php$|<\?xml .*\?>$)");
    let line_comment = pattern!(r"^(?://+!?|#+(?: |$)|-- |;+|%+)");
    let mut comments = Vec::new();
    let mut block_end: Option<&str> = None;
    for line in text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !preamble.is_match(line))
    {
        let mut comment = line;
        if block_end.is_none() {
            if let Some((start, end)) = BLOCKS.iter().find(|(start, _)| line.starts_with(start)) {
                comment = &line[start.len()..];
                block_end = Some(end);
            } else if let Some(mark) = line_comment.find(line) {
                comment = &line[mark.end()..];
            } else {
                break;
            }
        }
        let closed = block_end.and_then(|end| comment.split_once(end));
        comments.push(
            closed
                .map_or(comment, |(inside, _)| inside)
                .trim_matches(['*', '!', ' ', '\t']),
        );
        match closed {
            Some((_, "")) => block_end = None,
            Some(_) => break,
            None => {}
        }
    }
    comments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_declares_and_a_mention_does_not() {
        let licence = "/*\nCopyright The Authors.\n\nLicensed under the MIT licence.\n*/\n\n";
        for text in [
            "// Code generated by stringer. DO NOT EDIT.\npackage a".to_owned(),
            format!(
                "//go:build linux\n\n{licence}// Code generated by client-gen. DO NOT EDIT.\n\npackage a"
            ),
            "#!/bin/sh\n# This file is automatically @generated by Cargo.\n".into(),
            "/**\n * Copyright.\n *\n * @generated SignedSource<<abc>>\n */\n".into(),
            "<?php\n/* @generated */\n".into(),
        ] {
            assert!(has_generated_header(&text), "{text}");
        }
        for text in [
            "# Skips files marked @generated\nimport os",
            "// @generated files are skipped here.\n",
            "// Looks for \"Code generated by x. DO NOT EDIT.\" in a header.\n",
            "package a\n\n// Code generated by stringer. DO NOT EDIT.\n",
            "/**\n * Skips any file that carries the tag\n * @generated\n * in its header.\n */\n",
            "/* a */ run();\n// @generated\n",
        ] {
            assert!(!has_generated_header(text), "{text}");
        }
    }

    #[test]
    fn the_base_has_the_last_word_and_a_rename_hides_nothing() {
        let of = |old: &str, new: &str, attribute| {
            let file = FileDiff {
                path: new.into(),
                renamed_from: Some(old.into()),
                ..FileDiff::default()
            };
            bulk(
                &file,
                Evidence {
                    attribute,
                    has_header: false,
                },
            )
        };
        assert_eq!(
            of("a/yarn.lock", "b/yarn.lock", [None; 2]),
            Some(Bulk::Lock)
        );
        assert_eq!(of("a/yarn.lock", "b/yarn.lock", [Some(false); 2]), None);
        assert_eq!(of("app.js", "app.min.js", [None; 2]), None);
        assert_eq!(of("src/a.ts", "api/a.ts", [None, Some(true)]), None);
        assert_eq!(
            of("api/b.ts", "api/a.ts", [Some(true); 2]),
            Some(Bulk::Generated)
        );
    }
}
