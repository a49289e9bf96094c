use jiff::Timestamp;
use regex::Regex;

use super::text::{identity, title_and_detail};
use super::*;
use crate::engine::diff::{Change, Diff};
use crate::engine::{SeatName, Sha};

const HEAD: &str = "abcdef1234567890";

fn bot() -> Bot {
    let pattern = |text| Regex::new(text).ok();
    Bot {
        seat: SeatName::of_bot("x"),
        logins: vec!["x[bot]".into()],
        clean: pattern("clean"),
        quota: pattern("quota"),
        busy: pattern("busy"),
        ..Bot::default()
    }
}

fn answer(activity: &Activity, has_moved: bool) -> BotAnswer {
    BotAnswer::of(
        &bot(),
        activity,
        &Head {
            commit: &Sha::new(HEAD),
            has_moved,
            need_no_reading: &Default::default(),
        },
    )
}

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

#[test]
fn a_comment_answers_only_for_the_head_that_it_is_about() {
    let request = Request {
        bot: bot().seat,
        head: Sha::new(HEAD),
        counts: true,
        attempt: 1,
    };
    let request = Post {
        id: 5,
        created: at(50),
        mark: Some(Mark::Request(request)),
        ..Post::default()
    };
    for (body, id, edited, expected) in [
        ("clean", 6, None, "clean"),
        // Written in the same second as the request, but before it.
        ("clean", 4, None, ""),
        ("clean", 4, Some(60), "clean"),
        ("clean, between 1234567 and abcdef12", 4, None, "clean"),
        ("clean, between abcdef12 and 1234567", 6, None, ""),
        ("clean, commit `1234567`", 6, None, ""),
        ("clean, busy, between 1234567 and abcdef12", 4, Some(60), ""),
        ("clean, quota", 4, Some(60), "refused"),
        ("quota", 4, None, ""),
        ("hello", 6, None, ""),
    ] {
        let author = Some("x[bot]".into());
        let comment = Post {
            id,
            author,
            body: body.into(),
            created: at(50),
            edited: edited.map(at),
            ..Post::default()
        };
        let activity = Activity {
            comments: vec![request.clone(), comment],
            ..Activity::default()
        };
        let found = match answer(&activity, true) {
            answer if answer.is_clean => "clean",
            answer if answer.refusal.is_some() => "refused",
            answer => {
                if answer.has_answered {
                    "answered"
                } else {
                    ""
                }
            }
        };
        assert_eq!(found, expected, "{body}, {id}");
    }
}

#[test]
fn a_comment_that_nobody_asked_for_and_that_names_no_commit_can_object_and_cannot_pass() {
    let activity = |body: &str| {
        let comment = Post {
            author: Some("x[bot]".into()),
            body: body.into(),
            created: at(30),
            ..Post::default()
        };
        Activity {
            comments: vec![comment],
            opened: at(10),
            ..Activity::default()
        }
    };
    assert!(!answer(&activity("clean"), false).has_answered);
    assert!(answer(&activity("clean, commit abcdef1"), false).is_clean);
    assert_eq!(
        answer(&activity("[P1] It subtracts."), false).remarks.len(),
        1
    );
    assert_eq!(
        answer(&activity("[P1] It subtracts."), true).remarks.len(),
        0
    );
}

#[test]
fn a_title_is_the_first_line_that_says_something() {
    for (body, title, detail) in [
        (
            "![high](a)\n\n### Use `Vec<u8>`\n\nWhy.",
            "Use `Vec<u8>`",
            "Why.",
        ),
        (
            "**<sub><sub>![P1 Badge](a)</sub></sub>  Keep it**\n\nWhy.",
            "Keep it",
            "Why.",
        ),
        (
            "_⚠️ Potential issue_ | _🔴 Critical_\n\n**Keep it.**",
            "Keep it.",
            "",
        ),
        (
            "<!-- a -->\n**<picture><img></picture> Minor** · **Style**\n\n**Keep it.**",
            "Keep it.",
            "",
        ),
    ] {
        assert_eq!(title_and_detail(body), (title.into(), detail.into()));
    }
    assert_eq!(
        identity("a", "![high](a) Keep  it"),
        identity("a", "![low](b)\nkeep it <!-- 2 -->")
    );
    assert_ne!(identity("a", "Keep it"), identity("b", "Keep it"));
}

#[test]
fn risks_are_noted_in_code_and_not_in_tests() {
    let hunk = "@@ -1,2 +1,3 @@\n-def save(user):\n+def save(user, salt):\n+    raise KeyError\n # password\n";
    let added = "@@ -0,0 +1 @@\n+def fresh():\n";
    let diff = Diff::sample(&[
        ("a.py", Change::Modified, hunk),
        ("tests/a.py", Change::Modified, hunk),
        ("b.py", Change::Added, added),
    ]);
    assert_eq!(
        risk::notes(&diff),
        [
            "a.py: touches a signature: def save(user):",
            "a.py: touches error handling: raise KeyError"
        ]
    );
}
