//! `agent-loop serve`.

use std::rc::Rc;

use anyhow::Result;
use serde_json::json;

use crate::cli::invocation::context::Invocation;
use crate::cli::terminal::output;
use crate::cli::terminal::reply::Reply;
use crate::report::Progress;
use crate::server::{DEFAULT_PORT, Server};
use crate::store::{Dirs, lost_output};
use crate::workflow::unattended::exit::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1; 0 takes a free one
    #[arg(long, default_value_t = DEFAULT_PORT)]
    port: u16,

    /// Also answer to this Host header, as behind a tunnel or a proxy of yours; repeatable
    #[arg(long, value_name = "HOST[:PORT]")]
    allow_host: Vec<String>,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    serve(
        Dirs::from_environment()?,
        args.port,
        args.allow_host,
        invocation,
    )
    .await
}

/// Serves until a signal comes.
pub async fn serve(
    dirs: Dirs,
    port: u16,
    hosts: Vec<String>,
    invocation: &Invocation,
) -> Result<Reply> {
    let progress = Progress::new(invocation.quiet, None)?;
    let server = Server::start(
        dirs,
        port,
        hosts,
        Rc::new(move |event| progress.show(event)),
    )
    .await?;
    // The address is one line in either form, so that a script need not wait for more.
    let address = if invocation.json {
        json!({"url": server.url()}).to_string()
    } else {
        server.url()
    };
    output::text(&format!("{address}\n"));
    // Nobody could find a server whose address is lost.
    if lost_output::first().is_some() {
        return Ok(Reply::default().with_exit(Exit::Error));
    }
    if !invocation.quiet {
        anstream::eprintln!(
            "Open that address to watch the runs on this machine. Ctrl-C stops the server."
        );
    }
    match server.serve().await {}
}
