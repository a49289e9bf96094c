//! A seat that is one call to an OpenAI-compatible API. It sees the prompt alone, so it can judge and
//! review, and cannot code.

mod key;

use std::time::Duration;

use anyhow::{Context, Result};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use url::Url;

pub use self::key::key;
use super::attempt::{Attempt, AttemptContext, reply_too_long};
use super::fault::classify;
use super::reply::REPLY_LIMIT;
use crate::config::OPENAI;
use crate::engine::{Cause, Fault, Role, Usage};
use crate::error::usage;
use crate::process::clock::{self, Instant};
use crate::store;
use crate::text::Secrets;

const OPENAI_MODEL: &str = "gpt-4o-mini";
/// A judge's answer is a few lines.
const JUDGE_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) async fn attempt(context: &AttemptContext<'_>) -> Result<Attempt> {
    let AttemptContext { seat, call, .. } = context;
    let request = call.request;
    let started = Instant::now();
    let model = match call.model.model.as_deref() {
        Some(model) => model,
        None if seat.spec.agent == OPENAI => OPENAI_MODEL,
        None => {
            return Err(usage(
                format!("{} has no model", seat.name),
                format!("name the seat as {}:MODEL", seat.spec.agent),
            ));
        }
    };
    let mut body = json!({
        "model": model,
        "messages": [{"role": "user", "content": request.prompt}],
        "response_format": {"type": "json_object"},
    });
    // Models that reason refuse a temperature.
    match &call.model.effort {
        Some(effort) => body["reasoning_effort"] = effort.as_str().into(),
        None => body["temperature"] = 0.into(),
    }
    store::write(&call.scratch.join("prompt.md"), &request.prompt)?;

    let url = seat.endpoint_address()?;
    let key = key(seat).await?;
    let mut secrets = context.secrets.clone();
    let timeout = if request.role == Role::Judge {
        call.timeout.min(JUDGE_TIMEOUT)
    } else {
        call.timeout
    };
    let mut post = client(&url)?.post(url).json(&body);
    if let Some(key) = &key {
        secrets.add(key.expose_secret());
        post = post.bearer_auth(key.expose_secret());
    }
    let (outcome, reply) = match clock::timeout(timeout, exchange(post)).await {
        Ok(Ok((status, reply))) => (read(status, &reply, &secrets), reply),
        Ok(Err(fault)) => (Err(fault), Value::Null),
        Err(_) => (
            Err(Fault::new(Cause::Timeout, "operation timed out")),
            Value::Null,
        ),
    };
    let tokens = |name: &str| reply["usage"][name].as_u64();
    let usage = Usage {
        calls: 1,
        input_tokens: tokens("prompt_tokens").unwrap_or_default(),
        output_tokens: tokens("completion_tokens").unwrap_or_default(),
        estimated: tokens("prompt_tokens").is_none(),
        seconds: started.elapsed().as_secs(),
        ..Usage::default()
    };
    // A server may quote the key that it was given.
    let outcome = match outcome {
        Ok(text) => Ok(match &key {
            Some(key) => text.replace(key.expose_secret(), "[redacted]"),
            None => text,
        }),
        Err(fault) => Err(Fault {
            message: secrets.scrub(&fault.message),
            ..fault
        }),
    };
    Ok(Attempt {
        outcome,
        model: Some(model.into()),
        usage,
    })
}

fn client(url: &Url) -> Result<reqwest::Client> {
    let builder = crate::transport::builder();
    // A proxy would see the key in clear.
    let builder = if url.scheme() == "http" {
        builder.no_proxy().tls_certs_only([])
    } else {
        builder
    };
    builder.build().context("cannot set up HTTPS")
}

async fn exchange(post: reqwest::RequestBuilder) -> Result<(u16, Value), Fault> {
    let lost = |error: reqwest::Error| {
        let cause = if error.is_timeout() {
            Cause::Timeout
        } else {
            Cause::Transient
        };
        Fault::new(
            cause,
            anyhow::Error::new(error.without_url())
                .root_cause()
                .to_string(),
        )
    };
    let mut response = post.send().await.map_err(lost)?;
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(lost)? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > REPLY_LIMIT {
            return Err(reply_too_long());
        }
    }
    Ok((
        response.status().as_u16(),
        serde_json::from_slice(&bytes).unwrap_or_default(),
    ))
}

fn read(status: u16, reply: &Value, secrets: &Secrets) -> Result<String, Fault> {
    if !(200..300).contains(&status) {
        let said = reply["error"]["message"]
            .as_str()
            .or(reply["error"].as_str())
            .unwrap_or_default();
        // The message is scrubbed before it is clipped, since clipping could cut a key in two.
        let said = secrets.scrub(said);
        return Err(classify(
            Some(status.into()),
            &format!("status {status} {said}"),
            &jiff::ZonedDateTime::now(),
        ));
    }
    let content = reply["choices"][0]["message"]["content"]
        .as_str()
        .filter(|text| !text.trim().is_empty());
    content
        .map(Into::into)
        .ok_or_else(|| Fault::new(Cause::Empty, "its answer holds no message"))
}
