//! Why a run ended, in words, and what to type next.

pub mod approval;
pub mod ci;
mod explanation;
mod stop;

use explanation::Advice;
pub use explanation::{Explanation, INTERRUPTED, out_of_quota};
