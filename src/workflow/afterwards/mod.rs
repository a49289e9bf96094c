//! What a person does with a run that has ended: look at it, and take its fixes back.

mod fixes;
pub mod show;
pub mod undo;
