//! Turns a person's review that requests changes into items for the coder.

use super::text::{identity, plain, title_and_detail};
use super::{Activity, Post, ReviewState, Thread};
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

/// An item for the text of each of the person's requests, and one for each of their unresolved threads, unless the
/// coder has had it. `None` if the person has not said what is to change.
pub fn items(request: &ChangeRequest, activity: &Activity, state: &State) -> Option<Raised> {
    let author = request.person()?;
    let items_for = |url: &str| {
        let items = state.items.iter();
        Vec::from_iter(items.filter(|item| item.postings().any(|it| it.url == url)))
    };
    let earlier = earlier_requests(request, activity).map(|review| (&review.url, &review.body));
    let mut findings = Vec::new();
    for (url, text) in earlier.chain([(&request.url, &request.text)]) {
        if !plain(text).is_empty() && items_for(url).is_empty() {
            findings.push(finding(url, text));
        }
    }
    let is_theirs = |post: &Post| post.author.as_deref() == Some(author) && post.mark.is_none();
    let is_answered = |item: &&Item| {
        item.request
            .as_ref()
            .is_some_and(|it| it.answered_in.is_some())
    };
    for thread in activity
        .threads
        .iter()
        .filter(|it| is_theirs(&it.opening) && !it.is_resolved)
    {
        let items = items_for(&thread.opening.url);
        let has_said_more =
            thread.replies.last().is_some_and(is_theirs) && items.iter().all(is_answered);
        if items.is_empty() || has_said_more {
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

/// The requests that the person made before this one, and has not lifted since.
fn earlier_requests<'a>(
    request: &ChangeRequest,
    activity: &'a Activity,
) -> impl Iterator<Item = &'a Post> {
    let mut standing = Vec::new();
    let reviews = activity
        .reviews
        .iter()
        .take_while(|review| review.url != request.url);
    for review in reviews.filter(|review| review.author == request.author) {
        match review.state {
            Some(ReviewState::ChangesRequested) => standing.push(review),
            Some(ReviewState::Approved | ReviewState::Dismissed) => standing.clear(),
            Some(ReviewState::Commented) | None => {}
        }
    }
    standing.into_iter()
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
