//! The page's files, which are part of the binary.

use super::reply;
use super::reply::Response;

macro_rules! files {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &files![
    "actions.js",
    "api.js",
    "changes.js",
    "chart.js",
    "decide.js",
    "dialog.js",
    "diff.js",
    "discussion.js",
    "documents.css",
    "dom.js",
    "findings.js",
    "flow.js",
    "format.js",
    "icon.svg",
    "index.html",
    "list.js",
    "main.js",
    "markdown.js",
    "output.js",
    "presets.js",
    "roles.js",
    "run.js",
    "scorecard.js",
    "start.js",
    "status.js",
    "store.js",
    "style.css",
    "tasks.js",
    "timeline.js",
    "types.js",
    "watch.js",
    "widgets.js"
];

pub fn file(name: &str) -> Option<Response> {
    let (_, text) = FILES.iter().find(|(known, _)| *known == name)?;
    let kind = match name.rsplit('.').next()? {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Some(reply::whole(kind, *text))
}
