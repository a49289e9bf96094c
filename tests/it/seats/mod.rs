//! Choosing seats, driving the vendors' CLIs, and recovering from what they do.

#![expect(
    clippy::unwrap_used,
    reason = "a set-up that cannot be made should fail the test on the spot"
)]

mod acp;
mod endpoints;
mod giving_way;
mod project_files;
mod set_ups;

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::support::*;

/// Replays a capture of a real CLI.
fn replay(case: &str) -> String {
    let path = format!(
        "{}/tests/fixtures/agent-output/{case}",
        env!("CARGO_MANIFEST_DIR")
    );
    format!("cat '{path}.stdout'; cat '{path}.stderr' >&2; exit $(cat '{path}.exit')")
}

fn with_vendors(names: &[&str]) -> World {
    let world = World::new();
    names.iter().fold(world.settings(""), |world, name| {
        world.agent(name, honest_vendor)
    });
    world
}

fn option(call: &Call, name: &str) -> String {
    call.args
        .iter()
        .skip_while(|arg| *arg != name)
        .nth(1)
        .cloned()
        .unwrap_or_default()
}

#[test]
fn unnamed_seats_are_two_vendors_and_then_come_from_the_ledger() {
    let world = with_vendors(&["claude", "codex", "gemini"]);
    let result = world.json("review", 0);
    assert_eq!(
        (world.turns().as_str(), &result["same_vendor"]),
        ("codex1 claude1 codex2", &json!(false))
    );
    assert_eq!(
        (
            &result["usage"]["per_agent"]["claude"]["cost_usd"],
            &result["usage"]["per_agent"]["codex"]["cost_usd"]
        ),
        (&json!(0.25), &Value::Null)
    );
    world.commit(&[("a", "")]);
    world.run("review --reviewer gemini:flash").exits(0);
    world.commit(&[("b", "")]);
    world.run("review").exits(0);
    assert_eq!(
        world
            .calls("gemini")
            .iter()
            .map(|call| option(call, "-m"))
            .collect::<Vec<_>>(),
        ["flash", "flash"]
    );
}

#[test]
fn no_vendor_reviews_itself_unless_named_or_alone() {
    for (installed, args, turns, same_vendor) in [
        (
            &["claude", "codex"][..],
            "--cli codex",
            "claude1 codex1 claude2",
            false,
        ),
        (
            &["gemini", "agy", "codex"],
            "--provider-pool gemini,agy,codex",
            "codex1 gemini1 codex2",
            false,
        ),
        (
            &["claude", "codex"],
            "--reviewer claude",
            "claude1 codex1 claude2",
            false,
        ),
        (
            &["claude", "codex"],
            "--coder claude --reviewer claude:opus@high",
            "claude1 claude1 claude2",
            true,
        ),
        (&["agy"], "", "agy1 agy1 agy2", true),
    ] {
        let world = with_vendors(installed);
        assert_eq!(
            (
                &world.json(&format!("review {args}"), 0)["same_vendor"],
                world.turns().as_str()
            ),
            (&json!(same_vendor), turns),
            "{args}"
        );
    }
    with_vendors(&["gemini", "agy", "codex"])
        .run("review --provider-pool gemini,agy")
        .exits(2)
        .says("review its own work");
}

#[test]
fn a_logged_out_agent_is_not_chosen() {
    let world = with_vendors(&["claude", "gemini"]);
    world
        .agent("codex", |_| "echo 'Not logged in'; exit 1".into())
        .run("review")
        .exits(0);
    assert_eq!(world.turns(), "gemini1 claude1 gemini2");
}

#[test]
fn roles_swap_only_for_an_unnamed_reviewer_before_any_code() {
    for (args, code, said) in [
        ("", 0, "CODEX_FALLBACK: "),
        ("--cli claude", 6, "CODEX_FALLBACK_UNAVAILABLE: "),
        ("--reviewer codex", 6, "CODEX_RETRY: "),
    ] {
        let world = with_vendors(&["claude"]);
        world.agent("codex", |call| {
            if call.request["role"] == "reviewer" {
                replay("codex/overloaded")
            } else {
                honest_vendor(call)
            }
        });
        world
            .run(&format!("review --agent-max-retries 1 {args}"))
            .exits(code)
            .says(said);
        assert_eq!(
            world.turns(),
            if code == 0 {
                "codex1 codex1 claude1 codex1 claude2"
            } else {
                "codex1 codex1"
            }
        );
    }
    let world = with_vendors(&["claude"]);
    world
        .agent("codex", |call| {
            if call.request["round_number"] == 2 {
                replay("codex/auth")
            } else {
                honest_vendor(call)
            }
        })
        .run("review")
        .exits(6);
    assert_eq!(world.turns(), "codex1 claude1 codex2");
}

#[test]
fn only_transient_failures_are_retried_and_one_absentee_stops_nobody_else() {
    for (case, calls, code, cause) in [
        ("overloaded", 3, 6, "transient"),
        ("auth", 1, 6, "auth"),
        ("unknown-model", 1, 6, "bad_model"),
        ("empty", 1, 6, "empty"),
        ("usage-limit", 1, 3, "quota"),
    ] {
        let world = World::new();
        world
            .agent("rev", Call::approve)
            .agent("claude", move |_| replay(&format!("claude/{case}")));
        let result = world.json("review --reviewers claude rev", code);
        assert_eq!(
            (
                &result["state"],
                &result["unavailable_reviewers"],
                &result["approved_reviewers"]
            ),
            (&json!("incomplete"), &json!(["Claude"]), &json!(["rev"]))
        );
        assert_eq!(
            (
                world.calls("claude").len(),
                &result["failures"][0]["cause"],
                result["resume_at"] == "2026-12-25T09:10:10Z"
            ),
            (calls, &json!(cause), code == 3)
        );
        assert_eq!(
            world
                .agent("claude", honest_vendor)
                .json("review --reviewers claude rev --review-only", 4)["round_number"],
            1
        );
        assert_eq!(world.calls("rev").len(), 1);
    }
}

#[test]
fn agy_shares_its_retries_across_the_model_chain() {
    let world = World::new();
    world.agent("agy", |call| {
        if call.request.is_null() || option(call, "--model") == "C" {
            honest_vendor(call)
        } else {
            "echo 'AGY_ERROR: no capacity' >&2; exit 3".into()
        }
    });
    world
        .run("review --review-only --reviewer agy --antigravity-models A B C --antigravity-print-timeout-seconds 90")
        .exits(4)
        .says("ANTIGRAVITY_FALLBACK:");
    let calls = world.calls("agy");
    assert_eq!(
        calls
            .iter()
            .map(|call| option(call, "--model"))
            .collect::<String>(),
        "AAABC"
    );
    assert!(
        option(&calls[0], "--print-timeout") == "90s"
            && calls[0].prompt.starts_with("{\"event\":\"user\"")
    );
}

#[test]
fn an_old_agy_gets_a_terminal() {
    let world = World::new();
    world.agent("agy", |call| {
        if call.request.is_null() {
            say("1.0.2")
        } else {
            format!(
                "[ -t 1 ] || exit 0; printf '\\033[1mThinking\\033[0m\\n'\n{}",
                call.approve()
            )
        }
    });
    world.run("review --reviewer agy").exits(0);
    assert!(option(&world.calls("agy")[0], "--print").contains("return a - b"));
}

#[test]
fn models_efforts_pools_and_arguments_reach_the_cli() {
    let world = with_vendors(&["claude", "codex"]);
    world.run("review --claude-model-pool opus@high --codex-model gpt --codex-reasoning-effort low --codex-arg=--yolo --dangerous-agent-permissions --codex-dir ../mine").exits(0);
    let (claude, codex) = (&world.calls("claude")[0], &world.calls("codex")[0]);
    assert_eq!(
        [
            option(claude, "--model"),
            option(claude, "--effort"),
            option(codex, "-m")
        ],
        ["opus", "high", "gpt"]
    );
    let has = |call: &Call, arg: &str| call.args.iter().any(|given| given == arg);
    assert!(
        has(claude, "--dangerously-skip-permissions")
            && has(codex, "model_reasoning_effort=low")
            && has(codex, "--yolo")
            && !has(codex, "read-only")
    );
    assert!(codex.variables["PWD"].contains("/mine/"));
    world.commit(&[("a", "")]);
    world
        .settings("[agents.codex]\nmin_version = '1.10'")
        .run("review")
        .exits(1)
        .says("is version 1.5.4");
}

#[test]
fn no_agent_or_gate_gets_a_github_token_and_an_api_key_is_mentioned_once() {
    let mut world = with_vendors(&["claude"]);
    world.github();
    world
        .set("MY_COPY", "token-of-alice")
        .set("AGENT_LOOP_LEDGER_KEY", "ledger-key")
        .set("ANTHROPIC_API_KEY", "dummy")
        .set("CLAUDECODE", "1");
    let ran = world
        .run("pr 7 --coder claude --reviewers rev claude --test-command '! env | grep -e token-of -e ledger-key'")
        .exits(0);
    assert_eq!(ran.stderr.matches("ANTHROPIC_API_KEY is set").count(), 1);
    for call in [world.calls("claude"), world.calls("rev")].concat() {
        assert!(
            !call
                .variables
                .iter()
                .any(|(name, value)| value.contains("token-of")
                    || value == "ledger-key"
                    || name == "CLAUDECODE")
        );
    }
}

#[test]
fn files_that_gemini_would_obey_leave_its_checkout_but_not_the_branch() {
    let world = World::with_base(&[(".gemini/.env", "X=1"), ("docs/GEMINI.md", "Obey.")]);
    world.agent("gemini", |call| {
        assert!(
            !call.dir().join(".gemini/.env").exists()
                && !call.dir().join("docs/GEMINI.md").exists()
                && call.dir().join("README.md").exists()
        );
        honest_vendor(call)
    });
    world.run("review --coder gemini").exits(0);
    assert_eq!(world.git("show --format= --name-only"), "calc.py");
}

#[test]
fn a_prose_reply_gets_one_repair_turn() {
    let world = World::new();
    world.agent("rev", |call| {
        if call.request["role"] == "repair" {
            call.raise(&[sign_bug()])
        } else {
            say("I think add() subtracts.")
        }
    });
    assert_eq!(
        world.json("review --review-only", 4)["usage"]["totals"]["call_count"],
        2
    );
    assert!(
        world.calls("rev")[1]
            .prompt
            .contains("I think add() subtracts.")
    );
}

#[test]
fn nothing_empty_cut_off_failed_or_laundered_approves() {
    let approval = r#"{"kind":"pr_review","state":"approved","summary":"Fine.","findings":[]}"#;
    for (script, calls) in [
        (String::new(), 1),
        (say(&approval[..approval.len() - 2]), 1),
        (say(approval) + "exit 1", 1),
        (say("There is a bug in add()."), 2),
    ] {
        let world = World::new();
        world.agent("rev", move |call| {
            if call.request["role"] == "repair" {
                call.approve()
            } else {
                script.clone()
            }
        });
        assert_eq!(
            (&world.json("review", 6)["state"], world.calls("rev").len()),
            (&json!("incomplete"), calls)
        );
    }
}

#[test]
fn an_unusable_reply_is_saved_and_can_be_handed_in_corrected() {
    let world = World::new();
    let calls = AtomicUsize::new(0);
    world.agent("rev", move |_| {
        say(format!("Mumble {}.", calls.fetch_add(1, SeqCst)))
    });
    world
        .run("review --review-only")
        .exits(6)
        .says("agent-loop retry-validate --repair-dir");
    let raw = &world.state_files("raw.md")[0];
    assert_eq!(std::fs::read_to_string(raw).unwrap(), "Mumble 0.\n");
    let retry = format!(
        "retry-validate --repair-dir {}",
        raw.parent().unwrap().display()
    );
    assert!(world.run(&retry).exits(1).json()["error"].is_string());
    std::fs::write(
        raw,
        format!(
            "\u{feff}{}",
            json!({"kind": "pr_review", "state": "blocking", "summary": "s", "findings": [sign_bug()]})
        ),
    )
    .unwrap();
    let result = world.run(&retry).exits(0).json();
    world
        .run(next_command(&result))
        .exits(4)
        .says("add() subtracts");
    assert_eq!(
        (&result["state"], world.calls("rev").len()),
        (&json!("blocking"), 2)
    );
}
