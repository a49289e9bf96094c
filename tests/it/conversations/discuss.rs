//! `discuss`.

use expect_test::expect;

use crate::support::*;

fn vote(outcome: &str, rationale: &str) -> String {
    say(
        json!({"kind": "discuss_review", "outcome": outcome, "rationale": rationale, "split_proposals": ["Integers", "Floats"]}),
    )
}

#[test]
fn two_debaters_agree_in_the_second_round() {
    let (world, github) = world_with_issue();
    world.settings("reviewers = ['rev', 'rev2']");
    world.agent("rev", |_| vote("implement", "Small and useful."));
    world.agent("rev2", |call| match call.round() {
        1 => vote("split", "These are two features."),
        _ => vote("implement", "One function does both."),
    });
    let mut chat = Conversation::on_github(&world, &github);
    chat.run("discuss 8 --dry-run").shows(expect![[r#"
        $ agent-loop discuss 8 --dry-run
        --- stdout
        Dry run on acme/app#8:
          would ask rev, rev2 for a vote in round 1, and post each
          would post the summary of round 1
          would go on until all agree, for at most 2 more rounds
        --- exit 0
    "#]]);
    // With one job the debaters speak in turn.
    chat.run("discuss 8 --jobs 1").shows(expect![[r#"
        $ agent-loop discuss 8 --jobs 1
        --- stderr
        Round 1  <short-1>
          rev          debating
          rev          implement
          rev2         debating
          rev2         split
        Round 2  <short-1>
          rev          debating
          rev          implement
          rev2         debating
          rev2         implement
        --- stdout
        Why
          - rev: Small and useful.
          - rev2: One function does both.

        Usage      4 calls, about <n> tokens
        Logs       <root>/state/runs/acme-app-8-<digest>/logs/<time>

        ✓ Consensus: implement, after 2 rounds.
          Next: agent-loop issue 8 --repo acme/app
        --- GitHub: POST issues/8/comments
        > **Round 1, rev:** implement
        >
        > <details><summary>Reasons</summary>
        >
        > Small and useful.
        >
        > </details>
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > -- rev
        --- GitHub: POST issues/8/comments
        > **Round 1, rev2:** split
        >
        > <details><summary>Reasons</summary>
        >
        > These are two features.
        >
        > * Proposes: Integers
        > * Proposes: Floats
        >
        > </details>
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > -- rev2
        --- GitHub: POST issues/8/comments
        > ## Round 1 of at most 3: no consensus yet
        >
        > **Disputed**
        > - rev: implement. Small and useful.
        > - rev2: split. These are two features.
        >
        > **Next:** in round 2, each debater answers the others.
        >
        > <details><summary>Full positions</summary>
        >
        > #### rev: implement
        >
        > Small and useful.
        >
        > #### rev2: split
        >
        > These are two features.
        >
        > * Proposes: Integers
        > * Proposes: Floats
        >
        > </details>
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > -- Orchestrator
        --- GitHub: POST issues/8/comments
        > **Round 2, rev:** implement
        >
        > <details><summary>Reasons</summary>
        >
        > Small and useful.
        >
        > </details>
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > -- rev
        --- GitHub: POST issues/8/comments
        > **Round 2, rev2:** implement
        >
        > <details><summary>Reasons</summary>
        >
        > One function does both.
        >
        > </details>
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > -- rev2
        --- GitHub: POST issues/8/comments
        > ## Consensus: implement
        >
        > rev, rev2 agreed after 2 rounds.
        >
        > **Why**
        > - rev: Small and useful.
        > - rev2: One function does both.
        >
        > **Next:** Implement it, for example with `agent-loop issue 8`.
        >
        > <details><summary>Full positions</summary>
        >
        > #### rev: implement
        >
        > Small and useful.
        >
        > #### rev2: implement
        >
        > One function does both.
        >
        > </details>
        >
        > <!-- AGENT_LOOP_META: <encoded> -->
        > -- Orchestrator
        > <!-- AGENT_DISCUSS_CONSENSUS: <encoded> -->
        --- exit 0
    "#]]);
    chat.run("status --issue 8").shows(expect![[r#"
        $ agent-loop status --issue 8
        --- stdout
        acme/app#8

        Discussion: 2 rounds complete; finished. Consensus: implement.

        Why
          - rev: Small and useful.
          - rev2: One function does both.
        --- exit 0
    "#]]);
}
