//! What is due next, and the limits that the user has set.

pub mod action;
pub mod budget;
pub mod failover;
pub mod foresight;
pub mod landing;
pub mod next;
pub mod policy;
pub mod stop;
pub mod stop_reason;
