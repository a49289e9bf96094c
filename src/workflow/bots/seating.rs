//! Where bots can be seated, and the rules that they are then held to.

use crate::config::{JudgeMode, Layer, Settings};
use crate::engine::SeatName;
use crate::engine::bots::BotRules;
use crate::text::{list, no_effect};
use crate::workflow::session::Session;

/// Each setting, with the flag that sets it.
const FLAGS_FOR_BOTS: [(&str, &str); 11] = [
    ("max_rereview_requests", "max-rereview-requests"),
    ("bot_timeout", "bot-timeout"),
    ("bot_poll_interval", "interval"),
    ("bot_quiet_period", "quiet-period"),
    ("min_severity", "min-severity"),
    ("drop_unknown_severity", "drop-unknown-severity"),
    ("resolve_outdated", "no-resolve-outdated"),
    (
        "resolve_addressed_by_reply",
        "no-resolve-addressed-by-reply",
    ),
    ("judge", "judge"),
    ("judge_model", "judge-model"),
    ("judge_mode", "judge-mode"),
];

/// `None` unless a bot is among the reviewers of a pull request.
pub fn rules(session: &Session, reviewers: &[SeatName]) -> Option<BotRules> {
    if session.target().pull().is_none() || !reviewers.iter().any(SeatName::is_on_github) {
        return None;
    }
    let settings = session.settings();
    Some(BotRules {
        cap: settings.max_rereview_requests,
        timeout: settings.bot_timeout.0,
        quiet_period: settings.bot_quiet_period.0,
        filter: settings.thread_filter(),
        insists: settings.block_on.is_none() && reviewers.iter().all(SeatName::is_on_github),
        consults: settings.judge_mode() == JudgeMode::OnCycle,
        has_judge: settings.judge_mode() != JudgeMode::Off,
    })
}

/// Where there is no pull request, takes the bots out of the reviewers, unless they are the only ones.
pub fn drop_bots_without_pull(session: &mut Session, settings: &mut Settings) {
    let (bots, others): (Vec<_>, Vec<_>) = settings
        .reviewers
        .iter()
        .cloned()
        .partition(|seat| seat.bot().is_some());
    if session.target().pull().is_none() && !bots.is_empty() && !others.is_empty() {
        session.note(format!("{} will review only a pull request", list(bots)));
        settings.reviewers = others;
    }
}

/// For a run on a pull request in which no bot is seated.
pub fn note_idle_flags(session: &mut Session) {
    let flags = session
        .env()
        .stronger
        .last()
        .map(Layer::tree)
        .unwrap_or_default();
    let mut idle = Vec::new();
    for (key, flag) in FLAGS_FOR_BOTS {
        if !flags[key].is_null() {
            idle.push(flag);
        }
    }
    if session.target().pull().is_some() && !idle.is_empty() {
        let reason = "no bot is a reviewer; add --reviewer bot:NAME";
        session.note(no_effect(&idle, reason));
    }
}
