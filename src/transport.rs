//! What every HTTP client of ours starts from.

use url::{Host, Url};

/// Only there may a secret go without TLS.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// It follows no redirect, which would turn a POST into a GET.
pub fn builder() -> reqwest::ClientBuilder {
    #[expect(
        deprecated,
        reason = "reqwest panics without a provider, and the other one is a long C build"
    )]
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().redirect(reqwest::redirect::Policy::none())
}
