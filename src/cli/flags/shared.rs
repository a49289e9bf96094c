//! Single flags that several commands have, each at its own place in the help.

use super::defaults::with_default;
use crate::config::{FollowUpMode, SettingsPatch};

#[derive(clap::Args)]
pub struct FollowUpFlag {
    #[arg(long, value_name = "MODE", help = with_default("On approval, list or file the findings that did not block", |settings| settings.approved_followups))]
    approved_followups: Option<FollowUpMode>,
}

impl FollowUpFlag {
    pub fn apply(&self, patch: &mut SettingsPatch) {
        patch.approved_followups = self.approved_followups;
    }
}

#[derive(clap::Args)]
pub struct LeaseFlag {
    /// Take a lease on GitHub first, so that no other machine pays for the same turn
    #[arg(long, help_heading = "GitHub")]
    lease: bool,
}

impl LeaseFlag {
    pub fn apply(&self, patch: &mut SettingsPatch) {
        patch.lease = self.lease.then_some(true);
    }
}

#[derive(clap::Args)]
pub struct InlineCommentsFlag {
    /// Also post open findings beside their code, and resolve each when it closes
    #[arg(long)]
    inline_comments: bool,
}

impl InlineCommentsFlag {
    pub fn apply(&self, patch: &mut SettingsPatch) {
        patch.inline_comments = self.inline_comments.then_some(true);
    }
}

#[derive(clap::Args)]
pub struct FreshFlag {
    /// Ask the reviewers even if they have reviewed the same change before
    #[arg(long, help_heading = "Review")]
    pub fresh: bool,
}
