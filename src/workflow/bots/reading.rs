//! Reads a pull request's threads, and finds out whose words in them count.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::seating;
use crate::config::{SeatSpec, Settings};
use crate::engine::bots::{Activity, Bot, BotAnswer, BotStatus, BotThread, Head};
use crate::engine::coverage::bulk_by_name;
use crate::engine::diff::FileDiff;
use crate::engine::judge::duplicate;
use crate::engine::judge::duplicate::ItemLines;
use crate::engine::{ChangeRequest, Item, Policy, Record, RecordId, SeatName, bots};
use crate::ledger;
use crate::report::OpenThreadView;
use crate::text::{clip, one_line};
use crate::workflow::session::Session;

/// The bots, and perhaps the people, whose threads are read.
#[derive(Default)]
pub struct Authors {
    pub bots: Vec<Bot>,
    pub people: bool,
}

impl Authors {
    pub fn among<'a>(
        seats: impl IntoIterator<Item = &'a SeatSpec>,
        settings: &Settings,
    ) -> Result<Self> {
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

    fn seated(policy: &Policy, settings: &Settings) -> Result<Self> {
        let seats: Vec<SeatSpec> = policy
            .reviewers
            .iter()
            .filter_map(SeatSpec::of_bot_seat)
            .collect();
        Self::among(&seats, settings)
    }

    pub fn bot_threads(&self, activity: &Activity) -> Vec<BotThread> {
        bots::bot_threads(activity, &self.bots, self.people)
    }
}

/// What the bots have said about the head. The result has no waits or deadlines.
pub async fn bot_status(
    session: &Session,
    authors: &Authors,
    activity: &Activity,
) -> Result<BotStatus> {
    let commit = session.head();
    let mut changed_since = BTreeMap::new();
    for round in &session.state().rounds {
        let earlier = &round.subject.head;
        if earlier == commit {
            continue;
        }
        let diff = session.scope().diff_since(earlier, commit).await?;
        let files = diff
            .iter()
            .flat_map(|diff| &diff.files)
            .map(|file| file.old_path().to_owned());
        changed_since.insert(earlier.clone(), files.collect());
    }
    let change = session.scope().change(session.subject()).await?;
    let needs_no_reading = |file: &&FileDiff| {
        file.is_binary() || bulk_by_name(&file.path).is_some() || session.scope().excludes(file)
    };
    let need_no_reading = change
        .files
        .iter()
        .filter(needs_no_reading)
        .map(|file| file.path.clone())
        .collect();
    let head = Head {
        commit,
        has_moved: !changed_since.is_empty(),
        need_no_reading: &need_no_reading,
    };
    let mut answers: BTreeMap<_, _> = authors
        .bots
        .iter()
        .map(|bot| (bot.seat.clone(), BotAnswer::of(bot, activity, &head)))
        .collect();
    if authors.people {
        answers.insert(SeatName::people(), BotAnswer::of_people());
    }
    let bot_threads = authors.bot_threads(activity);
    Ok(BotStatus {
        is_current: activity.head == *commit,
        places: bot_threads
            .iter()
            .enumerate()
            .map(|(place, bot_thread)| (bot_thread.url().into(), place))
            .collect(),
        bot_threads,
        answers,
        counted_heads: activity.counted_heads(),
        changed_since,
        ..BotStatus::default()
    })
}

/// The change requests on an open pull request. A seated bot's request is left out: it is an item, and the bot's
/// next review lifts it.
pub fn change_requests(session: &Session, policy: &Policy) -> Vec<ChangeRequest> {
    let Some(thread) = session
        .target()
        .conversation()
        .map(|conversation| &conversation.thread)
        .filter(|thread| !thread.closed)
    else {
        return Vec::new();
    };
    let mut requests = thread.change_requests.clone();
    for request in &mut requests {
        request.text = session.secrets().scrub(&request.text);
    }
    if !requests.is_empty()
        && let Ok(authors) = Authors::seated(policy, session.settings())
    {
        requests.retain(|request| {
            !authors
                .bots
                .iter()
                .any(|bot| bot.wrote(request.author.as_deref()))
        });
    }
    requests
}

/// The unresolved threads that people have opened, and that are no items.
pub fn open_threads(session: &Session) -> Vec<OpenThreadView> {
    let Some(conversation) = session.target().conversation() else {
        return Vec::new();
    };
    let mut views = Vec::new();
    for thread in &conversation.thread.open_threads {
        let mut postings = session.state().items.iter().flat_map(Item::postings);
        if let Some(author) = &thread.author
            && !author.ends_with("[bot]")
            && !ledger::marker::is_marked(&thread.body)
            && !postings.any(|posting| posting.url == thread.url)
        {
            views.push(OpenThreadView {
                author: author.clone(),
                file: thread.file.clone(),
                line: thread.line,
                title: clip(&one_line(&session.secrets().scrub(&thread.body)), 120),
                url: thread.url.clone(),
            });
        }
    }
    views
}

/// Adds to the state, and not to the ledger, what the bots have objected to since their reviews.
pub async fn heed_late_objections(session: &mut Session, policy: &Policy) -> Result<()> {
    let Some(rules) = seating::rules(session, &policy.reviewers) else {
        return Ok(());
    };
    let authors = Authors::seated(policy, session.settings())?;
    let bot_status = bot_status(session, &authors, &read_activity(session).await?).await?;
    let objections = bots::unrecorded_objections(&session.head_status(policy), &bot_status, &rules);
    for (number, mut entry) in objections.into_iter().enumerate() {
        let head_status = session.head_status(policy);
        duplicate::number_findings(&head_status, &mut entry, &ItemLines::new());
        let id = RecordId::new(format!("unrecorded-{number}"));
        let record = Record::new(
            id,
            head_status.round_number(),
            head_status.recorded_subject().clone(),
            entry,
        );
        session.assume(&record);
    }
    Ok(())
}

/// Reads the pull request's threads, comments and reviews. Secrets are scrubbed, since the texts go into prompts
/// and records.
pub async fn read_activity(session: &Session) -> Result<Activity> {
    let conversation = session.conversation()?;
    let secrets = session.secrets();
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
        post.body = if post.mark.is_some() {
            String::new()
        } else {
            secrets.scrub(&post.body)
        };
    }
    for login in people.into_iter().filter(|login| !login.ends_with("[bot]")) {
        if conversation.is_writer(&login).await? {
            activity.maintainers.insert(login);
        }
    }
    Ok(activity)
}
