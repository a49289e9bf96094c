//! Who may ask. The server starts agents and shows code, so every route is guarded alike.

use http::header::{CONTENT_TYPE, HOST, ORIGIN};
use http::request::Parts;
use http::{Method, StatusCode};

use super::peer::Caller;
use super::reply::Rejection;

pub struct Guard {
    hosts: Vec<String>,
}

impl Guard {
    pub fn new(port: u16, mut hosts: Vec<String>) -> Self {
        // A browser leaves the default port out.
        let port = if port == 80 {
            String::new()
        } else {
            format!(":{port}")
        };
        hosts.extend(["127.0.0.1", "localhost", "[::1]"].map(|name| format!("{name}{port}")));
        Self { hosts }
    }

    pub fn check(&self, caller: Caller, request: &Parts) -> Result<(), Rejection> {
        let forbidden = |message, hint| Err(Rejection::new(StatusCode::FORBIDDEN, message, hint));
        let values = |name: &str| {
            request
                .headers
                .get_all(name)
                .iter()
                .map(|value| value.to_str().unwrap_or_default())
                .collect::<Vec<_>>()
        };
        if caller != Caller::SameUser {
            return forbidden(
                "this server answers only the user who started it",
                "start one of your own, on another port",
            );
        }
        // Any other host name could belong to an attacker, who points it at loopback once their page has loaded.
        let is_our_host = |host: &str| {
            self.hosts
                .iter()
                .any(|ours| ours.eq_ignore_ascii_case(host))
        };
        let host = match values(HOST.as_str())[..] {
            [host] if is_our_host(host) => host,
            _ => {
                return forbidden(
                    "the Host header does not name this server",
                    "use the address that it printed, or start it with --allow-host",
                );
            }
        };
        let is_ours = |origin: &&str| {
            ["http://", "https://"]
                .iter()
                .any(|scheme| origin.eq_ignore_ascii_case(&format!("{scheme}{host}")))
        };
        let is_from_here = |site: &&str| ["same-origin", "none"].contains(site);
        if !values(ORIGIN.as_str()).iter().all(is_ours)
            || !values("sec-fetch-site").iter().all(is_from_here)
        {
            return forbidden(
                "the request comes from another site",
                "type this server's address into the browser, or send no Origin",
            );
        }
        // A form on another site can send any type but JSON without a preflight request.
        let is_json = |kind: &&str| {
            kind.split(';')
                .next()
                .is_some_and(|kind| kind.trim().eq_ignore_ascii_case("application/json"))
        };
        if ![Method::GET, Method::HEAD].contains(&request.method)
            && !values(CONTENT_TYPE.as_str()).first().is_some_and(is_json)
        {
            return Err(Rejection::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "a write must be JSON",
                "send Content-Type: application/json",
            ));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_user_is_refused_whatever_the_headers() {
        let (request, ()) = http::Request::get("/")
            .header(HOST, "localhost:8898")
            .body(())
            .unwrap()
            .into_parts();
        let is_let_in = |caller| Guard::new(8898, Vec::new()).check(caller, &request).is_ok();
        assert_eq!(
            [Caller::SameUser, Caller::Stranger].map(is_let_in),
            [true, false]
        );
    }
}
