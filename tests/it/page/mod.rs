//! `serve`: the routes behind the page. The page itself is checked in a browser, by `tools/acceptance`.

mod flows;
mod flows_going_on;
mod going_on;
mod server;
