//! What a run adds where a review bot is seated.

pub mod change_requests;
pub mod hook;
pub mod host_cycle;
pub mod judge;
pub mod narration;
pub mod poller;
pub mod reading;
pub mod risks;
pub mod seating;
pub mod survey;
pub mod threads;
