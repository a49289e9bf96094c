//! Turns a flow's roles into seats, and checks that the seats can do their part.

use anyhow::Result;

use crate::config::{SeatSpec, Settings};
use crate::engine::flow::{ReviewerMode, RoleChoice};
use crate::error::usage;
use crate::seat::Seat;
use crate::seat::pane::Engine;
use crate::workflow::env::command::CommandEnv;
use crate::workflow::env::working_tree::WorkingTree;

fn spec_of(role: &RoleChoice) -> Result<SeatSpec> {
    role.seat()
        .parse()
        .map_err(|problem: String| usage(problem, "a role is {engine, model, effort}"))
}

pub(super) fn seat_of(role: &RoleChoice, settings: &Settings) -> Result<Seat> {
    let spec = spec_of(role)?;
    if spec.choice.effort != role.effort.clone().filter(|effort| !effort.is_empty()) {
        return Err(usage(
            format!("`{}` has no valid effort", role.seat()),
            "give a word such as high",
        ));
    }
    Seat::new(&spec, settings)
}

pub(super) async fn check_reviewer(
    env: CommandEnv,
    reviewer: &RoleChoice,
    mode: ReviewerMode,
) -> Result<()> {
    require_able_to_review(
        &seat_of(reviewer, &WorkingTree::open(env).await?.settings)?,
        mode,
    )
}

pub(super) fn require_able_to_review(reviewer: &Seat, mode: ReviewerMode) -> Result<()> {
    if reviewer.is_host() || reviewer.is_bot() {
        return Err(usage(
            format!("{} cannot review a flow", reviewer.name),
            "name an agent, such as claude or codex",
        ));
    }
    let has_efforts = reviewer
        .vendor()
        .is_some_and(|vendor| vendor.pane.is_some());
    if has_efforts || mode == ReviewerMode::Pane {
        Engine::of(reviewer)?;
    }
    Ok(())
}
