//! What a flow tells its implementer.

use anyhow::Result;
use serde_json::json;

use super::items::briefs;
use super::render::render;
use crate::engine::HeadStatus;
use crate::engine::flow::{Flow, FlowRound, FlowVerdict};
use crate::text::{clip, one_line};

/// The bytes that the items of one review share, so that a terminal interface accepts the review as one paste.
const ROOM: usize = 48_000;

/// Asks for the first marker, or for another once a flow that had stopped goes on.
pub fn kickoff(flow: &Flow) -> Result<String> {
    match flow.rounds.last() {
        Some(round) => render(
            "flow_go_ahead.md",
            &json!({"round": round.n, "verdict": round.verdict}),
        ),
        None => render("flow_kickoff.md", &json!({"base": flow.base_ref.short()})),
    }
}

/// A round's artifact. Its first line is ours, and all that a reviewer wrote is indented.
pub fn review(
    verdict: FlowVerdict,
    head_status: &HeadStatus<'_>,
    unread: &[String],
) -> Result<String> {
    let summaries: Vec<_> = head_status
        .reviews()
        .map(|review| (&review.call.seat, clip(&review.summary, 2_000)))
        .collect();
    let values = json!({
        "verdict": verdict,
        "summaries": summaries,
        "open": briefs(&head_status.items_to_fix(), ROOM),
        "remarks": briefs(&head_status.new_follow_ups(), ROOM / 4),
        "unread": clip(&one_line(&unread.join(", ")), 1_000),
    });
    render("flow_review.md", &values)
}

pub fn relay(round: &FlowRound, review: &str) -> Result<String> {
    render(
        "flow_relay.md",
        &json!({"round": round.n, "verdict": round.verdict, "hitch": round.blocker, "review": review}),
    )
}
