//! What `schedule` and `--on-quota schedule` say of a timer.

use crate::workflow::unattended::timer::{Scheduled, Timer};

pub fn describe(scheduled: &Scheduled, dry_run: bool) -> String {
    let logins =
        "It will have your stored logins, and no token or key from this shell's variables.";
    match scheduled {
        Scheduled::Timer(Timer { unit, at, .. }) if dry_run => {
            format!("Would install {unit} for {at}.")
        }
        Scheduled::Timer(Timer { unit, at, .. }) => {
            format!(
                "Installed {unit} for {at}.\n{logins}\nTo have it run while you are logged out: loginctl enable-linger"
            )
        }
        Scheduled::CronLine(line) => {
            format!(
                "There is no systemd for this user. Add this line with `crontab -e`:\n{line}\n{logins}"
            )
        }
    }
}
