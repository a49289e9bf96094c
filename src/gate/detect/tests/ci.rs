//! What is taken from CI, and what is left there.

use super::*;

const PLAIN: &str = "cargo test";
const FROM_CI: &str = "cargo test --all-features";

fn rust_test(workflow: &str) -> String {
    test(&[("Cargo.toml", "[package]"), (WORKFLOW, workflow)])
}

#[test]
fn ci_wins_over_recipes_and_gives_each_tool_once() {
    let steps = workflow(&[
        "sudo apt-get install jq\ncargo fmt --check",
        "cargo test \\\n  --all-features # everything",
        "cargo test --features a",
        "cargo clippy -- -D warnings",
        "cargo clippy --all-targets",
        "cargo publish --dry-run",
        "./unknown --verify",
    ]);
    assert_eq!(
        checks(&[
            ("Cargo.toml", ""),
            ("justfile", "test:\n  cargo test\n"),
            (WORKFLOW, &steps)
        ]),
        [FROM_CI, "cargo fmt --check", "cargo clippy -- -D warnings"]
    );
}

#[test]
fn only_workflows_for_changes_count() {
    for (on, expected) in [
        ("pull_request", FROM_CI),
        ("[push, schedule]", FROM_CI),
        ("{push: {branches: [main], tags: [v*]}}", FROM_CI),
        ("{pull_request: }", FROM_CI),
        ("{push: {tags: [v*]}}", PLAIN),
        ("{schedule: [{cron: x}], release: }", PLAIN),
        ("workflow_call", PLAIN),
    ] {
        assert_eq!(
            rust_test(&workflow(&[FROM_CI]).replace("pull_request", on)),
            expected,
            "{on}"
        );
    }
    let called = workflow(&[FROM_CI]).replace("pull_request", "workflow_call");
    let caller = "on: push\njobs: {a: {uses: ./.github/workflows/ci.yml}}";
    assert_eq!(
        test(&[
            ("Cargo.toml", ""),
            (WORKFLOW, &called),
            (".github/workflows/main.yml", caller)
        ]),
        FROM_CI
    );
}

#[test]
fn a_job_or_step_that_needs_another_machine_or_occasion_is_left() {
    for (id, job, step, expected) in [
        ("a", "runs-on: ubuntu-latest", "name: x", FROM_CI),
        ("a", "runs-on: windows-latest", "name: x", PLAIN),
        (
            "a",
            "runs-on: '${{ matrix.os }}', strategy: {matrix: {os: [macos, ubuntu]}}",
            "name: x",
            FROM_CI,
        ),
        (
            "a",
            "runs-on: '${{ matrix.os }}', strategy: {matrix: {os: [macos]}}",
            "name: x",
            PLAIN,
        ),
        ("a", "services: {db: {image: x}}", "name: x", PLAIN),
        ("a", "container: x", "name: x", PLAIN),
        ("a", "continue-on-error: true", "name: x", PLAIN),
        ("e2e-tests", "name: x", "name: x", PLAIN),
        ("a", "name: x", "if: runner.os == 'Windows'", PLAIN),
        ("a", "name: x", "if: runner.os != 'Windows'", FROM_CI),
        ("a", "name: x", "shell: pwsh", PLAIN),
        ("a", "name: x", "env: {KEY: '${{ secrets.KEY }}'}", PLAIN),
        ("a", "name: x", "env: {KEY: '${{ matrix.key }}'}", FROM_CI),
    ] {
        let text =
            format!("on: push\njobs: {{{id}: {{{job}, steps: [{{{step}, run: {FROM_CI}}}]}}}}");
        assert_eq!(rust_test(&text), expected, "{text}");
    }
    assert_eq!(
        rust_test(&workflow(&["docker compose up -d", FROM_CI])),
        PLAIN
    );
}

#[test]
fn a_command_that_is_partial_or_tied_to_ci_is_left() {
    for script in [
        "cargo test ${{ matrix.flags }}",
        "cargo test $FLAGS",
        "cargo test -p one",
        "cargo test --no-run",
        "cargo +nightly test",
        "cargo test --target-dir /mnt/x",
        "cargo test --all-features | tee log",
        "cargo test --all-features || true",
        "if true; then\ncargo test --all-features\nfi",
        "cargo nextest run",
    ] {
        assert_eq!(rust_test(&workflow(&[script])), PLAIN, "{script}");
    }
    assert_eq!(
        rust_test(&workflow(&["cargo test --release"])),
        "cargo test --release"
    );
    assert_eq!(rust_test("on: [unclosed"), PLAIN);
}

#[test]
fn a_command_keeps_its_folder_and_the_variables_that_it_needs() {
    let text = "on: push\nenv: {TZ: UTC, OTHER: x}\ndefaults: {run: {working-directory: ./services}}\njobs:\n  a:\n    steps:\n      \
                - run: cd api && export B=2 && go test -race ./...\n        env: {MODE: a b, FORCE_COLOR: 1}\n";
    assert_eq!(
        test(&[
            ("services/api/go.mod", ""),
            ("services/api/a_test.go", ""),
            (WORKFLOW, text)
        ]),
        "services/api: TZ=UTC MODE='a b' B=2 go test -race ./..."
    );
}

#[test]
fn a_build_that_ci_runs_first_is_run_once_unless_it_does_harm() {
    let steps = workflow(&["npm ci", "npm run build", "npm test", "npm run lint"]);
    let found = |build| {
        let manifest = package_json(&[("build", build), ("test", "jest"), ("lint", "eslint")]);
        checks(&[("package.json", &manifest), (WORKFLOW, &steps)])
    };
    assert_eq!(
        found("bundler"),
        ["npm run build && npm test", "npm run lint"]
    );
    assert_eq!(found("prettier --write ."), ["npm test", "npm run lint"]);
}

#[test]
fn a_plain_test_script_gets_the_build_that_ci_runs_before_it() {
    let manifest = package_json(&[("build", "tsc"), ("test", "mystery")]);
    let found = |steps| test(&[("package.json", &manifest), (WORKFLOW, &workflow(steps))]);
    assert_eq!(
        found(&["npm run build", "npm test"]),
        "npm run build && npm test"
    );
    assert_eq!(found(&["npm test", "npm run build"]), "npm test");
}

#[test]
fn a_tool_that_ci_installs_globally_is_left() {
    let found = |script| checks(&[("package.json", "{}"), (WORKFLOW, &workflow(&[script]))]);
    assert_eq!(found("npx eslint ."), ["npx eslint ."]);
    assert_eq!(found("eslint ."), NOTHING);
}

#[test]
fn a_suite_that_ci_runs_in_parts_is_run_whole() {
    let manifest = package_json(&[("a", "jest a"), ("b", "jest b"), ("test", "run-s a b")]);
    let found = |steps| test(&[("package.json", &manifest), (WORKFLOW, &workflow(steps))]);
    assert_eq!(found(&["npm run a", "npm run b"]), "npm test");
    assert_eq!(found(&["npm run a"]), "npm run a");
}

#[test]
fn a_build_tool_is_taken_only_with_known_goals() {
    for (script, expected) in [
        ("./mvnw -B clean verify", "./mvnw -B clean verify"),
        ("./mvnw verify deploy", "./mvnw test"),
        ("./mvnw install", "./mvnw test"),
        ("./mvnw package -DskipTests", "./mvnw test"),
    ] {
        assert_eq!(
            checks(&[
                ("pom.xml", ""),
                ("mvnw", ""),
                (WORKFLOW, &workflow(&[script]))
            ]),
            [expected]
        );
    }
    let steps = workflow(&["dotnet test --no-build -c Release"]);
    assert_eq!(
        checks(&[("A.sln", ""), (WORKFLOW, &steps)]),
        ["dotnet test -c Release"]
    );
}

#[test]
fn gitlab_and_circleci_are_read_too() {
    for (file, text, expected) in [
        (".gitlab-ci.yml", "unit: {script: [CMD]}", FROM_CI),
        (
            ".gitlab-ci.yml",
            "unit: {script: [CMD], services: [db]}",
            PLAIN,
        ),
        (
            ".gitlab-ci.yml",
            "unit: {script: [CMD], when: manual}",
            PLAIN,
        ),
        (
            ".circleci/config.yml",
            "jobs: {a: {docker: [a], steps: [checkout, {run: CMD}]}}",
            FROM_CI,
        ),
        (
            ".circleci/config.yml",
            "jobs: {a: {docker: [a, db], steps: [{run: CMD}]}}",
            PLAIN,
        ),
    ] {
        assert_eq!(
            test(&[("Cargo.toml", ""), (file, &text.replace("CMD", FROM_CI))]),
            expected,
            "{text}"
        );
    }
}

#[test]
fn a_tool_that_only_prints_its_version_checks_nothing() {
    let ci = workflow(&[
        "cargo clippy --version",
        "cargo test --version",
        "cargo clippy --all",
    ]);
    assert_eq!(
        checks(&[("Cargo.toml", "[package]"), (WORKFLOW, &ci)]),
        ["cargo test", "cargo clippy --all"]
    );
}
