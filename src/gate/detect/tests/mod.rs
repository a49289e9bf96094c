//! Detection on small trees.

mod ci;
mod python;
mod recipes;
mod stacks;

use futures_util::FutureExt;

use super::{Detected, Detection, detect};

type Files<'a> = &'a [(&'a str, &'a str)];

const NOTHING: [&str; 0] = [];

/// The same files as Windows saves them must give the same result.
fn detection(files: Files<'_>) -> Detection {
    let paths: Vec<String> = files.iter().map(|(path, _)| (*path).into()).collect();
    let saved_as = |save: fn(&str) -> String| {
        let read = async |wanted: &str| {
            let file = files.iter().find(|(path, _)| *path == wanted);
            file.map(|(_, text)| save(text).into_bytes())
        };
        detect(&paths, read).now_or_never().unwrap()
    };
    let plain = saved_as(|text| text.into());
    let windows = saved_as(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")));
    assert_eq!(format!("{plain:?}"), format!("{windows:?}"));
    plain
}

/// Each check's command, after its folder, and with a `?` if it is optional.
fn checks(files: Files<'_>) -> Vec<String> {
    let shown = |Detected { check, .. }: Detected| {
        let folder = check.folder.map(|folder| format!("{}: ", folder.display()));
        let mark = if check.required { "" } else { "?" };
        format!("{}{}{mark}", folder.unwrap_or_default(), check.command)
    };
    detection(files).checks.into_iter().map(shown).collect()
}

/// The first check, or "".
fn test(files: Files<'_>) -> String {
    checks(files).into_iter().next().unwrap_or_default()
}

fn setup(files: Files<'_>) -> String {
    detection(files).setup_command.unwrap_or_default()
}

fn package_json(scripts: &[(&str, &str)]) -> String {
    let scripts: std::collections::BTreeMap<_, _> = scripts.iter().copied().collect();
    serde_json::json!({ "scripts": scripts }).to_string()
}

const WORKFLOW: &str = ".github/workflows/ci.yml";

/// A workflow for pull requests, with one job that runs these scripts.
fn workflow(scripts: &[&str]) -> String {
    let steps: Vec<_> = scripts
        .iter()
        .map(|run| serde_json::json!({ "run": run }))
        .collect();
    format!(
        "on: pull_request\njobs:\n  test:\n    steps: {}\n",
        serde_json::json!(steps)
    )
}
