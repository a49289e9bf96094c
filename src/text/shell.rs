//! Words as a shell reads them.

use std::path::{Path, PathBuf};

/// The word in a form that any shell reads back unchanged.
pub fn shell_quote(word: &str) -> String {
    let quoted = shell_words::quote(word);
    // That library quotes for POSIX shells. bash and zsh also expand braces and `!`.
    if quoted == word && word.contains(['{', '}', '!']) {
        return format!("'{word}'");
    }
    quoted.into_owned()
}

pub fn shell_join(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quoted: Vec<String> = words
        .into_iter()
        .map(|word| shell_quote(word.as_ref()))
        .collect();
    quoted.join(" ")
}

/// The path with the home folder in the place of a leading `~`.
pub fn with_home(path: &Path) -> PathBuf {
    match path.strip_prefix("~").ok().zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => path.to_owned(),
    }
}
