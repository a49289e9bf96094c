//! The parts that a comment's visible text is built from: clipped text, sections and the footer.

use super::marker;
use crate::engine::{Call, Finding, SeatName, SubjectKind};
use crate::text::{clip, inert_block, inert_line};

/// How much of each text, and how many entries of each list, a comment may show.
#[derive(Debug, Clone, Copy)]
pub(super) struct SizeLimits {
    pub text: usize,
    pub entries: usize,
}

impl SizeLimits {
    pub fn line(self, text: &str) -> String {
        inert_line(&clip(text, self.text.min(600)))
    }

    pub fn block(self, text: &str, indent: &str) -> String {
        inert_block(&clip(text, self.text), indent)
    }

    pub fn code(self, text: &str) -> String {
        format!(
            "`{}`",
            inert_line(&clip(&text.replace('`', "'"), self.text.clamp(80, 300)))
        )
    }

    /// A heading with its bullets; nothing if there are none.
    pub fn section(self, heading: &str, bullets: impl Iterator<Item = String>) -> String {
        let mut bullets = bullets.fuse();
        let shown: Vec<String> = bullets
            .by_ref()
            .take(self.entries)
            .map(|bullet| format!("- {bullet}"))
            .collect();
        let rest = match bullets.count() {
            0 => String::new(),
            hidden => format!(
                "\n\n{hidden} more are in this comment's metadata; `agent-loop status` lists them."
            ),
        };
        if shown.is_empty() {
            String::new()
        } else {
            format!("### {heading}\n{}{rest}", shown.join("\n"))
        }
    }

    pub fn finding(self, finding: &Finding, remarks: &[String]) -> String {
        let place = finding
            .location()
            .map(|place| format!("{}: ", self.code(&place)))
            .unwrap_or_default();
        let tags = [
            &[finding.id.to_string(), finding.severity.to_string()],
            remarks,
        ]
        .concat()
        .join(", ");
        let headline = format!("{place}**{}** ({tags})", self.line(&finding.title));
        if finding.detail.is_empty() || self.text < 100 {
            headline
        } else {
            format!("{headline}\n{}", self.block(&finding.detail, "  "))
        }
    }
}

/// The blocks in a section that is closed until a reader opens it. Nothing if there are none. `label` must be inert.
pub(super) fn folded(label: &str, blocks: impl IntoIterator<Item = String>) -> String {
    let text = joined(blocks);
    if text.is_empty() {
        return text;
    }
    format!("<details><summary>{label}</summary>\n\n{text}\n\n</details>")
}

fn joined(blocks: impl IntoIterator<Item = String>) -> String {
    let blocks: Vec<String> = blocks.into_iter().filter(|it| !it.is_empty()).collect();
    blocks.join("\n\n")
}

/// A comment's visible text and its footer. The metadata goes between them.
pub(super) struct Page {
    text: String,
    footer: String,
}

impl Page {
    pub fn new(blocks: impl IntoIterator<Item = String>, footer: String) -> Self {
        Self {
            text: joined(blocks),
            footer,
        }
    }

    pub fn signed_by_tool(blocks: impl IntoIterator<Item = String>) -> Self {
        Self::new(blocks, "-- agent-loop".into())
    }

    /// Adds a note on the absent seat after the first paragraph. At the end of a review, the other
    /// tool would read the note as a ruling.
    pub fn standing_in_for(self, absent: &SeatName) -> Self {
        let (first, rest) = self.text.split_once("\n\n").unwrap_or((&self.text, ""));
        let text = format!(
            "{first}\n\n_Standing in for {}, which is out of quota._\n\n{rest}",
            inert_line(absent.as_str())
        );
        Self {
            text: text.trim_end().to_owned(),
            ..self
        }
    }

    pub fn around(&self, meta: &str) -> String {
        format!("{}\n\n{meta}\n{}", self.text, self.footer)
    }
}

pub(super) fn footer(subject_kind: SubjectKind, state: &str, call: &Call) -> String {
    let name = if subject_kind == SubjectKind::Plan {
        "AGENT_PLAN_STATE"
    } else {
        "AGENT_STATE"
    };
    format!("{}\n{}", marker::write(name, state), signature(call))
}

pub(super) fn signature(call: &Call) -> String {
    let vendor = match call.seat.as_str().split(' ').next() {
        Some("Claude") => "Anthropic ",
        Some("Codex") => "OpenAI ",
        Some("Gemini" | "Antigravity") => "Google ",
        _ => "",
    };
    let model = call
        .model
        .as_ref()
        .map(|model| format!(": {}", inert_line(&clip(model, 80))))
        .unwrap_or_default();
    format!("-- {vendor}{}{model}", inert_line(call.seat.as_str()))
}
