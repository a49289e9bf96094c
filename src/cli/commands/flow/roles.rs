//! The flags that name a flow's implementer and reviewer.

use anyhow::Result;
use reqwest::Method;
use serde::Deserialize;

use super::client::Client;
use crate::config::SeatSpec;
use crate::engine::flow::{Preset, ReviewerMode, RoleChoice};
use crate::workflow::flow::preset_among;

#[derive(clap::Args)]
pub struct RoleFlags {
    /// Both roles, by a preset's name; `->` will do for its arrow
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,

    /// The implementer, claude or codex, as NAME[:MODEL][@EFFORT]
    #[arg(long, value_name = "AGENT", alias = "implementer")]
    coder: Option<SeatSpec>,

    /// The reviewer
    #[arg(long, value_name = "AGENT")]
    reviewer: Option<SeatSpec>,

    /// Where the reviewer runs
    #[arg(long, value_name = "MODE")]
    pub reviewer_mode: Option<ReviewerMode>,
}

impl RoleFlags {
    /// The implementer and the reviewer, as far as they are named.
    pub async fn choices(
        &self,
        client: &Client,
    ) -> Result<(Option<RoleChoice>, Option<RoleChoice>)> {
        let preset = match &self.preset {
            Some(name) => {
                let presets = Vec::<Preset>::deserialize(
                    &client.ask(Method::GET, "flows", None).await?["presets"],
                )?;
                Some(preset_among(&presets, name)?)
            }
            None => None,
        };
        let named = |seat: &Option<SeatSpec>| {
            seat.clone().map(|seat| RoleChoice {
                engine: seat.agent,
                model: seat.choice.model,
                effort: seat.choice.effort,
            })
        };
        let (implementer, reviewer) = preset
            .map(|roles| (roles.implementer, roles.reviewer))
            .unzip();
        Ok((
            named(&self.coder).or(implementer),
            named(&self.reviewer).or(reviewer),
        ))
    }
}
