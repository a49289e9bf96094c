//! Responses, and the headers that all of them have.

use std::convert::Infallible;

use http::header::{HeaderName, HeaderValue};
use http::{StatusCode, header};
use http_body_util::{Either, Full, StreamBody};
use hyper::body::{Bytes, Frame};
use serde::Serialize;
use serde_json::json;

use crate::error::{Failure, FailureKind};

pub type Stream = futures_util::stream::LocalBoxStream<'static, Result<Frame<Bytes>, Infallible>>;
type Body = Either<Full<Bytes>, StreamBody<Stream>>;
pub type Response = http::Response<Body>;

/// The page shows what agents wrote. If their text ever got in as markup, this policy keeps it from running
/// scripts or making requests.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

fn respond(kind: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
        (
            HeaderName::from_static("cross-origin-resource-policy"),
            "same-origin",
        ),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

pub fn whole(kind: &'static str, bytes: impl Into<Bytes>) -> Response {
    respond(kind, Either::Left(Full::new(bytes.into())))
}

pub fn events(stream: Stream) -> Response {
    respond("text/event-stream", Either::Right(StreamBody::new(stream)))
}

pub fn json_text(text: String) -> Response {
    whole("application/json", text + "\n")
}

pub fn json(value: &impl Serialize) -> Result<Response, Rejection> {
    Ok(json_text(
        serde_json::to_string(value).map_err(anyhow::Error::from)?,
    ))
}

#[derive(Debug)]
pub struct Rejection {
    status: StatusCode,
    message: String,
    hint: String,
}

impl Rejection {
    pub fn new(status: StatusCode, message: impl Into<String>, hint: &str) -> Self {
        Self {
            status,
            message: message.into(),
            hint: hint.into(),
        }
    }

    pub fn into_response(self) -> Response {
        let secrets = crate::process::environment::secrets();
        let mut response = json_text(
            json!({"error": secrets.scrub(&self.message), "hint": secrets.scrub(&self.hint)})
                .to_string(),
        );
        *response.status_mut() = self.status;
        response
    }
}

impl From<anyhow::Error> for Rejection {
    fn from(error: anyhow::Error) -> Self {
        let Failure {
            kind,
            message,
            hint,
        } = crate::workflow::explain(&error);
        let status = match kind {
            FailureKind::Usage => StatusCode::BAD_REQUEST,
            FailureKind::Missing => StatusCode::NOT_FOUND,
            FailureKind::Unavailable | FailureKind::RateLimited(_) => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            FailureKind::Error if Failure::within(&error).is_none() => {
                StatusCode::INTERNAL_SERVER_ERROR
            }
            FailureKind::Error | FailureKind::Locked | FailureKind::Budget => StatusCode::CONFLICT,
        };
        Self {
            status,
            message,
            hint,
        }
    }
}
