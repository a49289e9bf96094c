//! Finds what may keep a statement from running, or its failure from counting.

use std::collections::HashMap;

use super::signs;
use super::statement::{Statement, ancestors};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ObstacleKind {
    Skip,
    EarlyExit,
    SwallowedFailure,
    /// A block that may never run, or that takes only some of its cases.
    Wrapper,
    StandIn,
}

#[derive(Debug, Clone, Copy)]
pub struct Obstacle {
    pub kind: ObstacleKind,
    /// The position of the statement that is in the way.
    pub position: usize,
}

pub struct Obstacles<'a> {
    statements: &'a [Statement],
    /// By the heading of their block, or `None` for the file: the statements that affect all that follows them there.
    in_block: HashMap<Option<usize>, Vec<Obstacle>>,
    /// By the heading of a block: the `catch` that follows the block.
    handlers: HashMap<usize, usize>,
}

impl<'a> Obstacles<'a> {
    pub fn of(statements: &'a [Statement]) -> Self {
        let mut in_block: HashMap<Option<usize>, Vec<Obstacle>> = HashMap::new();
        let mut handlers = HashMap::new();
        let mut last_child: HashMap<Option<usize>, usize> = HashMap::new();
        for (position, statement) in statements.iter().enumerate() {
            let sibling = last_child.insert(statement.parent, position);
            if is_handler(statement) {
                handlers.extend(sibling.map(|block| (block, position)));
            } else if let Some(kind) = kind_of(statement) {
                let block = block_affected(statements, position, kind);
                in_block
                    .entry(block)
                    .or_default()
                    .push(Obstacle { kind, position });
            }
        }
        Self {
            statements,
            in_block,
            handlers,
        }
    }

    /// What is in the way of the statement. `function` is the heading of the test or helper that holds it.
    pub fn before(&self, position: usize, function: Option<usize>) -> Vec<Obstacle> {
        let mut found = Vec::new();
        let mut add = |kind, position| found.push(Obstacle { kind, position });
        for at in std::iter::once(position).chain(ancestors(self.statements, position)) {
            let shape = &self.statements[at].shape;
            let is_inside_function = function.is_some_and(|function| at > function);
            if !is_inside_function || signs::is_group(shape) || shape.starts_with('#') {
                for _ in 0..signs::skip_marks(shape) {
                    add(ObstacleKind::Skip, at);
                }
            }
            if at != position && signs::replaces_code(shape) {
                add(ObstacleKind::StandIn, at);
            }
            if at != position && is_wrapper(shape, is_inside_function) {
                add(ObstacleKind::Wrapper, at);
            }
            if let Some(handler) = self.handlers.get(&at) {
                add(ObstacleKind::SwallowedFailure, *handler);
            }
        }
        let blocks = ancestors(self.statements, position).map(Some).chain([None]);
        let in_blocks = blocks
            .filter_map(|block| self.in_block.get(&block))
            .flatten();
        found.extend(in_blocks.filter(|obstacle| obstacle.position < position));
        found
    }
}

fn is_handler(statement: &Statement) -> bool {
    statement.tokens[0].is_any(&["catch", "except", "rescue"])
}

fn kind_of(statement: &Statement) -> Option<ObstacleKind> {
    let shape = &statement.shape;
    if statement.is_heading && !signs::is_condition(shape) {
        None
    } else if signs::skips(shape) {
        Some(ObstacleKind::Skip)
    } else if signs::swallows_failure(shape) {
        Some(ObstacleKind::SwallowedFailure)
    } else if signs::leaves(shape) {
        Some(ObstacleKind::EarlyExit)
    } else if signs::replaces_code(shape) {
        Some(ObstacleKind::StandIn)
    } else {
        None
    }
}

/// The heading of the block whose later statements the obstacle affects. A `return` in an `if` affects the function
/// around the `if`, and a skip in a set-up function affects the tests beside that function.
fn block_affected(statements: &[Statement], position: usize, kind: ObstacleKind) -> Option<usize> {
    let ends_iteration = statements[position].tokens[0].is_any(&["continue", "break", "next"]);
    ancestors(statements, position).find(|at| {
        let heading = &statements[*at];
        let is_control = signs::is_condition(&heading.shape)
            || is_handler(heading)
            || heading.tokens[0].is_any(&["try", "with"])
            || (heading.tokens[0].is_any(&["for", "foreach", "while"]) && !ends_iteration);
        let is_hook = kind != ObstacleKind::EarlyExit
            && signs::is_hook(&heading.shape)
            && !signs::declares_test(&heading.shape);
        !is_control && !is_hook
    })
}

fn is_wrapper(heading: &str, is_inside_function: bool) -> bool {
    if signs::is_loop(heading) {
        return signs::narrows(heading);
    }
    if is_inside_function {
        // A condition in a test is a part of the assertions under it.
        return !signs::is_condition(heading) && !signs::runs_its_content(heading);
    }
    // pytest collects a class by its name.
    let is_uncollected_class =
        heading.starts_with("class ") && heading.ends_with(':') && !heading.contains("Test");
    signs::is_condition(heading) || is_uncollected_class
}
