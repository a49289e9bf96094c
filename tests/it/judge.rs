//! The judge of a bot's findings, and the seat for an OpenAI-compatible API.

use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};

use crate::support::*;

const KEY: &str = "a-key-of-no-known-shape";
const CAPPED: &str = "threads 7 --max-rereview-requests 0 --judge-mode once";

/// Its address, and what it has been sent. It refuses any other key, and quotes it.
#[expect(
    clippy::unwrap_used,
    reason = "a broken fixture should fail its test on the spot"
)]
fn endpoint(
    answer: impl Fn(&str) -> Value + Send + Sync + 'static,
) -> (String, Arc<Mutex<Vec<Request>>>) {
    let requests = Arc::new(Mutex::new(Vec::new()));
    let log = requests.clone();
    let port = serve(Arc::new(move |request: Request| {
        log.lock().unwrap().push(request.clone());
        if request.authorization != format!("Bearer {KEY}") {
            return Err(Fault::Reply(
                401,
                String::new(),
                json!({"error": {"message": format!("Bad: {}", request.authorization)}}),
            ));
        }
        let content = answer(request.body["messages"][0]["content"].as_str().unwrap()).to_string();
        Ok(
            json!({"choices": [{"message": {"content": content}}], "usage": {"prompt_tokens": 7, "completion_tokens": 2}}),
        )
    }));
    (format!("http://127.0.0.1:{port}/v1"), requests)
}

fn opinion(prompt: &str) -> Value {
    let verdict = if prompt.contains("Round the sum") {
        "needs_human"
    } else {
        "false_positive"
    };
    json!({"verdict": verdict, "confidence": 0.9, "severity_override": "huge", "recommended_action": "escalate", "reason": "Both are sound."})
}

#[test]
fn the_judge_keeps_a_persons_question_from_the_coder_and_closes_nothing() {
    let (mut world, github) = world_with_bot(|bot| bot.review(NOTHING));
    let (url, requests) = endpoint(opinion);
    github.write_as(GEMINI, |bot| {
        bot.thread(1, "![medium](a.svg)\n\nRound the sum?")
    });
    world
        .set("OPENAI_BASE_URL", &url)
        .set("OPENAI_API_KEY", KEY);
    assert!(
        world.json("threads 7 --max-rereview-requests 0", 4)["judge"].is_null()
            && requests.lock().unwrap().is_empty()
    );

    for _ in 0..2 {
        let result = world.json("threads 7 --judge-mode on_cycle", 5);
        assert_eq!(
            (&result["outcome"], each(&result["needs_human"], "item_id")),
            (&json!("human"), json!(["item-2"]))
        );
    }
    assert!(
        !world.calls("dev")[0]
            .variables
            .contains_key("OPENAI_API_KEY")
    );
    let (coder, requests) = (&world.calls("dev")[0], requests.lock().unwrap());
    assert!(
        coder.request["open_items"] == json!(["item-1"])
            && coder.prompt.contains("calls it a false positive")
    );
    assert_eq!(
        (
            requests.len(),
            requests[0].path.as_str(),
            &requests[0].body["model"]
        ),
        (2, "/v1/chat/completions", &json!("gpt-4o-mini"))
    );
    assert_eq!(
        (
            github.replies(1).len(),
            github.comments_with("Both are sound").len()
        ),
        (0, 0)
    );
}

#[test]
fn the_key_comes_from_a_private_file_or_the_keystore_and_is_never_written() {
    let (mut world, _github) = world_with_bot(|_| ());
    let (url, requests) = endpoint(opinion);
    world.set("OPENAI_BASE_URL", &url);
    let skipped = |why: &str| {
        let ran = world.run(&format!("{CAPPED} -v")).exits(4).says(why);
        assert_eq!(ran.stderr.matches("[loop] judge eval skipped: ").count(), 1);
        ran.stdout + &ran.stderr
    };
    skipped("there is no key");
    let file = world.root.join("home/.config/agent-loop/keys/openai");
    world.write(&file, "a-wrong-and-secret-key\n");
    let chmod =
        |mode| std::fs::set_permissions(&file, std::fs::Permissions::from_mode(mode)).unwrap();
    chmod(0o644);
    skipped("can be read by others");
    assert!(requests.lock().unwrap().is_empty());
    chmod(0o600);
    assert!(!skipped("authentication failed").contains("and-secret"));

    std::fs::remove_file(&file).unwrap();
    for program in ["secret-tool", "security"] {
        world.agent(program, |call| {
            if call.args.contains(&"openai".into()) {
                say(KEY)
            } else {
                "exit 1".into()
            }
        });
    }
    assert_eq!(
        each(&world.json(CAPPED, 4)["judge"]["verdicts"], "verdict"),
        json!(["false_positive"])
    );
    for file in world.state_files("") {
        let text = String::from_utf8_lossy(&std::fs::read(&file).unwrap()).into_owned();
        assert!(
            !text.contains(KEY) && !text.contains("and-secret"),
            "{}",
            file.display()
        );
    }
}

#[test]
fn any_seat_can_judge_and_a_bad_verdict_is_skipped() {
    let (world, _github) = world_with_bot(|_| ());
    world.agent("judge", |_| say(json!({"verdict": "maybe"})));
    let command = format!("{CAPPED} --judge judge");
    assert!(
        world.json(&command, 4)["judge"]["skipped"]
            .as_str()
            .unwrap()
            .contains("none of the six")
    );
    world
        .agent("judge", |call| say(opinion(&call.prompt)))
        .run(&command)
        .exits(4)
        .says("The judge calls it a false positive");
}

#[test]
fn an_endpoint_reviews_and_does_not_code() {
    let mut world = World::new();
    let (url, _) = endpoint(
        |_| json!({"kind": "pr_review", "state": "blocking", "summary": "No.", "findings": [sign_bug()]}),
    );
    world.set("LOCAL_KEY", KEY).settings(&format!(
        "[agents.local]\nbase_url = '{url}'\napi_key_env = 'LOCAL_KEY'"
    ));
    let result = world.json("review --review-only --reviewer local:llama", 4);
    assert_eq!(
        (
            &result["blocking_items"][0]["line"],
            &result["usage"]["totals"]["total_tokens"]
        ),
        (&json!(2), &json!(9))
    );
    world
        .run("review --reviewer rev --coder local:llama")
        .exits(2)
        .says("cannot edit files");
    world.settings("[agents.far]\nbase_url = 'http://example.invalid/v1'");
    world
        .run("review --review-only --reviewer far:x")
        .exits(2)
        .says("loopback only");
}

#[test]
fn doctor_looks_for_an_endpoints_key_and_calls_nothing() {
    let (mut world, (url, requests)) = (World::new(), endpoint(opinion));
    world.settings(&format!(
        "reviewers = ['api']\n[agents.api]\nbase_url = '{url}'\napi_key_env = 'API_KEY'"
    ));
    world
        .run("doctor")
        .says("there is no key for api in API_KEY");
    assert!(
        !world
            .set("API_KEY", KEY)
            .run("doctor")
            .says("an OpenAI-compatible API, with a key")
            .stdout
            .contains(KEY)
    );
    assert!(requests.lock().unwrap().is_empty());
}

#[test]
fn a_judge_that_is_off_is_mentioned_once_and_a_capped_run_is_counted() {
    let (world, _github) = world_with_bot(|_| {});
    let capped = "threads 7 --max-rereview-requests 0";
    world.run(capped).exits(4).says("tip: --judge-mode");
    assert!(!world.run(capped).stderr.contains("tip:"));
    world
        .run(&format!("{capped} --judge-model small"))
        .exits(4)
        .says("the judge has a model, and is off");
    assert_eq!(world.json("stats", 0)["runs"], 1);
}

#[test]
fn the_gate_gets_a_key_only_if_no_endpoint_of_the_run_uses_it() {
    let mut world = World::new();
    world.set("OPENAI_API_KEY", KEY);
    world
        .run("profile set has-key 'test -n \"$OPENAI_API_KEY\"'")
        .exits(0);
    world.run("profile run").exits(0);
    world
        .settings("judge_mode = 'once'")
        .run("profile run")
        .exits(4);
}
