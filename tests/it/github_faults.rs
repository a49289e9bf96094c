//! GitHub at its worst.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;

const WHOLE_LOOP: &str = "reviewer1 coder2 reviewer2";

proptest! {
    #![proptest_config(Config { cases: 8, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..Config::default() })]

    #[test]
    fn any_sequence_of_faults_leaves_the_same_records(faults in prop::collection::vec(0..12_u8, 24)) {
        let mut world = World::new();
        let (github, faults) = (world.github(), Mutex::new(faults));
        github.intercept(move |_, when| match faults.lock().unwrap().pop()? {
            0 => Some(Fault::status(502)),
            1 => Some(Fault::Drop),
            2 if when == When::Before => Some(Fault::Reply(429, "retry-after: 0\r\n".into(), Value::Null)),
            _ => None,
        });
        prop_assert!((0..3).any(|_| world.run("pr 7").code == 0));
        prop_assert_eq!((github.ledger(), world.turns()), (WHOLE_LOOP.into(), "rev1 dev1 rev2".into()));
        prop_assert!(github.hub().requests.iter().all(|request| request.method != "DELETE"));
    }
}

#[test]
fn a_review_that_cannot_be_posted_is_kept_and_printed() {
    for (reviewer, said) in [
        (honest_reviewer as fn(&Call) -> String, "add() subtracts"),
        (Call::approve, "\"ready_to_merge\": false"),
    ] {
        let mut world = World::new();
        let github = world.github();
        github.intercept(|request, _| request.is_write().then(|| Fault::status(403)));
        world
            .agent("rev", reviewer)
            .run("pr-round --pr 7")
            .exits(1)
            .says(said)
            .says("1 write kept");
        world
            .run("status --pr 7 --exit-code")
            .exits(6)
            .says("will be sent by the next");
        github.intercept(|_, _| None);
        world.run("pr-round --pr 7").exits(0);
        assert_eq!(
            (github.ledger().as_str(), world.turns().as_str()),
            ("reviewer1", "rev1")
        );
    }
}

#[test]
fn a_write_that_lands_late_counts_once_and_its_copy_is_deleted() {
    let mut world = World::new();
    let github = world.github();
    let (server, delayed) = (github.clone(), Mutex::new(None));
    github.intercept(move |request, when| {
        match (
            request.is_write() && when == When::Before && request.method == "POST",
            delayed.lock().unwrap(),
        ) {
            (true, mut delayed) if delayed.is_none() => {
                *delayed = Some(true);
                Some(Fault::Hang)
            }
            (true, mut delayed) if *delayed == Some(true) => {
                *delayed = Some(false);
                server
                    .hub()
                    .post("alice", request.body["body"].as_str().unwrap());
                None
            }
            _ => None,
        }
    });
    world
        .set("AGENT_LOOP_GITHUB_TIMEOUT", "2")
        .run("pr 7")
        .exits(0);
    assert_eq!(
        (github.ledger().as_str(), github.hub().comments[0].id & 0xff),
        (WHOLE_LOOP, 1)
    );
}

#[test]
fn a_short_rate_limit_is_waited_out_and_a_long_one_pauses_the_run() {
    let mut world = World::new();
    let github = world.github();
    let limited_at = Mutex::new(None);
    github.intercept(move |_, _| {
        let mut limited_at = limited_at.lock().unwrap();
        let body =
            json!({"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]});
        match *limited_at {
            None => *limited_at = Some(Instant::now()),
            Some(time) if time.elapsed() >= Duration::from_secs(1) => return None,
            Some(_) => return Some(Fault::status(401)),
        }
        Some(Fault::Reply(200, "retry-after: 1\r\n".into(), body))
    });
    world.run("status --pr 7").exits(0).says("rate limit");
    let reset = jiff::Timestamp::now().as_second() + 3600;
    github.intercept(move |request, _| {
        request.is_write().then(|| {
            Fault::Reply(
                403,
                format!("x-ratelimit-remaining: 0\r\nx-ratelimit-reset: {reset}\r\n"),
                json!({}),
            )
        })
    });
    let resume_at: jiff::Timestamp = world.json("pr 7", 3)["resume_at"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    assert!((reset..reset + 3).contains(&resume_at.as_second()));
}

#[test]
fn a_long_thread_costs_one_request_for_each_hundred_comments() {
    let mut world = World::new();
    let github = world.github();
    world
        .set("AGENT_LOOP_STATUS_COMMENT", "false")
        .run("pr 7")
        .exits(0);
    let records = std::mem::take(&mut github.hub().comments);
    for number in 0..1_997 {
        github.hub().comments.extend(
            records
                .get(number / 700)
                .filter(|_| number % 700 == 0)
                .cloned(),
        );
        github.hub().post("stranger", "+1");
    }
    github.hub().requests.clear();
    world.run("verify --pr 7").exits(0);
    assert_eq!(github.hub().requests.len(), 20);
}

#[test]
fn a_huge_review_spills_into_sidecars_once_and_a_lost_one_is_damage() {
    let mut world = World::new();
    let github = world.github();
    let mut random = fastrand::Rng::with_seed(1);
    let detail: String = (0..100_000).map(|_| random.alphanumeric()).collect();
    let raised = json!({"severity": "high", "title": "Long", "detail": detail});
    world.agent("rev", move |call| call.raise(std::slice::from_ref(&raised)));
    github.intercept(|request, when| {
        (request.is_write() && when == When::After).then(|| Fault::status(504))
    });
    world.run("pr-round --pr 7").exits(0);
    assert_eq!(github.hub().comments.len(), 4);
    assert_eq!(
        world.json("status --pr 7", 0)["blocking_items"][0]["text"],
        format!("Long\n\n{detail}")
    );
    github.hub().comments.remove(1);
    world.run("verify --pr 7").exits(4).says("sidecar");
}

#[test]
fn enterprise_paths_proxies_and_stored_logins() {
    let mut world = World::new();
    let github = world.github();
    let address = format!("http://127.0.0.1:{}", github.port);
    world.agent("gh", |call| {
        if call.args == ["auth", "token", "--hostname", "git.example"] {
            say("token-of-alice")
        } else {
            "exit 1".into()
        }
    });
    // A proxy would see the token in clear, so loopback never uses one.
    world
        .set("GITHUB_API_URL", &format!("{address}/api/v3"))
        .set("GH_HOST", "git.example")
        .set("GH_TOKEN", "")
        .set("HTTP_PROXY", &address);
    world.run("pr-round --pr 7").exits(0);
    let paths: Vec<String> = github
        .hub()
        .requests
        .drain(..)
        .map(|request| request.path)
        .collect();
    assert_eq!(
        paths,
        [
            "/api/graphql",
            "/api/v3/repos/acme/app/issues/7/comments",
            "/api/graphql"
        ]
    );

    github.intercept(|_, _| Some(Fault::status(403)));
    world
        .set("GITHUB_API_URL", "")
        .set("HTTPS_PROXY", &address)
        .run("doctor");
    assert!(
        github.hub().requests.is_empty(),
        "there is no token for github.com"
    );
    world
        .run("doctor --repo git.example/acme/app")
        .says("GitHub did not answer");
    let tunnel = github.hub().requests[0].clone();
    assert_eq!(
        (
            tunnel.method.as_str(),
            tunnel.path.as_str(),
            tunnel.authorization.as_str()
        ),
        ("CONNECT", "git.example:443", "")
    );
}

#[test]
fn a_renamed_repository_is_followed_on_its_own_host_only() {
    let elsewhere = Arc::new(Mutex::new(0));
    let asked = elsewhere.clone();
    let port = serve(Arc::new(move |_| {
        *asked.lock().unwrap() += 1;
        Ok(Value::Null)
    }));
    for (host, code) in [(String::new(), 0), (format!("http://127.0.0.1:{port}"), 1)] {
        let (world, github) = world_with_issue();
        github.intercept(move |request, when| {
            let rest = request.path.strip_prefix("/repos/acme/old")?;
            let status = if request.method == "GET" { 301 } else { 307 };
            let location = format!("location: {host}/repos/acme/app{rest}\r\n");
            (when == When::Before).then(|| Fault::Reply(status, location, Value::Null))
        });
        let issues = github.titles().len();
        world
            .run("task-round --task 'Add numbers' --repo acme/old --coder dev")
            .exits(code);
        assert_eq!(github.titles().len(), issues + usize::from(code == 0));
    }
    assert_eq!(*elsewhere.lock().unwrap(), 0);
}
