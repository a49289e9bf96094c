//! Finds an endpoint's key: in the environment, in a private file, or in the system's keystore.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use secrecy::SecretString;

use crate::config::key_variable;
use crate::error::failure;
use crate::process::environment::variable;
use crate::process::{Launch, Supervision};
use crate::seat::definition::Seat;
use crate::store;
use crate::store::Dirs;
use crate::transport::is_loopback;

const SERVICE: &str = "agent-loop";

/// `None` for a server of the user's own on this machine, which may need none.
pub async fn key(seat: &Seat) -> Result<Option<SecretString>> {
    let name = seat.spec.agent.as_str();
    let url = seat.endpoint_address()?;
    let variable_name = key_variable(name, Some(&seat.settings));
    let file = key_file(name)?;
    let mut found = variable_name.and_then(variable);
    if found.is_none()
        && let Some(file) = &file
    {
        found = from_file(file)?;
    }
    if found.is_none() {
        found = from_keystore(name).await;
    }
    match found.map(|key| key.trim().to_owned()) {
        Some(key) if key.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(Some(key.into())),
        Some(_) => Err(failure(
            format!("the key for {name} is not one word"),
            "store the key alone, with nothing around it",
        )),
        None if variable_name.is_none() && is_loopback(&url) => Ok(None),
        None => Err(failure(
            format!(
                "there is no key for {name} in {}, a key file or the keystore",
                variable_name.unwrap_or("api_key_env")
            ),
            format!(
                "set that variable, or put it in {} with mode 0600",
                file.unwrap_or_default().display()
            ),
        )),
    }
}

fn key_file(name: &str) -> Result<Option<PathBuf>> {
    Ok(Dirs::from_environment()?
        .user_settings
        .map(|settings| settings.with_file_name("keys").join(name)))
}

fn from_file(file: &Path) -> Result<Option<String>> {
    let Some(bytes) = store::read(file)? else {
        return Ok(None);
    };
    if file.metadata()?.permissions().mode() & 0o077 != 0 {
        return Err(failure(
            format!(
                "{} can be read by others, so it is not used",
                file.display()
            ),
            "run chmod 600 on it",
        ));
    }
    Ok(Some(crate::text::decode_file(&bytes)).filter(|key| !key.trim().is_empty()))
}

/// Asks the system's own program, which needs no library and knows how to unlock the keystore.
async fn from_keystore(name: &str) -> Option<String> {
    let launch = if cfg!(target_os = "macos") {
        let args = ["find-generic-password", "-s", SERVICE, "-a", name, "-w"];
        Launch::new(which::which("security").ok()?, args)
    } else {
        let args = ["lookup", "service", SERVICE, "account", name];
        Launch::new(which::which("secret-tool").ok()?, args)
    };
    let output = launch
        .output(Supervision::Shim, Duration::from_secs(30), 16 << 10)
        .await
        .ok()?;
    String::from_utf8(output.stdout)
        .ok()
        .filter(|key| output.exit.success() && !key.trim().is_empty())
}
