//! Splits a shell script into its simple commands. It expands nothing.

use std::iter::Peekable;
use std::mem::take;
use std::str::Chars;

use crate::text::pattern;

#[derive(Debug, Default)]
pub struct Script {
    pub parts: Vec<Part>,
    /// Whether it has a pipe, an `||`, a redirection, a subshell or a background job.
    pub has_plumbing: bool,
}

#[derive(Debug)]
pub enum Part {
    Command(Command),
    /// A subshell, or the substitution of a command, starts or ends.
    Open,
    Close,
}

#[derive(Debug, Default)]
pub struct Command {
    /// Without their quotes. A substituted command reads as the variable `$_`.
    pub words: Vec<String>,
    /// The same words as they were typed.
    pub typed: Vec<String>,
    /// The files that its output is redirected to.
    pub outputs: Vec<String>,
    /// Whether it follows `||`.
    pub is_fallback: bool,
}

/// The name and value of `NAME=value`.
pub fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=')
        .filter(|(name, _)| pattern!("^[A-Za-z_][A-Za-z0-9_]*$").is_match(name))
}

pub fn parse(text: &str) -> Script {
    let mut parser = Parser::default();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        parser.take_in(c, &mut chars);
    }
    parser.end_command();
    while !parser.outer.is_empty() {
        parser.close();
        parser.end_command();
    }
    parser.script
}

#[derive(Default)]
struct Parser {
    script: Script,
    level: Level,
    outer: Vec<Level>,
}

/// The command being read at one depth of nesting.
#[derive(Default)]
struct Level {
    command: Command,
    word: String,
    typed: String,
    quote: Option<char>,
    /// The `<` or `>` before this word.
    redirection: Option<char>,
    in_backticks: bool,
}

impl Parser {
    fn take_in(&mut self, c: char, rest: &mut Peekable<Chars<'_>>) {
        let level = &mut self.level;
        match (level.quote, c) {
            (Some(quote), _) if quote == c => {
                level.quote = None;
                level.typed.push(c);
            }
            (Some('\''), _) => level.push(c),
            (_, '\\') => {
                if let Some(escaped) = rest.next().filter(|next| *next != '\n') {
                    level.typed.push(c);
                    level.push(escaped);
                }
            }
            (_, '`') if level.in_backticks => self.close(),
            (_, '`') => {
                self.substitute();
                self.level.in_backticks = true;
            }
            (_, '$') if rest.next_if_eq(&'(').is_some() => self.substitute(),
            (Some(_), _) => level.push(c),
            (None, '\'' | '"') => {
                level.quote = Some(c);
                level.typed.push(c);
            }
            (None, '#') if level.typed.is_empty() => {
                while rest.next_if(|next| *next != '\n').is_some() {}
            }
            (None, ' ' | '\t') => level.end_word(),
            (None, '\n' | ';') => self.end_command(),
            (None, '&') if rest.next_if_eq(&'&').is_some() => self.end_command(),
            (None, '&') if rest.peek() == Some(&'>') => {}
            (None, '&' | '|') => {
                self.end_command();
                self.script.has_plumbing = true;
                self.level.command.is_fallback = rest.next_if_eq(&'|').is_some();
            }
            (None, '<' | '>') => {
                if level.typed.chars().all(|digit| digit.is_ascii_digit()) {
                    level.word.clear();
                    level.typed.clear();
                }
                level.end_word();
                rest.next_if_eq(&'&');
                level.redirection = Some(c);
                self.script.has_plumbing = true;
            }
            (None, '(') => {
                self.end_command();
                self.open();
            }
            (None, ')') => self.close(),
            (None, _) => level.push(c),
        }
    }

    fn substitute(&mut self) {
        self.level.push('$');
        self.level.push('_');
        self.open();
    }

    fn open(&mut self) {
        self.outer.push(take(&mut self.level));
        self.script.parts.push(Part::Open);
        self.script.has_plumbing = true;
    }

    fn close(&mut self) {
        self.end_command();
        if let Some(outer) = self.outer.pop() {
            self.level = outer;
            self.script.parts.push(Part::Close);
        }
    }

    fn end_command(&mut self) {
        self.level.end_word();
        let command = &mut self.level.command;
        if !command.words.is_empty() || !command.outputs.is_empty() {
            self.script.parts.push(Part::Command(take(command)));
        }
    }
}

impl Level {
    fn push(&mut self, c: char) {
        self.word.push(c);
        self.typed.push(c);
    }

    fn end_word(&mut self) {
        if self.typed.is_empty() {
            return;
        }
        let word = take(&mut self.word);
        let typed = take(&mut self.typed);
        match self.redirection.take() {
            Some('>') => self.command.outputs.push(word),
            Some(_) => {}
            None => {
                self.command.words.push(word);
                self.command.typed.push(typed);
            }
        }
    }
}
