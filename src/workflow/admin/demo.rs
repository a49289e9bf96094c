//! The demo: a throwaway repository with a planted bug, and scripted seats to find and fix it.
//!
//! The seats are this binary, run as custom commands. They read and edit their checkouts as an
//! agent would, but only know this one bug.

use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::config::Layer;
use crate::engine::Event;
use crate::git::Repository;
use crate::store;
use crate::store::Dirs;
use crate::workflow::env::command::CommandEnv;

/// The first argument that makes this binary a scripted seat. The seat's name follows.
pub const ARGUMENT: &str = "--internal-demo-seat";
const SEATS: [&str; 3] = ["scripted-coder", "scripted-a", "scripted-b"];

const TOTAL: &str = "# Prices are in cents.\ntotal() {\n    echo $(($1 * $2))\n}\n";
const BUG: &str = "echo $(($1 - $1 * $2 / 10))";
const FIX: &str = "echo $(($1 - $1 * $2 / 100))";
const TEST: &str = ". ./shop.sh\n[ \"$(total 250 4)\" = 1000 ] || exit 1\n";
const NEW_TEST: &str = "[ \"$(discounted 1000 20)\" = 800 ] || exit 1\n";

/// Builds the repository under `root`. The user's settings and state have no part in the run.
pub async fn set_up(root: &Path, emit: Rc<dyn Fn(Event)>) -> Result<CommandEnv> {
    let dir = root.join("shop");
    let repository = Repository::scratch(&dir, "main").await?;
    store::write(&dir.join("shop.sh"), TOTAL)?;
    store::write(&dir.join("test.sh"), TEST)?;
    repository.commit_scratch("main", "Add up an order").await?;
    store::write(
        &dir.join("shop.sh"),
        format!("{TOTAL}\n# discounted PRICE PERCENT\ndiscounted() {{\n    {BUG}\n}}\n"),
    )?;
    repository
        .commit_scratch("discounts", "Add discounts")
        .await?;

    let binary = std::env::current_exe()?;
    let agents: serde_json::Map<String, Value> = SEATS
        .iter()
        .map(|name| ((*name).into(), json!({"command": [binary, ARGUMENT, name]})))
        .collect();
    let settings = Layer::from_flags(json!({
        "coder": SEATS[0],
        "reviewers": SEATS[1..],
        "test_command": "sh test.sh",
        "agents": agents,
        "containment_mode": "off",
    }));
    let dirs = Dirs::under(&root.join("state"));
    Ok(CommandEnv {
        dirs,
        dir,
        branch: None,
        gh_command: String::new(),
        github_args: String::new(),
        progress_log: None,
        command_line: "agent-loop demo".into(),
        emit,
        only_collects: false,
        ignores_cool_downs: false,
        keeps_base: false,
        cancel_token: Default::default(),
        defaults: None,
        users_own: None,
        stronger: vec![settings],
    })
}

/// One turn of a scripted seat, in its checkout.
pub fn reply(seat: &str) -> Result<Value> {
    let request =
        std::env::var_os("AGENT_LOOP_REQUEST").context("a scripted seat is only for the demo")?;
    let request: Value = serde_json::from_slice(&std::fs::read(request)?)?;
    let shop = std::fs::read_to_string("shop.sh")?;
    let test = std::fs::read_to_string("test.sh")?;
    if request["kind"] == "coder_followup" {
        std::fs::write("shop.sh", shop.replace(BUG, FIX))?;
        std::fs::write("test.sh", test + NEW_TEST)?;
        let summary = "Divide the discount by 100, and test it\n\nThis is a scripted reply; no model was asked.";
        return Ok(
            json!({"kind": "coder_followup", "summary": summary, "addressed_items": request["open_items"]}),
        );
    }
    let finding = |severity: &str, title: &str, detail: &str, quote: &str| {
        json!({
            "severity": severity,
            "title": title,
            "detail": detail,
            "file": "shop.sh",
            "quote": quote,
        })
    };
    let findings = match (shop.contains(BUG), seat) {
        (false, _) => Vec::new(),
        (true, "scripted-a") => vec![
            finding(
                "high",
                "The discount is ten times too large",
                "20% off 1000 cents gives -1000. A percentage is divided by 100.",
                BUG,
            ),
            finding(
                "low",
                "A percentage above 100 gives a negative price",
                "No caller passes one yet.",
                "discounted() {",
            ),
        ],
        (true, "scripted-b") => vec![
            finding(
                "high",
                "Discount is too large",
                "It divides by 10, not by 100.",
                "$1 * $2 / 10",
            ),
            json!({"severity": "medium", "title": "No test covers discounts", "detail": "One case would have caught this.", "file": "test.sh"}),
        ],
        (true, other) => bail!("the demo has no reviewer called {other}"),
    };
    let disposition = if shop.contains(FIX) && test.contains(NEW_TEST) {
        "resolved"
    } else {
        "blocking"
    };
    let rulings: Vec<Value> = request["open_items"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|id| json!({"item_id": id, "disposition": disposition}))
        .collect();
    let state = if findings.is_empty() {
        "approved"
    } else {
        "blocking"
    };
    Ok(json!({
        "kind": "pr_review",
        "state": state,
        "summary": "This is a scripted review; no model was asked.",
        "findings": findings,
        "prior_item_dispositions": rulings,
    }))
}
