//! Shortens a long list of paths without losing an unusual path among many similar ones.

use std::collections::BTreeMap;
use std::path::Path;

use super::count;

const MOST_ENTRIES: usize = 12;

/// A short list is kept. In a long list, files with a common ending are counted, and rare endings come first.
pub fn paths_in_short<'a>(paths: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let paths: Vec<&String> = paths.into_iter().collect();
    if paths.len() <= MOST_ENTRIES {
        return paths.into_iter().cloned().collect();
    }
    let mut by_ending: BTreeMap<String, Vec<&String>> = BTreeMap::new();
    for path in paths {
        let ending = Path::new(path)
            .extension()
            .map(|ending| format!(".{}", ending.display()));
        by_ending
            .entry(ending.unwrap_or_else(|| "other".into()))
            .or_default()
            .push(path);
    }
    let mut groups: Vec<_> = by_ending.into_iter().collect();
    groups.sort_by_key(|(_, paths)| paths.len());
    let mut entries = Vec::new();
    for (ending, paths) in groups {
        if entries.len() + paths.len() <= MOST_ENTRIES {
            entries.extend(paths.into_iter().cloned());
        } else {
            entries.push(count(paths.len(), &format!("{ending} file")));
        }
    }
    entries
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_lock_file_is_not_lost_among_icons() {
        let mut paths: Vec<String> = (0..320)
            .map(|number| format!("icons/{number}.png"))
            .collect();
        paths.push("yarn.lock".into());
        assert_eq!(
            super::paths_in_short(&paths),
            ["yarn.lock", "320 .png files"]
        );
        assert_eq!(super::paths_in_short(&paths[319..]), paths[319..]);
    }
}
