//! Tells a successful response from a rate limit, a refusal and an outage.

use std::time::Duration;

use http::{HeaderMap, StatusCode};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::ApiError;
use crate::text::{clip, list, one_line};

/// The fields in which any reply may report a failure. Their shapes vary between endpoints, and one
/// odd field must not hide the other.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Problems {
    #[serde(deserialize_with = "or_default")]
    message: Option<String>,
    #[serde(deserialize_with = "or_default")]
    errors: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GraphqlError {
    #[serde(deserialize_with = "or_default")]
    message: Option<String>,
    #[serde(rename = "type", deserialize_with = "or_default")]
    kind: ErrorKind,
    extensions: Value,
}

/// The codes with which a server refuses a query that its schema cannot answer.
const SCHEMA_CODES: [&str; 3] = ["undefinedField", "undefinedType", "argumentNotAccepted"];

impl GraphqlError {
    fn is_about_schema(&self) -> bool {
        SCHEMA_CODES
            .iter()
            .any(|code| self.extensions["code"] == *code)
    }
}

/// One entry of a REST reply's `errors`: a text, an object with a message, or a field and what is wrong with it.
fn reason_in(error: &Value) -> Option<String> {
    let text = error.as_str().or(error["message"].as_str());
    match (text, error["field"].as_str(), error["code"].as_str()) {
        (Some(text), ..) => Some(text.to_owned()),
        (None, Some(field), Some(code)) => Some(format!("{field}: {}", code.replace('_', " "))),
        (None, ..) => None,
    }
}

/// GitHub gives no type to an error that is its own fault.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
enum ErrorKind {
    RateLimited,
    NotFound,
    #[default]
    Outage,
    Other,
}

impl From<String> for ErrorKind {
    fn from(word: String) -> Self {
        match word.as_str() {
            "NOT_FOUND" => Self::NotFound,
            "INTERNAL" | "SERVICE_UNAVAILABLE" => Self::Outage,
            _ if word.starts_with("RATE_LIMIT") => Self::RateLimited,
            _ => Self::Other,
        }
    }
}

fn or_default<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    let field = Value::deserialize(deserializer)?;
    Ok(T::deserialize(field).unwrap_or_default())
}

/// `None` unless `value` is an object. serde would also fill a struct from a list.
fn from_object<T: DeserializeOwned>(value: &Value) -> Option<T> {
    if value.is_object() {
        T::deserialize(value).ok()
    } else {
        None
    }
}

/// Returns the body of a successful response. A GraphQL error fails the request even if partial
/// data came with it. `waits` counts the rate limits that this request has already waited for.
pub(super) fn interpret(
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
    let problems: Problems = from_object(&body).unwrap_or_default();
    let graphql_error: Option<GraphqlError> = if status.is_success() {
        problems.errors.first().and_then(from_object)
    } else {
        None
    };
    let error_kind = graphql_error.as_ref().map(|error| error.kind);
    let is_about_schema = graphql_error
        .as_ref()
        .is_some_and(GraphqlError::is_about_schema);
    let message = graphql_error
        .and_then(|error| error.message)
        .or(problems.message);
    let message = message
        .as_deref()
        .or(status.canonical_reason())
        .unwrap_or_default();
    let reasons = list(problems.errors.iter().filter_map(reason_in));
    let message = if status.is_success() || reasons.is_empty() {
        clip(&one_line(message), 300)
    } else {
        clip(&one_line(&format!("{message}: {reasons}")), 300)
    };

    // GitHub's limit on creating content has no header and no type of its own.
    let is_too_quick = message.contains("was submitted too quickly");
    let says_limit = is_too_quick || message.to_lowercase().contains("rate limit");
    let is_limited = match status {
        StatusCode::TOO_MANY_REQUESTS => true,
        StatusCode::UNPROCESSABLE_ENTITY => is_too_quick,
        StatusCode::FORBIDDEN => {
            is_quota_spent(headers) || says_limit || headers.contains_key("retry-after")
        }
        _ => error_kind.is_some() && says_limit,
    };
    let rate_limited = || ApiError::RateLimited(end_of_limit(headers, waits, now));
    if is_limited {
        return Err(rate_limited());
    }
    if status.is_server_error() {
        return Err(ApiError::Uncertain(status.to_string()));
    }
    if !status.is_success() {
        return Err(ApiError::Refused { status, message });
    }
    if !is_json {
        return Err(ApiError::Uncertain("the reply was not JSON".into()));
    }
    if is_about_schema {
        return Err(ApiError::Unsupported(message));
    }
    match error_kind {
        None => Ok(body),
        Some(ErrorKind::RateLimited) => Err(rate_limited()),
        Some(ErrorKind::NotFound) => Err(ApiError::Refused {
            status: StatusCode::NOT_FOUND,
            message,
        }),
        Some(ErrorKind::Outage) => Err(ApiError::Uncertain(message)),
        Some(ErrorKind::Other) => Err(ApiError::Refused {
            status: StatusCode::FORBIDDEN,
            message,
        }),
    }
}

fn header_number(headers: &HeaderMap, name: &str) -> Option<i64> {
    headers.get(name)?.to_str().ok()?.parse().ok()
}

fn is_quota_spent(headers: &HeaderMap) -> bool {
    header_number(headers, "x-ratelimit-remaining") == Some(0)
}

fn end_of_limit(headers: &HeaderMap, waits: u32, now: Timestamp) -> Timestamp {
    let until_reset = if is_quota_spent(headers) {
        header_number(headers, "x-ratelimit-reset")
            .map(|reset| reset.saturating_sub(now.as_second()))
    } else {
        None
    };
    let seconds = header_number(headers, "retry-after")
        .or(until_reset)
        .unwrap_or(60 << waits.min(4));
    // The extra half second covers times that GitHub rounds down.
    now + Duration::from_secs(seconds.clamp(0, 86_400).unsigned_abs()) + Duration::from_millis(500)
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
            Err(ApiError::Unsupported(_)) => "unsupported".into(),
            Err(ApiError::Refused { status, message }) if status == 422 => message,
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

    #[test]
    fn a_422_gives_its_reasons_or_is_a_limit() {
        for (errors, expected) in [
            (
                r#"[{"code":"custom","message":"No commits"}]"#,
                "Failed: No commits",
            ),
            (
                r#"["Too long",{"field":"base","code":"missing_field"}]"#,
                "Failed: Too long, base: missing field",
            ),
            ("[]", "Failed"),
            (
                r#"[{"code":"abuse","message":"was submitted too quickly"}]"#,
                "wait until 1060",
            ),
        ] {
            let body = format!(r#"{{"message":"Failed","errors":{errors}}}"#);
            assert_eq!(read(422, &[], &body), expected);
        }
    }

    #[test]
    fn partial_data_beside_an_error_is_never_a_success() {
        for (error, expected) in [
            (r#"{"type":"FORBIDDEN"}"#, "refused 403"),
            (r#"{"type":"ADDED_LATER"}"#, "refused 403"),
            (r#"{"type":"INTERNAL"}"#, "uncertain"),
            (r#"{"extensions":{"code":"undefinedField"}}"#, "unsupported"),
            (r#"{"extensions":{"code":"timeout"}}"#, "uncertain"),
            (
                r#"{"type":"UNPROCESSABLE","message":"was submitted too quickly"}"#,
                "wait until 1060",
            ),
            (r#"{"type":null,"message":7}"#, "uncertain"),
        ] {
            let body = format!(r#"{{"data":{{"repository":null}},"errors":[{error}]}}"#);
            assert_eq!(read(200, &[], &body), expected, "{error}");
        }
        assert_eq!(read(200, &[], r#"{"data":{},"errors":null}"#), "ok");
        assert_eq!(
            read(403, &[], r#"{"message":"rate limit","errors":"text"}"#),
            "wait until 1060"
        );
    }
}
