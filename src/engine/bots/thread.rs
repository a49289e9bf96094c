//! A thread as a finding: whose it is, how severe, and in what state.

use std::cmp::Reverse;
use std::fmt;

use serde::Serialize;

use super::text::{identity, title_and_detail};
use super::{Activity, Bot, Post, Thread};
use crate::engine::{SeatName, Severity};
use crate::text::pattern;

/// A shorter reply is only an acknowledgement.
const SUBSTANTIVE_CHARS: usize = 30;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ThreadState {
    Unresolved,
    /// A maintainer has said why the code stays as it is.
    AddressedByReply,
    Outdated,
    Resolved,
}

impl ThreadState {
    pub const ALL: [Self; 4] = [
        Self::Unresolved,
        Self::AddressedByReply,
        Self::Outdated,
        Self::Resolved,
    ];
}

impl fmt::Display for ThreadState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Unresolved => "unresolved",
            Self::AddressedByReply => "addressed by reply",
            Self::Outdated => "outdated",
            Self::Resolved => "resolved",
        })
    }
}

#[derive(Debug, Clone)]
pub struct BotThread {
    pub seat: SeatName,
    pub thread: Thread,
    pub severity: Option<Severity>,
    pub key: String,
    pub state: ThreadState,
    /// The reply that deferred the finding, in this thread or in the thread where it was first
    /// posted.
    pub deferral: Option<Post>,
    /// Who resolved the thread, if that was a maintainer or the thread's author.
    pub withdrawn_by: Option<String>,
}

/// Which findings are wanted at all.
#[derive(Debug, Clone, Copy, Default)]
pub struct Filter {
    pub min_severity: Option<Severity>,
    pub drops_unknown: bool,
}

impl Filter {
    pub fn admits(self, severity: Option<Severity>) -> bool {
        if severity.is_some() {
            severity >= self.min_severity
        } else {
            !self.drops_unknown
        }
    }
}

impl BotThread {
    pub fn title(&self) -> String {
        title_and_detail(&self.thread.opening.body).0
    }

    pub fn url(&self) -> &str {
        &self.thread.opening.url
    }
}

/// The threads of these bots, and with `people` those of maintainers; most severe first.
pub fn bot_threads(activity: &Activity, bots: &[Bot], people: bool) -> Vec<BotThread> {
    let mut bot_threads: Vec<BotThread> = activity
        .threads
        .iter()
        .filter_map(|thread| bot_thread(thread, activity, bots, people))
        .collect();
    let deferred: Vec<BotThread> = bot_threads
        .iter()
        .filter(|bot_thread| bot_thread.deferral.is_some())
        .cloned()
        .collect();
    for repost in bot_threads
        .iter_mut()
        .filter(|other| other.state == ThreadState::Unresolved && other.seat != SeatName::people())
    {
        // The same words about another line are another finding. GitHub moves a thread's line with its code.
        if let Some(first) = deferred
            .iter()
            .find(|first| first.key == repost.key && first.thread.line == repost.thread.line)
        {
            repost.state = ThreadState::AddressedByReply;
            repost.deferral = first.deferral.clone();
        }
    }
    bot_threads.sort_by_key(|bot_thread| Reverse(bot_thread.severity));
    bot_threads
}

fn bot_thread(
    thread: &Thread,
    activity: &Activity,
    bots: &[Bot],
    people: bool,
) -> Option<BotThread> {
    let opening = &thread.opening;
    let is_maintainers = |post: &Post| {
        post.mark.is_none()
            && post
                .author
                .as_ref()
                .is_some_and(|login| activity.maintainers.contains(login))
    };
    let (seat, severity) = match bots.iter().find(|bot| bot.wrote(opening.author.as_deref())) {
        Some(bot) => (bot.seat.clone(), bot.severity_of(&opening.body)),
        None if people && is_maintainers(opening) => (SeatName::people(), None),
        None => return None,
    };
    // What a person adds to their own thread is more of the finding.
    let is_maintainers_verdict = |reply: &&Post| {
        is_maintainers(reply) && reply.author != opening.author && is_substantive(&reply.body)
    };
    let last_verdict = thread.replies.iter().rfind(is_maintainers_verdict);
    let deferral = last_verdict
        .filter(|reply| !thread.is_outdated && !backs_the_finding(&reply.body))
        .cloned();
    let may_withdraw = |login: &String| {
        activity.maintainers.contains(login) || opening.author.as_ref() == Some(login)
    };
    // GitHub lets a pull request's author resolve any thread, with no write access.
    let is_resolved_without_right = thread
        .resolved_by
        .as_ref()
        .is_some_and(|login| !may_withdraw(login) && !login.ends_with("[bot]"));
    let state = match &deferral {
        None if is_resolved_without_right && !thread.is_outdated => ThreadState::Unresolved,
        _ if thread.is_resolved => ThreadState::Resolved,
        _ if thread.is_outdated => ThreadState::Outdated,
        Some(_) => ThreadState::AddressedByReply,
        None => ThreadState::Unresolved,
    };
    let withdrawn_by = if thread.is_outdated {
        None
    } else {
        thread.resolved_by.clone().filter(may_withdraw)
    };
    Some(BotThread {
        state,
        key: identity(&thread.file, &opening.body),
        withdrawn_by,
        thread: thread.clone(),
        seat,
        severity,
        deferral,
    })
}

/// The lines of a reply that are not quotations.
fn own_lines(body: &str) -> impl Iterator<Item = &str> {
    body.lines()
        .map(str::trim)
        .filter(|line| !line.starts_with('>'))
}

fn is_substantive(body: &str) -> bool {
    own_lines(body)
        .map(|line| line.chars().count())
        .sum::<usize>()
        >= SUBSTANTIVE_CHARS
}

/// Whether a reply agrees with the finding, asks for its fix or asks a question, and does not put it off.
fn backs_the_finding(body: &str) -> bool {
    let own = own_lines(body)
        .collect::<Vec<_>>()
        .join(" ")
        .to_lowercase()
        .replace('’', "'");
    let backs = pattern!(
        r"(?-u)\?$|\b(?:(?:must|should|needs? to|has to|have to) (?:be )?(?:fix|address|chang)\w*|please (?:fix|address|change)|(?:will|'ll|going to) fix|(?:good|nice|great) (?:catch|point|find)|(?:is|it's) (?:a )?(?:real|right|valid)|you're right|i agree|agreed|confirmed)\b"
    );
    let puts_off = pattern!(
        r"(?-u)\b(?:follow-?up|later|separate(?:ly)?|another (?:pr|pull request)|out of scope|won't fix|not (?:in )?(?:this|here|now)|intentional\w*|on purpose|by design|false positive|tracked in)\b"
    );
    backs.is_match(&own) && !puts_off.is_match(&own)
}
