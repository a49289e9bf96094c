//! Takes runs to their end on behalf of a command, with somebody watching who can be asked.

pub mod attendant;
pub mod attended;
pub mod fix_step;
pub mod hand_in;
pub mod threads;
pub mod work;
