//! `agent-loop discuss`.

use anyhow::Result;

use super::Global;

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args, _global: Global) -> Result<u8> {
    anyhow::bail!("not built")
}
