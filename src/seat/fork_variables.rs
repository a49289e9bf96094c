//! The variables that a seat gets while it reads an untrusted fork. The fork's text may talk a reviewer into
//! repeating its environment, in a reply that we would post.

use super::vendor::Vendor;
use crate::config::Settings;
use crate::process::Environment;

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
    GIT_CONFIG_GLOBAL GIT_CONFIG_NOSYSTEM AGENT_LOOP_STATE_DIR";

/// Removes every variable but the common ones, the vendor's and those of `fork_variables`.
pub(super) fn only_needed(vendor: Option<&Vendor>, settings: &Settings) -> Environment {
    let of_provider = vendor
        .and_then(|vendor| vendor.provider_variables)
        .map(|look_up| look_up())
        .unwrap_or_default();
    let mut patterns: Vec<&str> = COMMON.split(' ').collect();
    if let Some(vendor) = vendor {
        patterns.extend(vendor.key_variables);
        patterns.extend(vendor.token_variables);
        patterns.extend(vendor.home_variable);
        patterns.extend(vendor.setting_variables);
    }
    let named = of_provider.iter().chain(&settings.fork_variables);
    patterns.extend(named.map(String::as_str));
    Environment::keeping(|name| patterns.iter().any(|pattern| matches(pattern, name)))
}

/// A `*` at the end of a pattern stands for any text.
fn matches(pattern: &str, name: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == pattern,
    }
}
