//! Whatever the user does to a branch, only a change that its reviewer has read is approved.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use super::*;

const FILES: [&str; 3] = ["a.txt", "b.txt", "c.txt"];
/// Few, so that a change often comes back to an earlier one.
const ENDINGS: [&str; 4] = ["one", "one ", "two", "BUG"];
const STEPS: usize = 30;

/// For each file that differs, its mode and content before and after.
type Change = BTreeMap<String, [String; 2]>;

/// Worked out from whole trees, and so not by the product's own means.
fn change_of(place: &Place, base: &str, head: &str) -> Change {
    let entry = |commit: &str, file: &str| place.git(&format!("ls-tree {commit} -- {file}"));
    let sides = |file: &&str| ((*file).to_owned(), [entry(base, file), entry(head, file)]);
    FILES
        .iter()
        .map(sides)
        .filter(|(_, [old, new])| old != new)
        .collect()
}

fn set_line(world: &World, file: &str, place: usize, text: &str) {
    let mut lines: Vec<String> = world.read(file).lines().map(Into::into).collect();
    lines[place] = text.into();
    world.write(file, lines.join("\n") + "\n");
}

fn play(seed: u64) {
    let mut dice = fastrand::Rng::with_seed(seed);
    let first = "line\n".repeat(12);
    let world = World::with_base(&FILES.map(|file| (file, first.as_str())));
    world.git("reset -q --hard main");
    world.commit(&[("new.txt", "Keeps the range from being empty.")]);

    let read = Arc::new(Mutex::new(BTreeSet::new()));
    let (log, place) = (read.clone(), world.place.clone());
    world.agent("rev", move |call| {
        let checkout = place.at(&call.dir().display().to_string());
        let base = place.git("merge-base main HEAD");
        log.lock()
            .unwrap()
            .insert(change_of(&checkout, &base, "HEAD"));
        let is_faulty = FILES.iter().any(|file| call.read(file).contains("BUG"));
        match (is_faulty, call.request["open_items"] == json!([])) {
            (true, true) => call.raise(&[json!({"severity": "high", "title": "A bug"})]),
            (true, false) => call.uphold(),
            (false, _) => call.approve(),
        }
    });

    let mut carried = 0;
    for step in 0..STEPS {
        let file = FILES[dice.usize(..FILES.len())];
        match dice.usize(..8) {
            0..=2 => {
                let faulty = FILES
                    .into_iter()
                    .find(|file| world.read(file).contains("BUG"));
                set_line(
                    &world,
                    faulty.unwrap_or(file),
                    11,
                    ENDINGS[dice.usize(..ENDINGS.len())],
                );
                if dice.bool() {
                    world.run("review --uncommitted main");
                }
                world.git("commit -qa --amend -m Edited");
            }
            3 => drop(world.git(&format!("commit -q --amend -m 'Reworded {step}'"))),
            4 => drop(world.git(&format!("branch -m name-{step}"))),
            5 => {
                let mode = if dice.bool() { "+x" } else { "-x" };
                world.git(&format!("update-index --chmod={mode} {file}"));
                world.git("commit -q --amend -m Mode");
                world.git("checkout -q .");
            }
            _ => {
                let branch = world.git("branch --show-current");
                world.git("switch -q main");
                set_line(&world, file, 0, &format!("base {step}"));
                world.commit(&[]);
                world.git(&format!("rebase -q main {branch}"));
            }
        }
        let ran = world.run("review --review-only --json");
        let is_faulty = FILES.iter().any(|file| world.read(file).contains("BUG"));
        let result = ran.exits(if is_faulty { 4 } else { 0 }).json();
        let change = change_of(&world, "main", "HEAD");
        assert!(
            read.lock().unwrap().contains(&change),
            "seed {seed}, step {step}"
        );
        carried += usize::from(result["carried_reviews"].is_array());
    }
    assert!(carried > STEPS / 4, "seed {seed} carried only {carried}");
}

#[test]
fn no_byte_that_was_not_read_is_approved() {
    let seeds = if std::env::var_os("AGENT_LOOP_FULL_MATRIX").is_some() {
        6
    } else {
        1
    };
    (0..seeds).for_each(play);
}
