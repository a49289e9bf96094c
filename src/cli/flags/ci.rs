//! The flags of the loops that end in a pull request: waiting for its checks, and merging it.

use super::defaults::with_default;
use crate::config::{MergeMethod, Seconds, SettingsPatch};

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

    #[arg(
        long,
        value_name = "DURATION",
        help = with_default("The longest wait for one head's checks", |settings| settings.ci_timeout)
    )]
    ci_timeout_seconds: Option<Seconds>,

    #[arg(
        long,
        value_name = "DURATION",
        help = with_default("The time between two looks at the checks", |settings| settings.ci_poll_interval)
    )]
    ci_poll_interval_seconds: Option<Seconds>,

    #[arg(
        long,
        value_name = "DURATION",
        help = with_default("A check that is queued for longer has stalled", |settings| settings.ci_queued_grace)
    )]
    ci_queued_grace_seconds: Option<Seconds>,

    #[arg(
        long,
        value_name = "DURATION",
        help = with_default("The longest wait for a first check to appear", |settings| settings.ci_startup_timeout)
    )]
    ci_startup_timeout_seconds: Option<Seconds>,

    /// Take no notice of the check of this name; repeatable
    #[arg(long, value_name = "NAME")]
    ignore_check: Vec<String>,

    #[arg(
        long,
        value_name = "N",
        help = with_default("Tries at merging while GitHub catches up", |settings| settings.mergeability_poll_attempts)
    )]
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
    pub fn apply(&self, patch: &mut SettingsPatch) {
        patch.merge_method = self.merge_method;
        patch.watch_pending_ci = self.watch_pending_ci.then_some(true);
        patch.ci_timeout = self.ci_timeout_seconds;
        patch.ci_poll_interval = self.ci_poll_interval_seconds;
        patch.ci_queued_grace = self.ci_queued_grace_seconds;
        patch.ci_startup_timeout = self.ci_startup_timeout_seconds;
        patch.ignored_checks = self.ignore_check.clone();
        patch.mergeability_poll_attempts = self.mergeability_poll_attempts.map(usize::from);
        self.managed.apply(patch);
    }

    pub fn is_any_given(&self) -> bool {
        let mut patch = SettingsPatch::default();
        self.apply(&mut patch);
        self.auto_merge || !patch.layer().is_empty()
    }
}

impl ManagedFlags {
    pub fn apply(&self, patch: &mut SettingsPatch) {
        patch.managed_ci = self.managed_ci.then_some(true);
        patch.managed_ci_trusted_actor = self.managed_ci_trusted_actor.clone();
    }
}
