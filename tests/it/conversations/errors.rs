//! Errors and wrong usage, for people and as JSON.

use expect_test::expect;

use crate::support::*;

#[test]
fn wrong_usage_exits_2() {
    let world = World::new();
    let mut chat = Conversation::local(&world);
    chat.run("reveiw").shows(expect![[r#"
        $ agent-loop reveiw
        --- stderr
        error: unrecognized subcommand 'reveiw'

          tip: some similar subcommands exist: 'serve', 'review'

        Usage: agent-loop [OPTIONS] <COMMAND>

        For more information, try '--help'.
        --- exit 2
    "#]]);
    chat.run("review --max-rounds many").shows(expect![[r#"
        $ agent-loop review --max-rounds many
        --- stderr
        error: invalid value 'many' for '--max-rounds <N>': invalid digit found in string

        For more information, try '--help'.
        --- exit 2
    "#]]);
    chat.run("review --reviewer rve").shows(expect![[r#"
        $ agent-loop review --reviewer rve
        --- stderr
        error: there is no agent called `rve`
        hint: did you mean `rev2`?
        --- exit 2
    "#]]);
    chat.run("review --no-such-flag --json").shows(expect![[r#"
        $ agent-loop review --no-such-flag --json
        --- stderr
        error: unexpected argument '--no-such-flag' found

          tip: to pass '--no-such-flag' as a value, use '-- --no-such-flag'

        Usage: agent-loop review [OPTIONS] [BASE]

        For more information, try '--help'.
        --- stdout
        {
          "error": "unexpected argument '--no-such-flag' found",
          "hint": "run the command with --help"
        }
        --- exit 2
    "#]]);
}

#[test]
fn an_error_says_what_to_try() {
    let mut world = World::new();
    let github = world.github();
    let mut chat = Conversation::on_github(&world, &github);
    chat.run("pr 99").shows(expect![[r#"
        $ agent-loop pr 99
        --- stderr
        error: GitHub refused the request (404 Not Found): Could not resolve to an issue or pull request.
        hint: check the repository and the number, and that the token can see them
        --- exit 1
    "#]]);
    chat.run("pr 99 --json").shows(expect![[r#"
        $ agent-loop pr 99 --json
        --- stderr
        error: GitHub refused the request (404 Not Found): Could not resolve to an issue or pull request.
        hint: check the repository and the number, and that the token can see them
        --- stdout
        {
          "error": "GitHub refused the request (404 Not Found): Could not resolve to an issue or pull request.",
          "hint": "check the repository and the number, and that the token can see them"
        }
        --- exit 1
    "#]]);
    chat.run("review nowhere").shows(expect![[r#"
        $ agent-loop review nowhere
        --- stderr
        error: `nowhere` is not a commit in this repository
        hint: name a branch, a tag or a commit, as in `main` or `HEAD~3`
        --- exit 1
    "#]]);
}
