//! The status comment, and the records around it.

use super::{assert_has, disputed, status, status_comments};
use crate::support::*;

/// The lines that a reader sees without a click.
fn unfolded(github: &GitHub) -> Vec<String> {
    let fold =
        regex::Regex::new(r"(?s)</summary>.*?</details>|<!--.*?-->").expect("the pattern is valid");
    let hub = github.hub();
    let shown = hub.comments.iter().filter(|comment| !comment.minimized);
    let texts = shown.map(|comment| fold.replace_all(&comment.body, "").into_owned());
    let text = texts.collect::<Vec<_>>().join("\n");
    text.lines()
        .filter(|line| !line.trim().is_empty())
        .map(Into::into)
        .collect()
}

#[test]
fn a_dispute_says_who_must_act_and_how() {
    let (world, github) = disputed();
    let text = status(&github);
    let link = format!(
        "https://github.com/acme/app/blob/{}/calc.py#L2",
        github.head()
    );
    assert_has(
        &text,
        &[
            "STOPPED (`dispute`)",
            "`/agent-loop dismiss 1 REASON`",
            "`/agent-loop uphold 1`",
            "It is meant to subtract.",
            &link,
            "3 calls",
        ],
    );
    assert!(!text.contains(world.root.to_str().unwrap()) && !text.contains("decide"));

    let writes = github.writes();
    world.run("pr 7").exits(5);
    assert_eq!(github.writes(), writes);
}

#[test]
fn only_a_loop_with_more_to_say_than_approved_begins_a_status_comment() {
    for (command, code, approves, comments) in [
        ("pr 7", 0, true, 0),
        ("pr 7 --sticky-receipt", 0, true, 1),
        ("pr 7", 0, false, 1),
        ("pr 7 --review-only", 4, false, 1),
        ("pr-round --pr 7", 0, false, 0),
    ] {
        let mut world = World::new();
        let github = world.github();
        if approves {
            world.agent("rev", Call::approve);
        }
        world.run(command).exits(code);
        assert_eq!(status_comments(&github, 7).len(), comments, "{command}");
    }
    let mut world = World::new();
    let github = world.github();
    world
        .set("AGENT_LOOP_STATUS_COMMENT", "false")
        .run("pr 7")
        .exits(0);
    assert_eq!(status_comments(&github, 7).len(), 0);
}

#[test]
fn a_step_a_decision_and_another_account_keep_the_one_comment_true() {
    let mut world = World::new();
    let github = world.github();
    world.run("pr 7 --review-only").exits(4);
    world
        .set("GH_TOKEN", "token-of-bob")
        .set("AGENT_LOOP_TRUSTED_AUTHORS", "alice");
    world.run("pr-round --pr 7").exits(0);
    assert_has(&status(&github), &["STOPPED (`review_only`)"]);
    world
        .run("decide --pr 7 --dismiss 1 --reason Meant.")
        .exits(0);
    assert_has(
        &status(&github),
        &["DONE (`approved`)", "1 dismissed", "Meant."],
    );
}

#[test]
fn a_strangers_copy_of_the_status_comment_is_not_taken_for_it() {
    let (world, github) = disputed();
    let mut hub = github.hub();
    let ours = hub
        .comments
        .iter_mut()
        .find(|it| it.body.starts_with("### agent-loop"))
        .unwrap();
    ours.author = Some("stranger".into());
    drop(hub);
    world.run("pr 7").exits(5);
    assert_eq!(status_comments(&github, 7).len(), 2);
}

#[test]
fn after_three_rounds_one_screen_is_left_unfolded() {
    let mut world = World::new();
    let github = world.github();
    let review = |call: &Call| match call.round() {
        1 => call.raise(&[sign_bug()]),
        2 => call.raise(&[finding("medium", "add() has no test", "return a + b")]),
        _ => call.approve(),
    };
    world.agent("rev", review).agent("rev2", review);
    world.agent("dev", |call| {
        call.write("calc.py", &format!("{FIXED}# {}\n", call.round()))
            .addressed()
    });
    world
        .run("pr 7 --reviewers rev rev2 --test-command 'env'")
        .exits(0);

    let lines = unfolded(&github);
    assert!(lines.len() <= 16, "{lines:#?}");
    assert_has(
        &status(&github),
        &["DONE (`approved`)", "2 fixed", "**Tests:** passed"],
    );
    let hub = github.hub();
    let shown: Vec<&str> = (hub.comments.iter().filter(|it| !it.minimized))
        .map(|it| it.body.split([':', '\n']).next().unwrap())
        .collect();
    assert_eq!(
        shown,
        [
            "### agent-loop",
            "**Coder follow-up",
            "**Review verdict",
            "**Review verdict"
        ]
    );
    drop(hub);

    let reviews = github
        .shown(7)
        .into_iter()
        .filter(|text| text.contains(", round 2:"));
    let reviews = reviews.collect::<Vec<_>>().join("\n");
    assert_eq!(reviews.matches("add() has no test").count(), 1, "{reviews}");
    assert_eq!(
        reviews.matches("### Blocking issues").count(),
        2,
        "{reviews}"
    );
    assert!(!reviews.contains("Same-PR"));
}

#[test]
fn a_failed_gate_and_the_latest_reviews_stay_in_view() {
    let mut world = World::new();
    let github = world.github();
    world
        .run("pr 7 --review-only --test-command 'grep -q + calc.py'")
        .exits(4);
    assert!(
        github
            .hub()
            .comments
            .iter()
            .all(|comment| !comment.minimized)
    );
}

#[test]
fn a_status_that_cannot_be_written_does_not_fail_the_run() {
    let mut world = World::new();
    let github = world.github();
    github.intercept(|request, _| {
        let text = request.body.to_string();
        (text.contains("AGENT_LOOP_RECEIPT") || text.contains("minimizeComment"))
            .then(|| Fault::status(403))
    });
    world
        .run("pr 7")
        .exits(0)
        .says("could not be updated")
        .says("could not be hidden");
}

#[test]
fn an_approved_plan_is_linked_and_a_later_comment_is_pointed_out() {
    let (world, github) = world_with_issue();
    github.say(8, "bob", "Keep it small.");
    let ran = world.run("issue 8 --plan-first --json").exits(0);
    let url = ran.json()["plan_url"].as_str().unwrap().to_owned();
    let comments = github.issue(8).comments;
    let plan = comments
        .iter()
        .find(|it| url.ends_with(&it.id.to_string()))
        .unwrap();
    assert!(plan.body.contains(GOOD_PLAN) && !plan.minimized);
    assert!(!ran.stderr.contains("has commented since"));
    assert_has(
        &status_comments(&github, 8)[0],
        &[&url, "/agent-loop revise NOTE"],
    );

    github.say(8, "stranger", "Me too.");
    assert!(
        !world
            .run("issue 8 --plan-first")
            .exits(0)
            .says(&url)
            .stderr
            .contains("commented")
    );
    github.say(8, "bob", "Floats too, please.");
    world
        .run("implement --issue 8")
        .exits(0)
        .says("bob has commented since the plan was approved");
}
