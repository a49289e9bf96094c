//! What we keep on this machine: folders, locks, atomic files and each run's journal.

mod dirs;
mod files;
mod journal;
mod json;
mod lock;
pub mod lost_output;
mod watch;

pub use dirs::{Dirs, folder_name, slug};
pub use files::{
    create_dir, discard_dir, entries, private_temporary_dir, read, remove_dir, remove_file, write,
    write_atomically,
};
pub use journal::{Journal, Queued, RunLock};
pub use json::{publish_json, read_json, write_json};
pub use lock::Lock;
pub use watch::{Changes, Watch};
