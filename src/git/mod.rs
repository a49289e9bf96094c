//! git, behind three types: the user's [`Repository`], our bare [`Mirror`] of it, and the
//! [`Checkout`]s in which agents and gates work.

mod attributes;
mod blobs;
mod checkout;
mod command;
mod commit;
mod conflict;
mod copied_files;
mod lease;
mod memo;
mod mirror;
mod patch;
mod remote;
mod repository;
mod reveal;

pub use checkout::{Checkout, Leftovers, Pool, Slot};
pub use command::{is_commit_id, version};
pub use commit::{Identity, Work};
pub use conflict::MarkedMerge;
pub use mirror::Mirror;
pub use remote::Remote;
pub use repository::Repository;
