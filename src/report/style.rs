//! Colours and number formats. The streams drop the colours off a terminal and under `NO_COLOR`.

use std::fmt::Display;
use std::time::Duration;

use anstyle::{AnsiColor, Style};

use crate::engine::Severity;
use crate::text::printable;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub const LOOP: Style = AnsiColor::Magenta.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// The only escape sequences in the result are ours.
pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", printable(&text.to_string()))
}

pub(super) fn severity(severity: Severity) -> String {
    let style = match severity {
        Severity::Critical | Severity::High => BAD,
        Severity::Medium => WARN,
        Severity::Low => DIM,
    };
    paint(style, format_args!("{severity:<8}"))
}

pub(super) fn tokens(count: u64) -> String {
    match count {
        0..1_000 => format!("{count} tokens"),
        1_000..1_000_000 => format!("{:.1}k tokens", count as f64 / 1e3),
        _ => format!("{:.2}M tokens", count as f64 / 1e6),
    }
}

pub(super) fn elapsed(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ 0..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// The lines under their heading, or nothing if there are no lines.
pub(super) fn section(heading: &str, lines: Vec<String>) -> Vec<String> {
    if lines.is_empty() {
        return lines;
    }
    [vec![paint(BOLD, heading)], lines].concat()
}

/// As wide as the label of a [`row`].
pub(super) const INDENT: &str = "           ";

pub(super) fn row(label: &str, text: &str) -> String {
    let label = paint(DIM, format!("{label:<11}"));
    format!("{label}{}", printable(&text.replace('\n', " ")))
}
