//! Decides whether a new assertion says what an old one said.

use super::additions::Additions;
use crate::engine::judge::tamper::source::{Assertion, Token, TokenKind};
use crate::text::pattern;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Restated {
    /// The new assertion stands for this old one alone.
    Once,
    /// The old values have moved to a table or to a helper's arguments, so the new assertion can stand for many.
    WithParameters,
}

pub struct Comparison<'a> {
    pub old: &'a Assertion,
    pub new: &'a Assertion,
    pub additions: &'a Additions<'a>,
}

impl Comparison<'_> {
    pub fn restated(&self) -> Option<Restated> {
        self.compare(&self.old.written, &self.new.written)
            .or_else(|| self.compare(&self.old.expanded, &self.new.expanded))
    }

    fn compare(&self, mut old: &[Token], mut new: &[Token]) -> Option<Restated> {
        let mut moved_literals = Vec::new();
        let mut is_member = false;
        while let Some(token) = old.first() {
            if token.is(")") && old.len() == 1 {
                new = without_message(new);
            }
            let counterpart = new.first()?;
            if token == counterpart
                || self.additions.rewording.explains(token, counterpart)
                || self.is_same_template(token, counterpart)
            {
                old = &old[1..];
                new = &new[1..];
            } else if !is_member && self.is_replaced_variable(old, new) {
                old = after_reading(old);
                new = after_reading(new);
            } else if token.is_literal() && self.is_new_word(counterpart) {
                moved_literals.push(token);
                old = &old[1..];
                new = if old.first().is_some_and(|next| next.is(".")) {
                    &new[1..]
                } else {
                    after_reading(new)
                };
            } else {
                return None;
            }
            is_member = token.is_any(&[".", "::", "->"]);
        }
        if !without_message(new).is_empty() {
            None
        } else if moved_literals.is_empty() {
            Some(Restated::Once)
        } else {
            let has_moved = self.additions.has_statement_with(&moved_literals);
            has_moved.then_some(Restated::WithParameters)
        }
    }

    /// Whether `old` begins with a variable, and `new` with a new one. How a test comes by the result that it checks
    /// is a matter of its set-up.
    fn is_replaced_variable(&self, old: &[Token], new: &[Token]) -> bool {
        let is_variable = |tokens: &[Token]| {
            tokens[0].is_word() && !tokens.get(1).is_some_and(|next| next.is_any(&["(", "!"]))
        };
        is_variable(old) && is_variable(new) && self.is_replaced_name(&old[0].text, &new[0].text)
    }

    fn is_replaced_name(&self, old: &str, new: &str) -> bool {
        self.old.function.set_up_words.contains(old)
            && self.new.function.set_up_words.contains(new)
            && !self.old.function.words.contains(new)
    }

    /// Whether two strings differ only in the names of the variables that they interpolate.
    fn is_same_template(&self, old: &Token, new: &Token) -> bool {
        let placeholder = pattern!(r"\{([a-zA-Z_][a-zA-Z0-9_]*)");
        let mut names = placeholder
            .captures_iter(&old.text)
            .zip(placeholder.captures_iter(&new.text));
        old.kind == TokenKind::Text
            && new.kind == TokenKind::Text
            && placeholder.replace_all(&old.text, "{") == placeholder.replace_all(&new.text, "{")
            && names.all(|(old, new)| old[1] == new[1] || self.is_replaced_name(&old[1], &new[1]))
    }

    fn is_new_word(&self, token: &Token) -> bool {
        token.is_word() && !self.old.function.words.contains(&token.text)
    }
}

/// What follows a variable, and the fields or getters by which it is read.
fn after_reading(tokens: &[Token]) -> &[Token] {
    let mut rest = &tokens[1..];
    loop {
        let is_getter =
            |name: &Token| name.text.starts_with("get") || name.text.starts_with("read");
        rest = match rest {
            [dot, name, open, close, after @ ..]
                if dot.is(".") && is_getter(name) && open.is("(") && close.is(")") =>
            {
                after
            }
            [dot, name, after @ ..]
                if dot.is(".") && name.is_word() && !is_chain_of_words(after) =>
            {
                after
            }
            _ => return rest,
        };
    }
}

/// Whether the word before these tokens is a call or a matcher, such as `should`, and no field.
fn is_chain_of_words(after: &[Token]) -> bool {
    after
        .first()
        .is_some_and(|next| next.is("(") || next.is_word())
}

/// A string that follows an assertion's last argument is its message.
fn without_message(tokens: &[Token]) -> &[Token] {
    match tokens {
        [comma, text, rest @ ..] if comma.is(",") && text.kind == TokenKind::Text => rest,
        _ => tokens,
    }
}
