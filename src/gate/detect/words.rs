//! Looks words up in tables that are written as text.

/// Whether a blank-separated table has the word.
pub fn listed(table: &str, word: &str) -> bool {
    table.split_whitespace().any(|entry| entry == word)
}

/// Whether a blank-separated table has any of the words.
pub fn any_listed(table: &str, words: &[String]) -> bool {
    words.iter().any(|word| listed(table, word))
}

/// Whether a blank-separated table has any part of a name such as `test:e2e` or `Publish-docs`.
pub fn names_any(table: &str, name: &str) -> bool {
    name.split(|c: char| !c.is_ascii_alphanumeric())
        .any(|part| listed(table, &part.to_ascii_lowercase()))
}

/// The entry of a comma-separated table that the command starts with, and the words after it.
pub fn strip_listed<'w>(
    table: &'static str,
    command: &'w [String],
) -> Option<(&'static str, &'w [String])> {
    table.split(',').map(str::trim).find_map(|entry| {
        let (start, rest) = command.split_at_checked(entry.split(' ').count())?;
        entry.split(' ').eq(start).then_some((entry, rest))
    })
}

/// The values that these flags have, as `--flag value` or `--flag=value`.
pub fn values_of<'w>(flags: &str, words: &'w [String]) -> Vec<&'w str> {
    let mut values = Vec::new();
    for (index, word) in words.iter().enumerate() {
        match word.split_once('=') {
            Some((flag, value)) if listed(flags, flag) => values.push(value),
            None if listed(flags, word) => values.extend(words.get(index + 1).map(String::as_str)),
            _ => {}
        }
    }
    values
}

/// The words that are neither flags nor the values of `flags_with_values`.
pub fn operands<'w>(flags_with_values: &str, words: &'w [String]) -> Vec<&'w str> {
    let mut operands = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        if listed(flags_with_values, word) {
            words.next();
        } else if !word.starts_with('-') {
            operands.push(word.as_str());
        }
    }
    operands
}

/// Whether the text names this package, and not merely one whose name contains it.
pub fn mentions(text: &str, package: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_')
        .any(|word| word.replace('_', "-").eq_ignore_ascii_case(package))
}
