//! End-to-end tests: the real binary and real git, against scripted agents and a fake GitHub.

mod bad_input;
mod commands;
mod containment;
mod coverage;
mod crashes;
mod discuss;
mod findings;
mod github_faults;
mod layout;
mod local;
mod processes;
mod profiles;
mod pull_request;
mod seats;
mod stopping;
mod support;
mod trust;
