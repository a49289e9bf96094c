//! What differs between Linux and macOS, as far as Linux can show it.

use std::os::unix::fs::symlink;

use crate::support::*;

#[test]
fn the_portable_paths_run_a_loop_with_no_subreaper_and_no_proc() {
    let mut world = World::new();
    world.set("AGENT_LOOP_PORTABLE", "1");
    let result = world.json("review --test-command true", 0);
    assert_eq!(world.turns(), "rev1 dev1 rev2");
    assert_eq!(result["ready_to_merge"], true);
    // Without `/proc` the machine's memory is not known.
    let limits = world.json("containment-preflight", 0)["limits"].clone();
    assert_eq!(limits["aggregate"]["memory_max"], Value::Null, "{limits}");
}

#[cfg(target_os = "linux")]
#[test]
fn linux_reads_proc_unless_it_is_told_not_to() {
    let mut world = World::new();
    world.set("AGENT_LOOP_PORTABLE", "0");
    let limits = world.json("containment-preflight", 0)["limits"].clone();
    assert!(limits["aggregate"]["memory_max"].is_u64(), "{limits}");
}

#[test]
fn a_checkout_ignores_case_exactly_where_git_would() {
    const ASK: &str = "git config --type=bool --default=false core.ignorecase";
    let world = World::new();
    // The same failure twice would be recorded once, so each has its own exit code.
    let in_checkout = |code: u8| {
        let command = format!("review --review-only --test-command '{ASK}; exit {code}'");
        let result = world.json(&command, 4);
        let said = result["tests"]["output_tail"].as_str().unwrap().to_owned();
        assert!(said.contains("true") != said.contains("false"), "{said}");
        said.contains("true")
    };
    let in_clone = world.git(&ASK["git ".len()..]) == "true";
    assert_eq!(in_checkout(1), in_clone);

    // A link makes the file system look to git's test as one that ignores case.
    if !in_clone {
        for config in world.state_files(".git/config") {
            symlink("config", config.with_file_name("CoNfIg")).unwrap();
        }
        assert!(in_checkout(2));
    }
}
