//! Asks an agent, and reads its reply.

pub mod acp;
mod attempt;
mod call_limits;
mod cancel;
mod company;
mod definition;
pub mod endpoint;
mod fault;
mod fork_variables;
mod headless;
pub mod host;
mod names;
mod output;
pub mod pane;
pub mod probe;
pub mod reply;
mod request;
mod reset;
mod roster;
mod turn_runner;
pub mod vendor;

pub use call_limits::{CallLimits, remembered_quota_stop};
pub use cancel::CancelToken;
pub use definition::{Seat, SeatKind};
pub use fork_variables::Inheritance;
pub use names::{named_models, register_agent_names, seat_names};
pub use request::{Request, SavedRequest};
pub use reset::reset_of;
pub use roster::{Roster, Wanted};
pub use turn_runner::{Turn, TurnRunner};
