//! When two texts count as the same.

/// Two texts say the same if they are equal once case and whitespace are folded.
pub(super) fn folded(text: &str) -> String {
    crate::text::one_line(text).to_lowercase()
}

/// The first of each group of texts that say the same.
pub(super) fn distinct<'a>(texts: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    texts
        .into_iter()
        .filter(|text| seen.insert(folded(text)))
        .cloned()
        .collect()
}
