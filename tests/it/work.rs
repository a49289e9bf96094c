//! `work`: a plan and its code on a local branch, each confirmed by a person.

use std::path::PathBuf;

use crate::support::*;

const WORK: &str = "work 'Add numbers'";

fn on_main() -> World {
    let world = World::new();
    world.git("checkout -q main");
    world
}

fn plan_file(result: &Value) -> PathBuf {
    result["plan_file"].as_str().unwrap_or_default().into()
}

fn confirm_plan(world: &World) -> String {
    let folder = world.repo.display();
    format!("decide --confirm-plan --branch main --workdir {folder} --json")
}

#[test]
fn no_code_is_written_before_the_plan_is_confirmed() {
    let world = on_main();
    let planned = world.json(WORK, 5);
    assert_eq!(
        (&planned["stop_reason"], next_command(&planned)),
        (&json!("confirmation"), confirm_plan(&world).as_str())
    );
    let plan = std::fs::read_to_string(plan_file(&planned)).unwrap();
    assert!(
        plan.starts_with("One function.\n\n1. Return the sum.")
            && plan.contains("- raised item-1 (high): The plan subtracts")
            && plan.contains("### Round 2")
    );
    world
        .run(WORK)
        .exits(5)
        .says("Round 1")
        .says("blocking: raised item-1")
        .says("plan.md");
    world
        .run("decide --confirm-final")
        .exits(1)
        .says("the plan is not confirmed");
    assert_eq!(
        (
            world.turns().as_str(),
            world.git("rev-list --count HEAD").as_str()
        ),
        ("dev0 rev1 dev1 rev2", "1")
    );

    let confirmed = world.json("decide --confirm-plan", 0);
    let place = format!("--branch main --workdir {}", world.repo.display());
    assert_eq!(next_command(&confirmed), format!("{WORK} {place}"));
    let coded = world.json("work --test-command 'grep -q + calc.py'", 5);
    assert_eq!(
        (&coded["changed_files"], &coded["tests"]["passed"]),
        (
            &json!([{"path": "calc.py", "added": 2, "removed": 0}]),
            &json!(true)
        )
    );
    assert!(world.read("calc.py") == FIXED && world.calls("rev")[2].prompt.contains(GOOD_PLAN));
    let patches = world.state_files("change.patch");
    assert!(patches.len() == 2 && world.state_files("/tree").len() == 2);
    patches
        .iter()
        .for_each(|patch| drop(world.git(&format!("apply --stat {}", patch.display()))));

    assert_eq!(
        world.json("status", 0)["next_command"],
        format!("agent-loop decide --confirm-final {place} --json")
    );
    world.run("decide --confirm-final").exits(0);
    assert_eq!(world.json(WORK, 0)["stop_reason"], "done");
    assert_eq!(
        (
            world.turns().as_str(),
            world.git("status --porcelain").as_str()
        ),
        ("dev0 rev1 dev1 rev2 dev0 rev1 dev1 rev2", "")
    );
}

#[test]
fn a_note_sends_either_half_back_to_its_own_seats() {
    let world = on_main();
    let command = format!("{WORK} --planner judge --plan-reviewer rev2");
    world
        .agent("judge", |call| {
            say(call.plan_json(&format!("Take {}.", call.round())))
        })
        .agent("rev2", Call::approve);
    world.run(&command).exits(5);
    world.run("decide --revise 'Mention overflow.'").exits(0);
    world
        .run("decide --confirm-plan")
        .exits(1)
        .says("has not ended");
    world.run(&command).exits(5);
    assert!(world.calls("judge")[1].prompt.contains("Mention overflow."));
    world.run("decide --confirm-plan").exits(0);
    world.run(&command).exits(5);
    world.run("decide --revise 'Add a note.'").exits(0);
    world
        .agent("dev", |call| call.write("NOTE", "x").addressed())
        .run(&command)
        .exits(5);
    assert_eq!(
        world.turns(),
        "judge0 rev21 judge1 rev22 dev0 rev1 dev1 rev2 dev2 rev3"
    );
}

#[test]
fn what_changed_since_its_review_is_confirmed_only_with_a_reason() {
    let world = on_main();
    let file = plan_file(&world.json(WORK, 5));
    let edit = |from: &str, to: &str| {
        world.write(
            &file,
            std::fs::read_to_string(&file)
                .unwrap()
                .replacen(from, to, 1)
                .replace('\n', "\r\n"),
        )
    };
    edit("One function.", "One small function.");
    world
        .run("decide --confirm-plan")
        .exits(1)
        .says("the plan has changed since its review");
    world.run(WORK).exits(5);
    assert!(world.calls("rev")[2].prompt.contains("One small function."));

    edit("small", "tiny");
    world
        .run("decide --confirm-plan --accept-changed-inputs")
        .exits(2);
    world
        .run("decide --confirm-plan --accept-changed-inputs --reason 'Only a word.'")
        .exits(0);
    assert!(
        std::fs::read_to_string(&file)
            .unwrap()
            .contains("changed since its review: Only a word.")
    );
    world.run(WORK).exits(5);
    assert!(
        world.calls("dev")[2]
            .prompt
            .contains("without the approval of its reviewers\n\n```markdown\nOne tiny function.")
    );

    world.write("calc.py", BUGGY);
    world
        .run("decide --confirm-final")
        .exits(1)
        .says("uncommitted: calc.py");
    world.commit(&[]);
    world
        .run("decide --confirm-final")
        .exits(1)
        .says("the code has changed");
    world
        .run("decide --confirm-final --accept-changed-inputs --reason Mine")
        .exits(0);
    assert_eq!(world.json(WORK, 0)["ready_to_merge"], false);
}

#[test]
fn a_bare_work_keeps_the_seats_and_the_gate_and_minds_no_older_files() {
    let world = on_main();
    world
        .settings("")
        .agent("judge", honest_coder)
        .agent("rev", Call::approve)
        .write("notes.txt", "Mine.");
    world.run("work").exits(1).says("no task has been started");
    world
        .run(&format!(
            "{WORK} --planner judge --coder dev --reviewers rev --test-command true"
        ))
        .exits(5);
    world.run("decide --confirm-plan").exits(0);
    assert_eq!(
        (
            &world.json("work", 5)["tests"]["passed"],
            world.turns().as_str()
        ),
        (&json!(true), "judge0 rev1 dev0 rev1")
    );

    world.write("new.txt", "x");
    world
        .run("decide --confirm-final")
        .exits(1)
        .says("(uncommitted: new.txt)")
        .says("commit them");
    world.git("clean -qf new.txt");
    world.run("decide --confirm-final").exits(0);
    world.commit(&[]);
    world.run("status").says("The head has since moved");
}

#[test]
fn a_confirmed_plan_can_be_edited_and_taken_back_until_it_is_coded() {
    let world = on_main();
    let file = plan_file(&world.agent("rev", Call::approve).json(WORK, 5));
    world.run("decide --confirm-plan").exits(0);
    world.write(&file, "# Mine\n\nAdd them.");
    world
        .run("work")
        .exits(1)
        .says("edited since it was confirmed");
    world.run("decide --revise 'See my edit.'").exits(0);
    assert_eq!(next_command(&world.json("work", 5)), confirm_plan(&world));
    assert!(
        world.calls("rev")[1].prompt.contains("Add them.") && world.turns() == "dev0 rev1 rev2"
    );
}

#[test]
fn the_limit_rises_only_at_its_stop() {
    let world = on_main();
    world.agent("dev", |call| {
        say(call.plan_json(&format!("{BAD_PLAN} Take {}.", call.round())))
    });
    assert_eq!(world.json(WORK, 4)["stop_reason"], "round_limit");
    world
        .run(&format!("{WORK} --max-rounds 9"))
        .exits(4)
        .says("To take it as it is: agent-loop decide --confirm-plan");
    assert_eq!(world.calls("rev").len(), 3);
    world.run("decide --extend 1").exits(0);
    world
        .run("decide --extend 1")
        .exits(0)
        .says("already recorded");
    world
        .run("decide --extend 50")
        .exits(1)
        .says("has not stopped at its round limit");
    world.agent("dev", honest_coder).run(WORK).exits(5);
    world
        .run("decide --extend 1")
        .exits(1)
        .says("has not stopped at its round limit");
}

#[test]
fn a_question_is_answered_with_decide() {
    let world = on_main();
    world.agent("dev", |call| match call.prompt.contains("Integers.") {
        true => say(call.plan_json(GOOD_PLAN)),
        false => {
            say(json!({"kind": "plan_state", "summary": "Unsure.", "question": "Which numbers?"}))
        }
    });
    world
        .run(WORK)
        .exits(5)
        .says("dev asks: Which numbers?")
        .says("decide --answer TEXT");
    world.run("decide --answer Integers.").exits(0);
    assert_eq!(world.json(WORK, 5)["stop_reason"], "confirmation");
}

#[test]
fn status_means_whichever_ran_last_on_the_branch() {
    let world = World::new();
    world.run(WORK).exits(5);
    assert!(world.json("status", 0)["plan_file"].is_string());
    world.run("review").exits(0);
    assert_eq!(world.json("status", 0)["ready_to_merge"], true);
    world.run("decide --confirm-plan").exits(0);
}
