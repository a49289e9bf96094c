//! From the branch that is checked out to its pull request, and back.

use crate::support::*;

/// The user is on a new branch, `sum`, with one commit, and pushes go to the fake GitHub.
fn on_new_branch(base_files: &[(&str, &str)]) -> (World, GitHub) {
    let mut world = World::with_base(base_files);
    let github = world.github();
    world.git("config remote.origin.pushurl ../app.git");
    world.git("checkout -qb sum main");
    commit(&world, "calc.py", BUGGY, "Add add()\n\nCallers need sums.");
    (world, github)
}

fn commit(world: &World, file: &str, text: &str, message: &str) {
    world.write(file, text);
    world.git("add -A");
    world.git(&format!("commit -qm '{message}'"));
}

fn publish_head(github: &GitHub) {
    github.origin.git("update-ref refs/pull/8/head sum");
}

#[test]
fn with_no_number_the_current_branchs_pull_request_is_meant() {
    let mut world = World::new();
    let _github = world.github();
    let result = world.json("pr --review-only", 4);
    assert_eq!(
        (&result["pr"], next_command(&result)),
        (&json!(7), "pr 7 --json --repo acme/app")
    );
    assert_eq!(world.json("status --pr", 0)["target"], "acme/app#7");
    assert_eq!(world.json("threads --list", 0)["pr"], 7);

    // A branch that is stacked on it tracks it, and has no pull request.
    world.git("update-ref refs/remotes/origin/feature feature");
    world.git("checkout -qb stacked --track origin/feature");
    world
        .run("pr")
        .exits(2)
        .says("no pull request from the branch `stacked`")
        .says("--create");
    world.git("config branch.stacked.merge refs/pull/7/head");
    world.run("status --pr").exits(0).says("acme/app#7");
    world.git("checkout -q --detach");
    world
        .run("status --pr")
        .exits(2)
        .says("no branch is checked out");
}

#[test]
fn create_opens_one_pull_request_from_the_commits_and_the_template() {
    let (world, github) = on_new_branch(&[(
        ".github/PULL_REQUEST_TEMPLATE.md",
        "\u{feff}## Checklist\r\n",
    )]);
    world
        .run("pr --create --dry-run")
        .exits(0)
        .says("would push sum to origin");
    assert_eq!(github.writes(), 0);

    let result = world.json("pr --create", 0);
    let pull = github.issue(8);
    assert_eq!(
        (pull.title.as_str(), pull.body.as_str()),
        ("Add add()", "Callers need sums.\n\n## Checklist")
    );
    assert_eq!(result["pull_command"], "git pull --ff-only origin sum");
    assert_eq!(world.git("config branch.sum.merge"), "refs/heads/sum");

    // The branch is now behind its pull request, which has the fix.
    publish_head(&github);
    assert_eq!(world.json("pr --create", 0)["pr"], 8);
    assert_eq!(
        (github.titles().len(), world.turns().as_str()),
        (1, "rev1 dev1 rev2")
    );

    commit(&world, "more.txt", "More.\n", "Add more");
    world
        .run("pr --create")
        .exits(1)
        .says("git pull --rebase origin sum");
    world.git("pull -q --rebase ../app.git sum");
    assert_eq!(world.json("pr --create", 0)["head_sha"], world.head());

    publish_head(&github);
    let mut hub = github.hub();
    (hub.issue(8).closed, hub.issue(8).merged) = (true, true);
    drop(hub);
    world.run("pr --create").exits(1).says("already merged");
}

#[test]
fn create_takes_a_title_a_body_and_draft_and_never_suggests_them_again() {
    let (world, github) = on_new_branch(&[]);
    let result = world.json(
        "pr --create --title Sums --body '- one' --draft --review-only",
        4,
    );
    let hub = github.hub();
    let request = hub
        .requests
        .iter()
        .find(|it| it.path.ends_with("/pulls"))
        .unwrap();
    assert_eq!(
        request.body,
        json!({"title": "Sums", "body": "- one", "head": "sum", "base": "main", "draft": true})
    );
    assert_eq!(
        (next_command(&result), &result["pull_command"]),
        ("pr 8 --json --repo acme/app", &Value::Null)
    );
}

#[test]
fn a_lost_reply_opens_no_second_pull_request() {
    let (world, github) = on_new_branch(&[]);
    github.intercept(|request, when| {
        (request.path.ends_with("/pulls") && when == When::After).then(|| Fault::status(502))
    });
    world.run("pr --create").exits(0);
    assert_eq!(github.titles().len(), 1);
}

#[test]
fn create_pushes_nothing_from_the_base_or_without_commits() {
    let (world, github) = on_new_branch(&[]);
    world.git("checkout -qb empty main");
    world
        .run("pr --create")
        .exits(2)
        .says("has no commit that `main` lacks");
    world.git("checkout -q main");
    let before = github.tip("main");
    commit(&world, "more.txt", "More.\n", "Add more");
    world.run("pr --create").exits(2).says("is the base");
    assert_eq!((github.tip("main"), github.writes()), (before, 0));
}

#[test]
fn the_pull_command_fits_the_users_clone() {
    let mut world = World::new();
    let _github = world.github();
    commit(&world, "mine.txt", "Unpushed.\n", "Mine");
    assert_eq!(
        world.json("pr 7", 0)["pull_command"],
        "git pull --rebase origin feature"
    );

    let mut world = World::new();
    let _github = world.github();
    world.git("checkout -q main");
    world.git("branch -qD feature");
    world
        .run("pr 7")
        .exits(0)
        .says("To get the fixes: gh pr checkout https://github.com/acme/app/pull/7");
}

#[test]
fn create_never_pushes_onto_the_branch_that_a_new_one_tracks() {
    let (world, github) = on_new_branch(&[]);
    let before = github.tip("feature");
    github.origin.git("update-ref refs/pull/7/head feature");
    world.git("checkout -qb next feature");
    commit(&world, "more.py", "x = 1\n", "Add more");
    world.git("config push.default upstream");
    world.git("config branch.next.remote origin");
    world.git("config branch.next.merge refs/heads/feature");
    world
        .run("pr --create")
        .exits(2)
        .says("would push `next` onto `feature`");
    assert_eq!(github.tip("feature"), before);
}

#[test]
fn create_publishes_nothing_for_a_mistyped_reviewer() {
    let (world, github) = on_new_branch(&[]);
    world
        .run("pr --create --reviewers nosuch")
        .exits(2)
        .says("no agent called `nosuch`");
    assert_eq!(github.origin.git("branch --list sum"), "");
}

#[test]
fn commits_that_are_not_pushed_are_mentioned() {
    let mut world = World::new();
    let _github = world.github();
    world.git("update-ref refs/remotes/origin/feature feature");
    assert!(
        !world
            .run("status --pr")
            .exits(0)
            .stderr
            .contains("not pushed")
    );
    commit(&world, "more.py", "x = 1\n", "Add more");
    world.run("status --pr").exits(0).says("not pushed");
}
