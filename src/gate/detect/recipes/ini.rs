//! The INI format of `tox.ini` and `setup.cfg`.

use std::collections::BTreeMap;

/// Each section's keys. A value goes on over the indented lines after it.
pub type Sections = BTreeMap<String, BTreeMap<String, String>>;

pub fn parse(text: &str) -> Sections {
    let mut sections = Sections::new();
    let mut section = "";
    let mut key = "";
    for line in text.lines() {
        let mut value = line.trim();
        if value.is_empty() || value.starts_with(['#', ';']) {
            continue;
        }
        if let Some(heading) = line.strip_prefix('[') {
            section = heading.split(']').next().unwrap_or_default();
            sections.entry(section.into()).or_default();
            continue;
        }
        if !line.starts_with([' ', '\t']) {
            let Some((name, rest)) = line.split_once('=') else {
                continue;
            };
            key = name.trim();
            value = rest.trim();
        }
        let keys = sections.entry(section.into()).or_default();
        let lines = keys.entry(key.into()).or_default();
        lines.push_str(value);
        lines.push('\n');
    }
    sections
}
