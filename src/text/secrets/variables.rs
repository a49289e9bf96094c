//! Which part of a variable is a secret, and which variables a settings file holds.

use percent_encoding::percent_decode_str;

use super::shapes::url_password;
use super::strength::{is_generated, is_words};

/// A word of a name says "secret" if it ends so, as in `PGPASSWORD`.
const SECRET_ENDINGS: &[&str] = &["TOKEN", "KEY", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE"];
/// These say so only as whole words: `BYPASS` and `COMPAT` do not.
const SECRET_WORDS: &[&str] = &["PASS", "PWD", "PW", "PAT", "SALT", "PEPPER", "CREDENTIALS"];
const PUBLIC_WORDS: &[&str] = &["PUBLIC", "PUBLISHABLE"];
/// A name that ends so holds a fact about a secret.
const DESCRIBING_WORDS: &[&str] = &[
    "ARN", "CMD", "COMMAND", "DIR", "ENDPOINT", "FILE", "ID", "NAME", "PATH", "URI", "URL",
];

pub(super) fn secrets_of(name: &str, value: &str) -> Vec<String> {
    let mut secrets = passwords_within(value);
    if is_secret(name, value.trim()) {
        secrets.push(value.to_owned());
    }
    secrets
}

fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_uppercase();
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let says_secret = |word: &&str| {
        SECRET_WORDS.contains(word) || SECRET_ENDINGS.iter().any(|end| word.ends_with(end))
    };
    let Some(last) = words.last() else {
        return false;
    };
    if !words.iter().any(says_secret)
        || words.iter().any(|word| PUBLIC_WORDS.contains(word))
        || DESCRIBING_WORDS.contains(last)
        || name == "PWD"
        || name.starts_with("GIT_CONFIG_KEY_")
        || is_path(value)
        || is_reference(value)
    {
        return false;
    }
    // `SECRET_KEY_BASE` and `TOKEN_ISSUER` are named alike, so their values decide.
    says_secret(last) || is_generated(value)
}

/// One key in 64 starts with a slash too, but does not go on with the name of a folder.
fn is_path(value: &str) -> bool {
    if ["~/", "./", "../"]
        .iter()
        .any(|start| value.starts_with(start))
    {
        return true;
    }
    let Some(rest) = value.strip_prefix('/') else {
        return false;
    };
    let capitals = rest.chars().filter(char::is_ascii_uppercase).count();
    let top_folder = rest.split('/').next().unwrap_or_default();
    is_words(top_folder) && capitals * 4 <= rest.len()
}

/// `$OTHER`, `${OTHER}` or `{{ other }}`, in a file whose reader expands them.
fn is_reference(value: &str) -> bool {
    let is_template = ["${", "$(", "{{", "<%"]
        .iter()
        .any(|start| value.starts_with(start));
    is_template || value.strip_prefix('$').is_some_and(is_words)
}

/// The passwords of URLs, as written and decoded, and those of `Password=…;` and `?password=…`.
fn passwords_within(value: &str) -> Vec<String> {
    let mut written = Vec::new();
    if value.contains("://") && value.contains('@') {
        for found in url_password().captures_iter(value) {
            // `app:app` is a default, and `app` is all over the code.
            if found["secret"] != found["user"] {
                written.extend(found.name("secret").map(|part| part.as_str()));
            }
        }
    }
    for field in value.split([';', '&', '?', ' ']) {
        if let Some((name, secret)) = field.split_once('=')
            && is_secret(name, secret)
            && (is_generated(secret) || name.eq_ignore_ascii_case("password"))
        {
            written.push(secret);
        }
    }
    written.retain(|password| !is_reference(password));
    let decoded = |password| {
        percent_decode_str(password)
            .decode_utf8_lossy()
            .into_owned()
    };
    written
        .into_iter()
        .flat_map(|password| [password.to_owned(), decoded(password)])
        .collect()
}

/// The `NAME=value` and `NAME: value` lines of a file. A file of one generated word, such as Rails's
/// `master.key`, is a key.
pub(super) fn in_file(text: &str) -> Vec<(String, String)> {
    let whole = text.trim();
    let is_one_word = !whole
        .trim_end_matches('=')
        .contains(['=', ':', ' ', '\n', '.']);
    if is_one_word && is_generated(whole) {
        return vec![("KEY".into(), whole.into())];
    }
    text.lines().map(assignment).collect()
}

/// A line with no name may still hold a URL.
fn assignment(line: &str) -> (String, String) {
    let splits = [line.split_once('='), line.split_once(": ")];
    let first = splits
        .into_iter()
        .flatten()
        .min_by_key(|(name, _)| name.len());
    let (name, value) = first.unwrap_or(("", line));
    // A line that is commented out often holds the key for another environment.
    let name = name
        .trim_start_matches(['#', ' ', '\t'])
        .trim_start_matches("export ");
    let name = name.trim().trim_matches(['"', '\'']);
    let name = if name.contains(' ') { "" } else { name };
    (name.to_owned(), unquoted(value.trim()).to_owned())
}

/// What is between the quotes, or else before a comment.
fn unquoted(value: &str) -> &str {
    for quote in ['"', '\''] {
        if let Some(rest) = value.strip_prefix(quote) {
            return rest.split_once(quote).map_or(rest, |(inside, _)| inside);
        }
    }
    value.split_once(" #").map_or(value, |(before, _)| before)
}
