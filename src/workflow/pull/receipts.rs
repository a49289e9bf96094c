//! `--post-receipt` and `--sticky-receipt`: a comment that says where a run stands.

use anyhow::Result;

use crate::ledger::threads;
use crate::ledger::threads::ReceiptKind;
use crate::report;
use crate::report::{Ending, Outcome};
use crate::text::digest;
use crate::workflow::session::effect::Effect;
use crate::workflow::session::{Session, own_comments};

/// The receipts that the settings ask for. With no `ending`, the run is under way.
pub fn wanted(session: &Session, ending: Option<&Ending>) -> Vec<ReceiptKind> {
    let mut kinds = Vec::new();
    if session.target().conversation().is_none() {
        return kinds;
    }
    if session.settings().sticky_receipt {
        kinds.push(ReceiptKind::Sticky);
    }
    if session.settings().post_receipt && ending.is_some() {
        kinds.push(ReceiptKind::Single);
    }
    kinds
}

/// Posts each wanted receipt that is not there yet.
pub async fn post(session: &mut Session, outcome: &Outcome, ending: Option<&Ending>) -> Result<()> {
    let text = report::receipt(outcome, ending);
    for kind in wanted(session, ending) {
        let body = threads::receipt(&text, kind);
        let conversation = session.conversation()?;
        let is_there = own_comments::has_comment(conversation, &body);
        let has_one_sticky = own_comments::sticky_receipts(conversation).len() == 1;
        let outbox = session.outbox_mut();
        match kind {
            ReceiptKind::Single if is_there => {}
            ReceiptKind::Single => outbox.queue_comment(body)?,
            ReceiptKind::Sticky if is_there && has_one_sticky => {}
            ReceiptKind::Sticky => outbox.queue(digest(&[&body]), &Effect::Receipt { body })?,
        }
    }
    session.send_waiting().await
}

pub fn dry_run_step(
    session: &Session,
    outcome: &Outcome,
    ending: Option<&Ending>,
) -> Option<String> {
    session.target().conversation()?;
    let verb = if session.settings().sticky_receipt {
        "keep this receipt up to date"
    } else if session.settings().post_receipt {
        "post this receipt"
    } else {
        return None;
    };
    let text = report::receipt(outcome, ending);
    Some(format!("{verb}:\n{}", textwrap::indent(&text, "    ")))
}
