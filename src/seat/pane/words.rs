//! What an implementer says in prose: that it is ready, and what became of each item.

use crate::engine::{Answer, ItemId, Stance};
use crate::text::{clip, pattern};

/// The lines that are the agent's own, and not code or a quotation, with their emphasis taken off.
fn own_lines(text: &str) -> impl Iterator<Item = String> {
    let mut is_fenced = false;
    let is_own = move |line: &&str| {
        let is_fence = line.starts_with("```") || line.starts_with("~~~");
        is_fenced ^= is_fence;
        !is_fence && !is_fenced && !line.starts_with('>')
    };
    text.lines().map(str::trim).filter(is_own).map(|line| line.replace("**", ""))
}

pub(super) fn marker(text: &str) -> Option<String> {
    own_lines(text).filter_map(|line| Some(line.strip_prefix("REVIEW_READY:")?.trim().to_owned())).last()
}

pub(super) fn may_answer(text: &str) -> bool {
    text.contains("FIXED") || text.contains("REJECTED")
}

/// One answer for each of the `relayed` items that got any; a later one wins. A line that names no item means
/// the one at its number in the list, or at its place if there is a line for each.
pub fn answers<'a>(messages: impl Iterator<Item = &'a str>, relayed: &[ItemId]) -> Vec<Answer> {
    let mut found: Vec<Option<Answer>> = vec![None; relayed.len()];
    for message in messages {
        let lines: Vec<String> = own_lines(message).filter(|line| verdict(line).is_some()).collect();
        for (place, line) in lines.iter().enumerate() {
            let Some((before, stance, after)) = verdict(line) else { continue };
            let leading = pattern!(r"(?i)^(?:[\s:`(\[,]|and|item-[a-z0-9-]*[a-z0-9]|[)\]])*")
                .find(after)
                .map_or("", |it| it.as_str());
            let named: Vec<&str> = [before, leading]
                .iter()
                .flat_map(|part| pattern!(r"(?i)item-[a-z0-9-]*[a-z0-9]").find_iter(part))
                .map(|id| id.as_str())
                .collect();
            let number = pattern!(r"^#?([0-9]{1,4})[.):]").captures(before).and_then(|it| it[1].parse::<usize>().ok());
            let places: Vec<usize> = match number {
                _ if !named.is_empty() => named
                    .iter()
                    .filter_map(|id| relayed.iter().position(|it| it.as_str().eq_ignore_ascii_case(id)))
                    .collect(),
                Some(number) => number.checked_sub(1).into_iter().collect(),
                None => (lines.len() == relayed.len()).then_some(place).into_iter().collect(),
            };
            let rest = if named.iter().any(|id| leading.contains(id)) { &after[leading.len()..] } else { after };
            let note = clip(
                rest.trim_start_matches([' ', ':', '—', '–', '-', '|', '.', ',']).trim_end_matches([' ', '|']),
                2_000,
            );
            for place in places.into_iter().filter(|place| *place < relayed.len()) {
                found[place] = Some(Answer { item: relayed[place].clone(), stance, note: note.clone() });
            }
        }
    }
    found.into_iter().flatten().collect()
}

/// The line's first verdict, with what comes before and after it.
fn verdict(line: &str) -> Option<(&str, Stance, &str)> {
    let found = pattern!(r"`?(?-u:\b)((?i:not|n't) (?i:yet )?)?(FIXED|REJECTED)(?-u:\b)`?").captures(line)?;
    let stance = match (found.get(1), &found[2]) {
        (Some(_), _) => Stance::Remaining,
        (None, "FIXED") => Stance::Addressed,
        (None, _) => Stance::Disputed,
    };
    let whole = found.get(0)?;
    Some((&line[..whole.start()], stance, &line[whole.end()..]))
}
