//! Builds what a seat is asked. The wording is in `templates/`, where the text that never changes
//! comes first so that vendors can cache it.

mod context;
pub mod discussion;
pub mod flow;
mod items;
pub mod judge;
pub mod memory;
mod render;
mod schema;
mod schema_parts;
pub mod testing;

use std::path::Path;

use anyhow::Result;
pub use context::{Context, Guideline};
pub use items::{ItemBrief, batches, briefs, first_batch, settled};
use render::render;
pub use schema::ReplyKind;
pub use schema_parts::Strictness;
use serde::Serialize;
use serde_json::json;

use crate::engine::{Role, Severity, Sha};
use crate::text::clip;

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
    /// The part has no files, and is there for items that the other parts have no room for.
    pub has_only_items: bool,
    /// The files that are not inlined, one on each line.
    pub named: &'a str,
    pub settled: &'a str,
    pub authors_summary: Option<String>,
    /// The files with a conflict that has no markers, one on each line.
    pub unmarked_conflicts: String,
    pub since: Option<Since<'a>>,
    /// The last look was on another base.
    pub is_rebased: bool,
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
    /// The subjects of the latest commits, one on each line.
    pub recent_subjects: &'a str,
    pub resumed: bool,
    /// How many open items the prompt has no room for.
    pub waiting: usize,
    /// The host works in its own tree, and is told how to get the result to us.
    pub handover: Option<String>,
    /// Set on a first turn, when the coder may ask a question instead of coding.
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

/// Tells a coder how to change the files that its checkout lacks. Empty if there are none.
pub fn hidden_files(paths: &[String]) -> Result<String> {
    if paths.is_empty() {
        return Ok(String::new());
    }
    let paths = clip(&paths.join("\n"), 2_000);
    render("hidden_files.md", &json!({"paths": paths}))
}

/// The smallest request that a seat can answer.
pub fn trial(kind: ReplyKind) -> Result<String> {
    render("trial.md", &json!({"kind": kind}))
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
    let template = if planning.kind == ReplyKind::PlanReview {
        "plan_review.md"
    } else {
        "plan.md"
    };
    render(template, planning)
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
    let mut files = Vec::new();
    let values = json!({"context": context});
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
