//! The settings that all our HTTP clients share.

use url::{Host, Url};

/// A secret may go without TLS only to a loopback address.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The client follows no redirect, since a redirect would turn a POST into a GET.
pub fn builder() -> reqwest::ClientBuilder {
    #[expect(
        deprecated,
        reason = "reqwest panics without a provider, and the other one is a long C build"
    )]
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().redirect(reqwest::redirect::Policy::none())
}
