//! Reads a settings file, and says what is wrong with one that was typed or pasted badly.

use anyhow::Result;
use serde_json::Value;

use super::Settings;
use crate::error::failure;
use crate::text::{closest, head, pattern, try_decode_file};

/// The keys that a settings file sets, as nested tables.
pub fn read(source: &str, bytes: &[u8]) -> Result<Value> {
    let (text, bad_line) = match try_decode_file(bytes) {
        Ok(text) => (text, None),
        Err(error) => (error.lossy_text, Some(error.line)),
    };
    let explain = |error: toml::de::Error| {
        let place = error
            .span()
            .map_or(0, |span| head(&text, span.start).matches('\n').count());
        let (problem, hint) = diagnose(
            error.message().trim(),
            text.lines().nth(place).unwrap_or_default(),
        );
        failure(format!("{source}, line {}: {problem}", place + 1), hint)
    };
    toml::from_str::<Settings>(&text).map_err(explain)?;
    let tree: Value = toml::from_str(&text).map_err(explain)?;
    // In a comment, a garbled letter does no harm.
    match bad_line {
        Some(line) if tree.to_string().contains(char::REPLACEMENT_CHARACTER) => Err(failure(
            format!("{source}, line {line}: this is not UTF-8"),
            "save the file as UTF-8",
        )),
        _ => Ok(tree),
    }
}

/// The problem and its cure, from the parser's message and the line at which it stopped.
fn diagnose(message: &str, line: &str) -> (String, String) {
    const CORRECT: &str = "correct that line; docs/settings.md shows the format";
    let mut quoted = message.split('`').skip(1).step_by(2);
    let given = quoted.next().unwrap_or_default();
    let meant =
        closest(&given.to_lowercase(), quoted).map(|meant| format!("did you mean `{meant}`?"));
    // Outside strings and comments, TOML has only ASCII.
    let syntax = pattern!(r#""(\\.|[^"\\])*"|'[^']*'|#.*"#).replace_all(line, "");
    if line.trim_start().starts_with("```") {
        (
            "this is a Markdown code fence".into(),
            "remove the ``` lines that were copied with the settings".into(),
        )
    } else if let Some(stray) = syntax.chars().find(|c| !c.is_ascii()) {
        let (name, plain) = match stray {
            _ if stray.is_whitespace() => ("a no-break or wide space".into(), "a plain space"),
            '“' | '”' | '„' | '‘' | '’' => {
                (format!("the curly quote {stray}"), "a straight quote")
            }
            _ => (format!("`{stray}`"), "ASCII, or put it in quotes"),
        };
        (
            format!("{name} (U+{:04X}) is not TOML", u32::from(stray)),
            format!("replace it with {plain}"),
        )
    } else if message.starts_with("unknown field") {
        let hint = meant.unwrap_or_else(|| "remove it; docs/settings.md lists the keys".into());
        (format!("unknown setting `{given}`"), hint)
    } else if message.starts_with("unknown variant") {
        (
            message.replacen("unknown variant", "unknown value", 1),
            meant.unwrap_or_else(|| CORRECT.into()),
        )
    } else if let Some(found) =
        pattern!(r#"^invalid type: string "([\d.]+|true|false)""#).captures(message)
    {
        (
            format!("\"{}\" is in quotes, which makes it text", &found[1]),
            format!("write {} without them", &found[1]),
        )
    } else if pattern!(r"^invalid type: string .*, expected a sequence$").is_match(message) {
        (
            "this setting takes a list".into(),
            r#"write it in brackets, as in ["one", "two"]"#.into(),
        )
    } else {
        (message.into(), CORRECT.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::error::Failure;

    #[test]
    fn a_fault_gets_its_line_its_cause_and_its_cure() {
        let cases: [(&[u8], _, _); 9] = [
            (
                b"\nreviewer = ['codex']",
                "line 2: unknown setting `reviewer`",
                "did you mean `reviewers`?",
            ),
            (
                b"[agents.lint]\ncomand = ['x']",
                "line 2: unknown setting `comand`",
                "did you mean `command`?",
            ),
            (
                b"```toml\njobs = 1\n```",
                "line 1: this is a Markdown code fence",
                "remove the ``` lines",
            ),
            (
                "jobs\u{a0}= 1".as_bytes(),
                "line 1: a no-break or wide space (U+00A0)",
                "a plain space",
            ),
            (
                "coder = “claude”".as_bytes(),
                "line 1: the curly quote “ (U+201C)",
                "a straight quote",
            ),
            (
                "block_on = 'HIGH' # café".as_bytes(),
                "line 1: unknown value `HIGH`",
                "did you mean `high`?",
            ),
            (
                b"max_cost = '2.5'",
                "line 1: \"2.5\" is in quotes",
                "write 2.5 without them",
            ),
            (
                b"reviewers = 'codex'",
                "line 1: this setting takes a list",
                "in brackets",
            ),
            (
                b"\r\ninstructions = 'caf\xe9'",
                "line 2: this is not UTF-8",
                "as UTF-8",
            ),
        ];
        for (bytes, message, hint) in cases {
            let error = read("f", bytes).unwrap_err();
            let failure = Failure::within(&error).unwrap();
            assert!(
                failure.message.starts_with(&format!("f, {message}"))
                    && failure.hint.contains(hint),
                "{failure:?}"
            );
        }
    }

    #[test]
    fn another_encoding_in_a_comment_does_no_harm() {
        assert_eq!(
            read("f", b"jobs = 2 # caf\xe9").unwrap(),
            json!({"jobs": 2})
        );
    }
}
