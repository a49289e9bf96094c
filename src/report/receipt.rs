//! A run's status as a comment. The comment holds no time and no path, so the same state gives the
//! same text.

use super::{Ending, Outcome};
use crate::engine::Severity;
use crate::text::{clip, inert_line, list};

const MOST_LISTED: usize = 20;

/// With no `ending`, the run is under way.
pub fn receipt(outcome: &Outcome, ending: Option<&Ending>) -> String {
    let threads = outcome.threads.as_ref();
    let reason = threads
        .and_then(|view| view.outcome)
        .map(|loop_outcome| loop_outcome.to_string())
        .or(outcome.stop_reason.map(|reason| reason.word()));
    let status = match (ending, reason) {
        (None, _) => "RUNNING".to_owned(),
        (_, reason) => {
            let reason = reason
                .map(|reason| format!(" (`{reason}`)"))
                .unwrap_or_default();
            format!(
                "{}{reason}",
                if outcome.exit_code() == 0 {
                    "DONE"
                } else {
                    "STOPPED"
                }
            )
        }
    };
    let open = &outcome.blocking_items;
    let severities = [
        Severity::Critical,
        Severity::High,
        Severity::Medium,
        Severity::Low,
    ]
    .map(|severity| {
        (
            severity,
            open.iter().filter(|item| item.severity == severity).count(),
        )
    });
    let severities = list(
        severities
            .iter()
            .filter(|(_, number)| *number > 0)
            .map(|(severity, number)| format!("{number} {severity}")),
    );
    let mut rows = vec![
        (
            "Head",
            format!(
                "`{}`, round {}",
                outcome.head_sha.short(),
                outcome.round_number
            ),
        ),
        (
            "Open",
            if open.is_empty() {
                "none".into()
            } else {
                severities
            },
        ),
        (
            "Closed",
            format!(
                "{} fixed, {} dismissed",
                outcome.resolved_items.len(),
                outcome.dismissed_items.len()
            ),
        ),
    ];
    if let Some(tests) = &outcome.tests {
        rows.push(("Tests", tests.status.to_string()));
    }
    if let Some(view) = threads {
        rows.push((
            "Requests",
            format!("{} of {}", view.cycles_used, view.cycle_cap),
        ));
        rows.push((
            "Threads",
            list(
                view.thread_counts
                    .iter()
                    .map(|(state, number)| format!("{number} {state}")),
            ),
        ));
    }
    let rows: String = rows
        .iter()
        .map(|(label, text)| format!("\n- **{label}:** {text}"))
        .collect();
    let items: String = open
        .iter()
        .take(MOST_LISTED)
        .map(|item| {
            let url = item
                .url
                .as_ref()
                .map(|url| format!(" {url}"))
                .unwrap_or_default();
            let retitled = item
                .further
                .iter()
                .filter(|finding| finding.title != item.title);
            let further: String = retitled
                .map(|finding| format!("\n  - {}", inert_line(&clip(&finding.title, 160))))
                .collect();
            format!(
                "\n- {} ({}, {}){url}{further}",
                inert_line(&clip(&item.title, 160)),
                item.item_id,
                item.severity
            )
        })
        .collect();
    format!(
        "### agent-loop: {status}\n{rows}{}{items}",
        if items.is_empty() {
            ""
        } else {
            "\n\nStill open:\n"
        }
    )
}
