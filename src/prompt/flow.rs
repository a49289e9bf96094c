//! What a flow tells its implementer.

use anyhow::Result;
use serde_json::json;

use super::{briefs, render};
use crate::engine::HeadStatus;
use crate::engine::flow::{Flow, FlowRound, FlowVerdict};

/// What the items of one review share, so that it stays a paste that a terminal interface takes.
const ROOM: usize = 48_000;

pub fn kickoff(flow: &Flow) -> Result<String> {
    render("flow_kickoff.md", &json!({"base": flow.base_ref.short()}))
}

/// A round's artifact. Its first line is ours, and all that a reviewer wrote is indented.
pub fn review(
    verdict: FlowVerdict,
    head_status: &HeadStatus<'_>,
    unread: &[String],
) -> Result<String> {
    let summaries: Vec<_> = head_status
        .reviews()
        .map(|review| (&review.call.seat, crate::text::clip(&review.summary, 2_000)))
        .collect();
    let (open, remarks) = (
        briefs(&head_status.items_to_fix(), ROOM),
        briefs(&head_status.new_follow_ups(), ROOM / 4),
    );
    render(
        "flow_review.md",
        &json!({"verdict": verdict, "summaries": summaries, "open": open, "remarks": remarks, "unread": crate::text::clip(&crate::text::one_line(&unread.join(", ")), 1_000)}),
    )
}

pub fn relay(round: &FlowRound, review: &str) -> Result<String> {
    render(
        "flow_relay.md",
        &json!({"round": round.n, "verdict": round.verdict, "hitch": round.blocker, "review": review}),
    )
}
