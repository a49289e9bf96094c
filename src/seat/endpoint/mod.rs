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
use super::definition::Seat;
use super::fault::Problem;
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
/// Parameters that make an answer steadier, and that some servers refuse, with the words by which a refusal names each.
const OPTIONAL_PARAMETERS: [(&str, &[&str]); 2] = [
    ("temperature", &["temperature"]),
    ("response_format", &["response_format", "json_object"]),
];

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
                format!("name the agent as {}:MODEL", seat.spec.agent),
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
    if let Some(key) = &key {
        secrets.add(key.expose_secret());
    }
    let client = client(&url)?;
    let post = || match &key {
        Some(key) => client.post(url.clone()).bearer_auth(key.expose_secret()),
        None => client.post(url.clone()),
    };
    let exchanged = tokio::select! {
        exchanged = exchange_until_accepted(post, body) => exchanged,
        () = clock::sleep(timeout) => Err(Fault::new(Cause::Timeout, "operation timed out")),
        fault = context.cancel_token.given() => Err(fault),
    };
    let (outcome, reply) = match exchanged {
        Ok((status, reply)) => (read(seat, status, &reply, &secrets), reply),
        Err(fault) => (Err(fault), Value::Null),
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

/// Asks again without each optional parameter that the server refuses.
async fn exchange_until_accepted(
    post: impl Fn() -> reqwest::RequestBuilder,
    mut body: Value,
) -> Result<(u16, Value), Fault> {
    loop {
        let (status, reply) = exchange(post().json(&body)).await?;
        if !matches!(status, 400 | 422) {
            return Ok((status, reply));
        }
        let refusal = reply.to_string().to_lowercase();
        let refused = OPTIONAL_PARAMETERS.iter().find(|(name, words)| {
            body.get(name).is_some() && words.iter().any(|word| refusal.contains(word))
        });
        match refused.zip(body.as_object_mut()) {
            Some(((name, _), parameters)) => parameters.remove(*name),
            None => return Ok((status, reply)),
        };
    }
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
    // A server or a proxy may refuse in plain text.
    let reply = serde_json::from_slice(&bytes)
        .unwrap_or_else(|_| json!({"error": String::from_utf8_lossy(&bytes)}));
    Ok((response.status().as_u16(), reply))
}

fn read(seat: &Seat, status: u16, reply: &Value, secrets: &Secrets) -> Result<String, Fault> {
    if !(200..300).contains(&status) {
        let error = reply.get("error").unwrap_or(reply);
        let mut said = error["message"]
            .as_str()
            .or(error.as_str())
            .unwrap_or_default()
            .to_owned();
        // Only the code tells OpenAI's empty account from a quota.
        if let Some(code) = error["code"].as_str() {
            said += &format!(" ({code})");
        }
        // The message is scrubbed before it is clipped, since clipping could cut a key in two.
        return Err(seat.classify(&Problem {
            status: Some(status.into()),
            ..Problem::saying(format!("status {status} {}", secrets.scrub(&said)))
        }));
    }
    if reply["choices"][0]["finish_reason"] == "length" {
        let message = "its answer was cut off at the model's limit of tokens";
        return Err(Fault::new(Cause::Malformed, message));
    }
    let content = reply["choices"][0]["message"]["content"]
        .as_str()
        .filter(|text| !text.trim().is_empty());
    content
        .map(Into::into)
        .ok_or_else(|| Fault::new(Cause::Empty, "its answer holds no message"))
}
