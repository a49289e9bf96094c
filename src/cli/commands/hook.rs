//! `agent-loop hook`: what an agent runs around its tools and at the end of its turn.

use std::io::{IsTerminal, Read};

use anyhow::Result;
use serde_json::json;

use crate::cli::terminal::reply::Reply;
use crate::error::usage;
use crate::workflow::bots::hook::{Response, respond};
use crate::workflow::unattended::exit::Exit;

/// To claude, codex and gemini alike, exit code 2 means that the tool call is refused.
const BLOCK: Exit = Exit::Usage;

/// An error lets the tool call pass, since a broken hook must never hold up a session.
pub async fn run() -> Result<Reply> {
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
    Ok(match response.await {
        Ok(Response::Block(why)) => Reply {
            exit: BLOCK,
            stderr: Some(why),
            ..Reply::default()
        },
        Ok(Response::Show(summary)) => Reply::json(&json!({"systemMessage": summary})),
        Ok(Response::Silence) => Reply::default(),
        Err(error) => {
            tracing::debug!(?error, "the hook lets it pass");
            Reply::default()
        }
    })
}
