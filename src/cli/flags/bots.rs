//! The flags of the loops in which a review bot can sit.

use super::defaults::with_default;
use crate::config::{JudgeMode, SeatSpec, Seconds, SettingsPatch};
use crate::engine::Severity;

#[derive(clap::Args)]
#[command(next_help_heading = "Review bots")]
pub struct BotFlags {
    #[arg(
        long,
        value_name = "N",
        overrides_with = "max_rereview_requests",
        help = with_default("How many heads may be sent back to the bots, over the pull request's life", |settings| settings.max_rereview_requests)
    )]
    max_rereview_requests: Option<usize>,

    #[arg(
        long,
        value_name = "DURATION",
        help = with_default("The longest wait for a bot's review of one head", |settings| settings.bot_timeout)
    )]
    bot_timeout: Option<Seconds>,

    #[arg(
        long,
        value_name = "DURATION",
        help = with_default("The time between two looks at the bots", |settings| settings.bot_poll_interval)
    )]
    interval: Option<Seconds>,

    #[arg(
        long,
        value_name = "DURATION",
        help = with_default("A review is whole once nothing has been added to it for this long", |settings| settings.bot_quiet_period)
    )]
    quiet_period: Option<Seconds>,

    /// Take no notice of threads that are marked as less severe
    #[arg(long, value_name = "SEVERITY")]
    min_severity: Option<Severity>,

    /// Take no notice of threads that are marked with no severity
    #[arg(long)]
    drop_unknown_severity: bool,

    /// Leave outdated threads unresolved
    #[arg(long)]
    no_resolve_outdated: bool,

    /// Leave threads unresolved that a maintainer has answered
    #[arg(long)]
    no_resolve_addressed_by_reply: bool,

    /// Who gives a second opinion of each finding [default: openai:gpt-4o-mini]
    #[arg(long, value_name = "AGENT")]
    judge: Option<SeatSpec>,

    /// The judge's model
    #[arg(long, value_name = "MODEL")]
    judge_model: Option<String>,

    /// When the judge is asked [default: off, or on_cycle with --judge]
    #[arg(long, value_name = "MODE")]
    judge_mode: Option<JudgeMode>,

    /// Post a comment that sums the run up, when it ends
    #[arg(long, help_heading = "Output")]
    post_receipt: bool,

    /// Keep the status comment even where a first round simply approves
    #[arg(long, help_heading = "Output")]
    sticky_receipt: bool,
}

impl BotFlags {
    pub fn apply(&self, patch: &mut SettingsPatch) {
        patch.max_rereview_requests = self.max_rereview_requests;
        patch.bot_timeout = self.bot_timeout;
        patch.bot_poll_interval = self.interval;
        patch.bot_quiet_period = self.quiet_period;
        patch.min_severity = self.min_severity;
        patch.drop_unknown_severity = self.drop_unknown_severity.then_some(true);
        patch.resolve_outdated = self.no_resolve_outdated.then_some(false);
        patch.resolve_addressed_by_reply = self.no_resolve_addressed_by_reply.then_some(false);
        patch.judge = self.judge.clone();
        patch.judge_model = self.judge_model.clone();
        patch.judge_mode = self.judge_mode;
        patch.post_receipt = self.post_receipt.then_some(true);
        patch.sticky_receipt = self.sticky_receipt.then_some(true);
    }
}
