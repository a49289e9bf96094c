//! From a position or a summary to the comments that carry it.
//!
//! coding-review-agent-loop parses the stored replies again when it resumes, and refuses a missing
//! key, an unknown one and a blank string. So replies are rebuilt from their parsed form.

use anyhow::Result;
use serde_json::{Value, json};

use super::layout::{self, SummaryContext};
use super::wire::{CONSENSUS, EXT_VERSION, Ext, NO_REBUTTAL};
use crate::engine::Sha;
use crate::engine::discussion::{
    Analysis, DebateRound, DiscussionRules, DiscussionVerdict, Position, Stand, Statement,
};
use crate::ledger::page::signature;
use crate::ledger::{Flow, Signer, marker, notice, seal};
use crate::text::{clip, inert_line};

const TOOL: &str = "Orchestrator";

/// Writes the comments of one discussion. Each method returns the bodies to post, in order.
pub struct CommentWriter<'a> {
    pub issue: u32,
    pub subject: &'a Sha,
    pub rules: &'a DiscussionRules,
    pub files_split_issues: bool,
    /// Every debater's seat, as it was named.
    pub seats: Vec<String>,
    pub signer: Option<&'a Signer>,
}

impl CommentWriter<'_> {
    pub fn position(&self, round: u32, statement: &Statement) -> Result<Vec<String>> {
        let Statement { call, position } = statement;
        let text = layout::position(round, statement);
        let signed = signature(call);
        let mut meta = self.meta(
            "debater",
            call.seat.as_str(),
            round,
            Ext {
                usage: Some(call.usage),
                ..Ext::default()
            },
        );
        meta["model_used"] = json!(call.model);
        meta["raw_structured_coder_response"] =
            stored_reply(wire_position(position, round), &signed).into();
        seal(
            meta,
            &["raw_structured_coder_response"],
            self.signer,
            |marker| format!("{text}\n\n{marker}\n{signed}"),
        )
    }

    /// `round` already has its summary.
    pub fn summary(
        &self,
        round: &DebateRound,
        previous: Option<&DebateRound>,
    ) -> Result<Vec<String>> {
        let verdict = round.verdict();
        let context = SummaryContext {
            issue: self.issue,
            last_round: self.rules.last_round(),
            files_split_issues: self.files_split_issues,
        };
        let text = layout::summary(round, previous, context);
        let mut meta = self.meta(
            "summary",
            TOOL,
            round.number,
            Ext {
                summary: round.summary.clone(),
                ..Ext::default()
            },
        );
        let mut footer = format!("-- {TOOL}");
        let analysis_field = if verdict.is_some() {
            "final_analyzer_response"
        } else {
            "analyzer_response"
        };
        meta[analysis_field] = round
            .analysis()
            .map(|analysis| stored_reply(wire_agenda(analysis), &footer))
            .into();
        meta["is_final"] = verdict.is_some().into();
        meta["consensus_kind"] = verdict.map(DiscussionVerdict::consensus_kind).into();
        meta["split_proposals"] = verdict
            .map_or(&[][..], DiscussionVerdict::split_proposals)
            .into();
        meta["failed_debaters"] = round
            .absent()
            .iter()
            .map(|absence| json!([absence.seat, absence.reason]))
            .collect();
        meta["agenda"] = match verdict {
            Some(_) => json!([]),
            None => round.statements.iter().map(agenda_line).collect(),
        };
        if verdict.is_some() {
            footer = format!(
                "{footer}\n{}",
                marker::write(CONSENSUS, self.subject.as_str())
            );
        }
        // The summary already says that the proposed issues are not filed. This marker prevents a
        // separate warning comment.
        if !self.files_split_issues
            && verdict.is_some_and(|verdict| !verdict.split_proposals().is_empty())
        {
            footer = format!(
                "{footer}\n{}",
                marker::write(notice::UNFILED, &notice::unfiled(self.issue, self.subject))
            );
        }
        seal(meta, &[analysis_field], self.signer, |marker| {
            format!("{text}\n\n{marker}\n{footer}")
        })
    }

    fn meta(&self, role: &str, agent: &str, number: u32, ext: Ext) -> Value {
        json!({
            "flow": Flow::Discuss,
            "role": role,
            "agent": agent,
            "round_number": number,
            "subject": self.subject,
            "result_mode": self.rules.mode,
            "research_mode": self.rules.research,
            "ext": Ext { version: EXT_VERSION, seats: self.seats.clone(), ..ext },
        })
    }
}

fn stored_reply(mut object: Value, signature: &str) -> String {
    object["schema_version"] = 1.into();
    object.sort_all_objects();
    // Comment openers are escaped, so that an agent's words cannot be taken for the footer.
    let json = object.to_string().replace("<!--", "\\u003c!--");
    format!(
        "{json}\n{}\n{signature}",
        marker::write("AGENT_PLAN_STATE", "approved")
    )
}

fn wire_position(position: &Position, round: u32) -> Value {
    let mut object = json!(position);
    if let Stand::Answer { answer, .. } = &position.stand {
        let word = if answer.is_some() {
            "answer"
        } else {
            "needs-human"
        };
        object["position"] = word.into();
    }
    if position.framing_note.is_some() {
        object["analyzer_framing"] = "misframed".into();
    }
    if round > 1 && position.rebuttal.is_none() {
        object["rebuttal"] = NO_REBUTTAL.into();
    }
    object
}

fn wire_agenda(analysis: &Analysis) -> Value {
    json!({
        "kind": "discuss_agenda",
        "consensus": analysis.consensus,
        "disagreements": analysis.disagreements,
        "missing_facts": analysis.missing_facts,
        "research_required": !analysis.research_questions.is_empty(),
        "research_questions": analysis.research_questions,
    })
}

fn agenda_line(Statement { call, position }: &Statement) -> String {
    let claim = inert_line(&clip(position.claim(), 300));
    let reason = inert_line(&clip(&position.rationale, 300));
    format!("- {}: {claim} ({reason})", inert_line(call.seat.as_str()))
}
