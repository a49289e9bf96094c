//! All that has been written on a pull request, as plain data.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Bot;
use super::text::{Reading, TextKind};
use crate::engine::{SeatName, Sha};

#[derive(Debug, Clone, Default)]
pub struct Activity {
    /// The head according to the API, which can lag behind a push.
    pub head: Sha,
    pub opened: Timestamp,
    pub threads: Vec<Thread>,
    pub comments: Vec<Post>,
    pub reviews: Vec<Post>,
    /// Who gave a thumbs-up to the pull request or to a comment on it, and when.
    pub thumbs_up: Vec<(String, Timestamp)>,
    /// The people in the threads who have write access.
    pub maintainers: BTreeSet<String>,
}

/// A comment, a review, or a comment in a thread.
#[derive(Debug, Clone, Default)]
pub struct Post {
    pub id: u64,
    pub url: String,
    pub author: Option<String>,
    pub body: String,
    pub created: Timestamp,
    pub edited: Option<Timestamp>,
    /// The commit that a review, or a comment in a thread, was written on.
    pub commit: Option<Sha>,
    /// Set when the post is a review.
    pub state: Option<ReviewState>,
    pub mark: Option<Mark>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReviewState {
    Approved,
    ChangesRequested,
    Commented,
    Dismissed,
}

impl ReviewState {
    /// Whether a review in this state replaces its author's earlier verdict.
    pub(super) fn is_verdict(self) -> bool {
        matches!(self, Self::Approved | Self::ChangesRequested)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Thread {
    pub id: String,
    pub file: String,
    pub line: Option<u32>,
    pub hunk: String,
    pub is_resolved: bool,
    pub resolved_by: Option<String>,
    pub is_outdated: bool,
    pub opening: Post,
    pub replies: Vec<Post>,
}

/// Tells our posts from those of a maintainer whose login we share.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mark {
    Request(Request),
    Reply(ReplyKind),
    Other,
}

/// Our request that a bot review a head.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub bot: SeatName,
    pub head: Sha,
    /// Whether the request counts toward the cap.
    pub counts: bool,
    /// More than 1 after a refusal.
    pub attempt: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplyKind {
    Fixed,
    Declined,
}

impl Post {
    pub fn changed(&self) -> Timestamp {
        self.edited.unwrap_or(self.created)
    }
}

impl Activity {
    /// Our requests for a review, oldest first.
    pub(super) fn requests(&self) -> impl Iterator<Item = (&Post, &Request)> {
        self.comments.iter().filter_map(|post| match &post.mark {
            Some(Mark::Request(request)) => Some((post, request)),
            _ => None,
        })
    }

    /// The heads that count toward the cap. A head counts once, however many requests name it.
    pub fn counted_heads(&self) -> BTreeSet<Sha> {
        self.requests()
            .filter(|(_, request)| request.counts)
            .map(|(_, request)| request.head.clone())
            .collect()
    }

    /// The first comment of each thread, then the reviews, then the comments.
    fn posts(&self) -> impl Iterator<Item = &Post> {
        self.openings_and_reviews().chain(&self.comments)
    }

    fn openings_and_reviews(&self) -> impl Iterator<Item = &Post> {
        let openings = self.threads.iter().map(|thread| &thread.opening);
        openings.chain(&self.reviews)
    }

    pub fn authors(&self) -> BTreeSet<&str> {
        self.posts()
            .filter_map(|post| post.author.as_deref())
            .chain(self.thumbs_up.iter().map(|(login, _)| login.as_str()))
            .collect()
    }

    /// Whether this bot is active on the pull request. A comment that its settings do not recognise
    /// proves nothing, since another product may share the bot's login.
    pub fn involves(&self, bot: &Bot) -> bool {
        let is_by_bot = |post: &Post| bot.wrote(post.author.as_deref());
        let is_recognised = |post: &Post| {
            let reading = Reading::of(bot, &post.body, &BTreeSet::new());
            !reading.remarks.is_empty()
                || !matches!(reading.kind, TextKind::Nothing | TextKind::Unknown)
        };
        let has_reviewed = self.openings_and_reviews().any(is_by_bot);
        let has_thumbs_up = bot.thumbs_up
            && self
                .thumbs_up
                .iter()
                .any(|(login, _)| bot.wrote(Some(login)));
        has_reviewed
            || has_thumbs_up
            || self
                .comments
                .iter()
                .any(|post| is_by_bot(post) && is_recognised(post))
    }

    /// Changes whenever one of these bots writes.
    pub fn fingerprint(&self, bots: &[Bot]) -> Vec<(u64, Timestamp)> {
        let is_theirs = |post: &&Post| bots.iter().any(|bot| bot.wrote(post.author.as_deref()));
        self.posts()
            .filter(is_theirs)
            .map(|post| (post.id, post.changed()))
            .collect()
    }
}
