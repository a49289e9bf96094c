//! `serve` and `flow`.

use std::io::{BufRead, BufReader, read_to_string};

use expect_test::expect;
use nix::sys::signal::Signal;

use crate::support::*;

#[test]
fn the_server_runs_until_it_is_interrupted() {
    let world = World::new();
    let mut chat = Conversation::local(&world);
    chat.run("flow list").shows(expect![[r#"
        $ agent-loop flow list
        --- stderr
        error: no server is running, and flows live in it
        hint: start one with `agent-loop serve`
        --- exit 6
    "#]]);

    // `Served` ends the process even if a snapshot differs.
    let mut server = Served {
        process: chat.place().spawn("serve --port 0"),
        host: String::new(),
    };
    let mut stderr = BufReader::new(server.process.stderr.take().unwrap());
    // The server listens by the time that it prints.
    stderr.fill_buf().unwrap();
    chat.run("flow list").shows(expect![[r#"
        $ agent-loop flow list
        --- stdout
        There is no flow. Start one with `agent-loop flow start`.
        --- exit 0
    "#]]);

    world.signal(Signal::SIGINT);
    let ran = Ran {
        stdout: read_to_string(server.process.stdout.take().unwrap()).unwrap(),
        stderr: read_to_string(stderr).unwrap(),
        code: server.process.wait().unwrap().code().unwrap(),
    };
    chat.write_down("serve --port 0", ran).shows(expect![[r#"
        $ agent-loop serve --port 0
        --- stderr
        Open that address to watch the runs on this machine. Ctrl-C stops the server.
        --- stdout
        http://127.0.0.1:<port>
        --- exit 130
    "#]]);
}

#[test]
fn a_flow_is_steered_and_closed() {
    let world = World::new();
    let Some(mut implementer) = Implementer::new(&world) else {
        return;
    };
    let server = world.serve();
    implementer.spawn(&server);
    let id = implementer.start_flow(&server, json!({}))["id"]
        .as_str()
        .unwrap()
        .to_owned();
    implementer.hears();
    server.until(|flow| flow["kickoff"] == "sent");
    let mut chat = Conversation::local(&world);
    chat.run("flow list").shows(expect![[r#"
        $ agent-loop flow list
        --- stdout
        <hash-1>  repo  waiting_ready  round 0 of 5
        --- exit 0
    "#]]);
    chat.run(&format!("flow pause {id}")).shows(expect![[r#"
        $ agent-loop flow pause <hash-1>
        --- stdout
        <hash-1>  repo  paused  round 0 of 5
            Next: agent-loop flow resume <hash-1>
        --- exit 0
    "#]]);
    chat.run(&format!("flow set-round-limit {id} 2"))
        .shows(expect![[r#"
        $ agent-loop flow set-round-limit <hash-1> 2
        --- stdout
        <hash-1>  repo  paused  round 0 of 2
            Next: agent-loop flow resume <hash-1>
        --- exit 0
    "#]]);
    chat.run(&format!("flow resume {id}")).shows(expect![[r#"
        $ agent-loop flow resume <hash-1>
        --- stdout
        <hash-1>  repo  waiting_ready  round 0 of 2
        --- exit 0
    "#]]);
    chat.run(&format!("flow cancel-round {id}"))
        .shows(expect![[r#"
        $ agent-loop flow cancel-round <hash-1>
        --- stderr
        error: that needs the state reviewing, and flow <hash-1> is in waiting_ready
        hint: what it takes now is advance
        --- exit 1
    "#]]);
    chat.run(&format!("flow close {id}")).shows(expect![[r#"
        $ agent-loop flow close <hash-1>
        --- stdout
        <hash-1>  repo  closed  round 0 of 2
        --- exit 0
    "#]]);
    let ran = chat.place().run(&format!(
        "flow start {} --reviewer rev --dry-run",
        implementer.transcript.display()
    ));
    chat.write_down("flow start <transcript> --reviewer rev --dry-run", ran)
        .shows(expect![[r#"
            $ agent-loop flow start <transcript> --reviewer rev --dry-run
            --- stdout
            Dry run; it would be:
            <hash-2>  repo  waiting_ready  round 0 of 5
            --- exit 0
        "#]]);
}
