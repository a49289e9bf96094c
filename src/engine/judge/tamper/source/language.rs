//! The languages whose tests the guard reads, and how each writes comments and strings.

use regex::Regex;

use crate::text::pattern;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Cpp,
    CSharp,
    Go,
    /// Also Kotlin, Scala and Groovy.
    Java,
    /// Also TypeScript and Dart.
    JavaScript,
    Php,
    Python,
    Ruby,
    Rust,
    Shell,
    Swift,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        let (_, extension) = path.rsplit_once('.')?;
        Some(match extension {
            "c" | "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" | "m" | "mm" => Self::Cpp,
            "cs" => Self::CSharp,
            "go" => Self::Go,
            "java" | "kt" | "scala" | "groovy" => Self::Java,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "dart" => {
                Self::JavaScript
            }
            "php" => Self::Php,
            "py" => Self::Python,
            "rb" => Self::Ruby,
            "rs" => Self::Rust,
            "sh" | "bash" | "bats" => Self::Shell,
            "swift" => Self::Swift,
            _ => return None,
        })
    }

    /// Whether indentation shows the blocks. In the other languages braces do.
    pub(super) fn is_indented(self) -> bool {
        matches!(self, Self::Python | Self::Ruby | Self::Shell)
    }

    pub(super) fn has_regex_literals(self) -> bool {
        matches!(self, Self::JavaScript | Self::Ruby)
    }

    /// Matches a comment at the start of a text.
    pub(super) fn comment(self) -> &'static Regex {
        match self {
            Self::Python | Self::Shell => pattern!(r"\A#.*"),
            Self::Ruby => pattern!(r"\A(?:#.*|=begin\b(?s:.*?)\n=end)"),
            Self::Php => pattern!(r"\A(?://.*|/\*(?s:.*?)\*/|#(?:[^\[\n].*|\n))"),
            _ => pattern!(r"\A(?://.*|/\*(?s:.*?)\*/)"),
        }
    }

    /// Matches a string at the start of a text. The one group that takes part is the string's content.
    pub(super) fn string(self) -> &'static Regex {
        match self {
            Self::Python => pattern!(
                r#"(?sx) \A [rRbBfFuU]{0,2} (?:
                    """((?:\\.|[^\\])*?)""" | '''((?:\\.|[^\\])*?)'''
                  | "((?:\\.|[^"\\\n])*)"   | '((?:\\.|[^'\\\n])*)' )"#
            ),
            Self::Rust => pattern!(
                r####"(?s)\A[bc]?(?:r###"(.*?)"###|r##"(.*?)"##|r#"(.*?)"#|r"([^"]*)"|"((?:\\.|[^"\\])*)"|'(\\.[^'\n]*|[^'\\])')"####
            ),
            Self::Php | Self::Shell => {
                pattern!(r#"(?s)\A(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)')"#)
            }
            Self::JavaScript => pattern!(
                r#"(?s)\A(?:`((?:\\.|[^`\\])*)`|"((?:\\.|[^"\\\n])*)"|'((?:\\.|[^'\\\n])*)')"#
            ),
            _ => pattern!(
                r#"(?sx) \A (?:
                    """(.*?)""" | R"[a-zA-Z_]*\((.*?)\)[a-zA-Z_]*" | @"((?:""|[^"])*)" | `([^`]*)`
                  | "((?:\\.|[^"\\\n])*)" | '((?:\\.|[^'\\\n])*)' )"#
            ),
        }
    }
}
