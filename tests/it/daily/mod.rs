//! The daily loop: a change that is reviewed once, fixed beside its author, looked at and undone.

#![expect(
    clippy::unwrap_used,
    reason = "a broken fixture should fail its test on the spot"
)]

mod afterwards;
mod alongside;
mod bases;
mod carrying;
mod kills;
mod unread_bytes;

use crate::support::*;

/// `feature` has no commit yet, and `calc.py` is new in the working tree.
fn with_uncommitted(text: &str) -> World {
    let world = World::new();
    world.git("reset -q main");
    world.write("calc.py", text);
    world
}

/// Commits these files to `main`, and comes back.
fn move_main(world: &World, files: &[(&str, &str)]) {
    world.git("switch -q main");
    world.commit(files);
    world.git("switch -q -");
}

fn titles(result: &Value, list: &str) -> Value {
    each(&result[list], "title")
}
