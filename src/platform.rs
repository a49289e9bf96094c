//! Which way of finding and ending processes this machine has.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// Makes Linux take the portable paths, so that they can be tested there.
const PORTABLE_VARIABLE: &str = "AGENT_LOOP_PORTABLE";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Platform {
    /// Has `/proc`, subreapers and cgroups.
    Linux,
    /// Has only what POSIX offers, such as process groups. macOS is one.
    Portable,
}

impl Platform {
    pub fn current() -> Self {
        static CURRENT: LazyLock<Platform> = LazyLock::new(|| {
            let is_forced = std::env::var_os(PORTABLE_VARIABLE).is_some_and(|value| value == "1");
            if cfg!(target_os = "linux") && !is_forced {
                Platform::Linux
            } else {
                Platform::Portable
            }
        });
        *CURRENT
    }
}

/// A path under `/proc`, on a platform that has it. All reads of `/proc` go through here.
pub fn proc_path(inner: impl AsRef<Path>) -> Option<PathBuf> {
    match Platform::current() {
        Platform::Linux => Some(Path::new("/proc").join(inner)),
        Platform::Portable => None,
    }
}

/// The text of a file under `/proc`. A process's name in it need not be UTF-8.
pub fn read_proc(inner: impl AsRef<Path>) -> Option<String> {
    let bytes = std::fs::read(proc_path(inner)?).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
