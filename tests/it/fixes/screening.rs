//! Secrets and droppings stay out of our commits.

use super::*;

const KEY: &str = "k9Xv2Lq8Zr4Tb7Nw1Hs5";

fn with_lent_key(base: &[(&str, &str)]) -> World {
    let world = World::with_base(&[base, &[(".gitignore", ".env\n")]].concat());
    world.write(".env", format!("API_KEY={KEY}\n"));
    world.write(FILE, "copy_files = ['.env']");
    world
}

#[test]
fn secrets_and_droppings_are_left_out_and_named() {
    let world = with_lent_key(&[]);
    let start = world.head();
    coder_runs(
        &world,
        &format!(
            "sed -i.bak s/A/B/ .env; sed -i.orig s/x/y/ calc.py; echo 'key = \"{KEY}\"' > conf.py
             echo {KEY} >> README.md; : > .bashrc; yes | head -c 6000000 > dump
             : > __init__.py; echo API_KEY= > .env.example"
        ),
    );
    let ran = world.run("review").exits(0);
    for name in [
        ".env.bak",
        "calc.py.orig",
        "conf.py",
        "README.md",
        ".bashrc",
        "dump",
    ] {
        assert!(ran.stderr.contains(name), "{name}: {}", ran.stderr);
    }
    assert!(!ran.stderr.contains(KEY));
    assert_eq!(
        changes_since(&world, &start),
        "A\t.env.example\nA\t__init__.py\nM\tcalc.py"
    );
}

#[test]
fn a_secret_in_the_coders_own_history_or_message_is_not_pushed() {
    let world = with_lent_key(&[]);
    coder_runs(
        &world,
        &format!(
            "echo {KEY} > conf.py; git add -A; git commit -qm 'Use {KEY}'
             echo none > conf.py; git commit -qam 'Read the key from the environment'"
        ),
    );
    world.run("review").exits(0);
    let history = world.git("log -p");
    assert!(
        !history.contains(KEY) && history.contains("Read the key from the environment"),
        "{history}"
    );
}

#[test]
fn a_credential_is_known_by_its_shape_unless_the_project_has_it_already() {
    let token = format!("ghp_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6");
    for (base, changes) in [
        ("", "M\tcalc.py"),
        (token.as_str(), "M\tcalc.py\nA\tnew_test.py"),
    ] {
        let world = World::with_base(&[("old_test.py", base)]);
        let start = world.head();
        coder_runs(&world, &format!("echo 'token = \"{token}\"' > new_test.py"));
        world.run("review").exits(0);
        assert_eq!(changes_since(&world, &start), changes);
    }
}

#[test]
fn a_resolved_conflict_is_screened_too() {
    let mut world = with_lent_key(&[]);
    let github = world.github();
    github.push_to("main", "main", &[("calc.py", FIXED)]);
    world.agent("dev", |call| {
        call.write("calc.py", FIXED).write("notes", KEY).addressed()
    });
    world
        .run("pr 7")
        .exits(0)
        .says("as holding a secret: notes");
    assert!(!github.origin.git("log -p -m feature").contains(KEY));
}

#[test]
fn a_file_whose_move_is_left_out_stays_where_it_was() {
    let source = "import os\nimport sys\n\nprint(os.getcwd(), sys.argv)\n";
    for (script, changes) in [
        (
            format!("git mv db.py store.py; echo {KEY} >> store.py"),
            "M\tcalc.py",
        ),
        ("git mv db.py db.log".into(), "M\tcalc.py"),
        (
            "git mv db.py store.py".into(),
            "M\tcalc.py\nR100\tdb.py\tstore.py",
        ),
    ] {
        let world = with_lent_key(&[("db.py", source)]);
        world.write(".git/info/exclude", "*.log\n");
        let start = world.head();
        coder_runs(&world, &script);
        world.run("review").exits(0);
        assert_eq!(changes_since(&world, &start), changes, "{script}");
    }
}

#[test]
fn neither_a_files_name_nor_a_variables_hides_a_lent_key() {
    let world = with_lent_key(&[]);
    world.write(
        ".env",
        format!("REGION=eu-west-1\nHOOK=https://example.com/{KEY}\n"),
    );
    let start = world.head();
    coder_runs(
        &world,
        "grep HOOK .env > \"$(printf 'caf\\351')\"; grep REGION .env > region",
    );
    world.run("review").exits(0);
    assert_eq!(changes_since(&world, &start), "M\tcalc.py\nA\tregion");
}

#[test]
fn a_secret_that_a_hook_adds_to_a_merge_is_named() {
    let mut world = with_lent_key(&[]);
    let github = world.github();
    github.push_to("main", "main", &[("calc.py", FIXED)]);
    world.set("AGENT_LOOP_COMMIT_HOOKS", "true");
    let hook = format!("echo '{KEY}' > notes; git add notes");
    write_script(&world, ".git/hooks/pre-commit", &hook);
    world.agent("dev", |call| call.write("calc.py", FIXED).addressed());
    world
        .run("pr 7")
        .exits(0)
        .says("as holding a secret: notes");
    assert!(!github.origin.git("log -p -m feature").contains(KEY));
}
