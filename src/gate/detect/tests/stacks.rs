//! Each stack's plain commands and set-up, and repositories with several packages.

use super::*;

const JEST: &str = r#"{"scripts": {"test": "jest"}}"#;

#[test]
fn each_stack_has_its_plain_checks() {
    let scripts = package_json(&[("test", "jest"), ("lint", "eslint ."), ("typecheck", "tsc")]);
    for (files, expected) in [
        (
            &[("package.json", scripts.as_str())][..],
            &["npm test", "npm run lint", "npm run typecheck?"][..],
        ),
        (
            &[("package.json", JEST), ("bun.lock", "")],
            &["bun run test"],
        ),
        (
            &[("Cargo.toml", "[package]")],
            &["cargo test", "cargo clippy?"],
        ),
        (&[("go.mod", "")], &["go test ./...", "go vet ./...?"]),
        (
            &[
                ("pom.xml", ""),
                ("build.gradle", ""),
                ("a/pom.xml", ""),
                ("a/src/test/A.java", ""),
            ],
            &["mvn test"],
        ),
        (
            &[("build.gradle.kts", ""), ("gradlew", "")],
            &["./gradlew test"],
        ),
        (
            &[("build.gradle.kts", ""), ("src/commonTest/A.kt", "")],
            &["gradle check"],
        ),
        (
            &[
                ("Gemfile", ""),
                ("spec/a_spec.rb", ""),
                (".rubocop.yml", ""),
            ],
            &["bundle exec rspec"],
        ),
        (
            &[
                ("Gemfile", "gem 'rubocop'"),
                ("spec/a_spec.rb", ""),
                (".rubocop.yml", ""),
            ],
            &["bundle exec rspec", "bundle exec rubocop?"],
        ),
        (
            &[
                ("A.sln", ""),
                ("A.Samples.sln", ""),
                ("A.Tests/A.Tests.csproj", ""),
            ],
            &["dotnet test A.sln"],
        ),
        (
            &[("composer.json", r#"{"require-dev": {"pestphp/pest": "*"}}"#)],
            &["vendor/bin/pest"],
        ),
        (&[("mix.exs", ""), ("test/a_test.exs", "")], &["mix test"]),
        (
            &[
                ("Package.swift", ".testTarget("),
                ("CMakeLists.txt", "enable_testing()"),
            ],
            &["swift test"],
        ),
        (
            &[("meson.build", "test('a', a)")],
            &["meson setup build && meson test -C build"],
        ),
        (
            &[("configure.ac", ""), ("Makefile.am", "TESTS = a")],
            &["autoreconf -i && ./configure && make && make check"],
        ),
        (
            &[("Makefile", "check: a\n\t./a\na:\n\t$(CC) server.c -o $@\n")],
            &["make check"],
        ),
    ] {
        assert_eq!(checks(files), expected, "{files:?}");
    }
}

#[test]
fn nothing_is_made_up() {
    for file in [
        (
            "package.json",
            r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#,
        ),
        ("package.json", r#"{"scripts": {"test": "echo later"}}"#),
        ("package.json", "not json"),
        ("package.json", "[]"),
        ("Gemfile", ""),
        ("A.sln", ""),
        ("composer.json", "{}"),
        ("mix.exs", ""),
        ("Package.swift", ""),
        ("CMakeLists.txt", "# enable_testing()"),
        ("Makefile", "all:\n\tcc a.c\n"),
        (
            "Makefile",
            "test: install\n\t./a\ninstall:\n\tcp a /usr/bin\n",
        ),
    ] {
        let files = [file, ("package-lock.json", ""), ("tests/run.sh", "")];
        assert_eq!(checks(&files), NOTHING, "{file:?}");
        assert_eq!(setup(&files), "");
    }
}

#[test]
fn cmake_switches_its_tests_on_and_fails_without_any() {
    let top = "option(A_BUILD_TESTS \"\" OFF)\noption(A_FUZZ_TESTS \"\" OFF)\noption(SKIP_TESTS \"\" OFF)\n";
    assert_eq!(
        checks(&[
            ("CMakeLists.txt", top),
            ("test/CMakeLists.txt", "include(CTest)"),
            ("build/a.sh", "")
        ]),
        [
            "cmake -S . -B _build -DA_BUILD_TESTS=ON && cmake --build _build --parallel 4 && \
          ctest --test-dir _build/test --output-on-failure --no-tests=error"
        ]
    );
}

#[test]
fn the_setup_stays_in_the_checkout_and_keeps_the_lock_file() {
    let bundle = "bundle config set --local path .bundle/gems && bundle install";
    let preparing = |script| package_json(&[("test", "jest"), ("prepare", script)]);
    for (files, expected) in [
        (&[("package.json", JEST)][..], ""),
        (
            &[(
                "package.json",
                r#"{"scripts": {"test": "jest"}, "devDependencies": {}}"#,
            )],
            "npm install --no-package-lock",
        ),
        (
            &[
                ("package.json", &preparing("husky install")),
                ("package-lock.json", ""),
            ],
            "npm ci",
        ),
        (
            &[
                ("package.json", &preparing("prettier -w .")),
                ("package-lock.json", ""),
            ],
            "npm ci --ignore-scripts",
        ),
        (
            &[
                ("package.json", JEST),
                ("yarn.lock", ""),
                (".yarnrc.yml", ""),
            ],
            "yarn install --immutable",
        ),
        (
            &[
                ("Gemfile", ""),
                ("spec/a_spec.rb", ""),
                (".gitignore", "/.bundle/\n"),
            ],
            bundle,
        ),
        (
            &[("Gemfile", ""), ("spec/a_spec.rb", "")],
            &format!("mkdir -p .bundle && echo '*' > .bundle/.gitignore && {bundle}"),
        ),
        (
            &[("composer.json", "{}"), ("phpunit.xml.dist", "")],
            "composer install --no-interaction",
        ),
        (&[("mix.exs", ""), ("test/a_test.exs", "")], "mix deps.get"),
    ] {
        assert_eq!(setup(files), expected, "{files:?}");
    }
}

#[test]
fn a_monorepo_has_checks_in_each_tested_package() {
    let files = [
        ("services/api/pom.xml", ""),
        ("services/api/tests/sample/go.mod", ""),
        ("services/untested/go.mod", ""),
        ("web app/package.json", JEST),
        ("web app/yarn.lock", ""),
        ("vendor/lib/go.mod", ""),
        ("vendor/lib/a_test.go", ""),
    ];
    let found = detection(&files).checks.into_iter();
    let names: Vec<String> = found.map(|found| found.check.name).collect();
    assert_eq!(names, ["web app/yarn-test", "services/api/mvn-test"]);
    assert_eq!(
        checks(&files),
        ["web app: yarn test", "services/api: mvn test"]
    );
    assert_eq!(
        setup(&files),
        "(cd 'web app' && yarn install --frozen-lockfile)"
    );
}

#[test]
fn a_package_inside_a_tested_one_counts_if_ci_goes_there() {
    let found = |script| {
        checks(&[
            ("pom.xml", ""),
            ("ui/package.json", JEST),
            ("ui/a.test.js", ""),
            (WORKFLOW, &workflow(&[script])),
        ])
    };
    assert_eq!(found("mvn test"), ["mvn test"]);
    assert_eq!(found("cd ui && npm test"), ["mvn test", "ui: npm test"]);
}

#[test]
fn a_workspace_is_checked_once() {
    assert_eq!(
        checks(&[
            ("Cargo.toml", "[workspace]"),
            ("a/Cargo.toml", "[package]"),
            ("a/tests/it.rs", "")
        ]),
        ["cargo test --workspace", "cargo clippy --workspace?"]
    );
    for (top, expected) in [
        (r#"{"scripts": {"test": "pnpm -r test"}}"#, "pnpm test"),
        ("{}", "pnpm -r test"),
    ] {
        let files = [
            ("package.json", top),
            ("pnpm-workspace.yaml", ""),
            ("pnpm-lock.yaml", ""),
            ("a/package.json", JEST),
            ("a/src/a.test.ts", ""),
        ];
        assert_eq!(checks(&files), [expected]);
        assert_eq!(setup(&files), "pnpm install --frozen-lockfile");
    }
}

#[test]
fn a_formatter_is_proposed_only_where_the_project_checks_the_format() {
    let format = |files: Files<'_>| detection(files).format_command.unwrap_or_default();
    let manifest = ("Cargo.toml", "[package]");
    let ci = workflow(&["cargo test", "cargo fmt --check"]);
    assert_eq!(format(&[manifest, (WORKFLOW, &ci)]), "cargo fmt --all");
    assert_eq!(format(&[manifest]), "");
    let ci = workflow(&["uv run ruff format --check"]);
    let python = [("pyproject.toml", ""), ("uv.lock", ""), (WORKFLOW, &ci)];
    assert_eq!(format(&python), "uv run ruff format");

    let of_scripts = |scripts: &[(&str, &str)]| format(&[("package.json", &package_json(scripts))]);
    let checking = ("lint", "eslint . && prettier --check .");
    assert_eq!(
        of_scripts(&[checking, ("fmt", "prettier --write .")]),
        "npm run fmt"
    );
    assert_eq!(of_scripts(&[("fmt", "prettier --write .")]), "");
    assert_eq!(
        of_scripts(&[checking, ("fmt", "prettier --write . && git push")]),
        ""
    );
}
