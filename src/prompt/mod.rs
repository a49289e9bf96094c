//! Builds what a seat is asked. The wording is in `templates/`, where the text that never changes
//! comes first so that vendors can cache it.

pub mod discussion;
pub mod flow;
mod items;
pub mod judge;
pub mod memory;
mod schema;
pub mod testing;

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
pub use items::{ItemBrief, briefs, settled};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
pub use schema::{ReplyKind, Strictness};
use serde::Serialize;
use serde_json::json;

use crate::engine::plan::Plan;
use crate::engine::{Requirement, Role, Severity, Sha};
use crate::text::fenced;

macro_rules! templates {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("templates/", $name)))),*] };
}

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_syntax(
        SyntaxConfig::builder()
            .trim_blocks(true)
            .keep_trailing_newline(true)
            .build()
            .expect("the syntax is valid"),
    );
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.add_filter("fenced", |text: &str, language: Option<&str>| {
        fenced(text, language.unwrap_or("text"))
    });
    let all = templates![
        "arbitrate.md",
        "coder_reply.md",
        "context.md",
        "fix.md",
        "flow_kickoff.md",
        "flow_relay.md",
        "flow_review.md",
        "items.md",
        "repair.md",
        "resolve.md",
        "review.md",
        "review_reply.md",
        "decompose.md",
        "decompose_reply.md",
        "host.md",
        "implement.md",
        "implement_reply.md",
        "judge.md",
        "judge_reply.md",
        "leave_edits.md",
        "plan.md",
        "plan_reply.md",
        "plan_review.md",
        "plan_review_reply.md",
        "question.md",
        "reconciliation.md",
        "requirements.md",
        "testing.md",
        "triage.md"
    ];
    for (name, source) in all.iter().chain(discussion::TEMPLATES) {
        environment
            .add_template(name, source)
            .expect("the template is valid");
    }
    environment
});

fn render(template: &str, values: &impl Serialize) -> Result<String> {
    Ok(TEMPLATES.get_template(template)?.render(Serde(values))?)
}

/// What every request says of the repository and of the work.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Context {
    pub guidelines: Vec<Guideline>,
    pub memory: Option<String>,
    pub task: Option<String>,
    /// What people with write access said about it.
    pub discussion: Option<String>,
    pub instructions: Option<String>,
    pub requirements: Vec<Requirement>,
    pub plan: Option<Plan>,
    /// Questions that were asked, each with its answer.
    pub answers: Vec<(String, String)>,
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
    /// One on each line.
    pub unmarked_conflicts: String,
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
    /// The host works in its own tree, and is told how to get the result to us.
    pub handover: Option<String>,
    /// For a first turn.
    pub may_ask: bool,
}

/// For a planner, or for its reviewer.
#[derive(Debug, Serialize)]
pub struct Planning<'a> {
    #[serde(flatten)]
    pub brief: Brief<'a>,
    pub kind: ReplyKind,
    /// The plan so far.
    pub plan: Option<String>,
    pub block_on: Severity,
    pub settled: String,
    pub may_ask: bool,
}

#[derive(Debug, Serialize)]
pub struct Arbitration<'a> {
    #[serde(flatten)]
    pub brief: Brief<'a>,
    pub patch: &'a str,
    pub plan: Option<String>,
}

pub fn review(review: &Review<'_>) -> Result<String> {
    render("review.md", review)
}

pub fn fix(fix: &Fix<'_>) -> Result<String> {
    render("fix.md", fix)
}

pub fn resolve(fix: &Fix<'_>, unmarked_conflicts: &[String]) -> Result<String> {
    let mut values = json!(fix);
    values["unmarked_conflicts"] = unmarked_conflicts.join("\n").into();
    render("resolve.md", &values)
}

pub fn implement(fix: &Fix<'_>) -> Result<String> {
    render("implement.md", fix)
}

pub fn plan(planning: &Planning<'_>) -> Result<String> {
    render(
        if planning.kind == ReplyKind::PlanReview {
            "plan_review.md"
        } else {
            "plan.md"
        },
        planning,
    )
}

pub fn decompose(context: &Context, workdir: &Path, limit: usize) -> Result<String> {
    render(
        "decompose.md",
        &json!({"context": context, "workdir": workdir, "limit": limit}),
    )
}

/// A prompt, with how the host is to answer it.
pub fn for_host(
    prompt: &str,
    role: Role,
    reply_file: &Path,
    files: &[&str],
    command: &str,
) -> Result<String> {
    render(
        "host.md",
        &json!({"prompt": prompt, "role": role, "reply_file": reply_file, "files": files, "command": command}),
    )
}

/// The parts of the context that the host also gets as files.
pub fn attachments(context: &Context) -> Result<Vec<(&'static str, String)>> {
    let (mut files, values) = (Vec::new(), json!({"context": context}));
    if let Some(plan) = &context.plan {
        files.push(("approved-plan.md", format!("{}\n", plan.text)));
        files.push((
            "approved-plan-reconciliation.md",
            render("reconciliation.md", &values)?,
        ));
    }
    if !context.requirements.is_empty() {
        files.push((
            "signed-human-requirements.md",
            render("requirements.md", &values)?,
        ));
    }
    Ok(files)
}

pub fn triage(brief: &Brief<'_>) -> Result<String> {
    render("triage.md", brief)
}

pub fn arbitration(arbitration: &Arbitration<'_>) -> Result<String> {
    render("arbitrate.md", arbitration)
}

pub fn repair(kind: ReplyKind, reply: &str, problem: &str) -> Result<String> {
    render(
        "repair.md",
        &json!({"shape": kind.template(), "kind": kind, "reply": reply, "problem": problem}),
    )
}
