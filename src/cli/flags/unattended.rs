//! The flags for runs that nobody watches: quota, budgets, and telling of the end.

use std::num::NonZeroUsize;

use crate::config::{OnQuota, Seconds, SettingsPatch};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Quota and budget")]
pub struct UnattendedFlags {
    /// When an agent is out of quota [default: wait on a terminal, else exit]
    #[arg(long, value_name = "WHAT")]
    on_quota: Option<OnQuota>,

    /// Ask an agent even if it is remembered to be out of quota
    #[arg(long)]
    pub now: bool,

    /// Stop once the run has made this many agent calls
    #[arg(long, value_name = "N")]
    max_calls: Option<u64>,

    /// Stop once the run has used this many tokens
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,

    /// Stop once the run has cost this much, as far as the CLIs report a cost
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    max_cost: Option<f64>,

    /// Stop once the run has taken this much of the agents' time
    #[arg(long, value_name = "DURATION")]
    max_time: Option<Seconds>,

    /// Calls at once to one vendor, among all runs on this machine that have this limit
    #[arg(long, value_name = "N")]
    vendor_jobs: Option<NonZeroUsize>,

    /// A shell command that gets the result on stdin when the run ends or needs a person
    #[arg(long, value_name = "COMMAND", help_heading = "Output")]
    notify_command: Option<String>,
}

fn dollars(text: &str) -> Result<f64, String> {
    let amount = text
        .trim_start_matches('$')
        .parse()
        .ok()
        .filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
    amount.ok_or_else(|| "give an amount such as 2.50".into())
}

impl UnattendedFlags {
    pub fn apply(&self, patch: &mut SettingsPatch) {
        patch.on_quota = self.on_quota;
        patch.max_calls = self.max_calls;
        patch.max_tokens = self.max_tokens;
        patch.max_cost = self.max_cost;
        patch.max_time = self.max_time;
        patch.vendor_jobs = self.vendor_jobs;
        patch.notify_command = self.notify_command.clone();
    }
}
