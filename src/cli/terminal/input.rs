//! Plans and tasks, from files as editors save them or from stdin.

use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::error::{failure, usage};
use crate::ledger::plan::{in_strict_json, is_blank};
use crate::text::try_decode_file;
use crate::workflow::issue::task::require_words;

/// `-` is stdin.
pub fn read_text(path: &Path, what: &str) -> Result<String> {
    let mut bytes = Vec::new();
    let read = match path.to_str() {
        Some("-") => std::io::stdin().read_to_end(&mut bytes),
        _ => std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
    };
    read.map_err(|error| {
        failure(
            format!("cannot read the {what} from {}: {error}", path.display()),
            "check the path",
        )
    })?;
    let decoded = try_decode_file(&bytes);
    let text = decoded.as_ref().unwrap_or_else(|error| &error.lossy_text);
    if text.contains('\0') {
        return Err(failure(
            format!("{} is not a text file", path.display()),
            format!("save the {what} as plain text in UTF-8"),
        ));
    }
    decoded.map_err(|error| {
        failure(
            format!("{}, line {}: this is not UTF-8", path.display(), error.line),
            format!("save the {what} as UTF-8"),
        )
    })
}

pub fn read_plan(path: Option<&PathBuf>) -> Result<Option<String>> {
    let Some(path) = path else { return Ok(None) };
    let text = in_strict_json(read_text(path, "plan")?).map_err(|error| {
        failure(
            format!("the plan in {} is not valid JSON: {error}", path.display()),
            "correct it, or write it in Markdown",
        )
    })?;
    if is_blank(&text) {
        return Err(failure(
            format!("the plan in {} is empty", path.display()),
            "write it in Markdown, or leave --plan-file out",
        ));
    }
    Ok(Some(text))
}

/// With neither words nor a file, the task is on stdin.
pub fn read_task(words: Option<&str>, file: Option<&Path>) -> Result<String> {
    let text = match (words, file) {
        (Some(words), _) if words != "-" => words.replace("\r\n", "\n"),
        (None, None) if std::io::stdin().is_terminal() => {
            return Err(usage(
                "there is no task",
                "give it in words, with --task-file, or on stdin",
            ));
        }
        (_, file) => read_text(file.unwrap_or(Path::new("-")), "task")?,
    };
    Ok(require_words(&text)?.to_owned())
}
