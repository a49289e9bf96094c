//! The state that every request shares.

use std::rc::Rc;

use super::guard::Guard;
use crate::workflow::board::RunIndex;
use crate::workflow::flow::Flows;

pub struct App {
    pub guard: Guard,
    pub board: Rc<RunIndex>,
    pub flows: Flows,
}
