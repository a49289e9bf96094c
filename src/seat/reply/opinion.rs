//! The judge's reply. It is only advice, so a malformed reply is not worth a repair.

use serde::Deserialize;
use serde_json::Value;

use super::contract::{Asked, Flaw, Reply};
use crate::engine::bots::{Advice, Assessment, Opinion};
use crate::engine::{Cause, Fault};
use crate::text::{clip, one_line};

impl Reply for Opinion {
    fn parse(text: &str, asked: Asked<'_>) -> Result<Self, Flaw> {
        let json = text
            .find('{')
            .zip(text.rfind('}'))
            .and_then(|(start, end)| text.get(start..=end));
        let object: Value = json
            .and_then(|json| serde_json::from_str(json).ok())
            .unwrap_or_default();
        let word = |key: &str| {
            object[key]
                .as_str()
                .unwrap_or_default()
                .trim()
                .to_lowercase()
        };
        let unusable = |_| {
            Flaw::Declined(Fault::new(
                Cause::Malformed,
                "it gives none of the six verdicts",
            ))
        };
        Ok(Self {
            verdict: Assessment::deserialize(Value::from(word("verdict"))).map_err(unusable)?,
            confidence: object["confidence"]
                .as_f64()
                .unwrap_or_default()
                .clamp(0.0, 1.0),
            severity_override: word("severity_override").parse().ok(),
            recommended_action: Advice::deserialize(Value::from(word("recommended_action")))
                .unwrap_or_default(),
            reason: clip(
                &one_line(
                    &asked
                        .secrets
                        .scrub(object["reason"].as_str().unwrap_or_default()),
                ),
                500,
            ),
        })
    }

    fn check_against(&self, _: &str) -> Result<(), &'static str> {
        Ok(())
    }
}
