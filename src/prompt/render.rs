//! Fills in the templates, which are compiled into the program.

use std::sync::LazyLock;

use anyhow::Result;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde::Serialize;

use crate::text::fenced;

macro_rules! templates {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("templates/", $name)))),*] };
}

const SOURCES: &[(&str, &str)] = templates![
    "arbitrate.md",
    "coder_reply.md",
    "commit_style.md",
    "context.md",
    "decompose.md",
    "decompose_reply.md",
    "discuss.md",
    "discuss_agenda.md",
    "discuss_agenda_reply.md",
    "discuss_answer_reply.md",
    "discuss_comparison.md",
    "discuss_comparison_reply.md",
    "discuss_confirmation.md",
    "discuss_confirmation_reply.md",
    "discuss_round.md",
    "discuss_synthesis.md",
    "discuss_synthesis_reply.md",
    "discuss_vote_reply.md",
    "duplicates.md",
    "fix.md",
    "flow_answering.md",
    "flow_go_ahead.md",
    "flow_kickoff.md",
    "flow_relay.md",
    "flow_review.md",
    "hidden_files.md",
    "host.md",
    "implement.md",
    "implement_reply.md",
    "items.md",
    "judge.md",
    "judge_reply.md",
    "leave_edits.md",
    "plan.md",
    "plan_reply.md",
    "plan_review.md",
    "plan_review_reply.md",
    "question.md",
    "reconciliation.md",
    "repair.md",
    "requirements.md",
    "resolve.md",
    "review.md",
    "review_reply.md",
    "testing.md",
    "triage.md",
    "trial.md"
];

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
    for (name, source) in SOURCES {
        environment
            .add_template(name, source)
            .expect("the template is valid");
    }
    environment
});

pub(super) fn render(template: &str, values: &impl Serialize) -> Result<String> {
    Ok(TEMPLATES.get_template(template)?.render(Serde(values))?)
}
