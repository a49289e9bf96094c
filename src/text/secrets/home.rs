//! Hides the path of the user's home, which names their account.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

/// A shell expands this inside double quotes and in mid-word too, where it leaves `~` alone.
pub(super) const STAND_IN: &str = "$HOME";

/// The spellings of the home path, longest first. The default hides nothing.
#[derive(Default, Clone)]
pub struct HomePath(Vec<String>);

impl HomePath {
    pub fn new(spellings: impl IntoIterator<Item = PathBuf>) -> Self {
        // A home such as `/root` or `/app` names nobody, and is a common string in code.
        let is_personal = |path: &PathBuf| {
            path.is_absolute() && path.parent().is_some_and(|above| above != Path::new("/"))
        };
        let mut spellings: Vec<String> = spellings
            .into_iter()
            .filter(is_personal)
            .map(|path| path.to_string_lossy().trim_end_matches('/').to_owned())
            .collect();
        spellings.sort_by_key(|path| Reverse(path.len()));
        spellings.dedup();
        Self(spellings)
    }

    pub fn hide(&self, text: &str) -> String {
        self.0
            .iter()
            .fold(text.to_owned(), |text, home| replace_path(&text, home))
    }
}

fn replace_path(text: &str, home: &str) -> String {
    let mut hidden = String::with_capacity(text.len());
    let mut copied = 0;
    for (start, _) in text.match_indices(home) {
        let end = start + home.len();
        if may_precede_path(&text[..start]) && !text[end..].starts_with(is_in_name) {
            hidden += &text[copied..start];
            hidden += STAND_IN;
            copied = end;
        }
    }
    hidden + &text[copied..]
}

/// A path starts a word, or follows a flag such as `-I` or an escape such as `\n`.
fn may_precede_path(before: &str) -> bool {
    match before.strip_suffix(is_in_name) {
        Some(earlier) => earlier.ends_with(['-', '\\']),
        None => true,
    }
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}
