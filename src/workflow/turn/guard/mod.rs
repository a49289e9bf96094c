//! The test guard's part in a round: what it inspects, and the record that it leaves.

pub mod inspecting;
pub mod recording;
