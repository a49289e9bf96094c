//! Finds a failure's cause in error events and exit statuses, and never in a reply's text.
//!
//! These patterns apply to every seat, since an endpoint or a custom command may pass on any vendor's error.

use jiff::{SignedDuration, ZonedDateTime};

use super::reset::reset_time;
use crate::engine::{Cause, Fault};
use crate::text::{clip, one_line, pattern};

const QUOTA_PHRASES: &[&str] = &[
    "usage limit",
    "daily quota",
    "quota reached",
    "exhausted your",
    "exceeded your current quota",
    "regain access",
    "terminalquotaerror",
];
const BILLING_PHRASES: &[&str] = &[
    "credit balance",
    "credits balance",
    "out of credits",
    "spend cap",
    "quota exceeded. check your plan",
    "billing_error",
];
const AUTH_PHRASES: &[&str] = &[
    "unauthorized",
    "not logged in",
    "invalid api key",
    "authentication",
    "unauthenticated",
    "please log in",
];
const TOO_LONG_PHRASES: &[&str] = &[
    "input_too_large",
    "prompt is too long",
    "context length",
    "context_length",
    "context window",
    "exceeds the maximum",
];
const TRANSIENT_PHRASES: &[&str] = &[
    "rate limit",
    "too many requests",
    "capacity",
    "overload",
    "high demand",
    "disconnected",
    "connection",
    "fetch failed",
    "resource_exhausted",
];

/// `status` is the HTTP status, where the CLI tells it.
pub(super) fn classify(status: Option<u64>, message: &str, now: &ZonedDateTime) -> Fault {
    let text = message.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    let stated_status = || {
        pattern!(r"(?:status|code|error):? ([45][0-9]{2})(?:[^0-9]|$)").captures(&text)?[1]
            .parse()
            .ok()
    };
    let status = status.or_else(stated_status);
    let is_quota = says(QUOTA_PHRASES);
    let resume_at = reset_time(message, now);
    let resets_soon = resume_at
        .is_some_and(|time| time.duration_since(now.timestamp()) < SignedDuration::from_secs(15));
    let cause = if says(BILLING_PHRASES) {
        Cause::Billing
    } else if (is_quota || pattern!(r"hit your [a-z0-9 -]*limit").is_match(&text))
        && !says(&["request rejected (429)"])
    {
        if resets_soon && says(&["after"]) {
            Cause::Transient
        } else {
            Cause::Quota
        }
    } else if matches!(status, Some(401 | 403)) || says(AUTH_PHRASES) {
        Cause::Auth
    } else if says(TOO_LONG_PHRASES) {
        Cause::PromptTooLong
    } else if status == Some(404)
        || pattern!(r"(unknown|invalid) model|model[ -~]* (not found|not exist|not supported)")
            .is_match(&text)
    {
        Cause::BadModel
    } else if matches!(status, Some(408 | 429 | 500..=599)) || says(TRANSIENT_PHRASES) {
        Cause::Transient
    } else {
        Cause::Other
    };
    let resume_at = if cause == Cause::Quota {
        resume_at
    } else {
        None
    };
    Fault {
        cause,
        message: clip(&one_line(message), 500),
        resume_at,
    }
}
