//! Before any run: which bots are on a pull request, and what their threads say.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Map, Value};

use super::reading::Authors;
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

impl Session {
    /// The settings that gh-review-loop's file gives, and no source of ours does.
    pub fn preferences(&self) -> Result<Value> {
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
        let repository = self.conversation()?.thread.repo.to_string();
        let settings =
            preferences::defaults(&bytes, &repository, self.layers()).unwrap_or_else(|error| {
                self.env.note(format!(
                    "{} is not used, since it is not JSON: {error}",
                    path.display()
                ));
                Map::new()
            });
        if !settings.is_empty() {
            self.env.note(format!(
                "from {}: {}",
                path.display(),
                list(settings.keys())
            ));
        }
        Ok(settings.into())
    }

    fn chosen_seats(&self, choice: &AuthorChoice, activity: &Activity) -> Result<Vec<SeatSpec>> {
        let (mut names, authors) = (Vec::new(), activity.authors());
        for wanted in &choice.named {
            let (name, _) = self.settings().bot(wanted)?;
            names.extend((!names.contains(&name)).then_some(name));
        }
        for (name, bot) in self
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
        &self,
        choice: &AuthorChoice,
        states: &[ThreadState],
    ) -> Result<Listing> {
        let activity = self.read_activity().await?;
        let seats = self.chosen_seats(choice, &activity)?;
        let (mut bot_threads, filter) = (
            Authors::among(&seats, self.settings())?.bot_threads(&activity),
            self.settings().thread_filter(),
        );
        bot_threads.retain(|bot_thread| filter.admits(bot_thread.severity));
        Ok(Listing::new(
            &self.common().name,
            self.head(),
            &seats,
            &bot_threads,
            states,
        ))
    }

    /// On a new pull request no bot has written yet. Empty if none does within `patience`.
    pub async fn await_seats(
        &self,
        choice: &AuthorChoice,
        patience: Duration,
    ) -> Result<Vec<SeatSpec>> {
        self.target.require_reviewable()?;
        if !choice.named.is_empty() {
            return self.chosen_seats(choice, &Activity::default());
        }
        let (start, emit, label) = (Instant::now(), &self.env.emit, "Bots");
        let mut seats = self.chosen_seats(choice, &self.read_activity().await?)?;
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
                self.settings()
                    .bot_pause()
                    .min(patience.saturating_sub(start.elapsed())),
            )
            .await;
            seats = self.chosen_seats(choice, &self.read_activity().await?)?;
        }
        emit(Event::TaskEnded {
            label: label.into(),
        });
        Ok(seats)
    }
}
