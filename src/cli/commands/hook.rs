//! `agent-loop hook`: what an agent runs around its tools and at the end of its turn.

use std::io::{IsTerminal, Read};

use anyhow::Result;
use serde_json::json;

use crate::cli::terminal::output;
use crate::error::usage;
use crate::workflow::bots::hook::{Response, respond};

/// To claude, codex and gemini alike, this means that the tool call is refused.
const BLOCK: u8 = 2;

/// It fails open: a broken hook must never hold up a session.
pub async fn run() -> Result<u8> {
    if std::io::stdin().is_terminal() {
        return Err(usage(
            "this is for an agent to run, with an event on stdin",
            "`agent-loop skill install --hooks` sets that up",
        ));
    }
    let response = async {
        let mut event = Vec::new();
        std::io::stdin().read_to_end(&mut event)?;
        respond(&serde_json::from_slice(&event)?).await
    };
    match response
        .await
        .inspect_err(|error| tracing::debug!(?error, "the hook lets it pass"))
    {
        Ok(Response::Block(why)) => {
            anstream::eprintln!("{why}");
            return Ok(BLOCK);
        }
        Ok(Response::Show(summary)) => output::json(&json!({"systemMessage": summary})),
        Ok(Response::Silence) | Err(_) => {}
    }
    Ok(0)
}
