//! The user's own tree must not answer for the commit.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use super::*;

const TEST: &str = "import borrowed, calc\nassert calc.add(1, 2) == 3\n";
const FINDER: &str = "\
import sys
from importlib.util import spec_from_file_location
class Finder:
    def find_spec(name, path, target=None):
        if name == 'calc':
            return spec_from_file_location(name, 'ROOT/src/calc.py')
sys.meta_path.append(Finder)
";

/// `main` is checked out and right, and `feature` breaks `src/calc.py`.
fn with_a_broken_branch() -> World {
    let world = lenient(&[
        ("src/calc.py", FIXED),
        ("tests/t.py", TEST),
        (".gitignore", "__pycache__\n.venv\n"),
    ]);
    world.commit(&[("src/calc.py", BUGGY)]);
    world.git("checkout -q main");
    world
}

/// Activates a virtual environment that has these files, a package, and a script `runner`.
fn activate(world: &mut World, files: &[(&str, &str)]) -> Option<PathBuf> {
    let prefix = world.repo.join(".venv");
    let mut make = Command::new(installed("python3")?);
    assert!(
        make.args(["-m", "venv", "--without-pip"])
            .arg(&prefix)
            .status()
            .unwrap()
            .success()
    );
    let version = std::fs::read_dir(prefix.join("lib"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    let site = version.path().join("site-packages");
    for (name, text) in [files, &[("borrowed.py", "")]].concat() {
        world.write(
            site.join(name),
            text.replace("ROOT", world.repo.to_str().unwrap()),
        );
    }
    let runner = prefix.join("bin/runner");
    let script = format!(
        "#!{}/bin/python\nexec(open('tests/t.py').read())\n",
        prefix.display()
    );
    world.write(&runner, script);
    std::fs::set_permissions(runner, PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}/bin:{}", prefix.display(), world.variables["PATH"]);
    world
        .set("PATH", &path)
        .set("VIRTUAL_ENV", prefix.to_str().unwrap());
    Some(site)
}

#[test]
fn an_editable_install_leads_into_the_commit_for_the_gate_and_the_coder() {
    let by_path = [("_calc.pth", "ROOT/src\n")];
    let by_finder = [
        ("__editable__.calc.pth", "import __editable___calc\n"),
        ("__editable___calc.py", FINDER),
    ];
    for (install, command) in [
        (&by_path[..], "PYTHONPATH=tests runner"),
        (&by_finder, "python -I tests/t.py"),
    ] {
        let mut world = with_a_broken_branch();
        if activate(&mut world, install).is_none() {
            return;
        }
        world.write(FILE, gate(command));
        world.agent("dev", |call| {
            let fix = "sed -i.bak 's/a - b/a + b/' src/calc.py";
            format!(
                "export PYTHONDONTWRITEBYTECODE=1\nrunner 2>/dev/null && exit 1\n{fix}\nrunner || exit 1\n{}",
                call.addressed()
            )
        });
        let tests = &world.json("review main..feature --review-only", 4)["tests"];
        assert!(
            tests["output_tail"]
                .as_str()
                .unwrap()
                .contains("AssertionError"),
            "{tests}"
        );
        world.run("review main..feature").exits(0);
    }
}

#[test]
fn a_module_that_the_commit_removes_is_not_found_in_another_worktree() {
    let mut world = with_a_broken_branch();
    if activate(&mut world, &[("calc.pth", "ROOT/src\n")]).is_none() {
        return;
    }
    world.git("worktree add -q ../second feature");
    let second = world.at("second");
    second.git("rm -q src/calc.py");
    second.commit(&[]);
    let tests = &second.json("review --review-only --test-command runner", 4)["tests"];
    assert!(
        tests["output_tail"]
            .as_str()
            .unwrap()
            .contains("No module named 'calc'")
    );
    assert!(tests["setup_problem"].is_null());
}

#[test]
fn set_up_installs_into_the_checkout_and_not_into_the_users_environment() {
    let mut world = with_a_broken_branch();
    let Some(site) = activate(&mut world, &[]) else {
        return;
    };
    let install =
        r#"echo $PWD/src > $(python -c "import site; print(site.getsitepackages()[0])")/calc.pth"#;
    world.write(
        FILE,
        format!("setup_command = '''{install}'''\n{}", gate("runner")),
    );
    world.agent("dev", |call| call.write("src/calc.py", FIXED).addressed());
    world.run("review main..feature").exits(0);
    assert!(!site.join("calc.pth").exists());
}

#[test]
fn a_virtual_environment_that_set_up_makes_is_activated_and_never_committed() {
    let mut world = lenient(&[]);
    if activate(&mut world, &[]).is_none() {
        return;
    }
    let setup = "setup_command = 'python -m venv --without-pip .venv'\n";
    world.write(
        FILE,
        setup.to_owned()
            + &gate(
                r#"test "$(command -v python)" = "$PWD/.venv/bin/python" && grep 'a + b' calc.py"#,
            ),
    );
    world.run("review").exits(0);
    assert_eq!(world.git("show --format= --name-only"), "calc.py");
}

#[test]
fn search_paths_lead_into_the_commit() {
    let mut world = with_a_broken_branch();
    let source = world.repo.join("src");
    world.set("PYTHONPATH", source.to_str().unwrap());
    world.write(FILE, gate("grep 'a + b' $PYTHONPATH/calc.py"));
    world.run("review main..feature --review-only").exits(4);
    world.agent("dev", |call| {
        format!(
            "sed -i.bak 's/a - b/a + b/' $PYTHONPATH/calc.py\n{}",
            call.addressed()
        )
    });
    world.run("review main..feature").exits(0);
    assert_eq!(world.git("status --porcelain --untracked-files=no"), "");
}

#[test]
fn a_way_into_the_users_tree_that_cannot_be_redirected_is_refused_before_any_call() {
    let mut world = with_a_broken_branch();
    symlink(which::which("ln").unwrap(), world.root.join("bin/ln")).unwrap();
    let root = world.repo.display().to_string();
    world.write("node_modules/left-pad/index.js", "");
    world.write("node_modules/@app/.keep", "");
    symlink("../../src", world.repo.join("node_modules/@app/calc")).unwrap();
    world.write("env/pyvenv.cfg", "");
    world.write(
        "env/lib/python3/site-packages/calc.pth",
        format!("{root}/src\n"),
    );
    let linking = format!(
        "setup_command = 'ln -s {root}/node_modules .'\n{}",
        gate("true")
    );
    let review = "review main..feature --review-only";
    for (settings, cure) in [
        (linking.clone(), "setup_command such as `npm ci`"),
        (
            gate(&format!("cd {root}/src && true")),
            "from the top of the repository",
        ),
        (
            gate(&format!("sh -c 'git -C {root} status'")),
            "from the top of the repository",
        ),
        (
            gate(&format!("PYTHONPATH={root}/src true")),
            "from the top of the repository",
        ),
        (
            gate(&format!(". {root}/env/bin/activate; true")),
            "has an editable install",
        ),
    ] {
        world.write(FILE, settings);
        world
            .run(review)
            .exits(1)
            .says("would test your working tree")
            .says(cure);
    }
    world
        .set("NODE_PATH", &format!("{root}/node_modules"))
        .write(FILE, gate("true"));
    world.run(review).exits(1).says("@app/calc is a link to");
    assert_eq!(world.turns(), "");

    // Other people's packages may be borrowed.
    std::fs::remove_file(world.repo.join("node_modules/@app/calc")).unwrap();
    world.write(FILE, linking);
    world.run(review).exits(0);
}

#[test]
fn a_new_set_up_command_does_not_write_through_the_links_of_the_last() {
    let world = lenient(&[(".gitignore", "node_modules\n")]);
    symlink(which::which("ln").unwrap(), world.root.join("bin/ln")).unwrap();
    world.write("node_modules/mine", "mine");
    let linking = format!("ln -s {}/node_modules .", world.repo.display());
    for (setup, test) in [
        (linking.as_str(), "true"),
        ("rm -f node_modules/*", "test ! -e node_modules"),
    ] {
        world
            .run(&format!(
                "review --setup-command '{setup}' --test-command '{test}'"
            ))
            .exits(0);
    }
    assert_eq!(world.read("node_modules/mine"), "mine");
}

#[test]
fn an_installed_copy_of_the_project_does_not_answer_for_the_commit() {
    let mut world = with_a_broken_branch();
    let origin = r#"{"url": "file://ROOT", "dir_info": {}}"#;
    if activate(
        &mut world,
        &[
            ("calc.py", FIXED),
            ("calc-1.dist-info/direct_url.json", origin),
        ],
    )
    .is_none()
    {
        return;
    }
    let tests = &world.json(
        "review main..feature --review-only --test-command runner",
        4,
    )["tests"];
    assert_eq!(
        (&tests["passed"], &tests["fails_on_base"]),
        (&json!(false), &json!(false))
    );
}
