//! From a request to the workflow that answers it. docs/api.md lists the routes.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use http::request::Parts;
use http::{Request, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::app::App;
use super::peer::Caller;
use super::reply::{Rejection, Response, json};
use super::{assets, events, reply};
use crate::engine::FlowId;
use crate::workflow::board::DiffRequest;
use crate::workflow::unattended::last_command::Going;

const BODY_LIMIT: usize = 256 << 10;
/// A request to spawn an agent may carry images.
const SPAWN_LIMIT: usize = 8 << 20;
const BODY_PATIENCE: Duration = Duration::from_secs(30);

pub async fn answer(app: &App, caller: Caller, request: Request<Incoming>) -> Response {
    let (head, body) = request.into_parts();
    let response = match app.guard.check(caller, &head) {
        Ok(()) => Box::pin(route(app, &head, body)).await,
        Err(rejection) => Err(rejection),
    };
    let response = response.unwrap_or_else(Rejection::into_response);
    tracing::debug!(method = %head.method, path = head.uri.path(), status = response.status().as_u16(), "answered");
    response
}

async fn route(app: &App, head: &Parts, body: Incoming) -> Result<Response, Rejection> {
    let App { board, flows, .. } = app;
    let path: Vec<&str> = head
        .uri
        .path()
        .split('/')
        .filter(|segment| !segment.is_empty())
        .collect();
    let unknown = || {
        Rejection::new(
            StatusCode::NOT_FOUND,
            format!("there is no route {}", head.uri.path()),
            "the page is at /",
        )
    };
    match (head.method.as_str(), &path[..]) {
        ("GET" | "HEAD", []) => assets::file("index.html").ok_or_else(unknown),
        ("GET" | "HEAD", ["page", name]) => assets::file(name).ok_or_else(unknown),
        ("GET", ["api", "events"]) => Ok(events::subscribe(board)),
        ("GET", ["api", "runs"]) => {
            let cards = board.fresh_cards().await;
            let lines: Vec<&str> = cards.iter().map(|card| card.json.as_str()).collect();
            Ok(reply::json_text(format!(
                "{{\"runs\":[{}]}}",
                lines.join(",")
            )))
        }
        ("GET", ["api", "runs", name]) => json(&board.detail(name).await?),
        ("GET", ["api", "runs", name, "output"]) => {
            let offset = parameter(head, "from")?.unwrap_or(0);
            json(&board.output(name, offset)?)
        }
        ("POST", ["api", "runs", name, "decide"]) => {
            let (decisions, result) = board.decide(name, &read(body, BODY_LIMIT).await?).await?;
            json(&json!({"ok": true, "decisions": decisions, "result": result}))
        }
        ("GET", ["api", "runs", name, "diff"]) => {
            let since: Option<String> = parameter(head, "since")?;
            let since = since
                .map(|word| serde_json::from_value(word.into()))
                .transpose();
            let request = DiffRequest {
                round: parameter(head, "round")?,
                since: since.map_err(unreadable)?.unwrap_or_default(),
                is_highlighted: parameter(head, "highlight")?.unwrap_or(false),
            };
            json(&board.diff(name, request).await?)
        }
        ("POST", ["api", "runs", name, action]) => {
            let mut answer = json!({"ok": true});
            match *action {
                "continue" => answer["result"] = board.go_on(name, Going::AsStarted).await?,
                "fix" => answer["result"] = board.go_on(name, Going::WithFixes).await?,
                "raise-budget" => {
                    answer["result"] = board.go_on(name, Going::WithMoreBudget).await?
                }
                "stop" => board.stop(name).await?,
                "withdraw" => board.withdraw(name).await?,
                "archive" => board.set_archived(name, true)?,
                "unarchive" => board.set_archived(name, false)?,
                _ => return Err(unknown()),
            }
            json(&answer)
        }
        ("GET", ["api", "stats"]) => {
            let repository: Option<String> = parameter(head, "repository")?;
            json(&board.scores(repository.as_deref())?)
        }
        ("GET", ["api", "conversations"]) => {
            json(&json!({"conversations": flows.conversations().await}))
        }
        ("POST", ["api", "spawn"]) => json(&flows.spawn(read(body, SPAWN_LIMIT).await?).await?),
        ("GET", ["api", "flows"]) => {
            json(&json!({"flows": flows.list(), "presets": flows.presets()?}))
        }
        ("POST", ["api", "flows"]) => {
            json(&json!({"ok": true, "flow": flows.start(read(body, BODY_LIMIT).await?).await?}))
        }
        ("POST", ["api", "flows", "check"]) => {
            json(&flows.check(read(body, BODY_LIMIT).await?).await?)
        }
        ("PATCH", ["api", "flows", id]) => {
            steer(app, &FlowId::new(*id), read(body, BODY_LIMIT).await?).await
        }
        ("PUT", ["api", "presets"]) => {
            let presets = flows.set_presets(read(body, BODY_LIMIT).await?)?;
            json(&json!({"ok": true, "presets": presets}))
        }
        (
            method,
            []
            | [
                "api",
                "events" | "runs" | "stats" | "conversations" | "spawn" | "flows" | "presets",
            ]
            | ["api", "flows" | "runs", _],
        ) => Err(Rejection::new(
            StatusCode::METHOD_NOT_ALLOWED,
            format!("{} takes no {method}", head.uri.path()),
            "docs/api.md lists the routes",
        )),
        _ => Err(unknown()),
    }
}

/// `set-roles` takes its roles as a flow's creation does: under `roles`, or by a `preset`.
async fn steer(
    app: &App,
    id: &FlowId,
    mut body: serde_json::Map<String, Value>,
) -> Result<Response, Rejection> {
    app.flows.require(id)?;
    let roles = match (body.remove("roles"), body.remove("preset")) {
        (None | Some(Value::Null), Some(Value::String(name))) => json!(app.flows.preset(&name)?),
        (roles, _) => roles.unwrap_or_default(),
    };
    if let Value::Object(mut roles) = roles {
        roles.remove("action");
        body.extend(roles);
    }
    let dry_run = body
        .get("dryRun")
        .map_or(Ok(false), bool::deserialize)
        .map_err(unreadable)?;
    let command = serde_json::from_value(body.into()).map_err(unreadable)?;
    json(&json!({"ok": true, "flow": app.flows.steer(id, command, dry_run).await?}))
}

/// A value of the query.
fn parameter<T: FromStr<Err: Display>>(head: &Parts, name: &str) -> Result<Option<T>, Rejection> {
    let query = head.uri.query().unwrap_or_default();
    let found = url::form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name);
    found
        .map(|(_, value)| value.parse().map_err(unreadable))
        .transpose()
}

async fn read<T: DeserializeOwned>(body: Incoming, limit: usize) -> Result<T, Rejection> {
    let too_large = || {
        Rejection::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the body is over {limit} bytes"),
            "send less",
        )
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let collected = tokio::time::timeout(BODY_PATIENCE, Limited::new(body, limit).collect())
        .await
        .map_err(unreadable)?;
    let bytes = collected
        .map_err(|error| {
            if error.is::<LengthLimitError>() {
                too_large()
            } else {
                unreadable(error)
            }
        })?
        .to_bytes();
    // serde would also fill a struct from a list.
    let object: serde_json::Map<String, Value> =
        serde_json::from_slice(&bytes).map_err(unreadable)?;
    serde_json::from_value(object.into()).map_err(unreadable)
}

fn unreadable(problem: impl Display) -> Rejection {
    Rejection::new(
        StatusCode::BAD_REQUEST,
        format!("the request cannot be read: {problem}"),
        "docs/api.md says what each route takes",
    )
}
