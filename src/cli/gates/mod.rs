//! The commands that set up and run checks.

use anyhow::Result;

use super::Global;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub async fn run(self, _global: Global) -> Result<u8> {
        match self {}
    }
}
