//! End-to-end tests: the real binary and real git, against scripted agents and a fake GitHub.

mod bad_input;
mod commands;
mod containment;
mod coverage;
mod crashes;
mod discuss;
mod findings;
mod github_faults;
mod host;
mod issue_crashes;
mod issues;
mod layout;
mod local;
mod merging;
mod phases;
mod plans;
mod processes;
mod profiles;
mod pull_request;
mod requirements;
mod seats;
mod skill;
mod stopping;
mod support;
mod trust;
mod work;
