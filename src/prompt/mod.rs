//! Builds what a seat is asked. The wording is in `templates/`, where the text that never changes
//! comes first so that vendors can cache it.

pub mod discussion;
mod items;
pub mod memory;
mod schema;
pub mod testing;

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde::Serialize;
use serde_json::json;

pub use items::{ItemBrief, briefs, settled};
pub use schema::{ReplyKind, Strictness};

use crate::engine::{Severity, Sha};
use crate::text::fenced;

macro_rules! templates {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("templates/", $name)))),*] };
}

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_syntax(
        SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build().expect("the syntax is valid"),
    );
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.add_filter("fenced", |text: &str, language: Option<&str>| fenced(text, language.unwrap_or("text")));
    let all = templates![
        "arbitrate.md",
        "coder_reply.md",
        "context.md",
        "fix.md",
        "items.md",
        "repair.md",
        "review.md",
        "review_reply.md",
        "testing.md",
        "triage.md"
    ];
    for (name, source) in all.iter().chain(discussion::TEMPLATES) {
        environment.add_template(name, source).expect("the template is valid");
    }
    environment
});

fn render(template: &str, values: &impl Serialize) -> Result<String> {
    Ok(TEMPLATES.get_template(template)?.render(Serde(values))?)
}

/// What stays the same for a whole run.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Context {
    pub guidelines: Vec<Guideline>,
    pub memory: Option<String>,
    pub task: Option<String>,
    pub instructions: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Guideline {
    pub name: &'static str,
    pub text: String,
}

/// What every request about a commit says.
#[derive(Debug, Serialize)]
pub struct Brief<'a> {
    pub context: &'a Context,
    pub round: u32,
    pub base: &'a Sha,
    pub head: &'a Sha,
    pub workdir: &'a Path,
    pub open_items: &'a [ItemBrief],
}

#[derive(Debug, Serialize)]
pub struct Review<'a> {
    #[serde(flatten)]
    pub brief: Brief<'a>,
    pub block_on: Severity,
    pub wants_repro: bool,
    pub part: usize,
    pub parts: usize,
    /// The files that are not inlined, one on each line.
    pub named: &'a str,
    pub settled: &'a str,
    pub authors_summary: Option<String>,
    pub since: Option<Since<'a>>,
    /// Where the whole change is, if there is no room for `patch`.
    pub whole_change_file: Option<&'a Path>,
    pub patch: &'a str,
}

/// The diff since this reviewer's last look.
#[derive(Debug, Serialize)]
pub struct Since<'a> {
    pub head: &'a str,
    pub patch: &'a str,
}

#[derive(Debug, Serialize)]
pub struct Fix<'a> {
    #[serde(flatten)]
    pub brief: Brief<'a>,
    /// From [`testing::advice`].
    pub testing: String,
    pub resumed: bool,
}

#[derive(Debug, Serialize)]
pub struct Arbitration<'a> {
    #[serde(flatten)]
    pub brief: Brief<'a>,
    pub patch: &'a str,
}

pub fn review(review: &Review<'_>) -> Result<String> {
    render("review.md", review)
}

pub fn fix(fix: &Fix<'_>) -> Result<String> {
    render("fix.md", fix)
}

pub fn triage(brief: &Brief<'_>) -> Result<String> {
    render("triage.md", brief)
}

pub fn arbitration(arbitration: &Arbitration<'_>) -> Result<String> {
    render("arbitrate.md", arbitration)
}

pub fn repair(kind: ReplyKind, reply: &str, problem: &str) -> Result<String> {
    render("repair.md", &json!({"shape": kind.template(), "kind": kind, "reply": reply, "problem": problem}))
}
