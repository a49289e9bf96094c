//! Splits source code into tokens, and drops what a formatter may change: spaces, comments and the style of quotes.

use super::language::Language;
use crate::text::pattern;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum TokenKind {
    Word,
    /// A number, a truth value or a null.
    Constant,
    /// The content of a string or of a regular expression.
    Text,
    Symbol,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Token {
    pub kind: TokenKind,
    pub text: String,
}

/// A token, and where it stands.
pub struct Placed {
    pub token: Token,
    pub line: u32,
    pub last_line: u32,
}

const CONSTANTS: &[&str] = &[
    "true",
    "false",
    "True",
    "False",
    "null",
    "nil",
    "None",
    "nullptr",
    "undefined",
];

impl Token {
    pub fn new(kind: TokenKind, text: &str) -> Self {
        Self {
            kind,
            text: text.to_owned(),
        }
    }

    pub fn is_word(&self) -> bool {
        self.kind == TokenKind::Word
    }

    pub fn is_literal(&self) -> bool {
        matches!(self.kind, TokenKind::Constant | TokenKind::Text)
    }

    /// Whether the token is one of these words or symbols.
    pub fn is_any(&self, texts: &[&str]) -> bool {
        self.kind != TokenKind::Text && texts.contains(&self.text.as_str())
    }

    pub fn is(&self, text: &str) -> bool {
        self.is_any(&[text])
    }

    pub fn opens(&self) -> bool {
        self.is_any(&["(", "[", "{"])
    }

    pub fn closes(&self) -> bool {
        self.is_any(&[")", "]", "}"])
    }
}

pub fn tokens(source: &str, language: Language) -> Vec<Placed> {
    let mut tokens: Vec<Placed> = Vec::new();
    let mut line = 1;
    let mut rest = source;
    while !rest.is_empty() {
        let previous = tokens.last().map(|placed| &placed.token);
        let (length, found) = read(rest, language, previous);
        let last_line = line + rest[..length].matches('\n').count() as u32;
        tokens.extend(found.into_iter().map(|token| Placed {
            token,
            line,
            last_line,
        }));
        line = last_line;
        rest = &rest[length..];
    }
    tokens
}

/// How many bytes the next piece of the text takes, and its tokens.
fn read(text: &str, language: Language, previous: Option<&Token>) -> (usize, Vec<Token>) {
    let spaces = text.len() - text.trim_start().len();
    if spaces > 0 {
        return (spaces, Vec::new());
    }
    if let Some(comment) = language.comment().find(text) {
        return (comment.end(), annotation_in(comment.as_str()));
    }
    // Kotlin's `!!` and PHP's leading `\` come and go with types and namespaces.
    match language {
        Language::Java if text.starts_with("!!") => return (2, Vec::new()),
        Language::Php if text.starts_with('\\') => return (1, Vec::new()),
        _ => {}
    }
    let literal = string(text, language)
        .or_else(|| heredoc(text, language))
        .or_else(|| regex_literal(text, language, previous));
    if let Some((length, content)) = literal {
        // A formatter indents the lines of a long string along with the code.
        let lines: Vec<&str> = content.split('\n').map(str::trim).collect();
        let content = match lines.len() {
            1 => content.replace("\\'", "'").replace("\\\"", "\""),
            _ => lines.join("\n"),
        };
        return (length, vec![Token::new(TokenKind::Text, &content)]);
    }
    let plain = pattern!(
        r"(?sx) \A (?: [0-9][0-9a-zA-Z_]*(?:\.[0-9][0-9a-zA-Z_]*)? | [$\w]+
                     | [=!]==? | [<>:+\-*/]= | => | -> | && | \|\| | :: | . )"
    );
    let found = plain.find(text).map_or(text, |found| found.as_str());
    let token = if found.starts_with(|c: char| c.is_ascii_digit()) {
        Token::new(TokenKind::Constant, &found.replace('_', ""))
    } else if CONSTANTS.contains(&found) {
        Token::new(TokenKind::Constant, found)
    } else if found.starts_with(|c: char| c.is_alphanumeric() || c == '_' || c == '$') {
        Token::new(TokenKind::Word, found)
    } else {
        Token::new(TokenKind::Symbol, found)
    };
    (found.len(), vec![token])
}

/// Go and PHPUnit decide by comments which tests run. Such a comment reads as an annotation.
fn annotation_in(comment: &str) -> Vec<Token> {
    let name = if pattern!(r"\A//\s*(go:build|\+build) ").is_match(comment) {
        "build_constraint"
    } else if pattern!(r"(?s)\A/\*\*.*@test\s").is_match(comment) {
        "Test"
    } else {
        return Vec::new();
    };
    vec![
        Token::new(TokenKind::Symbol, "@"),
        Token::new(TokenKind::Word, name),
    ]
}

fn string(text: &str, language: Language) -> Option<(usize, &str)> {
    // Most tokens are no strings, and finding that out is much faster without groups.
    let whole = language.string().find(text)?;
    let groups = language.string().captures(whole.as_str())?;
    let content = groups.iter().skip(1).flatten().next()?;
    Some((whole.end(), content.as_str()))
}

fn heredoc(text: &str, language: Language) -> Option<(usize, &str)> {
    if !matches!(language, Language::Ruby | Language::Php | Language::Shell) {
        return None;
    }
    let opening = pattern!(r#"\A<<[<~-]?['"]?([A-Z][A-Z_]*)['"]?.*\n"#).captures(text)?;
    let start = opening[0].len();
    let mut end = start;
    for line in text[start..].split_inclusive('\n') {
        if let Some(after) = line.trim_start().strip_prefix(&opening[1]) {
            // The content begins with the rest of the opening line, which may close a bracket.
            let length = end + line.len() - after.len();
            return Some((length, &text[2..end]));
        }
        end += line.len();
    }
    None
}

fn regex_literal<'a>(
    text: &'a str,
    language: Language,
    previous: Option<&Token>,
) -> Option<(usize, &'a str)> {
    let expects_value = previous?.is_any(&["(", "[", ",", "=", ":", "!", "~", "&&", "||", "=>"]);
    if !language.has_regex_literals() || !expects_value {
        return None;
    }
    let found = pattern!(r"\A/(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\\[\n])+/[a-z]*").find(text)?;
    Some((found.end(), found.as_str()))
}
