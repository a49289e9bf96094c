//! More open items than one prompt has room for.

use crate::support::*;

#[test]
fn items_past_the_budget_go_to_the_coder_in_batches_and_are_all_ruled_on() {
    const BUDGET: usize = 30_000;
    let world = World::new();
    world.agent("rev", |call| {
        let finding = |number: usize| {
            let severity = if number == 149 { "critical" } else { "high" };
            json!({"severity": severity, "title": format!("Case {number} fails"), "detail": "Why. ".repeat(60)})
        };
        match call.round() {
            1 => call.raise(&(0..150).map(finding).collect::<Vec<_>>()),
            _ => call.approve(),
        }
    });
    world
        .run(&format!("review --prompt-budget {BUDGET}"))
        .exits(0);

    let fix = &world.calls("dev")[0];
    let given = fix.request["open_items"].as_array().unwrap();
    assert_eq!(given[0], "item-150");
    assert!(
        fix.prompt
            .contains(&format!("{} more will follow", 150 - given.len()))
    );
    let reviews = world.calls("rev");
    let ruled_on = reviews
        .iter()
        .map(|call| call.request["open_items"].as_array().unwrap().len());
    assert_eq!(ruled_on.sum::<usize>(), 150);
    assert!(
        reviews
            .iter()
            .chain([fix])
            .all(|call| call.prompt.len() <= BUDGET)
    );
}
