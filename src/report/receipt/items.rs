//! The items and threads that the status comment lists.

use super::context::ReceiptContext;
use crate::engine::SubjectKind;
use crate::report::Outcome;
use crate::report::views::{ItemView, OpenThreadView};
use crate::text::{clip, count, inert_block, inert_line, list, url_path};

/// These many open items are shown with all that was said of them. The limits keep a comment under 60,000 characters.
const MOST_DESCRIBED: usize = 8;
const MOST_LISTED: usize = 20;
/// GitHub renders these files, and marks a line only in their source.
const RENDERED: [&str; 5] = [".md", ".markdown", ".rst", ".adoc", ".csv"];

pub(super) fn sections(outcome: &Outcome, context: &ReceiptContext<'_>) -> Vec<String> {
    let writer = Writer { outcome, context };
    let open = &outcome.blocking_items;
    let (described, others) = open.split_at(open.len().min(MOST_DESCRIBED));
    let mut sections = Vec::new();
    if !open.is_empty() {
        let bullets: Vec<String> = described
            .iter()
            .map(|item| writer.described(item))
            .collect();
        sections.push(format!("**Open**\n\n{}", bullets.join("\n")));
    }
    for (label, items) in [
        ("more open", others),
        ("fixed", &outcome.resolved_items[..]),
        ("dismissed", &outcome.dismissed_items[..]),
        ("left for later", &outcome.follow_ups[..]),
    ] {
        let label = format!("{} {label}", items.len());
        sections.push(folded_list(&label, items, |item| writer.listed(item)));
    }
    let threads = &outcome.open_threads;
    let label = format!("{} by people", count(threads.len(), "open thread"));
    sections.push(folded_list(&label, threads, thread_bullet));
    sections
}

fn folded_list<T>(label: &str, entries: &[T], bullet: impl Fn(&T) -> String) -> String {
    if entries.is_empty() {
        return String::new();
    }
    let mut lines: Vec<String> = entries.iter().take(MOST_LISTED).map(bullet).collect();
    if entries.len() > MOST_LISTED {
        lines.push(format!("- and {} more", entries.len() - MOST_LISTED));
    }
    format!(
        "<details><summary>{label}</summary>\n\n{}\n\n</details>",
        lines.join("\n")
    )
}

fn thread_bullet(thread: &OpenThreadView) -> String {
    let place = code(&thread.location());
    format!(
        "- [{place}]({}) by {}",
        thread.url,
        inert_line(&thread.author)
    )
}

fn code(text: &str) -> String {
    format!("`{}`", inert_line(&clip(text, 120).replace('`', "'")))
}

struct Writer<'a> {
    outcome: &'a Outcome,
    context: &'a ReceiptContext<'a>,
}

impl Writer<'_> {
    fn headline(&self, item: &ItemView) -> String {
        let mut line = format!("- {} ", inert_line(&clip(&item.title, 160)));
        line += &format!(
            "({})",
            inert_line(&list([
                item.item_id.as_str(),
                item.severity.as_str(),
                &item.reviewer
            ]))
        );
        match (&item.location, self.link(item)) {
            (Some(place), Some(url)) => line += &format!(" [{}]({url})", code(place)),
            (Some(place), None) => line += &format!(" {}", code(place)),
            (None, _) => {}
        }
        if let Some(url) = &item.url {
            line += &format!(" [thread]({url})");
        }
        line
    }

    /// The item's lines as they were in the commit that it was raised on.
    fn link(&self, item: &ItemView) -> Option<String> {
        if self.context.subject_kind == SubjectKind::Plan {
            return None;
        }
        let file = item.file.as_ref().filter(|_| !item.unfounded)?;
        let mut rounds = self.outcome.rounds.iter();
        let commit = &rounds
            .rfind(|round| round.round_number == item.round)?
            .head_sha;
        let mut url = format!(
            "{}/blob/{commit}/{}",
            self.context.repository_url,
            url_path(&clip(file, 300))
        );
        if let Some(line) = item.line {
            if RENDERED.iter().any(|ending| file.ends_with(ending)) {
                url += "?plain=1";
            }
            url += &format!("#L{line}");
        }
        Some(url)
    }

    fn listed(&self, item: &ItemView) -> String {
        match &item.reason {
            Some(reason) => format!(
                "{}: {}",
                self.headline(item),
                inert_line(&clip(reason, 160))
            ),
            None => self.headline(item),
        }
    }

    /// Both sides of a dispute stay in view, since a maintainer rules on them. The rest is folded.
    fn described(&self, item: &ItemView) -> String {
        let mut text = self.headline(item);
        if let Some(answer) = item.coder_answer.as_ref().filter(|_| item.is_disputed()) {
            text += &format!(
                "\n  - The coder disputes it: {}",
                inert_line(&clip(&answer.note, 400))
            );
            for remark in item.upheld_by.iter().take(2) {
                let said = format!(
                    "{} upholds it. {}",
                    remark.reviewer,
                    clip(&remark.note, 400)
                );
                text += &format!("\n  - {}", inert_line(&said));
            }
        }
        let mut details = vec![clip(&item.detail, 1_200)];
        for finding in item.further.iter().take(3) {
            let said = if finding.title == item.title {
                &finding.detail
            } else {
                &finding.text
            };
            details.push(format!(
                "Also from {}: {}",
                finding.reviewer,
                clip(said, 400)
            ));
        }
        // Each is made inert alone, so that a code block that was cut short is closed.
        let details: Vec<String> = (details.iter())
            .filter(|text| !text.is_empty())
            .map(|text| inert_block(text, "  "))
            .collect();
        if !details.is_empty() {
            let details = details.join("\n\n");
            text +=
                &format!("\n  <details><summary>Details</summary>\n\n{details}\n\n  </details>");
        }
        text
    }
}
