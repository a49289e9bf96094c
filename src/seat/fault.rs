//! Finds a failure's cause in error events and exit statuses, and never in a reply's text.

use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use super::reset::reset_time;
use crate::engine::Cause::{self, Auth, BadModel, Billing, PromptTooLong, Quota, Transient};
use crate::engine::Fault;
use crate::text::{clip, one_line, pattern};

/// A phrase of an error message, in lower case, and the cause that it shows. In a table, the first that fits counts.
pub type Banner = (&'static str, Cause);

/// A limit that is lifted this soon is a rate limit, whatever its banner calls it.
const BRIEF_LIMIT: SignedDuration = SignedDuration::from_secs(60);

/// What any service or gateway may say. A vendor's own table is tried first.
const COMMON_BANNERS: &[Banner] = &[
    ("insufficient_quota", Billing),
    ("billing_error", Billing),
    ("credit balance", Billing),
    ("credits balance", Billing),
    ("out of credits", Billing),
    ("insufficient balance", Billing),
    ("insufficient credits", Billing),
    ("payment required", Billing),
    ("spend cap", Billing),
    ("usage limit", Quota),
    ("daily quota", Quota),
    ("quota reached", Quota),
    ("exhausted your", Quota),
    ("exceeded your current quota", Quota),
    ("unauthorized", Auth),
    ("unauthenticated", Auth),
    ("authentication", Auth),
    ("not logged in", Auth),
    ("please log in", Auth),
    ("invalid api key", Auth),
    ("incorrect api key", Auth),
    ("invalid x-api-key", Auth),
    ("api key is missing", Auth),
    ("prompt is too long", PromptTooLong),
    ("context length", PromptTooLong),
    ("context_length", PromptTooLong),
    ("context size", PromptTooLong),
    ("context window", PromptTooLong),
    ("exceeds the maximum", PromptTooLong),
    ("unknown model", BadModel),
    ("invalid model", BadModel),
    ("model_not_found", BadModel),
];

/// These words also stand in errors of other causes, so every other sign is tried before them.
const TRANSIENT_PHRASES: &[&str] = &[
    "rate limit",
    "too many requests",
    "capacity",
    "overload",
    "high demand",
    "disconnected",
    "connection",
    "cannot connect",
    "fetch failed",
    "resource_exhausted",
    "request timed out",
    "idle timeout",
    "internal server error",
    "service unavailable",
    "bad gateway",
];

/// All that is known of why a call failed.
#[derive(Debug, Clone, Default)]
pub struct Problem {
    /// Set if the event names its cause.
    pub cause: Option<Cause>,
    /// The HTTP status.
    pub status: Option<u64>,
    pub message: String,
    /// Set if an event says when a limit that refused the call is lifted.
    pub resets_at: Option<Timestamp>,
}

impl Problem {
    pub fn saying(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            ..Self::default()
        }
    }

    pub fn of(cause: Cause, message: impl Into<String>) -> Self {
        Self {
            cause: Some(cause),
            ..Self::saying(message)
        }
    }

    /// `banners` are the tables of the vendors whose error this may be.
    pub fn classify(&self, banners: &[&[Banner]], now: &ZonedDateTime) -> Fault {
        let text = self.message.to_lowercase();
        let resume_at = self.resets_at.or_else(|| reset_time(&self.message, now));
        let mut cause = self
            .cause
            .or_else(|| self.status.and_then(cause_of_plain_status))
            .or_else(|| cause_in(&text, banners))
            .or_else(|| self.resets_at.map(|_| Quota))
            .or_else(|| cause_in(&text, &[COMMON_BANNERS]))
            .unwrap_or_else(|| likely_cause(self.status, &text));
        let asks_for_a_retry = text.contains(" after ") || text.contains("retry in");
        let is_brief = resume_at.is_some_and(|time| time < now.timestamp() + BRIEF_LIMIT);
        if cause == Quota && asks_for_a_retry && is_brief {
            cause = Transient;
        }
        Fault {
            cause,
            message: clip(&one_line(&self.message), 500),
            resume_at: resume_at.filter(|_| cause == Quota),
        }
    }
}

/// The cause of the first banner that the text holds. The text is in lower case.
pub(super) fn cause_in(text: &str, tables: &[&[Banner]]) -> Option<Cause> {
    let mut banners = tables.iter().copied().flatten();
    let (_, cause) = banners.find(|(phrase, _)| text.contains(phrase))?;
    Some(*cause)
}

/// The statuses that mean one thing. A 400, 403 or 429 has several causes, which only its text tells apart.
fn cause_of_plain_status(status: u64) -> Option<Cause> {
    match status {
        401 => Some(Auth),
        402 => Some(Billing),
        413 => Some(PromptTooLong),
        408 | 500..=599 => Some(Transient),
        _ => None,
    }
}

/// For an error whose text is in no table.
fn likely_cause(status: Option<u64>, text: &str) -> Cause {
    let stated_status = || {
        pattern!(r#"(?:status|code|error|http)"?:? ?([45][0-9]{2})(?:[^0-9]|$)"#).captures(text)?[1]
            .parse()
            .ok()
    };
    let status = status.or_else(stated_status);
    if pattern!(r"hit your [a-z0-9 -]*limit").is_match(text) {
        return Quota;
    }
    if let Some(cause) = status.and_then(cause_of_plain_status) {
        return cause;
    }
    if status == Some(403) {
        return Auth;
    }
    let lacks_model = pattern!(r"model[ -~]* (not found|not exist|not supported)").is_match(text);
    if status == Some(404) || lacks_model {
        return BadModel;
    }
    if status == Some(429) || TRANSIENT_PHRASES.iter().any(|phrase| text.contains(phrase)) {
        return Transient;
    }
    Cause::Other
}
