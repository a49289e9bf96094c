//! What is due next, and the limits that the user has set.

pub mod action;
pub mod budget;
pub mod carry;
pub mod facts;
pub mod failover;
pub mod landing;
pub mod next;
pub mod policy;
pub mod prediction;
pub mod stop;
pub mod stop_reason;
pub mod undone;
