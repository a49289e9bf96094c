//! Turns a person's review that requests changes into items for the coder.

use super::text::{identity, plain, title_and_detail};
use super::{Activity, Post, Thread};
use crate::engine::{
    ChangeRequest, Finding, Item, PersonsReview, Posting, Raised, Severity, State,
};
use crate::text::clip;

const REPLY_BYTES: usize = 2_000;

/// The requests by people that no record holds yet.
pub fn unrecorded<'a>(requests: &'a [ChangeRequest], state: &State) -> Vec<&'a ChangeRequest> {
    let is_recorded = |request: &ChangeRequest| {
        let mut recorded = state.items.iter().filter_map(|item| item.request.as_ref());
        recorded.any(|recorded| recorded.review.url == request.url)
    };
    requests
        .iter()
        .filter(|request| request.person().is_some() && !is_recorded(request))
        .collect()
}

/// An item for the review's text, and one for each unresolved thread of its author that is no item yet. `None` if the
/// person has not said what is to change.
pub fn items(request: &ChangeRequest, activity: &Activity, state: &State) -> Option<Raised> {
    let author = request.person()?;
    let mut findings = Vec::new();
    if !plain(&request.text).is_empty() {
        findings.push(finding(&request.url, &request.text));
    }
    for thread in &activity.threads {
        let opening = &thread.opening;
        let is_theirs = opening.author.as_deref() == Some(author) && opening.mark.is_none();
        let mut postings = state.items.iter().flat_map(Item::postings);
        if is_theirs && !thread.is_resolved && !postings.any(|it| it.url == opening.url) {
            findings.push(of_thread(thread, activity));
        }
    }
    if findings.is_empty() {
        return None;
    }
    Some(Raised {
        findings,
        requested_in: Some(PersonsReview {
            author: author.to_owned(),
            url: request.url.clone(),
        }),
        ..Raised::default()
    })
}

/// Coders have a shell, so only the replies of people with write access reach them.
fn of_thread(thread: &Thread, activity: &Activity) -> Finding {
    let mut finding = Finding {
        file: Some(thread.file.clone()),
        line: thread.line,
        ..finding(&thread.opening.url, &thread.opening.body)
    };
    for Post { author, body, .. } in thread.replies.iter().filter(|it| it.mark.is_none()) {
        if let Some(author) = author
            && activity.maintainers.contains(author)
        {
            finding.detail += &format!("\n\n{author} replied: {}", clip(body.trim(), REPLY_BYTES));
        }
    }
    finding.detail = finding.detail.trim().to_owned();
    finding
}

fn finding(url: &str, text: &str) -> Finding {
    let (title, _) = title_and_detail(text);
    // A person's text has no boilerplate to take out, and may be a suggestion in a code block.
    let text = text.trim();
    let detail = text.strip_prefix(&title).unwrap_or(text).trim().to_owned();
    Finding {
        title,
        detail,
        posting: Some(Posting {
            url: url.to_owned(),
            key: identity(url, text),
            insists: true,
            is_unclear: false,
        }),
        ..Finding::from_text(Severity::High, "")
    }
}
