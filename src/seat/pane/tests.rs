use std::io::Write;

use serde_json::{Value, json};

use super::screen::Screen;
use super::{screen, *};
use crate::engine::{Cause, ItemId};
use crate::process::tmux::Pane;
use crate::seat::vendor::Heard;

fn engine_named(name: &str) -> Engine {
    Engine::all().find(|engine| engine.name() == name).unwrap()
}

/// `█` stands where the cursor is, and a rule is written `--`.
fn seen(command: &str, draws: bool, text: &str) -> Screen {
    let rule = "─".repeat(40);
    let rows: Vec<&str> = text
        .lines()
        .map(|row| if row == "--" { &rule } else { row })
        .collect();
    let cursor_row = rows.iter().position(|row| row.contains('█')).unwrap();
    let cursor_column = rows[cursor_row].chars().position(|c| c == '█').unwrap();
    let pane = Pane {
        command: command.into(),
        is_full_screen: draws,
        shows_cursor: !draws,
        cursor_row,
        cursor_column,
        ..Pane::default()
    };
    screen::read(&pane, &rows.join("\n").replace('█', ""))
}

#[test]
fn only_an_empty_input_box_takes_a_paste() {
    let dialog = |line: &str| Screen::Dialog(line.into());
    for (text, wanted) in [
        (
            "● Done.\n--\n❯\u{a0}█\n--\n  ? for shortcuts",
            Screen::Ready,
        ),
        (
            "● Do you want to know?\n  ❯ 1. It hit your usage limit\n--\n› █Ask Codex to do anything\n--",
            Screen::Ready,
        ),
        (
            "• Working (1s • esc to interrupt)\n--\n› █Ask Codex to do anything\n--",
            Screen::Busy,
        ),
        (
            "--\n❯ half a\n  thought█\n--",
            Screen::Draft("❯ half a thought".into()),
        ),
        (
            "--\n Trust this folder?\n █❯ No, exit\n   Yes, I trust this folder\n enter to confirm",
            dialog("Trust this folder?"),
        ),
        (
            "--\n Do you want to proceed?\n █❯ 1. Yes\n   2. No\n esc to cancel",
            dialog("Do you want to proceed?"),
        ),
        ("--\n❯ █1. Yes\n  2. No\n--", dialog("❯ 1. Yes")),
        (
            "  Select Model\n› 1. One\n  2. Two\n  enter select · esc back█",
            dialog("› 1. One"),
        ),
        (
            "--\n❯ █\n--\n  Usage limit reached · resets 6pm\n  esc to cancel",
            Screen::Limit("Usage limit reached · resets 6pm".into()),
        ),
        (
            "--\n❯ █delete it all\n--",
            Screen::Draft("❯ delete it all".into()),
        ),
        ("--\n❯ █\x1b[2mExplain this code\x1b[0m\n--", Screen::Ready),
        ("● Press esc to interrupt it.\n--\n❯ █\n--", Screen::Ready),
        (
            "--\n❯ █\n--\n  manual mode on · esc to interrupt",
            Screen::Busy,
        ),
        ("  Find: model█\n  No matches", Screen::Unknown),
    ] {
        assert_eq!(seen("node", true, text), wanted, "{text}");
    }
    assert_eq!(seen("-zsh", true, "--\n❯ █\n--"), Screen::Shell);
    assert_eq!(seen("claude", false, "--\n! █\n--"), Screen::Unknown);
    assert_eq!(seen("ssh", false, "me@there:~$ █"), Screen::Shell);
    assert_eq!(
        seen("python", false, "Overwrite? [y/N] █"),
        dialog("Overwrite? [y/N]")
    );
    assert_eq!(seen("python", false, "Say something\n█"), Screen::Ready);
    assert_eq!(
        seen("codex", false, "• Done.\n\n› half█\n\n  ? for shortcuts"),
        Screen::Draft("› half".into())
    );
}

fn claude_says(text: &str, stop: &str) -> Value {
    let usage = json!({"input_tokens": 6, "cache_read_input_tokens": 4, "output_tokens": 1});
    json!({"type": "assistant", "message": {"id": stop, "content": [{"type": "text", "text": text}], "stop_reason": stop, "usage": usage}})
}

fn codex(kind: &str, message: &str) -> Value {
    json!({"type": "event_msg", "payload": {"type": kind, "message": message}})
}

fn listening(engine: &str, records: &[Value]) -> (tempfile::NamedTempFile, Listener) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    for record in records {
        writeln!(file, "{record}\nnot json").unwrap();
    }
    let mut listener = Listener::new(
        Conversation {
            engine: engine_named(engine),
            path: file.path().into(),
        },
        0,
    );
    listener.catch_up(|_| {}).unwrap();
    (file, listener)
}

#[test]
fn a_marker_counts_in_the_last_message_of_a_turn_that_is_over() {
    const READY: &str = "Done.\n**REVIEW_READY:** it adds";
    let ended = claude_says(READY, "end_turn");
    let user = json!({"type": "user", "message": {"content": "More."}});
    let mut aside = ended.clone();
    aside["isSidechain"] = true.into();
    let item = json!({"payload": {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": READY}]}});
    for (engine, records, is_ready) in [
        (
            "claude",
            vec![user.clone(), ended.clone(), json!({"type": "system"})],
            true,
        ),
        ("claude", vec![claude_says(READY, "tool_use")], false),
        ("claude", vec![ended.clone(), user], false),
        (
            "claude",
            vec![ended, claude_says("Wait.", "end_turn")],
            false,
        ),
        ("claude", vec![aside], false),
        (
            "claude",
            vec![claude_says("## `REVIEW_READY: it adds`", "end_turn")],
            true,
        ),
        (
            "claude",
            vec![claude_says(
                "`REVIEW_READY:` comes after `make`",
                "end_turn",
            )],
            false,
        ),
        (
            "claude",
            vec![claude_says(
                "I will print REVIEW_READY: later.\n```\nREVIEW_READY: so\n```",
                "end_turn",
            )],
            false,
        ),
        (
            "codex",
            vec![
                codex("agent_message", READY),
                item.clone(),
                codex("task_complete", ""),
            ],
            true,
        ),
        ("codex", vec![item.clone()], false),
        (
            "codex",
            vec![
                item,
                codex("turn_complete", ""),
                codex("task_started", ""),
                codex("turn_aborted", ""),
            ],
            false,
        ),
    ] {
        let (_file, listener) = listening(engine, &records);
        assert_eq!(
            listener.so_far.marker(0).as_deref(),
            is_ready.then_some("it adds"),
            "{records:?}"
        );
        assert_eq!(listener.so_far.marker(listener.position()), None);
    }
}

#[test]
fn a_listener_reads_each_byte_once_and_waits_for_whole_lines() {
    let (mut file, mut listener) = listening(
        "claude",
        &[
            claude_says("One.", "tool_use"),
            claude_says("Two.", "tool_use"),
        ],
    );
    let line = format!("{}\n", claude_says("REVIEW_READY: now", "end_turn"));
    let mut told = Vec::new();
    for piece in [&line[..40], &line[40..], ""] {
        file.write_all(piece.as_bytes()).unwrap();
        listener
            .catch_up(|heard| {
                if matches!(heard, Heard::Said(_)) {
                    told.push(piece.len());
                }
            })
            .unwrap();
    }
    assert_eq!(
        (told, listener.so_far.spent(0).total_tokens()),
        (vec![line.len() - 40], 22)
    );
    file.as_file().set_len(10).unwrap();
    listener.catch_up(|_| {}).unwrap();
    assert_eq!((listener.position(), listener.so_far.marker(0)), (10, None));
}

#[test]
fn a_usage_limit_is_read_as_of_when_it_was_shown() {
    let text =
        json!([{"type": "text", "text": "You've hit your 5-hour limit · resets 6:44pm (UTC)"}]);
    let record = json!({"type": "assistant", "timestamp": "2026-01-05T17:38:10Z", "apiError": "usage_limit_reached", "message": {"content": text}});
    let fault = listening("claude", &[record]).1.so_far.fault.unwrap();
    assert_eq!(
        (fault.cause, fault.resume_at.unwrap().to_string()),
        (Cause::Quota, "2026-01-05T18:44:00Z".into())
    );
    let record = json!({"payload": {"type": "task_complete", "error": {"message": "You’ve hit your usage limit."}}});
    assert_eq!(
        listening("codex", &[record]).1.so_far.fault.unwrap().cause,
        Cause::Quota
    );
}

#[test]
fn answers_are_read_as_agents_write_them() {
    let relayed = [ItemId::numbered(3), ItemId::numbered(12)];
    for (messages, wanted) in [
        (
            &["item-3: FIXED — it adds\n- **item-12** REJECTED — see item-3"][..],
            "item-3 addressed it adds; item-12 disputed see item-3",
        ),
        (
            &["FIXED item-3, item-12: both"],
            "item-3 addressed both; item-12 addressed both",
        ),
        (
            &["2. REJECTED - a wrong guess"],
            "item-12 disputed a wrong guess",
        ),
        (
            &["FIXED\nREJECTED — and rightly"],
            "item-3 addressed ; item-12 disputed and rightly",
        ),
        (&["| item-3 | `FIXED` | so |"], "item-3 addressed so"),
        (
            &["item-3 is not FIXED: later"],
            "item-3 not yet addressed later",
        ),
        (
            &["item-3 FIXED, item-12 REJECTED — y is never 0"],
            "item-3 addressed ; item-12 disputed y is never 0",
        ),
        (
            &["FIXED item-3; REJECTED item-12"],
            "item-3 addressed ; item-12 disputed ",
        ),
        (
            &["item-3: REJECTED —\n\nThe caller\nchecks.\n\nThanks.\nREVIEW_READY:"],
            "item-3 disputed The caller\nchecks.",
        ),
        (
            &["item-3 REJECTED", "item-3 FIXED after all"],
            "item-3 addressed after all",
        ),
        (
            &[
                "FIXED",
                "item-1 FIXED\n9. FIXED",
                "> item-3 FIXED\nitem-3 UNFIXED",
            ],
            "",
        ),
    ] {
        let found = answers(messages.iter().copied(), &relayed)
            .into_iter()
            .map(|answer| format!("{} {} {}", answer.item, answer.stance, answer.note));
        assert_eq!(found.collect::<Vec<_>>().join("; "), wanted);
    }
}
