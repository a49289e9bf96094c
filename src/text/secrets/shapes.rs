//! Secrets that are known by how they look.

use regex::{Captures, Regex};

use super::strength::{Strength, is_generated, is_sample, is_words};
use crate::text::pattern;

/// An issued token is at least this long, with its prefix. AWS's key ids are the exception.
const SHORTEST_ISSUED_TOKEN: usize = 26;
/// The shortest private key, of Ed25519, has this many characters with its first and last lines.
const SHORTEST_PRIVATE_KEY: usize = 116;

/// The tokens and private keys in `text` that cannot be anything else.
pub(super) fn credentials(text: &str) -> impl Iterator<Item = &str> {
    let matches = |shape: &'static Regex| shape.find_iter(text).map(|found| found.as_str());
    let keys = matches(private_key()).filter(|key| key.len() >= SHORTEST_PRIVATE_KEY);
    matches(token())
        .filter(|token| is_issued(token))
        .chain(keys)
}

/// Replaces those, and also what is only likely to be a secret.
pub(super) fn replace(text: &str, stand_in: &str) -> String {
    let mut text = text.to_owned();
    // Each pattern is compiled on first use, so the rare ones are behind a search for their mark.
    if text.contains("PRIVATE KEY") {
        text = replace_if(&text, private_key(), stand_in, |_| true);
    }
    text = replace_if(&text, token(), stand_in, |token| !is_class_name(token));
    if text.contains("://") {
        text = replace_if(&text, url_password(), stand_in, is_literal_password);
    }
    if text.contains(['=', ':']) {
        text = replace_if(&text, assignment(), stand_in, is_assigned_secret);
    }
    text
}

/// Tokens with a prefix of their issuer's.
fn token() -> &'static Regex {
    pattern!(
        r"(?x-u) \b(?:
            gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | gl(?:pat|rt|dt)-[\w-]{20,}
          | sk-[\w-]{20,} | hf_[A-Za-z0-9]{30,} | gsk_[A-Za-z0-9]{40,} | xai-[A-Za-z0-9]{40,}
          | AIza[\w-]{30,} | ya29\.[\w-]{20,} | GOCSPX-[\w-]{20,}
          | (?:AKIA|ASIA)[A-Z0-9]{16}\b | do[opr]_v1_[0-9a-f]{40,} | hvs\.[\w-]{24,}
          | xox[abeprs]-[\w-]{10,} | xapp-[0-9]-[\w-]{20,} | hooks\.slack\.com/services/[\w/]{30,}
          | npm_[A-Za-z0-9]{30,} | pypi-AgE[\w-]{40,} | dckr_pat_[\w-]{20,}
          | [rs]k_live_[A-Za-z0-9]{20,} | whsec_[A-Za-z0-9]{24,} | SG\.[\w-]{20,}\.[\w-]{40,}
          | AGE-SECRET-KEY-1[A-Z0-9]{50,}
          | eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]+
        )"
    )
}

/// A PEM block with a body, also where it is indented or written as strings of a program.
fn private_key() -> &'static Regex {
    pattern!(
        r#"(?x-u) -----BEGIN\ [A-Z0-9\ ]*PRIVATE\ KEY(?:\ BLOCK)?-----
        (?: (?:\s|\\[rn])* (?:Proc-Type|DEK-Info|Version|Comment):[\ -\[\]-~]* )*
        (?: (?:[\s"',+]|\\[rn])* [A-Za-z0-9+/=]{16,} )+
        (?: (?:[\s"',A-Za-z0-9+/=]|\\[rn])* -----END\ [A-Z0-9\ ]*PRIVATE\ KEY(?:\ BLOCK)?----- )?"#
    )
}

/// `SCHEME://USER:PASSWORD@`. The password runs to the last at sign, since people leave those unescaped.
pub(super) fn url_password() -> &'static Regex {
    pattern!(r#"(?-u)[A-Za-z0-9]://(?<user>[\w.~%+@-]*):(?<secret>[\w!#$%&()*+.:;=?@^|~-]+)@"#)
}

/// A name that says "secret", or an `Authorization` header, and then a value.
fn assignment() -> &'static Regex {
    pattern!(
        r#"(?x-u)
        (?: (?: (?i: pass(?:word|wd|phrase)? | pwd | secret | token | key_base
                   | (?:api|access|account|private|secret)[_-]?key )
              | _KEY )
            ["']? \ * (?:=>|:=|=|:) \ *
          | (?i: authorization ["']? :\ * ["']? (?:bearer|basic|token) ) \ + )
        (?<secret> "[!\#-~]{8,}" | '[!-&(-~]{8,}' | [\w+/=.~!@%^*-]{8,} [(\[<]? )"#
    )
}

/// Replaces the group `secret` of each match, or else the whole match, without its quotes.
fn replace_if(text: &str, shape: &Regex, stand_in: &str, is_secret: fn(&str) -> bool) -> String {
    let replace = |found: &Captures<'_>| {
        let whole = &found[0];
        let secret = found.name("secret").map_or(whole, |part| part.as_str());
        let secret = secret.trim_matches(['"', '\'']);
        match whole.rsplit_once(secret) {
            Some((before, after)) if is_secret(secret) => format!("{before}{stand_in}{after}"),
            _ => whole.to_owned(),
        }
    };
    shape.replace_all(text, replace).into_owned()
}

fn is_issued(token: &str) -> bool {
    if token.starts_with("AKIA") || token.starts_with("ASIA") {
        return !is_sample(token);
    }
    // Tests are full of signed JSON web tokens that open nothing.
    let is_web_token = token.starts_with("eyJ");
    let has_random_part = token
        .split(['-', '_', '.', '/'])
        .any(|part| part.len() >= 12 && !is_words(part));
    !is_web_token && token.len() >= SHORTEST_ISSUED_TOKEN && has_random_part && !is_sample(token)
}

/// Such as `sk-fading-circle-wrapper`, or the SSH key type `sk-ecdsa-sha2-nistp256`.
fn is_class_name(token: &str) -> bool {
    token.starts_with("sk-") && is_words(token)
}

/// Not `$PASSWORD`, `%s`, `***` or a stock password.
fn is_literal_password(password: &str) -> bool {
    let is_template = pattern!(r"(?-u)^(?:[$%]\(|(?:\$\w+|%[sv]|%\w+%|[*.]+)$)").is_match(password);
    !is_template && Strength::of(password) != Strength::Stock
}

/// Code assigns names, calls and templates to such variables far more often than it assigns secrets.
fn is_assigned_secret(value: &str) -> bool {
    let is_code = value.contains(['(', '[', '{', '<', '\\'])
        || value.starts_with(['$', '*', '=', '@', '!'])
        || value.contains("://");
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let has_letter = value.contains(|c: char| c.is_ascii_alphabetic());
    !is_code && has_digit && has_letter && !is_identifier(value) && is_generated(value)
}

/// Such as `self.oauth2Token` or `b64_key`: it has parts, and none is long enough to be generated.
fn is_identifier(value: &str) -> bool {
    let is_short_name =
        |part: &str| part.len() < 16 && part.chars().filter(char::is_ascii_digit).count() <= 3;
    value.contains(['.', '_']) && value.split(['.', '_']).all(is_short_name)
}
