//! Runs the protocol's connection, and turns all that comes over it into one stream of messages.

use std::io;

use agent_client_protocol::v1::schema::{
    ContentBlock, PromptRequest, PromptResponse, RequestPermissionRequest,
    RequestPermissionResponse, SessionNotification, TextContent,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Agent, Client, Lines, on_receive_notification, on_receive_request};
use futures_util::{sink, stream};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

use super::session::{Halt, Session, Wishes};

/// What the agent has sent, in its order.
pub(super) enum Message {
    Opened(Session),
    Update(Box<SessionNotification>),
    Permission(
        Box<RequestPermissionRequest>,
        Responder<RequestPermissionResponse>,
    ),
    TurnEnded(PromptResponse),
    Halted(Halt),
}

pub(super) struct Channels {
    pub agents_stdin: pipe::Sender,
    pub agents_lines: UnboundedReceiver<String>,
    pub prompts: UnboundedReceiver<String>,
    pub messages: UnboundedSender<Message>,
}

/// Ends with the agent's lines, or on an error.
pub(super) async fn run(channels: Channels, wishes: Wishes) {
    let Channels {
        agents_stdin,
        agents_lines,
        prompts,
        messages,
    } = channels;
    let outgoing = sink::unfold(agents_stdin, |mut stdin, line: String| async move {
        stdin.write_all((line + "\n").as_bytes()).await?;
        Ok::<_, io::Error>(stdin)
    });
    let incoming = stream::unfold(agents_lines, |mut lines| async move {
        Some((Ok(lines.recv().await?), lines))
    });
    let tell = move |message| drop(messages.send(message));
    let tell_update = tell.clone();
    let tell_permission = tell.clone();

    let ended = Client
        .v1()
        .on_receive_notification(
            async move |update: SessionNotification, _| {
                tell_update(Message::Update(Box::new(update)));
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: RequestPermissionRequest, responder, _| {
                tell_permission(Message::Permission(Box::new(request), responder));
                Ok(())
            },
            on_receive_request!(),
        )
        .connect_with(Lines::new(outgoing, incoming), async |connection| {
            if let Err(halt) = converse(connection, &wishes, prompts, &tell).await {
                tell(Message::Halted(halt));
            }
            Ok(())
        })
        .await;
    if let Err(error) = ended {
        tell(Message::Halted(error.into()));
    }
}

/// Opens a session, and sends each prompt when the last is answered.
async fn converse(
    connection: ConnectionTo<Agent>,
    wishes: &Wishes,
    mut prompts: UnboundedReceiver<String>,
    tell: impl Fn(Message),
) -> Result<(), Halt> {
    let session = Session::open(connection.clone(), wishes).await?;
    let id = session.id.clone();
    tell(Message::Opened(session));
    while let Some(prompt) = prompts.recv().await {
        let text = ContentBlock::Text(TextContent::new(prompt));
        let request = connection.send_request(PromptRequest::new(id.clone(), vec![text]));
        tell(Message::TurnEnded(request.block_task().await?));
    }
    Ok(())
}
