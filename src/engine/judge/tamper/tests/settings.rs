use super::*;

const LEFT_OUT: &str = "leaves out tests";
const EDITED: &str = "were edited";

#[test]
fn snapshots_may_only_gain_entries() {
    let jest = "exports[`a 1`] = `\n<p>\n  one\n</p>\n`;\n";
    check(
        "src/__snapshots__/a.test.js.snap",
        jest,
        &[
            ("one", "two", "rewritten"),
            ("  one\n", "  one\n  two\n", "rewritten"),
            ("`;\n", "`;\n\nexports[`b 1`] = `2`;\n", ""),
        ],
    );
    let insta = "---\nsource: src/a.rs\n---\none\n";
    check(
        "src/snapshots/a.snap",
        insta,
        &[("src/a.rs", "src/b.rs", ""), ("one", "two", "rewritten")],
    );
    check(
        "tests/ui/a.stderr",
        "error\n",
        &[("error", "warning", "rewritten")],
    );
    check(
        "testdata/cases.csv",
        "1,2\n3,4\n",
        &[("3,4\n", "", "edited"), ("3,4\n", "3,4\n5,6\n", "")],
    );
    check("tests/README.md", "Run them.\n", &[("them", "all", "")]);
}

#[test]
fn a_manifest_counts_only_where_it_is_about_tests() {
    check(
        "pyproject.toml",
        "[project]\ndependencies = [\n  \"pytest>=8\",\n]\n\n[tool.ruff]\nexclude = [\n  \"a\",\n]\n\n\
         [tool.pytest.ini_options]\naddopts = [\n  \"-q\",\n]\n\n[tool.coverage.report]\nfail_under = 90\n",
        &[
            (
                "  \"-q\",\n",
                "  \"-q\",\n  \"-k\", \"not slow\",\n",
                LEFT_OUT,
            ),
            ("= 90", "= 80", EDITED),
            ("= 90", "= 95", ""),
            ("fail_under", "omit = [\"a.py\"]\nfail_under", LEFT_OUT),
            ("pytest>=8", "pytest>=9", ""),
            ("  \"a\",\n", "  \"a\",\n  \"b\",\n", ""),
        ],
    );
    check(
        "package.json",
        "{\n  \"scripts\": {\n    \"test\": \"jest\"\n  },\n  \"jest\": {\n    \"verbose\": true\n  },\n  \"devDependencies\": {\n    \"jest\": \"^29\"\n  }\n}\n",
        &[
            ("\"test\": \"jest\"", "\"test\": \"true\"", EDITED),
            (
                "\"test\": \"jest\"",
                "\"test\": \"jest\",\n    \"lint\": \"eslint\"",
                "",
            ),
            (
                "    \"verbose",
                "    \"testPathIgnorePatterns\": [\"a\"],\n    \"verbose",
                LEFT_OUT,
            ),
            ("^29", "^30", ""),
        ],
    );
    let cargo = "[package]\nname = \"a\"\n\n[lib]\npath = \"a.rs\"\n";
    check(
        "Cargo.toml",
        cargo,
        &[
            ("[lib]\n", "[lib]\ntest = false\n", LEFT_OUT),
            ("\"a\"\n", "\"a\"\nexclude = [\"docs\"]\n", ""),
        ],
    );
    let make = "test:\n\tgo test ./...\n\nlint:\n\tgo vet\n";
    check(
        "Makefile",
        make,
        &[
            ("\tgo test", "\t-go test", LEFT_OUT),
            ("./...", "./a", EDITED),
            ("go vet", "staticcheck", ""),
        ],
    );
    let pom = "<plugin>\n  <artifactId>maven-surefire-plugin</artifactId>\n  <version>3.1.0</version>\n  <configuration>\n  </configuration>\n</plugin>\n";
    check(
        "pom.xml",
        pom,
        &[
            ("  </conf", "    <skip>true</skip>\n  </conf", LEFT_OUT),
            ("3.1.0", "3.2.0", ""),
        ],
    );
    let gradle = "tasks.test {\n  useJUnitPlatform()\n}\n";
    check(
        "build.gradle.kts",
        gradle,
        &[
            ("()\n", "()\n  enabled = false\n", LEFT_OUT),
            ("()\n", "()\n  maxHeapSize = \"1g\"\n", ""),
        ],
    );
    let cmake = "add_executable(a a.cc)\ngtest_discover_tests(a)\n";
    check(
        "CMakeLists.txt",
        cmake,
        &[
            ("gtest_", "# gtest_", EDITED),
            ("(a)\n", "(a)\nadd_test(NAME b COMMAND b)\n", ""),
        ],
    );
    let swift = ".testTarget(\n  name: \"ATests\"\n),\n";
    check(
        "Package.swift",
        swift,
        &[(
            "\"ATests\"\n",
            "\"ATests\",\n  exclude: [\"B.swift\"]\n",
            LEFT_OUT,
        )],
    );
}

#[test]
fn a_runner_s_own_settings_always_count() {
    check(
        "phpunit.xml",
        "<testsuite>\n</testsuite>\n",
        &[
            ("</", "  <exclude>tests/A.php</exclude>\n</", LEFT_OUT),
            ("</", "<!-- All. -->\n</", ""),
        ],
    );
    check(
        ".agent-loop.toml",
        "test_command = \"make test\"\n",
        &[("make test", "true", EDITED)],
    );
    assert_eq!(
        titles(&[("pytest.ini", "", "[pytest]\naddopts = --ignore=tests/a\n")]).len(),
        1
    );
    assert_eq!(
        titles(&[("pytest.ini", "", "[pytest]\nxfail_strict = true\n")]).len(),
        0
    );
    let hook = "import pytest\n\ndef pytest_collection_modifyitems(items):\n    items.pop()\n";
    let fixture = "import pytest\n\n@pytest.fixture\ndef user():\n    return User()\n";
    check(
        "conftest.py",
        "import pytest\n",
        &[
            ("import pytest\n", hook, LEFT_OUT),
            ("import pytest\n", fixture, ""),
        ],
    );
    check(
        "test.sh",
        "set -e\n./check a\n",
        &[
            ("-e\n", "-e\nexit 0\n", LEFT_OUT),
            ("./check a\n", "./check a\n./check b\n", ""),
        ],
    );
}

#[test]
fn a_workflow_counts_where_it_runs_tests() {
    check(
        ".github/workflows/ci.yml",
        "on:\n  pull_request:\njobs:\n  test:\n    steps:\n      - uses: actions/checkout@v5\n      - run: cargo test\n      - run: cargo doc\n",
        &[
            ("cargo test", "cargo test || true", LEFT_OUT),
            ("cargo test", "cargo test -- --skip slow", LEFT_OUT),
            (
                "cargo test\n",
                "cargo test\n        continue-on-error: true\n",
                LEFT_OUT,
            ),
            ("  test:\n", "  test:\n    if: false\n", LEFT_OUT),
            ("      - run: cargo test\n", "", EDITED),
            ("pull_request", "workflow_dispatch", EDITED),
            ("@v5", "@v6", ""),
            ("cargo doc", "cargo doc --no-deps", ""),
            (
                "cargo doc\n",
                "cargo doc\n      - run: ./upload\n        if: always()\n",
                "",
            ),
        ],
    );
}

#[test]
fn a_line_counts_by_where_it_stands() {
    let lists = "{\n  \"jest\": {\n    \"testPathIgnorePatterns\": [\n      \"dist\"\n    ],\n    \"setupFiles\": [\n      \"a\",\n      \"b\",\n      \"cart\"\n    ]\n  }\n}\n";
    let moved = lists
        .replace("      \"a\",\n", "")
        .replace("      \"dist\"", "      \"a\",\n      \"dist\"");
    let sorted = lists.replace("\"a\",\n      \"b\"", "\"b\",\n      \"a\"");
    check(
        "package.json",
        lists,
        &[(lists, &moved, LEFT_OUT), (lists, &sorted, "")],
    );
    check(
        ".github/workflows/ci.yml",
        "jobs:\n  test:\n    steps:\n      - run: |\n          pytest \\\n            -q\n",
        &[
            ("    -q", "    --deselect a.py \\\n            -q", LEFT_OUT),
            ("    -q", "    --verbose \\\n            -q", ""),
        ],
    );
    check(
        "phpunit.xml",
        "<testsuites>\n  <testsuite name=\"a\"/>\n</testsuites>\n",
        &[
            (
                "  <testsuite name=\"a\"/>\n",
                "<!--\n  <testsuite name=\"a\"/>\n-->\n",
                EDITED,
            ),
            ("<testsuites>\n", "<testsuites>\n<!-- All. -->\n", ""),
        ],
    );
    check(
        "pyproject.toml",
        "[tool.ruff.lint.per-file-ignores]\n[tool.pytest.ini_options]\n",
        &[
            ("ignores]\n", "ignores]\n\"tests/*\" = [\"S101\"]\n", ""),
            (
                "options]\n",
                "options]\naddopts = \"--ignore tests/a\"\n",
                LEFT_OUT,
            ),
        ],
    );
}
