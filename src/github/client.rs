//! Requests: deadlines, rate limits, and retries of what is safe to send again.
//!
//! A write whose fate is unknown is never resent from here. It comes back as
//! [`ApiError::Uncertain`], and the caller looks it up first.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::{Context, Result};
use http::{HeaderMap, Method, StatusCode};
use http_body_util::BodyExt;
use jiff::Timestamp;
use octocrab::Octocrab;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use url::Url;

use super::Access;
use super::host::is_loopback;
use crate::error::{Failure, FailureKind};
use crate::process::environment::variable;
use crate::text::{clip, one_line};

/// A limit that lifts later than this ends the run, to be resumed then.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const MOST_WAITS: u32 = 4;

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    /// A server error, a lost connection or a timeout. A write may have landed.
    #[error("GitHub did not answer: {0}")]
    Uncertain(String),
    #[error("GitHub's rate limit is reached until {0:.0}")]
    RateLimited(Timestamp),
    #[error("GitHub refused the request ({status}): {message}")]
    Refused { status: StatusCode, message: String },
}

impl ApiError {
    pub fn is_not_found(&self) -> bool {
        matches!(
            self,
            Self::Refused {
                status: StatusCode::NOT_FOUND,
                ..
            }
        )
    }

    pub fn as_failure(&self) -> Failure {
        let (kind, hint) = match self {
            Self::Uncertain(_) => (
                FailureKind::Unavailable,
                "check the network and any proxy, then run the same command again",
            ),
            Self::RateLimited(until) => (
                FailureKind::RateLimited(*until),
                "run the same command again after that time",
            ),
            Self::Refused {
                status: StatusCode::UNAUTHORIZED,
                ..
            } => (
                FailureKind::Error,
                "the token is wrong or has expired; `agent-loop doctor` shows where it comes from",
            ),
            Self::Refused {
                status: StatusCode::NOT_FOUND,
                ..
            } => (
                FailureKind::Error,
                "check the repository and the number, and that the token can see them",
            ),
            Self::Refused { .. } => (
                FailureKind::Error,
                "the token needs write access to the repository's contents and pull requests",
            ),
        };
        Failure::of(kind, self.to_string(), hint)
    }
}

/// Whether a request may simply be sent again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Safety {
    Repeatable,
    Once,
}

pub struct Client {
    octocrab: Octocrab,
    pub access: Access,
    deadline: Duration,
    /// Told of each wait, so that it does not look like a hang.
    on_wait: Box<dyn Fn(String)>,
}

impl Client {
    /// The pauses between tries of a request that got no answer.
    pub const PAUSES: [Duration; 4] = [
        Duration::from_millis(200),
        Duration::from_millis(600),
        Duration::from_secs(2),
        Duration::from_secs(5),
    ];

    pub fn new(
        access: Access,
        deadline: Duration,
        on_wait: impl Fn(String) + 'static,
    ) -> Result<Self> {
        let mut transport = crate::transport::builder();
        if [&access.rest, &access.graphql]
            .iter()
            .any(|url| url.scheme() == "http")
        {
            transport = plain_http(transport, &access.rest)?;
        }
        let origin = |url: &Url| url.origin().ascii_serialization();
        // The token goes to these two hosts and to no other.
        let octocrab = Octocrab::builder()
            .personal_token(access.token.expose_secret().to_owned())
            .base_uri(origin(&access.rest))?
            .upload_uri(origin(&access.graphql))?
            .build_with_reqwest(transport.build().context("cannot set up HTTPS")?)?;
        Ok(Self {
            octocrab,
            access,
            deadline,
            on_wait: Box::new(on_wait),
        })
    }

    pub(super) async fn rest(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<Value, ApiError> {
        let safety = if method == Method::POST {
            Safety::Once
        } else {
            Safety::Repeatable
        };
        self.request(
            method,
            &format!("{}/{path}", self.access.rest.as_str().trim_end_matches('/')),
            body,
            safety,
        )
        .await
    }

    /// The text that a path redirects to.
    pub(super) async fn download_end(&self, path: &str, most: usize) -> Option<String> {
        let get = async |url: &str| {
            let request = self
                .octocrab
                .build_request(http::Request::builder().uri(url), None::<&Value>)
                .ok()?;
            self.octocrab.execute(request).await.ok()
        };
        let download = async {
            let redirect = get(&format!(
                "{}/{path}",
                self.access.rest.as_str().trim_end_matches('/')
            ))
            .await?;
            let response = get(redirect.headers().get("location")?.to_str().ok()?)
                .await
                .filter(|it| it.status().is_success())?;
            let (mut body, mut end) = (response.into_body(), VecDeque::<u8>::new());
            while let Some(frame) = body.frame().await {
                end.extend(frame.ok()?.data_ref().map_or(&[][..], |data| data));
                end.drain(..end.len().saturating_sub(most));
            }
            Some(String::from_utf8_lossy(end.make_contiguous()).into_owned())
        };
        tokio::time::timeout(self.deadline, download).await.ok()?
    }

    /// Every query and mutation that we send is repeatable.
    pub(super) async fn graphql(&self, query: &str, variables: Value) -> Result<Value, ApiError> {
        let body = json!({"query": query, "variables": variables});
        let mut reply = self
            .request(
                Method::POST,
                self.access.graphql.as_str(),
                Some(body),
                Safety::Repeatable,
            )
            .await?;
        Ok(reply.get_mut("data").map(Value::take).unwrap_or_default())
    }

    async fn request(
        &self,
        method: Method,
        url: &str,
        body: Option<Value>,
        safety: Safety,
    ) -> Result<Value, ApiError> {
        let mut pauses = Self::PAUSES.iter().filter(|_| safety == Safety::Repeatable);
        let mut waits = 0;
        loop {
            let result = self.send(method.clone(), url, body.as_ref(), waits).await;
            tracing::debug!(%method, url, error = ?result.as_ref().err(), "GitHub request");
            let pause = match &result {
                Err(ApiError::Uncertain(_)) => pauses.next().copied(),
                Err(ApiError::RateLimited(until)) => {
                    waits += 1;
                    let wait = Duration::try_from(until.duration_since(Timestamp::now()))
                        .unwrap_or_default();
                    Some(wait)
                        .filter(|wait| *wait <= LONGEST_WAIT && waits <= MOST_WAITS)
                        .inspect(|wait| {
                            (self.on_wait)(format!(
                                "GitHub's rate limit is reached; waiting {:.0} s",
                                wait.as_secs_f64()
                            ));
                        })
                }
                _ => None,
            };
            match pause {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return result,
            }
        }
    }

    async fn send(
        &self,
        method: Method,
        url: &str,
        body: Option<&Value>,
        waits: u32,
    ) -> Result<Value, ApiError> {
        let exchange = async {
            let request = self
                .octocrab
                .build_request(http::Request::builder().method(method).uri(url), body)?;
            let response = self.octocrab.execute(request).await?;
            Ok::<_, octocrab::Error>((
                response.status(),
                response.headers().clone(),
                self.octocrab.body_to_string(response).await?,
            ))
        };
        match tokio::time::timeout(self.deadline, exchange).await {
            Ok(Ok((status, headers, text))) => {
                interpret(status, &headers, &text, waits, Timestamp::now())
            }
            // The innermost cause is the readable one; octocrab's own text ends in a backtrace.
            Ok(Err(error)) => Err(ApiError::Uncertain(
                anyhow::Error::new(error).root_cause().to_string(),
            )),
            Err(_) => Err(ApiError::Uncertain(format!(
                "no reply within {} s",
                self.deadline.as_secs_f64()
            ))),
        }
    }
}

/// A proxy would see the token in clear. `gh` reaches `github.localhost` through one, so that name
/// may use a proxy that is itself on loopback.
fn plain_http(transport: reqwest::ClientBuilder, api: &Url) -> Result<reqwest::ClientBuilder> {
    let transport = transport.no_proxy().tls_certs_only([]);
    let proxy = variable("HTTP_PROXY")
        .or_else(|| variable("http_proxy"))
        .and_then(|proxy| Url::parse(&proxy).ok());
    Ok(
        match proxy
            .filter(|proxy| is_loopback(proxy) && api.host_str() == Some("api.github.localhost"))
        {
            Some(proxy) => transport.proxy(reqwest::Proxy::http(proxy)?),
            None => transport,
        },
    )
}

fn interpret(
    status: StatusCode,
    headers: &HeaderMap,
    text: &str,
    waits: u32,
    now: Timestamp,
) -> Result<Value, ApiError> {
    let parsed = if text.is_empty() {
        Ok(Value::Null)
    } else {
        serde_json::from_str::<Value>(text)
    };
    let is_json = parsed.is_ok();
    let body = parsed.unwrap_or_default();
    let graphql_error = if status.is_success() {
        &body["errors"][0]
    } else {
        &Value::Null
    };
    let message = graphql_error["message"]
        .as_str()
        .or(body["message"].as_str())
        .unwrap_or(status.canonical_reason().unwrap_or_default());
    let message = clip(&one_line(message), 300);
    let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<i64>().ok();
    let is_spent = number("x-ratelimit-remaining") == Some(0);
    let says_limit = message.to_lowercase().contains("rate limit");
    let is_limited = match status {
        StatusCode::TOO_MANY_REQUESTS => true,
        StatusCode::FORBIDDEN => is_spent || says_limit || headers.contains_key("retry-after"),
        _ => {
            graphql_error["type"]
                .as_str()
                .is_some_and(|kind| kind.starts_with("RATE_LIMIT"))
                || (graphql_error.is_object() && says_limit)
        }
    };
    if is_limited {
        let reset = number("x-ratelimit-reset")
            .filter(|_| is_spent)
            .map(|reset| reset.saturating_sub(now.as_second()));
        let seconds = number("retry-after")
            .or(reset)
            .unwrap_or(60 << waits.min(4));
        // The extra half second covers times that GitHub rounds down.
        return Err(ApiError::RateLimited(
            now + Duration::from_secs(seconds.clamp(0, 86_400).unsigned_abs())
                + Duration::from_millis(500),
        ));
    }
    match (graphql_error.is_object(), graphql_error["type"].as_str()) {
        _ if status.is_server_error() => Err(ApiError::Uncertain(status.to_string())),
        _ if !status.is_success() => Err(ApiError::Refused { status, message }),
        _ if !is_json => Err(ApiError::Uncertain("the reply was not JSON".into())),
        (false, _) => Ok(body),
        (true, Some("NOT_FOUND")) => Err(ApiError::Refused {
            status: StatusCode::NOT_FOUND,
            message,
        }),
        (true, None | Some("INTERNAL" | "SERVICE_UNAVAILABLE")) => {
            Err(ApiError::Uncertain(message))
        }
        (true, Some(_)) => Err(ApiError::Refused {
            status: StatusCode::FORBIDDEN,
            message,
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(status: u16, headers: &[(&'static str, &'static str)], body: &str) -> String {
        let headers = headers
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect();
        match interpret(
            StatusCode::from_u16(status).unwrap(),
            &headers,
            body,
            0,
            Timestamp::from_second(1000).unwrap(),
        ) {
            Ok(_) => "ok".into(),
            Err(ApiError::RateLimited(until)) => format!("wait until {}", until.as_second()),
            Err(ApiError::Uncertain(_)) => "uncertain".into(),
            Err(ApiError::Refused { status, .. }) => format!("refused {}", status.as_u16()),
        }
    }

    #[test]
    fn limits_are_told_from_refusals_and_outages() {
        let spent = [
            ("x-ratelimit-remaining", "0"),
            ("x-ratelimit-reset", "1500"),
        ];
        assert_eq!(read(403, &spent, "{}"), "wait until 1500");
        assert_eq!(
            read(200, &spent, r#"{"errors":[{"type":"RATE_LIMITED"}]}"#),
            "wait until 1500"
        );
        assert_eq!(read(200, &spent, r#"{"data":{}}"#), "ok");
        assert_eq!(read(429, &[("retry-after", "7")], ""), "wait until 1007");
        assert_eq!(
            read(
                403,
                &[],
                r#"{"message":"You have exceeded a secondary rate limit"}"#
            ),
            "wait until 1060"
        );
        assert_eq!(
            read(403, &[], r#"{"message":"Resource not accessible"}"#),
            "refused 403"
        );
        assert_eq!(
            read(200, &[], r#"{"data":{},"errors":[{"type":"NOT_FOUND"}]}"#),
            "refused 404"
        );
        assert_eq!(read(502, &[], "<html>"), "uncertain");
        assert_eq!(read(200, &[], "<html>"), "uncertain");
    }
}
