//! The flags of the loops in which a review bot can sit.

use serde_json::{Value, json};

use crate::config::{JudgeMode, SeatSpec, Seconds};
use crate::engine::Severity;

#[derive(clap::Args)]
#[command(next_help_heading = "Review bots")]
pub struct BotFlags {
    /// How many heads may be sent back to the bots, over the pull request's life [default: 3]
    #[arg(long, value_name = "N", overrides_with = "max_rereview_requests")]
    max_rereview_requests: Option<usize>,

    /// The longest wait for a bot's review of one head [default: 15m]
    #[arg(long, value_name = "DURATION")]
    bot_timeout: Option<Seconds>,

    /// The time between two looks at the bots [default: 20]
    #[arg(long, value_name = "DURATION")]
    interval: Option<Seconds>,

    /// A review is whole once nothing has been added to it for this long [default: 45]
    #[arg(long, value_name = "DURATION")]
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
    #[arg(long, value_name = "SEAT")]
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

    /// Keep one comment that sums the runs up, and update it
    #[arg(long, help_heading = "Output")]
    sticky_receipt: bool,
}

impl BotFlags {
    pub fn settings(&self) -> Value {
        json!({
            "max_rereview_requests": self.max_rereview_requests,
            "bot_timeout": self.bot_timeout,
            "bot_poll_interval": self.interval,
            "bot_quiet_period": self.quiet_period,
            "min_severity": self.min_severity,
            "drop_unknown_severity": self.drop_unknown_severity.then_some(true),
            "resolve_outdated": self.no_resolve_outdated.then_some(false),
            "resolve_addressed_by_reply": self.no_resolve_addressed_by_reply.then_some(false),
            "judge": self.judge,
            "judge_model": self.judge_model,
            "judge_mode": self.judge_mode,
            "post_receipt": self.post_receipt.then_some(true),
            "sticky_receipt": self.sticky_receipt.then_some(true),
        })
    }
}
