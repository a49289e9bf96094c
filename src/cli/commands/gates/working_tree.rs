//! Opens the current folder, for the commands that work in the user's own tree.

use anyhow::{Context, Result};

use crate::cli::flags::containment::ContainmentFlags;
use crate::cli::flags::target::GithubFlags;
use crate::cli::invocation::context::Invocation;
use crate::config::SettingsPatch;
use crate::workflow::env::working_tree::WorkingTree;

pub async fn open(
    containment: Option<&ContainmentFlags>,
    invocation: &Invocation,
) -> Result<WorkingTree> {
    let here = std::env::current_dir().context("the current folder is gone")?;
    let mut settings = SettingsPatch::default();
    if let Some(flags) = containment {
        flags.apply(&mut settings);
    }
    let emit = invocation.event_sink(&invocation.progress()?);
    let env = GithubFlags::default().env(settings.layer(), Some(&here), emit)?;
    WorkingTree::open(env).await
}
