//! Splits lines of code into pieces, each with the kind of its syntax.

use std::sync::LazyLock;

use serde::Serialize;
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

/// The scopes that get a colour. An earlier one wins.
static KINDS: LazyLock<Vec<(Scope, Kind)>> = LazyLock::new(|| {
    let kinds = [
        ("comment", Kind::Comment),
        ("string", Kind::String),
        ("constant", Kind::Constant),
        ("keyword.operator", Kind::Plain),
        ("keyword", Kind::Keyword),
        ("storage", Kind::Keyword),
        ("entity.name", Kind::Name),
        ("support", Kind::Name),
    ];
    let scoped = kinds
        .into_iter()
        .filter_map(|(name, kind)| Some((Scope::new(name).ok()?, kind)));
    scoped.collect()
});

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Plain,
    Comment,
    String,
    Constant,
    Keyword,
    Name,
}

pub type Piece = (Kind, String);

/// Reads one stretch of a file, line by line.
pub struct Highlighter {
    state: ParseState,
    stack: ScopeStack,
}

impl Highlighter {
    /// `None` for a language that the library lacks.
    pub fn for_file(path: &str) -> Option<Self> {
        Some(Self {
            state: ParseState::new(syntax_of(path)?),
            stack: ScopeStack::new(),
        })
    }

    pub fn pieces(&mut self, line: &str) -> Option<Vec<Piece>> {
        let line = format!("{line}\n");
        let operations = self.state.parse_line(&line, &SYNTAXES).ok()?;
        let mut pieces: Vec<Piece> = Vec::new();
        for (text, operation) in ScopeRegionIterator::new(&operations, &line) {
            self.stack.apply(operation).ok()?;
            let text = text.trim_end_matches('\n');
            let kind = self.kind();
            match pieces.last_mut() {
                _ if text.is_empty() => {}
                Some((last, earlier)) if *last == kind => *earlier += text,
                _ => pieces.push((kind, text.to_owned())),
            }
        }
        Some(pieces)
    }

    fn kind(&self) -> Kind {
        let is_in = |wanted: Scope| {
            self.stack
                .as_slice()
                .iter()
                .any(|scope| wanted.is_prefix_of(*scope))
        };
        let found = KINDS.iter().find(|(scope, _)| is_in(*scope));
        found.map_or(Kind::Plain, |(_, kind)| *kind)
    }
}

fn syntax_of(path: &str) -> Option<&'static SyntaxReference> {
    // The library lacks these languages, and has a close relative of each.
    let extension = match path.rsplit(['.', '/']).next()? {
        "ts" | "tsx" | "mts" | "jsx" | "mjs" | "cjs" => "js",
        "kt" | "kts" | "swift" => "scala",
        "toml" => "properties",
        other => other,
    };
    SYNTAXES.find_syntax_by_extension(extension)
}
