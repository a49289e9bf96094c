use futures_util::FutureExt;

use super::*;

/// Each check as `name: shell`, then the set-up.
fn found(files: &[(&str, &str)]) -> Vec<String> {
    let paths: Vec<String> = files.iter().map(|(path, _)| (*path).into()).collect();
    let read = async |wanted: &str| {
        files
            .iter()
            .find(|(path, _)| *path == wanted)
            .map(|(_, text)| (*text).into())
    };
    let Detection {
        checks,
        setup_command,
    } = detect(&paths, read).now_or_never().unwrap();
    let checks = checks
        .iter()
        .map(|Detected { check, .. }| format!("{}: {}", check.name, check.as_shell()));
    checks.chain(setup_command).collect()
}

const SCRIPTS: &str =
    r#"{"scripts": {"test": "vitest run", "lint": "eslint .", "typecheck": "tsc"}}"#;

#[test]
fn each_stack_has_its_lint_checks_beside_its_tests() {
    assert_eq!(
        found(&[
            ("pyproject.toml", "[tool.ruff]\n[tool.mypy]"),
            ("uv.lock", ""),
            ("tests/test_a.py", "")
        ]),
        [
            "pytest: uv run pytest",
            "ruff: uv run ruff check .",
            "mypy: (uv run mypy . || true)"
        ]
    );
    assert_eq!(
        found(&[("package.json", SCRIPTS), ("package-lock.json", "")]),
        [
            "npm-test: npm test",
            "npm-lint: npm run lint",
            "npm-typecheck: (npm run typecheck || true)",
            "npm ci"
        ]
    );
    assert_eq!(
        found(&[("Cargo.toml", "[package]")]),
        ["cargo-test: cargo test", "clippy: (cargo clippy || true)"]
    );
    assert_eq!(
        found(&[("go.mod", "")]),
        ["go-test: go test ./...", "go-vet: (go vet ./... || true)"]
    );
}

#[test]
fn python_is_run_as_the_project_runs_it() {
    assert_eq!(
        found(&[("setup.py", "name='scruffy'"), ("noxfile.py", "")]),
        ["nox: nox"]
    );
    assert_eq!(
        found(&[("pyproject.toml", ""), ("poetry.lock", "")]),
        ["pytest: poetry run pytest", "poetry install"]
    );
    assert_eq!(found(&[("tests/test_a.py", "")]), ["pytest: pytest"]);
}

#[test]
fn a_java_build_is_tested_from_its_top_with_its_wrapper() {
    assert_eq!(
        found(&[
            ("pom.xml", ""),
            ("core/pom.xml", ""),
            ("core/src/test/A.java", "")
        ]),
        ["mvn-test: mvn test"]
    );
    assert_eq!(
        found(&[("build.gradle.kts", ""), ("gradlew", "")]),
        ["gradle-test: ./gradlew test"]
    );
}

#[test]
fn nothing_is_made_up() {
    let untested = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    for manifest in [untested, "not json", "[]"] {
        assert_eq!(
            found(&[
                ("package.json", manifest),
                ("package-lock.json", ""),
                ("tests/run.sh", "")
            ]),
            [""; 0]
        );
    }
}

#[test]
fn recipes_that_need_no_argument_come_first_and_the_stack_fills_the_gaps() {
    let recipes = "test-dir := 'x'\nalias lint := test\n@test *args url='http://a b': build\n    lint: no\n\
                   test-one name:\ntest-many +names:\ntest-watch:\nunit-tests:\nbuild:\n# check:\n";
    assert_eq!(
        found(&[("justfile", recipes), ("go.mod", "")]),
        [
            "test: just test",
            "unit-tests: just unit-tests",
            "go-vet: (go vet ./... || true)"
        ]
    );
    assert_eq!(
        found(&[("Justfile", "lint:\n"), ("go.mod", "")]),
        ["lint: just lint", "go-test: go test ./..."]
    );
}

#[test]
fn a_monorepo_has_checks_in_each_tested_package() {
    let files = [
        ("services/api/pyproject.toml", "[tool.ruff]"),
        ("services/api/tests/test_a.py", ""),
        ("services/api/tests/sample/go.mod", ""),
        ("services/untested/go.mod", ""),
        ("web app/package.json", r#"{"scripts": {"test": "jest"}}"#),
        ("web app/yarn.lock", ""),
        ("vendor/lib/go.mod", ""),
        ("vendor/lib/a_test.go", ""),
    ];
    assert_eq!(
        found(&files),
        [
            "services/api/pytest: (cd services/api && pytest)",
            "services/api/ruff: (cd services/api && ruff check .)",
            "web app/yarn-test: (cd 'web app' && yarn test)",
            "(cd 'web app' && yarn install --frozen-lockfile)",
        ]
    );
}

#[test]
fn a_workspace_is_checked_once() {
    assert_eq!(
        found(&[
            ("Cargo.toml", "[workspace]"),
            ("a/Cargo.toml", "[package]"),
            ("a/tests/it.rs", "")
        ]),
        [
            "cargo-test: cargo test --workspace",
            "clippy: (cargo clippy --workspace || true)"
        ]
    );
    let files = [
        ("package.json", r#"{"scripts": {"test": "pnpm -r test"}}"#),
        ("pnpm-workspace.yaml", ""),
        ("pnpm-lock.yaml", ""),
        (
            "a/package.json",
            r#"{"scripts": {"test": "jest", "lint": "eslint ."}}"#,
        ),
        ("a/src/a.test.ts", ""),
    ];
    assert_eq!(
        found(&files),
        [
            "pnpm-test: pnpm test",
            "a/pnpm-lint: (cd a && pnpm run lint)",
            "pnpm install --frozen-lockfile"
        ]
    );
}
