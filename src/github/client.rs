//! Requests: deadlines, rate limits, and retries of what is safe to send again.
//!
//! A write whose fate is unknown is never resent from here. It comes back as
//! [`ApiError::Uncertain`], and the caller looks it up first.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::{Context, Result};
use http::{HeaderMap, Method, StatusCode};
use http_body_util::BodyExt;
use http_body_util::combinators::BoxBody;
use hyper::body::Bytes;
use jiff::Timestamp;
use octocrab::Octocrab;
use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::host::is_loopback;
use super::response::interpret;
use super::wire::decode;
use super::{Access, ApiError};
use crate::process::clock;
use crate::process::environment::variable;

/// A rate limit that lifts later than this ends the run, to be resumed then.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const MOST_WAITS: u32 = 4;
const MOST_REDIRECTS: u32 = 3;

/// Whether a request may simply be sent again.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Safety {
    Repeatable,
    Once,
}

#[derive(Serialize)]
struct GraphqlRequest<'a, V> {
    query: &'a str,
    variables: V,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GraphqlReply<T: Default> {
    data: T,
}

pub struct Client {
    octocrab: Octocrab,
    pub access: Access,
    deadline: Duration,
    /// Called before each wait for a rate limit, so that the wait does not look like a hang.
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

    pub(super) async fn get<T: DeserializeOwned + Default>(
        &self,
        path: &str,
    ) -> Result<T, ApiError> {
        decode(self.rest(Method::GET, path, None).await?)
    }

    /// Posts `body`, and reads what GitHub made of it.
    pub(super) async fn create<T: DeserializeOwned + Default>(
        &self,
        path: &str,
        body: impl Serialize,
    ) -> Result<T, ApiError> {
        decode(self.rest(Method::POST, path, Some(json!(body))).await?)
    }

    /// Sends `body`, and ignores the content of the reply.
    pub(super) async fn write(
        &self,
        method: Method,
        path: &str,
        body: impl Serialize,
    ) -> Result<(), ApiError> {
        self.rest(method, path, Some(json!(body))).await?;
        Ok(())
    }

    pub(super) async fn delete(&self, path: &str) -> Result<(), ApiError> {
        self.rest(Method::DELETE, path, None).await?;
        Ok(())
    }

    /// Returns the reply's `data`. Every query and mutation that we send is repeatable.
    pub(super) async fn graphql<T: DeserializeOwned + Default>(
        &self,
        query: &str,
        variables: impl Serialize,
    ) -> Result<T, ApiError> {
        let url = self.access.graphql.as_str();
        let body = json!(GraphqlRequest { query, variables });
        let reply = self
            .request(Method::POST, url, Some(body), Safety::Repeatable)
            .await?;
        Ok(decode::<GraphqlReply<T>>(reply)?.data)
    }

    async fn rest(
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
        self.request(method, &self.rest_url(path), body, safety)
            .await
    }

    fn rest_url(&self, path: &str) -> String {
        format!("{}/{path}", self.access.rest.as_str().trim_end_matches('/'))
    }

    /// The last `most` bytes of the text that a path redirects to.
    pub(super) async fn download_end(&self, path: &str, most: usize) -> Option<String> {
        let get = async |url: &str| {
            let request = self
                .octocrab
                .build_request(http::Request::builder().uri(url), None::<&Value>)
                .ok()?;
            self.octocrab.execute(request).await.ok()
        };
        let download = async {
            let redirect = get(&self.rest_url(path)).await?;
            let location = redirect.headers().get("location")?.to_str().ok()?;
            let response = get(location).await?;
            if !response.status().is_success() {
                return None;
            }
            let mut body = response.into_body();
            let mut end = VecDeque::<u8>::new();
            while let Some(frame) = body.frame().await {
                end.extend(frame.ok()?.data_ref().map_or(&[][..], |data| data));
                end.drain(..end.len().saturating_sub(most));
            }
            Some(String::from_utf8_lossy(end.make_contiguous()).into_owned())
        };
        clock::timeout(self.deadline, download).await.ok()?
    }

    async fn request(
        &self,
        method: Method,
        url: &str,
        body: Option<Value>,
        safety: Safety,
    ) -> Result<Value, ApiError> {
        let mut pauses = match safety {
            Safety::Repeatable => Self::PAUSES.iter(),
            Safety::Once => [].iter(),
        };
        let mut waits = 0;
        loop {
            let result = self.send(method.clone(), url, body.as_ref(), waits).await;
            tracing::debug!(%method, url, error = ?result.as_ref().err(), "GitHub request");
            let pause = match &result {
                Err(ApiError::Uncertain(_)) => pauses.next().copied(),
                Err(ApiError::RateLimited(until)) => {
                    waits += 1;
                    self.announce_wait(*until, waits)
                }
                _ => None,
            };
            match pause {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return result,
            }
        }
    }

    /// How long to wait for a rate limit. `None` if the wait is too long, or one too many.
    fn announce_wait(&self, until: Timestamp, waits: u32) -> Option<Duration> {
        let wait = Duration::try_from(until.duration_since(Timestamp::now())).unwrap_or_default();
        if wait > LONGEST_WAIT || waits > MOST_WAITS {
            return None;
        }
        (self.on_wait)(format!(
            "GitHub's rate limit is reached; waiting {:.0} s",
            wait.as_secs_f64()
        ));
        Some(wait)
    }

    async fn send(
        &self,
        method: Method,
        url: &str,
        body: Option<&Value>,
        waits: u32,
    ) -> Result<Value, ApiError> {
        let exchange = async {
            let response = self.follow_redirects(method, url, body).await?;
            Ok::<_, octocrab::Error>((
                response.status(),
                response.headers().clone(),
                self.octocrab.body_to_string(response).await?,
            ))
        };
        match clock::timeout(self.deadline, exchange).await {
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

    /// A renamed repository answers with its new address. The request is sent there as it was, whatever its method.
    async fn follow_redirects(
        &self,
        method: Method,
        url: &str,
        body: Option<&Value>,
    ) -> octocrab::Result<http::Response<BoxBody<Bytes, octocrab::Error>>> {
        let mut url = url.to_owned();
        let mut redirects = 0;
        loop {
            let request = http::Request::builder().method(method.clone()).uri(&url);
            let request = self.octocrab.build_request(request, body)?;
            let response = self.octocrab.execute(request).await?;
            match redirect_on_same_host(&url, response.status(), response.headers()) {
                Some(next) if redirects < MOST_REDIRECTS => url = next.into(),
                _ => return Ok(response),
            }
            redirects += 1;
        }
    }
}

/// No other host may get the request, or the token.
fn redirect_on_same_host(from: &str, status: StatusCode, headers: &HeaderMap) -> Option<Url> {
    let from = Url::parse(from).ok()?;
    let to = from.join(headers.get("location")?.to_str().ok()?).ok()?;
    let is_repeatable = status.is_redirection() && status != StatusCode::SEE_OTHER;
    (is_repeatable && to.origin() == from.origin()).then_some(to)
}

/// Bypasses proxies, which would see the token in clear. `gh` reaches `github.localhost` through a
/// proxy, so that name may use a proxy that is itself on loopback.
fn plain_http(transport: reqwest::ClientBuilder, api: &Url) -> Result<reqwest::ClientBuilder> {
    let transport = transport.no_proxy().tls_certs_only([]);
    let proxy = variable("HTTP_PROXY")
        .or_else(|| variable("http_proxy"))
        .and_then(|proxy| Url::parse(&proxy).ok());
    match proxy {
        Some(proxy) if is_loopback(&proxy) && api.host_str() == Some("api.github.localhost") => {
            Ok(transport.proxy(reqwest::Proxy::http(proxy)?))
        }
        _ => Ok(transport),
    }
}
