//! Groups tokens into statements, and finds the block that each statement is in.

use std::ops::RangeInclusive;

use super::language::Language;
use super::signs;
use super::token::{Placed, Token, TokenKind, tokens};
use crate::text::pattern;

/// A statement, or the heading of a block along with its annotations.
#[derive(Debug)]
pub struct Statement {
    pub tokens: Vec<Token>,
    /// The line of each token.
    pub token_lines: Vec<u32>,
    pub lines: RangeInclusive<u32>,
    /// The tokens with a space between them, and `""` for each string.
    pub shape: String,
    /// The position of the heading of the block that holds the statement.
    pub parent: Option<usize>,
    pub is_heading: bool,
}

impl Statement {
    /// Each token, and how many of the statement's brackets are open after it.
    pub fn tokens_with_depth(&self) -> impl Iterator<Item = (&Token, usize)> {
        let mut depth = 0_usize;
        self.tokens.iter().map(move |token| {
            depth += usize::from(token.opens());
            depth = depth.saturating_sub(usize::from(token.closes()));
            (token, depth)
        })
    }
}

pub fn statements(source: &str, language: Language) -> Vec<Statement> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut reader = Reader {
        language,
        indents: source.split('\n').map(indent).collect(),
        finished: Vec::new(),
        headings: Vec::new(),
        current: Vec::new(),
        brackets: 0,
        blocks: Vec::new(),
        directives: 0,
        bare_bodies: 0,
    };
    for placed in tokens(source, language) {
        reader.read(placed);
    }
    reader.finish_statement();
    reader.finished
}

/// The positions of the headings around a statement, the innermost first.
pub fn ancestors(statements: &[Statement], position: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(statements[position].parent, |at| statements[*at].parent)
}

struct Reader {
    language: Language,
    indents: Vec<usize>,
    finished: Vec<Statement>,
    /// The depth and position of each statement that a later one may turn out to be inside.
    headings: Vec<(usize, usize)>,
    current: Vec<Placed>,
    /// The brackets that are open since the innermost block began.
    brackets: usize,
    /// For each open block, the brackets that were open when it began.
    blocks: Vec<usize>,
    /// The `#if` directives that are open.
    directives: usize,
    /// How many headings such as `if (x)` have the current statement as their body, without braces.
    bare_bodies: usize,
}

impl Reader {
    fn read(&mut self, placed: Placed) {
        let token = &placed.token;
        if self.starts_bare_body(token) {
            let outer = self.bare_bodies;
            self.finish_statement();
            self.bare_bodies = outer + 1;
        } else if self.starts_statement(&placed) {
            self.finish_statement();
        }

        if token.is("{") && self.opens_block() {
            self.finish_statement();
            self.blocks.push(std::mem::take(&mut self.brackets));
        } else if token.is("}") && self.brackets == 0 && !self.language.is_indented() {
            self.finish_statement();
            self.brackets = self.blocks.pop().unwrap_or(0);
        } else if token.is(";") && self.brackets == 0 && !self.is_in_go_heading() {
            self.finish_statement();
        } else {
            self.push(placed);
        }
    }

    fn push(&mut self, placed: Placed) {
        let token = &placed.token;
        if token.opens() {
            self.brackets += 1;
        }
        if token.closes() {
            self.brackets = self.brackets.saturating_sub(1);
            // Formatters add and remove a comma or semicolon before a closing bracket.
            self.current.pop_if(|last| last.token.is_any(&[",", ";"]));
        }
        // A heredoc takes in the rest of its opening line, with any bracket that closes there.
        if token.kind == TokenKind::Text
            && token.text.starts_with(['~', '-'])
            && placed.last_line > placed.line
        {
            let opening = token.text.lines().next().unwrap_or_default();
            let closed = opening
                .matches(')')
                .count()
                .saturating_sub(opening.matches('(').count());
            self.brackets = self.brackets.saturating_sub(closed);
        }
        self.current.push(placed);
    }

    fn starts_with(&self, words: &[&str]) -> bool {
        self.current
            .first()
            .is_some_and(|first| first.token.is_any(words))
    }

    fn ends_with(&self, symbols: &[&str]) -> bool {
        self.current
            .last()
            .is_some_and(|last| last.token.is_any(symbols))
    }

    fn is_in_go_heading(&self) -> bool {
        self.language == Language::Go && self.starts_with(&["if", "else", "for", "switch"])
    }

    fn starts_bare_body(&self, token: &Token) -> bool {
        let has_bare_bodies = matches!(
            self.language,
            Language::Cpp
                | Language::CSharp
                | Language::Java
                | Language::JavaScript
                | Language::Php
        );
        has_bare_bodies
            && token.is_word()
            && self.brackets == 0
            && self.starts_with(&["if", "for", "foreach", "while"])
            && self.ends_with(&[")"])
    }

    fn starts_statement(&self, next: &Placed) -> bool {
        let Some(last) = self.current.last() else {
            return false;
        };
        if next.line == last.last_line || self.brackets > 0 {
            return false;
        }
        const OPERATORS: &[&str] = &[".", "?", "+", "&&", "||", "==", "!=", "=", "=>", "->", "\\"];
        let is_shell = self.language == Language::Shell;
        let goes_on = self.ends_with(OPERATORS) && !self.ends_with(&["?"]);
        let takes_up = next.token.is_any(OPERATORS) && !is_shell;
        let has_more_arguments = self.language == Language::Ruby && self.ends_with(&[","]);
        !(goes_on || takes_up || has_more_arguments || self.is_only_annotations())
    }

    /// Whether the statement so far is `@Name`, `@Name(…)`, `#[…]` or `[…]`, once or several times.
    fn is_only_annotations(&self) -> bool {
        let mut outermost = String::new();
        let mut depth = 0_usize;
        for Placed { token, .. } in &self.current {
            depth = depth.saturating_sub(usize::from(token.closes()));
            if depth == 0 {
                outermost += if token.is_word() { "w" } else { &token.text };
            }
            depth += usize::from(token.opens());
        }
        match self.language {
            Language::Ruby | Language::Shell | Language::Go => false,
            Language::CSharp => pattern!(r"^(\[\])+$").is_match(&outermost),
            _ => pattern!(r"^(@w([.:]w)*(\(\))?|#\[\])+$").is_match(&outermost),
        }
    }

    /// Whether a brace here opens a block of statements, as opposed to a value that belongs to this statement.
    fn opens_block(&self) -> bool {
        if self.language.is_indented() || self.ends_with(&["(", "[", "{", ",", "=", ":", "return"])
        {
            return false;
        }
        let shape = shape_of(self.current.iter().map(|placed| &placed.token));
        if signs::is_import(&shape) && !self.starts_with(&["namespace"]) {
            return false;
        }
        let keeps_its_arguments =
            self.starts_with(&["if", "for", "foreach", "@", "[", "#"]) || signs::asserts(&shape);
        self.brackets == 0 || !keeps_its_arguments
    }

    fn finish_statement(&mut self) {
        let mut placed = std::mem::take(&mut self.current);
        let bare_bodies = std::mem::take(&mut self.bare_bodies);
        // A string that stands alone in Python is documentation.
        let is_documentation = self.language == Language::Python && placed.len() == 1;
        placed.pop_if(|last| last.token.is(","));
        let says_something = placed.iter().any(|it| it.token.kind != TokenKind::Symbol);
        let (Some(first), Some(last)) = (placed.first(), placed.last()) else {
            return;
        };
        if !says_something || (is_documentation && first.token.kind == TokenKind::Text) {
            return;
        }
        let lines = first.line..=last.last_line;
        let shape = shape_of(placed.iter().map(|it| &it.token));
        if shape == "# endif" {
            self.directives = self.directives.saturating_sub(1);
            return;
        }
        let depth = if self.language.is_indented() {
            self.indents[first.line as usize - 1]
        } else {
            self.blocks.len() + self.directives + bare_bodies
        };
        self.directives += usize::from(shape.starts_with("# if"));

        while self.headings.pop_if(|(outer, _)| *outer >= depth).is_some() {}
        let parent = self.headings.last().map(|(_, position)| *position);
        if let Some(parent) = parent {
            self.finished[parent].is_heading = true;
        }
        self.headings.push((depth, self.finished.len()));
        self.finished.push(Statement {
            token_lines: placed.iter().map(|it| it.line).collect(),
            tokens: placed.into_iter().map(|it| it.token).collect(),
            lines,
            shape,
            parent,
            is_heading: false,
        });
    }
}

fn shape_of<'a>(tokens: impl Iterator<Item = &'a Token>) -> String {
    let shown = tokens.map(|token| match token.kind {
        TokenKind::Text => "\"\"",
        _ => &token.text,
    });
    shown.collect::<Vec<_>>().join(" ")
}
