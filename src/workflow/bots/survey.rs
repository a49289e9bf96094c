//! Before any run: which bots are on a pull request, and what their threads say.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Map, Value};

use super::reading::{Authors, read_activity};
use crate::config::{SeatSpec, preferences};
use crate::engine::Event;
use crate::engine::bots::{Activity, ThreadState};
use crate::process::environment::variable;
use crate::report::threads::Listing;
use crate::store;
use crate::text::list;
use crate::workflow::session::Session;

/// Whose threads the user wants.
pub struct AuthorChoice {
    /// With none, every known bot that is active.
    pub named: Vec<String>,
    pub people: bool,
}

/// The settings that gh-review-loop's file gives, and no source of ours does.
pub fn preferences(session: &Session) -> Result<Value> {
    let usual = || {
        Some(
            etcetera::home_dir()
                .ok()?
                .join(".config/gh-gemini-review-loop"),
        )
    };
    let path = variable("GGRL_STATE_DIR")
        .map(PathBuf::from)
        .or_else(usual)
        .unwrap_or_default()
        .join("preferences.json");
    let Some(bytes) = store::read(&path)
        .ok()
        .flatten()
        .filter(|_| path.is_absolute())
    else {
        return Ok(Value::Null);
    };
    let repository = session.conversation()?.thread.repo.to_string();
    let settings = preferences::defaults(&bytes, &repository, &session.common().layers)
        .unwrap_or_else(|error| {
            session.env().note(format!(
                "{} is not used, since it is not JSON: {error}",
                path.display()
            ));
            Map::new()
        });
    if !settings.is_empty() {
        session.env().note(format!(
            "from {}: {}",
            path.display(),
            list(settings.keys())
        ));
    }
    Ok(settings.into())
}

fn chosen_seats(
    session: &Session,
    choice: &AuthorChoice,
    activity: &Activity,
) -> Result<Vec<SeatSpec>> {
    let mut names = Vec::new();
    let authors = activity.authors();
    for wanted in &choice.named {
        let (name, _) = session.settings().bot(wanted)?;
        names.extend((!names.contains(&name)).then_some(name));
    }
    for (name, bot) in session
        .settings()
        .known_bots()
        .into_iter()
        .filter(|_| choice.named.is_empty())
    {
        let has_written = bot
            .logins
            .iter()
            .any(|login| authors.iter().any(|it| it.eq_ignore_ascii_case(login)));
        names.extend((has_written && activity.involves(&bot.compile(&name)?)).then_some(name));
    }
    let has_people = |it: &Activity| {
        !Authors {
            people: true,
            ..Authors::default()
        }
        .bot_threads(it)
        .is_empty()
    };
    names.extend(
        (choice.people && (!names.is_empty() || has_people(activity)))
            .then(|| SeatSpec::PEOPLE.into()),
    );
    Ok(names.iter().map(|name| SeatSpec::of_bot(name)).collect())
}

pub async fn list_threads(
    session: &Session,
    choice: &AuthorChoice,
    states: &[ThreadState],
) -> Result<Listing> {
    let activity = read_activity(session).await?;
    let seats = chosen_seats(session, choice, &activity)?;
    let mut bot_threads = Authors::among(&seats, session.settings())?.bot_threads(&activity);
    let filter = session.settings().thread_filter();
    bot_threads.retain(|bot_thread| filter.admits(bot_thread.severity));
    Ok(Listing::new(
        &session.common().name,
        session.head(),
        &seats,
        &bot_threads,
        states,
    ))
}

/// On a new pull request no bot has written yet. Empty if none does within `patience`.
pub async fn await_seats(
    session: &Session,
    choice: &AuthorChoice,
    patience: Duration,
) -> Result<Vec<SeatSpec>> {
    session.target().require_reviewable()?;
    if !choice.named.is_empty() {
        return chosen_seats(session, choice, &Activity::default());
    }
    let start = Instant::now();
    let emit = &session.env().emit;
    let label = "Bots";
    let mut seats = chosen_seats(session, choice, &read_activity(session).await?)?;
    if seats.is_empty() && !patience.is_zero() {
        emit(Event::Phase("waiting for a review bot to appear".into()));
        emit(Event::TaskStarted {
            label: label.into(),
            model: None,
            doing: "waiting for a first review".into(),
        });
    }
    while seats.is_empty() && start.elapsed() < patience {
        tokio::time::sleep(
            session
                .settings()
                .bot_pause()
                .min(patience.saturating_sub(start.elapsed())),
        )
        .await;
        seats = chosen_seats(session, choice, &read_activity(session).await?)?;
    }
    emit(Event::TaskEnded {
        label: label.into(),
    });
    Ok(seats)
}
