//! When a run says on GitHub where it stands: in its status comment, and with `--post-receipt` in a comment of its own.

use anyhow::Result;

use super::Run;
use crate::engine::{Action, Stop, next};
use crate::ledger::threads::{self, ReceiptKind};
use crate::report::Ending;
use crate::workflow::session::own_comments;
use crate::workflow::steer::status_comment;

impl Run {
    /// With no `ending`, the run is under way.
    pub(super) async fn post_receipts(&mut self, ending: Option<&Ending>) -> Result<()> {
        let keeps_status = self.keeps_status(ending);
        let posts_receipt = self.posts_receipt() && matches!(ending, Some(Ending::Stop(_)));
        // A run that is about to stop says only how it ended.
        if !(keeps_status || posts_receipt) || (ending.is_none() && self.is_about_to_stop()) {
            return Ok(());
        }
        let text = self.receipt_text(ending)?;
        if keeps_status {
            status_comment::set(&mut self.session, &text).await?;
        }
        let body = threads::receipt(&text, ReceiptKind::Single);
        if posts_receipt && !own_comments::has_comment(self.session.conversation()?, &body) {
            self.session.post(body).await?;
        }
        Ok(())
    }

    /// Only a receipt that was asked for is shown.
    pub(super) fn dry_run_receipt(&self, ending: Option<&Ending>) -> Result<Option<String>> {
        let verb = if self.session.settings().sticky_receipt && self.keeps_status(ending) {
            "keep this receipt up to date"
        } else if self.posts_receipt() {
            "post this receipt"
        } else {
            return Ok(None);
        };
        let text = textwrap::indent(&self.receipt_text(ending)?, "    ");
        Ok(Some(format!("{verb}:\n{text}")))
    }

    fn receipt_text(&self, ending: Option<&Ending>) -> Result<String> {
        let commands = status_comment::commands(&self.session, &self.policy);
        let outcome = self.outcome_with(ending, &commands);
        status_comment::text(&self.session, &self.policy, &outcome, ending.is_none())
    }

    fn posts_receipt(&self) -> bool {
        self.session.settings().post_receipt && self.session.target().conversation().is_some()
    }

    /// A loop begins a status comment once there is more to say than that its first round approved.
    fn keeps_status(&self, ending: Option<&Ending>) -> bool {
        let settings = self.session.settings();
        if self.session.target().conversation().is_none() {
            return false;
        }
        if settings.sticky_receipt || status_comment::exists(&self.session) {
            return true;
        }
        let head_status = self.head_status();
        let is_past_first_round = head_status.position > 0 && !head_status.is_unwritten();
        let has_more_to_say = match ending {
            None | Some(Ending::Stop(Stop::Host(_))) => {
                is_past_first_round || !head_status.open_items().is_empty()
            }
            Some(Ending::Stop(Stop::Approved(_) | Stop::Merged | Stop::Done)) => {
                is_past_first_round && self.session.has_written()
            }
            Some(Ending::Stop(_)) => true,
            Some(_) => false,
        };
        let is_wanted = settings.status_comment && !settings.post_receipt;
        is_wanted && !self.options.is_step && has_more_to_say
    }

    fn is_about_to_stop(&self) -> bool {
        let due = next(self.session.state(), &self.facts, &self.policy);
        matches!(due[..], [Action::Stop(_)])
    }
}
