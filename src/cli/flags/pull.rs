//! The flags of the commands on a pull request.

use anyhow::Result;

use super::run::RunFlags;
use super::shared::{FollowUpFlag, InlineCommentsFlag, LeaseFlag};
use super::target::GithubFlags;
use crate::config::SettingsPatch;
use crate::github::Reference;
use crate::workflow::targets::{ForkTrust, TargetName};

#[derive(clap::Args)]
pub struct PullFlags {
    #[command(flatten)]
    pub run: RunFlags,

    #[command(flatten)]
    pub github: GithubFlags,

    /// Let a fork's code run here: that of its current head, or of the one given
    #[arg(long, value_name = "SHA", num_args = 0..=1, require_equals = true, overrides_with = "trust_fork", value_parser = commit_prefix)]
    trust_fork: Option<Option<String>>,

    #[command(flatten)]
    inline_comments: InlineCommentsFlag,

    #[command(flatten)]
    lease: LeaseFlag,

    #[command(flatten)]
    follow_ups: FollowUpFlag,
}

pub fn commit_prefix(text: &str) -> Result<String, String> {
    let is_id = text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_id {
        Ok(text.to_lowercase())
    } else {
        Err("give at least seven digits of a commit id".into())
    }
}

impl PullFlags {
    pub fn apply(&self, patch: &mut SettingsPatch) {
        self.inline_comments.apply(patch);
        self.lease.apply(patch);
        self.follow_ups.apply(patch);
    }

    pub fn target(&self, pull: &Reference) -> Result<TargetName> {
        let trust = match &self.trust_fork {
            None => ForkTrust::None,
            Some(None) => ForkTrust::Current,
            Some(Some(head)) => ForkTrust::Head(head.clone()),
        };
        Ok(TargetName::Pull(self.github.locate(pull)?, trust))
    }
}
