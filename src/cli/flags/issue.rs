//! The flags of the commands on an issue.

use super::defaults::with_default;
use super::run::RunFlags;
use super::shared::LeaseFlag;
use super::target::GithubFlags;
use crate::config::SettingsPatch;

#[derive(clap::Args)]
pub struct IssueFlags {
    /// The branch that the work starts from and goes into [default: the repository's default]
    #[arg(long, value_name = "BRANCH")]
    pub base: Option<String>,

    #[command(flatten)]
    pub lease: LeaseFlag,

    #[command(flatten)]
    pub run: RunFlags,

    #[command(flatten)]
    pub github: GithubFlags,
}

#[derive(Default, clap::Args)]
pub struct QuestionFlags {
    /// Answer the planner's or coder's questions here, and not on the issue
    #[arg(long, conflicts_with_all = ["no_input", "detach"])]
    pub interactive: bool,

    #[arg(
        long,
        value_name = "N",
        help = with_default("How many times the planner or coder may ask", |settings| settings.max_clarification_rounds)
    )]
    max_clarification_rounds: Option<usize>,
}

impl QuestionFlags {
    pub fn apply(&self, patch: &mut SettingsPatch) {
        patch.max_clarification_rounds = self.max_clarification_rounds;
    }
}
