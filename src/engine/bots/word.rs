//! What one bot has said about one head.

use jiff::Timestamp;

use super::{Activity, Bot, Post};
use crate::engine::{Severity, Sha};
use crate::text::pattern;

#[derive(Debug, Clone, Default)]
pub struct Word {
    pub(super) has_answered: bool,
    has_threads: bool,
    /// It has said that it found nothing, which is more than opening no thread.
    pub(super) is_clean: bool,
    /// Reviews that hold a finding in their own text.
    pub(super) remarks: Vec<(Post, Severity)>,
    /// A quota notice that nothing of ours has followed.
    pub(super) refusal: Option<Post>,
    /// How often we have asked it about this head.
    pub(super) requests: usize,
    /// It has reviewed some head of this pull request.
    pub(super) has_reviewed_before: bool,
}

impl Word {
    /// People are neither asked nor waited for.
    pub fn of_people() -> Self {
        Self { has_answered: true, ..Self::default() }
    }

    /// It has answered with neither a thread nor a pass, as a bot does that is half way through.
    pub fn is_vague(&self) -> bool {
        self.has_answered && !self.is_clean && !self.has_threads
    }

    /// `has_moved` says that the pull request is known to have had another head.
    pub fn of(bot: &Bot, activity: &Activity, head: &Sha, has_moved: bool) -> Self {
        let is_its = |post: &&Post| bot.wrote(post.author.as_deref());
        let is_on_head = |post: &&Post| post.commit.as_ref() == Some(head);
        let requests: Vec<&Post> = activity
            .requests()
            .filter(|(_, it)| it.bot == bot.seat && it.head == *head)
            .map(|(post, _)| post)
            .collect();
        let openings: Vec<&Post> = activity.threads.iter().map(|thread| &thread.opening).filter(is_its).collect();
        let comments: Vec<&Post> = activity.comments.iter().filter(is_its).collect();
        // A reply in a thread comes in an empty review.
        let says_something =
            |review: &&Post| review.approves || !(review.body.trim().is_empty() || bot.says_failed(&review.body));
        let (notices, reviews): (Vec<&Post>, Vec<&Post>) =
            activity.reviews.iter().filter(is_its).filter(says_something).partition(|it| bot.says_quota(&it.body));

        // A pass that names no commit is about this head if we asked for it, or if there has been no other.
        let is_first_head = !has_moved
            && activity.committed.is_some_and(|committed| committed <= activity.opened)
            && activity.reviews.iter().all(|review| review.commit.is_none() || is_on_head(&review));
        let is_pass = |comment: &&Post| {
            bot.says_clean(&comment.body)
                && match pattern!(r"(?i-u:\b(?:commit|between)\b[\s:*`\[]*[0-9a-f]{7,40}\b)").is_match(&comment.body) {
                    true => comment.body.contains(head.short()),
                    false => requests.first().map_or(is_first_head, |request| follows(comment, request)),
                }
        };
        let thumbs: Vec<Timestamp> = activity
            .thumbs_up
            .iter()
            .filter(|(login, _)| bot.thumbs_up && bot.wrote(Some(login)))
            .map(|it| it.1)
            .collect();
        let has_thumb =
            thumbs.iter().any(|at| requests.first().map_or(is_first_head, |request| *at >= request.created));

        let has_threads = openings.iter().any(is_on_head);
        let on_head: Vec<&Post> = reviews.iter().copied().filter(is_on_head).collect();
        let worst_thread =
            openings.iter().copied().filter(is_on_head).map(|it| bot.severity_of(&it.body).unwrap_or_default()).max();
        let remark = |review: &&Post| {
            let severity = review.body.split("\n\n").filter_map(|paragraph| bot.severity_of(paragraph)).max()?;
            // A review's text often sums up its threads, and a pass may list nits.
            let is_new = Some(severity) > worst_thread && (severity >= Severity::High || !bot.says_clean(&review.body));
            is_new.then(|| (Post::clone(review), severity))
        };
        let remarks: Vec<_> = on_head.iter().filter_map(remark).collect();
        let is_busy = comments.iter().any(|comment| bot.says_busy(&comment.body));
        let has_passed = has_thumb
            || comments.iter().any(is_pass)
            || on_head.iter().any(|review| review.approves || bot.says_clean(&review.body));

        let is_fresh = |notice: &&Post| match requests.last() {
            Some(request) => follows(notice, request),
            None => !has_moved && activity.committed.is_none_or(|committed| notice.changed() >= committed),
        };
        let notices = notices
            .into_iter()
            .filter(is_on_head)
            .chain(comments.iter().copied().filter(|it| bot.says_quota(&it.body)));
        Self {
            has_answered: has_threads || has_passed || !(on_head.is_empty() || is_busy),
            has_threads,
            is_clean: has_passed && !has_threads && remarks.is_empty(),
            remarks,
            refusal: notices.filter(is_fresh).max_by_key(|notice| (notice.changed(), notice.id)).cloned(),
            requests: requests.len(),
            has_reviewed_before: !(openings.is_empty() && reviews.is_empty() && thumbs.is_empty())
                || comments.iter().any(|comment| bot.says_clean(&comment.body)),
        }
    }
}

/// Times are in whole seconds, so comments are ordered by their ids. Reviews are numbered apart.
fn follows(post: &Post, request: &Post) -> bool {
    let is_later = if post.commit.is_some() { post.created >= request.created } else { post.id > request.id };
    is_later || post.edited.is_some_and(|edited| edited >= request.created)
}
