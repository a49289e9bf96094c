//! What is due next, and the limits that the user has set.

pub mod budget;
pub mod foresight;
pub mod landing;
pub mod next;
pub mod policy;
