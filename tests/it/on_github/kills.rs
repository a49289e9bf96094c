//! A kill at any moment leaves each answer to a person, and the status comment, there once.

use super::status;
use crate::support::*;

#[test]
fn people_are_answered_once_at_every_moment() {
    at_every_moment(20, |fatal| {
        let mut world = World::new();
        let github = world.github();
        world.run("pr-round --pr 7").exits(0);
        github.say(7, "bob", "/agent-loop extend 2");
        github.say(7, "bob", "/agent-loop dismiss");
        github.write_as("bob", |bob| {
            bob.thread(2, "This subtracts.");
            bob.review_as("CHANGES_REQUESTED", "Not like this.");
        });
        let trap = Trap::set(&world, Some(&github), fatal);

        let ran = trap.run("pr 7").unwrap_or_else(|| world.run("pr 7"));

        ran.exits(5);
        let counts = ["**Noted:**", "changed nothing", "has answered"]
            .map(|text| github.comments_with(text).len());
        assert_eq!(
            (counts, github.replies(0).len()),
            ([1; 3], 1),
            "{}",
            trap.moment()
        );
        assert_eq!(
            github.ledger(),
            "reviewer1 decision1 guard1 coder2 reviewer2"
        );
        assert!(status(&github).contains("STOPPED (`changes_requested`)"));
        assert!(github.hub().comments[0].minimized);
        trap.has_fired()
    });
}
