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
    /// If empty, every known bot that is active on the pull request.
    pub named: Vec<String>,
    pub people: bool,
}

/// The settings that gh-review-loop's preferences file gives, and that none of our own sources sets.
pub fn preferences(session: &Session) -> Result<Value> {
    let Some(path) = preferences_file() else {
        return Ok(Value::Null);
    };
    let Ok(Some(bytes)) = store::read(&path) else {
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

/// `None` if the path would be relative, since the file would then come from the checkout.
fn preferences_file() -> Option<PathBuf> {
    let folder = match variable("GGRL_STATE_DIR") {
        Some(folder) => PathBuf::from(folder),
        None => etcetera::home_dir()
            .ok()?
            .join(".config/gh-gemini-review-loop"),
    };
    if !folder.is_absolute() {
        return None;
    }
    Some(folder.join("preferences.json"))
}

fn chosen_seats(
    session: &Session,
    choice: &AuthorChoice,
    activity: &Activity,
) -> Result<Vec<SeatSpec>> {
    let mut names = Vec::new();
    for wanted in &choice.named {
        let (name, _) = session.settings().bot(wanted)?;
        if !names.contains(&name) {
            names.push(name);
        }
    }
    if choice.named.is_empty() {
        let authors = activity.authors();
        for (name, bot) in session.settings().known_bots() {
            let has_written = bot.logins.iter().any(|login| {
                authors
                    .iter()
                    .any(|author| author.eq_ignore_ascii_case(login))
            });
            if has_written && activity.involves(&bot.compile(&name)?) {
                names.push(name);
            }
        }
    }
    if choice.people && (!names.is_empty() || has_threads_by_people(activity)) {
        names.push(SeatSpec::PEOPLE.into());
    }
    Ok(names.iter().map(|name| SeatSpec::of_bot(name)).collect())
}

fn has_threads_by_people(activity: &Activity) -> bool {
    let people = Authors {
        bots: Vec::new(),
        people: true,
    };
    !people.bot_threads(activity).is_empty()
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

/// The seats of the chosen bots. On a new pull request no bot has written yet, so this waits for one. The result is
/// empty if none writes within `patience`.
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
        let time_left = patience.saturating_sub(start.elapsed());
        tokio::time::sleep(session.settings().bot_pause().min(time_left)).await;
        seats = chosen_seats(session, choice, &read_activity(session).await?)?;
    }
    emit(Event::TaskEnded {
        label: label.into(),
    });
    Ok(seats)
}
