//! What every HTTP client of ours starts from.

/// It follows no redirect, which would turn a POST into a GET.
pub fn builder() -> reqwest::ClientBuilder {
    #[expect(deprecated, reason = "reqwest panics without a provider, and the other one is a long C build")]
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().redirect(reqwest::redirect::Policy::none())
}
