//! An OpenAI-compatible server that refuses a parameter, or ends badly.

use std::sync::{Arc, Mutex};

use super::*;

const REVIEW: &str = "review --review-only --reviewer local:model";

/// A world with the seat `local`, and the bodies that its server was sent.
fn with_server(
    answer: impl Fn(&Value) -> Result<Value, Fault> + Send + Sync + 'static,
) -> (World, Arc<Mutex<Vec<Value>>>) {
    let bodies = Arc::new(Mutex::new(Vec::new()));
    let log = bodies.clone();
    let port = serve(Arc::new(move |request: Request| {
        log.lock().unwrap().push(request.body.clone());
        answer(&request.body)
    }));
    let world = World::new();
    world.settings(&format!(
        "[agents.local]\nbase_url = 'http://127.0.0.1:{port}/v1'"
    ));
    (world, bodies)
}

fn approval(finish_reason: &str) -> Result<Value, Fault> {
    let review = json!({"kind": "pr_review", "state": "approved", "summary": "Fine."});
    Ok(
        json!({"choices": [{"message": {"content": review.to_string()}, "finish_reason": finish_reason}]}),
    )
}

fn refusal(status: u16, error: Value) -> Result<Value, Fault> {
    Err(Fault::Reply(status, String::new(), json!({"error": error})))
}

#[test]
fn a_parameter_that_a_refusal_names_is_left_out() {
    let (world, bodies) = with_server(|body| {
        if body.get("response_format").is_some() {
            return refusal(
                400,
                "'response_format.type' must be 'json_schema' or 'text'".into(),
            );
        }
        if body.get("temperature").is_some() {
            return refusal(
                400,
                json!({"message": "Only the default (1) value is supported.", "param": "temperature"}),
            );
        }
        approval("stop")
    });
    assert_eq!(world.json(REVIEW, 0)["usage"]["totals"]["call_count"], 1);
    assert_eq!(bodies.lock().unwrap().len(), 3);
}

#[test]
fn any_other_refusal_has_its_cause_and_no_second_request() {
    for (answer, cause) in [
        (
            refusal(400, "the request exceeds the available context size".into()),
            "prompt_too_long",
        ),
        (
            refusal(400, "reasoning_effort is not supported".into()),
            "other",
        ),
        (
            refusal(
                429,
                json!({"message": "You exceeded your current quota", "code": "insufficient_quota"}),
            ),
            "billing",
        ),
        (approval("length"), "malformed"),
    ] {
        let (world, bodies) = with_server(move |_| answer.clone());
        assert_eq!(world.json(REVIEW, 6)["failures"][0]["cause"], cause);
        assert_eq!(bodies.lock().unwrap().len(), 1);
    }
}
