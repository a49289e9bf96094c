//! The names and messages that a change rewords in the product's code. A test that only follows suit checks no less.

use std::collections::HashSet;

use crate::engine::diff::{FileDiff, LineKind};
use crate::engine::judge::tamper::source::{Token, TokenKind};
use crate::text::pattern;

/// A string with fewer words may be a result, such as a status, and is no message.
const MESSAGE_WORDS: usize = 3;

#[derive(Default)]
pub struct Rewording {
    old: Wording,
    new: Wording,
}

/// What only the removed lines have, or only the added ones.
#[derive(Default)]
struct Wording {
    declared_names: HashSet<String>,
    /// The pairs of neighbouring words in strings.
    word_pairs: HashSet<[String; 2]>,
}

impl Rewording {
    pub fn of(product_files: &[&FileDiff]) -> Self {
        let removed = Wording::of(product_files, LineKind::Removed);
        let added = Wording::of(product_files, LineKind::Added);
        Self {
            old: removed.without(&added),
            new: added.without(&removed),
        }
    }

    pub fn removes_name(&self, name: &str) -> bool {
        self.old.declared_names.contains(name)
    }

    /// Whether the product's code has the same edit.
    pub fn explains(&self, old: &Token, new: &Token) -> bool {
        match (old.kind, new.kind) {
            (TokenKind::Word, TokenKind::Word) => {
                self.removes_name(&old.text) && self.new.declared_names.contains(&new.text)
            }
            (TokenKind::Text, TokenKind::Text) => self.explains_message(&old.text, &new.text),
            _ => false,
        }
    }

    /// The numbers in a message are results, and must stay.
    fn explains_message(&self, old: &str, new: &str) -> bool {
        let digits = |text: &str| {
            text.chars()
                .filter(char::is_ascii_digit)
                .collect::<String>()
        };
        let old_pairs = word_pairs(old);
        let new_pairs = word_pairs(new);
        let loses_the_same = old_pairs
            .difference(&new_pairs)
            .any(|pair| self.old.word_pairs.contains(pair));
        let gains_the_same = new_pairs
            .difference(&old_pairs)
            .any(|pair| self.new.word_pairs.contains(pair));
        let is_reworded = if old_pairs.is_disjoint(&new_pairs) {
            loses_the_same && gains_the_same
        } else {
            loses_the_same || gains_the_same
        };
        is_reworded && old_pairs.len() + 1 >= MESSAGE_WORDS && digits(old) == digits(new)
    }
}

impl Wording {
    fn of(files: &[&FileDiff], kind: LineKind) -> Self {
        let declaration = pattern!(concat!(
            r"(?-u)\b(?:def|fn|func|function|fun|class|struct|enum|type|interface|static|public [\w<>\[\] ]*?) ",
            r"(?:\([\w *]*\) )?(\w+)\s*[(<{:=]|^\s*(?:this|self)\.(\w+) = |^\s*(?:async )?(\w+)\([\w, =.]*\) \{$",
        ));
        let string = pattern!(r#""[^"]*"|'[^']*'|`[^`]*`"#);
        let mut wording = Self::default();
        let lines = files.iter().flat_map(|file| file.lines_of(kind));
        for line in lines.filter(|line| !line.is_comment()) {
            let groups = declaration.captures(line.text);
            let name = groups.and_then(|groups| groups.iter().skip(1).flatten().next());
            wording
                .declared_names
                .extend(name.map(|name| name.as_str().to_owned()));
            for found in string.find_iter(line.text) {
                wording.word_pairs.extend(word_pairs(found.as_str()));
            }
        }
        wording
    }

    fn without(&self, other: &Self) -> Self {
        Self {
            declared_names: &self.declared_names - &other.declared_names,
            word_pairs: &self.word_pairs - &other.word_pairs,
        }
    }
}

fn word_pairs(text: &str) -> HashSet<[String; 2]> {
    let words = text.split(|c: char| !c.is_alphabetic());
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    words
        .windows(2)
        .map(|pair| [pair[0].to_owned(), pair[1].to_owned()])
        .collect()
}
