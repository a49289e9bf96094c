//! Reads a pull request's threads, and finds out whose words in them count.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::config::{SeatSpec, Settings};
use crate::engine::bots::{self, Activity, Bot, Topic};
use crate::ledger;
use crate::workflow::Session;

/// Those whose threads are read.
#[derive(Default)]
pub(super) struct Authors {
    pub bots: Vec<Bot>,
    pub people: bool,
}

impl Authors {
    pub fn among<'a>(seats: impl IntoIterator<Item = &'a SeatSpec>, settings: &Settings) -> Result<Self> {
        let mut authors = Self::default();
        for name in seats.into_iter().filter_map(SeatSpec::bot) {
            if name == SeatSpec::PEOPLE {
                authors.people = true;
            } else {
                let (name, bot) = settings.bot(name)?;
                authors.bots.push(bot.compile(&name)?);
            }
        }
        Ok(authors)
    }

    pub fn topics(&self, activity: &Activity) -> Vec<Topic> {
        bots::topics(activity, &self.bots, self.people)
    }
}

impl Session {
    /// Its texts are scrubbed, since they go on into prompts and records.
    pub(super) async fn read_activity(&self) -> Result<Activity> {
        let (conversation, secrets) = (self.conversation()?, self.secrets());
        let mut activity = conversation.client.activity(&conversation.thread).await?;
        let mut people = BTreeSet::new();
        for thread in &mut activity.threads {
            thread.hunk = secrets.scrub(&thread.hunk);
            people.extend(thread.resolved_by.clone());
            for post in std::iter::once(&mut thread.opening).chain(&mut thread.replies) {
                post.mark = ledger::threads::mark_of(post, &conversation.trust);
                post.body = secrets.scrub(&post.body);
                people.extend(post.author.clone());
            }
        }
        for post in activity.comments.iter_mut().chain(&mut activity.reviews) {
            post.mark = ledger::threads::mark_of(post, &conversation.trust);
            post.body = if post.mark.is_some() { String::new() } else { secrets.scrub(&post.body) };
        }
        for login in people.into_iter().filter(|login| !login.ends_with("[bot]")) {
            if conversation.is_writer(&login).await? {
                activity.maintainers.insert(login);
            }
        }
        Ok(activity)
    }
}
