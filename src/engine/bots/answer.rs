//! What one bot has said about one head.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::text::{Reading, Remark, TextKind};
use super::{Activity, Bot, Post, ReviewState};
use crate::engine::Sha;
use crate::text::pattern;

#[derive(Debug, Clone, Default)]
pub struct BotAnswer {
    pub(super) has_answered: bool,
    has_threads: bool,
    /// The bot has said that it found nothing. Opening no thread is not enough.
    pub(super) is_clean: bool,
    /// The findings in the text of the bot's reviews and comments, each with the URL of that text.
    pub(super) remarks: Vec<(String, Remark)>,
    /// The bot's texts that are neither a pass nor a finding, or that object in prose.
    pub(super) unclear: Vec<Post>,
    /// The bot's review that requests changes, unless the bot has since approved.
    pub(super) change_request: Option<Post>,
    /// A quota notice, an error or a partial review, with no request of ours after it.
    pub(super) refusal: Option<Refusal>,
    /// The latest text that may be about the head, to be shown if no answer comes.
    pub(super) last_post: Option<Post>,
    /// How often we have asked the bot about this head.
    pub(super) requests: usize,
    /// The bot has reviewed some head of this pull request.
    pub(super) has_reviewed_before: bool,
    /// The bot has given a pass, perhaps one that names no commit and that nobody asked for.
    pub(super) has_unbound_pass: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Refusal {
    pub notice: Post,
    pub is_quota: bool,
}

/// The head that is being reviewed.
pub struct Head<'a> {
    pub commit: &'a Sha,
    /// The pull request is known to have had another head.
    pub has_moved: bool,
    /// The changed files that a bot may leave out.
    pub need_no_reading: &'a BTreeSet<String>,
}

/// Which commit a text is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum HeadRelation {
    /// The text names the head, or follows our request for a review of the head.
    Head,
    /// The text names no commit, and no other head is known. That is enough for an objection to
    /// count, but not for a pass.
    Unknown,
    Elsewhere,
}

struct Text<'a> {
    post: &'a Post,
    reading: Reading,
    relation: HeadRelation,
}

impl Text<'_> {
    fn is_review(&self) -> bool {
        self.post.state.is_some()
    }

    fn is_pass(&self) -> bool {
        let approves = self.post.state == Some(ReviewState::Approved);
        match self.reading.kind {
            TextKind::Pass => true,
            TextKind::Nothing | TextKind::Summary | TextKind::Unknown => approves,
            TextKind::Busy | TextKind::Quota | TextKind::NoAnswer | TextKind::Objection => false,
        }
    }

    /// A comment may be about anything, so a comment is unclear only if it objects.
    fn is_unclear(&self, has_threads: bool) -> bool {
        match self.reading.kind {
            TextKind::Objection => true,
            TextKind::Unknown => self.is_review() && !self.is_pass(),
            TextKind::Summary => {
                self.is_review()
                    && !self.is_pass()
                    && !has_threads
                    && self.reading.remarks.is_empty()
            }
            TextKind::Nothing
            | TextKind::Busy
            | TextKind::Quota
            | TextKind::NoAnswer
            | TextKind::Pass => false,
        }
    }
}

impl BotAnswer {
    /// The answer of the people's seat. People are neither asked nor waited for.
    pub fn of_people() -> Self {
        Self {
            has_answered: true,
            ..Self::default()
        }
    }

    /// Whether the bot has answered with neither a thread nor a pass, as it does half way through a
    /// review.
    pub fn is_vague(&self) -> bool {
        self.has_answered && !self.is_clean && !self.has_threads
    }

    pub fn of(bot: &Bot, activity: &Activity, head: &Head<'_>) -> Self {
        let requests: Vec<&Post> = activity
            .requests()
            .filter(|(_, request)| request.bot == bot.seat && request.head == *head.commit)
            .map(|(post, _)| post)
            .collect();
        let texts = texts(bot, activity, head, requests.first().copied());
        let on_head = || {
            texts
                .iter()
                .filter(|text| text.relation == HeadRelation::Head)
        };
        let maybe_on_head = || {
            texts
                .iter()
                .filter(|text| text.relation != HeadRelation::Elsewhere)
        };
        let openings: Vec<&Post> = activity
            .threads
            .iter()
            .map(|thread| &thread.opening)
            .filter(|opening| bot.wrote(opening.author.as_deref()))
            .collect();
        let has_threads = openings
            .iter()
            .any(|opening| opening.commit.as_ref() == Some(head.commit));

        let thumbs = thumbs_up(bot, activity);
        let has_thumb = requests
            .first()
            .is_some_and(|request| thumbs.iter().any(|at| *at >= request.created));
        let has_passed = has_thumb || on_head().any(Text::is_pass);
        let remarks: Vec<(String, Remark)> = maybe_on_head()
            .flat_map(|text| {
                text.reading
                    .remarks
                    .iter()
                    .map(|remark| (text.post.url.clone(), remark.clone()))
            })
            .collect();
        let unclear: Vec<Post> = maybe_on_head()
            .filter(|text| text.is_unclear(has_threads))
            .map(|text| text.post.clone())
            .collect();
        let verdict = on_head()
            .map(|text| text.post)
            .rfind(|post| post.state.is_some_and(ReviewState::is_verdict));
        let change_request =
            verdict.filter(|post| post.state == Some(ReviewState::ChangesRequested));

        // The threads of a partial review are no answer either, until a whole review follows it.
        let says_something = |text: &&Text<'_>| {
            text.is_review() && (text.reading.kind != TextKind::Nothing || text.is_pass())
        };
        let is_partial = on_head()
            .rfind(says_something)
            .is_some_and(|text| text.reading.kind == TextKind::NoAnswer);
        let is_busy = texts
            .iter()
            .any(|text| text.reading.kind == TextKind::Busy && !text.is_review());
        let has_objected = on_head().any(|text| {
            text.reading.kind != TextKind::NoAnswer
                && (text.is_unclear(has_threads) || !text.reading.remarks.is_empty())
        });
        let has_reviewed =
            (has_threads && !is_partial) || change_request.is_some() || (has_objected && !is_busy);
        let is_review_of_a_head = |text: &Text<'_>| {
            let has_read = !matches!(
                text.reading.kind,
                TextKind::Nothing | TextKind::Quota | TextKind::NoAnswer
            ) || text.is_pass();
            has_read
                && (text.is_review()
                    || (text.is_pass() && !named_commits(&text.post.body).is_empty()))
        };
        let last_post = maybe_on_head().filter(|text| text.reading.kind != TextKind::Nothing);
        Self {
            has_answered: has_passed || has_reviewed,
            has_threads,
            is_clean: has_passed
                && !has_threads
                && remarks.is_empty()
                && unclear.is_empty()
                && change_request.is_none(),
            remarks,
            unclear,
            change_request: change_request.cloned(),
            refusal: refusal(&texts, requests.last().copied()),
            last_post: last_post
                .map(|text| text.post)
                .max_by_key(|post| post.changed())
                .cloned(),
            requests: requests.len(),
            has_reviewed_before: !openings.is_empty()
                || texts.iter().any(is_review_of_a_head)
                || activity
                    .requests()
                    .any(|(_, request)| request.bot == bot.seat && request.head != *head.commit),
            has_unbound_pass: !thumbs.is_empty() || texts.iter().any(Text::is_pass),
        }
    }
}

/// The bot's reviews and then its comments, each in the order of writing. A dismissed review says nothing.
fn texts<'a>(
    bot: &Bot,
    activity: &'a Activity,
    head: &Head<'_>,
    first_request: Option<&Post>,
) -> Vec<Text<'a>> {
    let is_elsewhere = |post: &Post| {
        post.commit
            .as_ref()
            .is_some_and(|commit| commit != head.commit)
    };
    let has_moved = head.has_moved || activity.reviews.iter().any(is_elsewhere);
    let relation = |post: &Post| {
        let named = named_commits(&post.body);
        let is_on_head = match first_request {
            _ if post.state.is_some() => post.commit.as_ref() == Some(head.commit),
            _ if !named.is_empty() => named
                .iter()
                .any(|start| head.commit.as_str().starts_with(start)),
            Some(request) if follows(post, request) => true,
            _ if !has_moved => return HeadRelation::Unknown,
            _ => false,
        };
        if is_on_head {
            HeadRelation::Head
        } else {
            HeadRelation::Elsewhere
        }
    };
    let posts = activity.reviews.iter().chain(&activity.comments);
    posts
        .filter(|post| {
            bot.wrote(post.author.as_deref()) && post.state != Some(ReviewState::Dismissed)
        })
        .map(|post| Text {
            post,
            reading: Reading::of(bot, &post.body, head.need_no_reading),
            relation: relation(post),
        })
        .collect()
}

/// The commits that a comment says it is about. Of a range, only the last commit counts.
fn named_commits(body: &str) -> Vec<&str> {
    let named = pattern!(
        r"(?i-u:(?:\bbetween [`0-9a-f]{7,42} and|\bcommit\b|/blob)[\s:*`\[/]*([0-9a-f]{7,40})\b)"
    );
    named
        .captures_iter(body)
        .filter_map(|found| found.get(1))
        .map(|commit| commit.as_str())
        .collect()
}

fn thumbs_up(bot: &Bot, activity: &Activity) -> Vec<Timestamp> {
    let own = activity
        .thumbs_up
        .iter()
        .filter(|(login, _)| bot.thumbs_up && bot.wrote(Some(login)));
    own.map(|(_, at)| *at).collect()
}

/// The bot's latest refusal that still holds. An error from before our first request does not hold,
/// so the bot is asked once. A quota notice does hold.
fn refusal(texts: &[Text<'_>], last_request: Option<&Post>) -> Option<Refusal> {
    let is_fresh = |text: &&Text<'_>| match (text.reading.kind, last_request) {
        (TextKind::Quota | TextKind::NoAnswer, Some(request)) => {
            follows(text.post, request)
                && (text.relation == HeadRelation::Head || !text.is_review())
        }
        (TextKind::Quota, None) => text.relation != HeadRelation::Elsewhere,
        _ => false,
    };
    let latest = texts
        .iter()
        .filter(is_fresh)
        .max_by_key(|text| (text.post.changed(), text.post.id))?;
    Some(Refusal {
        notice: latest.post.clone(),
        is_quota: latest.reading.kind == TextKind::Quota,
    })
}

/// Whether the post was written or edited after the request. Times are in whole seconds, so
/// comments are ordered by id. Reviews have ids of their own, so they are ordered by time.
fn follows(post: &Post, request: &Post) -> bool {
    let is_later = if post.commit.is_some() {
        post.created >= request.created
    } else {
        post.id > request.id
    };
    is_later || post.edited.is_some_and(|edited| edited >= request.created)
}
