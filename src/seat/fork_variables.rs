//! The variables that a seat gets while it reads an untrusted fork. The fork's text may talk a reviewer into
//! repeating its environment, in a reply that we would post.

use super::definition::Seat;
use crate::config::Settings;

/// Which of our variables the seats of a run get.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Inheritance {
    All,
    OnlyNeeded,
}

/// What any program needs to start, find its files and its keyring, and reach the network.
const COMMON: &str = "PATH HOME USER LOGNAME SHELL TERM COLORTERM NO_COLOR CI TZ TMPDIR TMP TEMP \
    LANG LANGUAGE LC_* LOCALE_ARCHIVE __CF_USER_TEXT_ENCODING XDG_* DBUS_SESSION_BUS_ADDRESS \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy \
    SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE NODE_EXTRA_CA_CERTS NODE_USE_SYSTEM_CA \
    REQUESTS_CA_BUNDLE CURL_CA_BUNDLE LD_LIBRARY_PATH NIX_LD NIX_LD_LIBRARY_PATH NODE_OPTIONS \
    NODE_PATH NVM_DIR VOLTA_HOME ASDF_DIR ASDF_DATA_DIR ASDF_NODEJS_VERSION MISE_DATA_DIR \
    GIT_CONFIG_GLOBAL GIT_CONFIG_NOSYSTEM AGENT_LOOP_STATE_DIR AGENT_LOOP_PORTABLE";

impl Inheritance {
    /// The patterns of the variables that this seat may have.
    pub(super) fn patterns(self, seat: &Seat, settings: &Settings) -> Vec<String> {
        if self == Self::All {
            return vec!["*".into()];
        }
        let mut patterns: Vec<String> = COMMON.split(' ').map(Into::into).collect();
        patterns.extend(seat.needed_variables());
        patterns.extend_from_slice(&settings.fork_variables);
        patterns
    }
}
