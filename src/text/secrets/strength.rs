//! Tells a generated value from one that a person would type as a default or a sample.

/// The passwords that images and tutorials come with. They are also ordinary words of code.
const STOCK_VALUES: &str = "admin changeme changeit changethis database default development \
    example guest localhost mariadb minioadmin mongo mongodb mysecretpassword mysql pass passw0rd \
    p@ssw0rd passwd password password1 password123 placeholder postgres postgresql production pwd \
    rabbitmq redacted redis required root secret test testing token undefined username 12345678 \
    123456789";
/// Signs, in lower case, that a value was made up for a manual or a test.
const SAMPLE_SIGNS: &str = "example sample dummy placeholder change insecure your fake redacted \
    123456 abcdef";
/// Words of this length in all are a passphrase, which no code holds by chance.
const SHORTEST_PASSPHRASE: usize = 24;
const LONGEST_WORD: usize = 20;
const MOST_DIGITS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Strength {
    /// Everybody knows it, as `postgres`.
    Stock,
    /// It may be somebody's secret, and may also stand in code by chance, as `swordfish`.
    Guessable,
    Unique,
}

impl Strength {
    pub fn of(value: &str) -> Self {
        let mut stock_values = STOCK_VALUES.split(' ');
        if stock_values.any(|stock| stock.eq_ignore_ascii_case(value)) {
            Self::Stock
        } else if is_sample(value) || (is_words(value) && value.len() < SHORTEST_PASSPHRASE) {
            Self::Guessable
        } else {
            Self::Unique
        }
    }
}

/// Whether the value is neither words nor a sample.
pub(super) fn is_generated(value: &str) -> bool {
    Strength::of(value) == Strength::Unique && !is_words(value)
}

/// Whether the value says that it is made up, or repeats a character as `xxxxxx` does.
pub(super) fn is_sample(value: &str) -> bool {
    let value = value.to_ascii_lowercase();
    let mut runs = value.as_bytes().chunk_by(|left, right| left == right);
    SAMPLE_SIGNS.split(' ').any(|sign| value.contains(sign)) || runs.any(|run| run.len() >= 6)
}

/// Whether the value reads as a name or a phrase: `dev_secret`, `userToken2`, `/run/keys/db.pem`.
pub(super) fn is_words(value: &str) -> bool {
    value.split(['-', '_', '.', '/', ':', ' ']).all(is_word)
}

/// Letters in one case or in camel case, then a few digits. Either part may be missing.
fn is_word(piece: &str) -> bool {
    let letters = piece.trim_end_matches(|c: char| c.is_ascii_digit());
    if piece.len() - letters.len() > MOST_DIGITS || !letters.chars().all(char::is_alphabetic) {
        return false;
    }
    let capitals = letters.chars().filter(|c| c.is_uppercase()).count();
    let length = letters.chars().count();
    if capitals == 0 || capitals == length {
        return length <= LONGEST_WORD;
    }
    // About half of the letters in a generated value are capitals.
    capitals == 1 || capitals * 4 <= length
}
