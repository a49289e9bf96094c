//! What a pull request's checks say of one commit.

mod expected;
mod job;
mod reported;
mod status;
mod summary_jobs;
pub mod triggers;

pub use expected::Expected;
pub use job::{CiJob, JobKind, Progress, WorkflowRun};
pub use reported::{LeftOut, Reported};
pub use status::{CiRules, CiStatus, CiVerdict, MANAGED_STATUS};
pub use summary_jobs::JobGraph;
