//! The flags of the loops that end in a pull request: waiting for its checks, and merging it.

use serde_json::{Value, json};

use super::run::joined;
use crate::config::{MergeMethod, Seconds};

#[derive(Default, clap::Args)]
#[command(next_help_heading = "CI and merging")]
pub struct CiFlags {
    /// Wait for CI, and merge the commit that was approved and has passed
    #[arg(long)]
    pub auto_merge: bool,

    /// How to merge [default: the first that the repository allows]
    #[arg(long, value_name = "METHOD")]
    merge_method: Option<MergeMethod>,

    /// Wait for CI, and do not merge
    #[arg(long)]
    watch_pending_ci: bool,

    /// The longest wait for one head's checks [default: 20m]
    #[arg(long, value_name = "DURATION")]
    ci_timeout_seconds: Option<Seconds>,

    /// The time between two looks at the checks [default: 30]
    #[arg(long, value_name = "DURATION")]
    ci_poll_interval_seconds: Option<Seconds>,

    /// A check that is queued for longer has stalled [default: 20m]
    #[arg(long, value_name = "DURATION")]
    ci_queued_grace_seconds: Option<Seconds>,

    /// The longest wait for a first check to appear [default: 2m]
    #[arg(long, value_name = "DURATION")]
    ci_startup_timeout_seconds: Option<Seconds>,

    /// Take no notice of the check of this name; repeatable
    #[arg(long, value_name = "NAME")]
    ignore_check: Vec<String>,

    /// Tries at merging while GitHub catches up [default: 3]
    #[arg(long, value_name = "N")]
    mergeability_poll_attempts: Option<std::num::NonZeroUsize>,

    #[command(flatten)]
    managed: ManagedFlags,
}

#[derive(Default, clap::Args)]
pub struct ManagedFlags {
    /// Hold CI back until the head is approved, then run it once
    #[arg(long)]
    managed_ci: bool,

    /// Whose status counts, with --managed-ci
    #[arg(long, value_name = "LOGIN")]
    managed_ci_trusted_actor: Option<String>,
}

impl CiFlags {
    pub fn settings(&self) -> Value {
        let own = json!({
            "merge_method": self.merge_method,
            "watch_pending_ci": self.watch_pending_ci.then_some(true),
            "ci_timeout": self.ci_timeout_seconds,
            "ci_poll_interval": self.ci_poll_interval_seconds,
            "ci_queued_grace": self.ci_queued_grace_seconds,
            "ci_startup_timeout": self.ci_startup_timeout_seconds,
            "ignored_checks": self.ignore_check,
            "mergeability_poll_attempts": self.mergeability_poll_attempts,
        });
        joined(own, self.managed.settings())
    }

    pub fn is_any_given(&self) -> bool {
        let is_set = |value: &Value| !value.is_null() && *value != json!([]);
        self.auto_merge
            || self
                .settings()
                .as_object()
                .is_some_and(|settings| settings.values().any(is_set))
    }
}

impl ManagedFlags {
    pub fn settings(&self) -> Value {
        json!({"managed_ci": self.managed_ci.then_some(true), "managed_ci_trusted_actor": self.managed_ci_trusted_actor})
    }
}
