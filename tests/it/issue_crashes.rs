//! The crash matrix of the commands that plan, file and open things. After a kill at any moment, the
//! same commands must leave just what an undisturbed run leaves, and pay again only for a turn in flight.

use crate::support::*;

/// All that a maintainer could see, without the commit ids, which depend on the time.
fn aftermath(world: &World, github: &GitHub) -> String {
    let numbers: Vec<u64> = github.hub().issues.keys().copied().collect();
    let thread = |number: &u64| {
        let (issue, comments) = (github.issue(*number), github.shown(*number).len());
        format!(
            "#{number} {} {:?}: {comments} comments, {}\n",
            issue.title,
            issue.sub_issues,
            github.ledger_on(*number)
        )
    };
    let waiting = world
        .state_files(".json")
        .iter()
        .filter(|path| path.to_string_lossy().contains("/outbox/"))
        .count();
    let commits =
        [&github.origin, &world.place].map(|repository| repository.git("rev-list --count --all"));
    format!(
        "{}commits {commits:?}, waiting {waiting}, {}",
        numbers.iter().map(thread).collect::<String>(),
        world.git("status --porcelain")
    )
}

fn matrix(fewest_moments: usize, script: &[(&str, i32)], reviewer: fn(&Call) -> String) {
    let play = |fatal: usize| {
        let (world, github) = world_with_issue();
        world.agent("rev", reviewer).write("../plan.md", GOOD_PLAN);
        world.git("checkout -q main");
        let trap = Trap::set(&world, Some(&github), fatal);
        for (command, code) in script {
            trap.run(command)
                .unwrap_or_else(|| world.run(command))
                .exits(*code);
        }
        (
            trap.moment(),
            aftermath(&world, &github),
            world.turns().split(' ').count(),
        )
    };
    let (_, undisturbed, turns) = play(usize::MAX);
    at_every_moment(fewest_moments, |fatal| {
        let (moment, left, paid) = play(fatal);
        assert_eq!(
            (left, paid),
            (
                undisturbed.clone(),
                turns + usize::from(moment.starts_with("turn"))
            ),
            "{moment}"
        );
        !moment.is_empty()
    });
}

fn leaves_a_follow_up(call: &Call) -> String {
    call.raise(&[json!({"severity": "low", "title": "Name it better"})])
}

#[test]
fn a_task_survives_a_kill_at_every_moment_on_its_way_to_a_pull_request() {
    matrix(
        35,
        &[(
            "task 'Add numbers' --plan-first --implement-after-approval",
            0,
        )],
        Call::approve,
    );
}

#[test]
fn a_plan_round_and_its_follow_ups_survive_a_kill_at_every_moment() {
    matrix(
        10,
        &[(
            "plan-round --issue 8 --plan-file ../plan.md --approved-followups issue",
            0,
        )],
        leaves_a_follow_up,
    );
}

#[test]
fn phases_survive_a_kill_at_every_moment() {
    matrix(
        35,
        &[
            ("decompose --issue 8 --plan-file ../plan.md", 0),
            ("implement --issue 8 --plan-file ../plan.md --by-phase", 0),
        ],
        Call::approve,
    );
}

#[test]
fn work_survives_a_kill_at_every_moment() {
    matrix(
        20,
        &[
            ("work Add", 5),
            ("decide --confirm-plan", 0),
            ("work Add", 5),
            ("decide --confirm-final", 0),
        ],
        Call::approve,
    );
}
