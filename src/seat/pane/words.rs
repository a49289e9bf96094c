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
    text.lines()
        .map(str::trim)
        .filter(is_own)
        .map(|line| line.replace("**", ""))
}

/// A line that only begins with the word in backticks is talk about the marker.
fn note_of(line: &str) -> Option<&str> {
    let line = line.trim_start_matches(['#', ' ']);
    let line = line
        .strip_prefix('`')
        .and_then(|rest| rest.strip_suffix('`'))
        .filter(|inner| !inner.contains('`'))
        .unwrap_or(line);
    Some(line.strip_prefix("REVIEW_READY:")?.trim())
}

pub(super) fn marker(text: &str) -> Option<String> {
    own_lines(text)
        .filter_map(|line| note_of(&line).map(Into::into))
        .last()
}

pub(super) fn may_answer(text: &str) -> bool {
    text.contains("FIXED") || text.contains("REJECTED")
}

/// One verdict, with the words around it.
struct Statement {
    items: Vec<String>,
    /// The statement's number in a list.
    number: Option<usize>,
    stance: Stance,
    note: String,
}

/// One answer for each of the `relayed` items that got any; a later answer wins. A statement that names no item
/// means the item at its number in the list, or at its place if there is a statement for each.
pub fn answers<'a>(messages: impl Iterator<Item = &'a str>, relayed: &[ItemId]) -> Vec<Answer> {
    let mut found: Vec<Option<Answer>> = vec![None; relayed.len()];
    for statements in messages.map(statements) {
        for (place, statement) in statements.iter().enumerate() {
            let Statement {
                items,
                number,
                stance,
                note,
            } = statement;
            let is_meant = |(position, item): &(usize, &ItemId)| match number {
                _ if !items.is_empty() => items
                    .iter()
                    .any(|named| named.eq_ignore_ascii_case(item.as_str())),
                Some(number) => *number == position + 1,
                None => statements.len() == relayed.len() && place == *position,
            };
            for (position, item) in relayed.iter().enumerate().filter(is_meant) {
                found[position] = Some(Answer {
                    item: item.clone(),
                    stance: *stance,
                    note: clip(note.trim(), 2_000),
                });
            }
        }
    }
    found.into_iter().flatten().collect()
}

/// A note goes on over the following lines, up to a blank one or the marker.
fn statements(message: &str) -> Vec<Statement> {
    let mut all: Vec<Statement> = Vec::new();
    let mut goes_on = false;
    for line in own_lines(message) {
        let own: Vec<Statement> = clauses(&line).into_iter().filter_map(statement).collect();
        match all.last_mut() {
            _ if !own.is_empty() => goes_on = true,
            _ if note_of(&line).is_some() => goes_on = false,
            Some(last) if goes_on && line.is_empty() => goes_on = last.note.trim().is_empty(),
            Some(last) if goes_on => last.note += &format!("\n{line}"),
            _ => {}
        }
        all.extend(own);
    }
    all
}

/// Cuts a line before each further verdict that names its own items.
fn clauses(line: &str) -> Vec<&str> {
    let clause = pattern!(
        r"(?:(?i-u:item-[a-z0-9-]*[a-z0-9])(?:[\s:`,—–-]|and|is)*)+(?:(?i-u:not) )?(?:FIXED|REJECTED)|(?:FIXED|REJECTED)[\s:`]*(?i-u:item-)"
    );
    let is_second = |start: &usize| may_answer(&line[..*start]);
    let mut cuts = vec![0];
    let starts = clause.find_iter(line).map(|found| found.start());
    cuts.extend(starts.filter(is_second));
    cuts.push(line.len());
    cuts.windows(2)
        .map(|ends| &line[ends[0]..ends[1]])
        .collect()
}

fn statement(clause: &str) -> Option<Statement> {
    let found = pattern!(r"`?(?-u:\b)((?i-u:not (?:yet )?))?(FIXED|REJECTED)(?-u:\b)`?")
        .captures(clause)?;
    let stance = match (found.get(1), &found[2]) {
        (Some(_), _) => Stance::Remaining,
        (None, "FIXED") => Stance::Addressed,
        (None, _) => Stance::Disputed,
    };
    let verdict = found.get(0)?;
    let before = &clause[..verdict.start()];
    let after = &clause[verdict.end()..];
    let ids = pattern!(r"^(?:(?:[\s:`(\[,]|and)*(?i-u:item-[a-z0-9-]*[a-z0-9])[)\]`]*)+");
    let (named_after, note) = after.split_at(ids.find(after).map_or(0, |named| named.end()));
    let items = [before, named_after]
        .into_iter()
        .flat_map(|part| pattern!(r"(?i-u:item-[a-z0-9-]*[a-z0-9])").find_iter(part));
    Some(Statement {
        items: items.map(|id| id.as_str().to_owned()).collect(),
        number: pattern!(r"^#?([0-9]{1,4})[.):]")
            .captures(before)
            .and_then(|numbered| numbered[1].parse().ok()),
        stance,
        note: note
            .trim_start_matches([' ', ':', '—', '–', '-', '|', '.', ','])
            .trim_end_matches([' ', '|', ',', ';'])
            .into(),
    })
}
