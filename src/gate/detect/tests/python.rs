//! Python's checks, and the set-up that gives the checkout an environment of its own.

use super::*;

const TESTS: (&str, &str) = ("tests/test_a.py", "");
const PROJECT: (&str, &str) = ("pyproject.toml", "[project]");
const HOOKS: (&str, &str) = (".pre-commit-config.yaml", "repos: [{hooks: [{id: ruff}]}]");

/// The set-up after the environment is made.
fn installs(files: Files<'_>) -> String {
    let setup = setup(&[files, &[TESTS]].concat());
    let installs = setup.strip_prefix("python3 -m venv .venv").unwrap();
    installs
        .trim_start_matches(" && ")
        .replace(".venv/bin/pip install ", "")
}

#[test]
fn pip_installs_the_package_and_what_its_tests_need() {
    for (file, text, expected) in [
        ("pyproject.toml", "[project]", "-e . pytest"),
        (
            "pyproject.toml",
            "[project.optional-dependencies]\ndocs = ['a']\ntest = ['pytest>=8']",
            "-e '.[test]'",
        ),
        (
            "pyproject.toml",
            "[project.optional-dependencies]\ntest = ['pytest-mock']",
            "-e '.[test]' pytest",
        ),
        (
            "pyproject.toml",
            "[project]\n[dependency-groups]\ndev = ['pytest']",
            "--upgrade pip && -e . --group dev",
        ),
        (
            "pyproject.toml",
            "[project]\n[tool.hatch.envs.test]\ndependencies = ['mock']",
            "-e . mock pytest",
        ),
        (
            "setup.py",
            "setup(tests_require=['pytest-cov'])",
            "-e . pytest pytest-cov",
        ),
        (
            "setup.py",
            "setup(extras_require={'testing': ['pytest']})",
            "-e '.[testing]'",
        ),
        ("requirements-dev.txt", "pytest", "-r requirements-dev.txt"),
        (
            "requirements.txt",
            "flask # not pytest",
            "-r requirements.txt && pytest",
        ),
    ] {
        assert_eq!(installs(&[(file, text)]), expected, "{text}");
    }
}

#[test]
fn what_ci_installs_is_installed() {
    let pyproject = "[project.optional-dependencies]\nfast = ['a']\ndocs = ['b']";
    let steps = workflow(&[
        "pip install -U pip '.[fast]' pytest mock codecov",
        "pytest --cov=a",
    ]);
    assert_eq!(
        installs(&[("pyproject.toml", pyproject), (WORKFLOW, &steps)]),
        "-e '.[fast]' mock pytest pytest-cov"
    );
}

#[test]
fn a_manager_installs_into_the_checkout() {
    let groups = (
        "pyproject.toml",
        "[project]\n[dependency-groups]\ndocs = ['a']\ntests = ['pytest']",
    );
    let steps = workflow(&["uv run --python 3.9 pytest -q"]);
    let uv = [groups, ("uv.lock", ""), TESTS, (WORKFLOW, &steps)];
    assert_eq!(checks(&uv), ["uv run pytest -q"]);
    assert_eq!(setup(&uv), "uv sync --locked --group tests");

    let poetry = [
        (
            "pyproject.toml",
            "[build-system]\n[tool.poetry.dev-dependencies]\npytest = '*'",
        ),
        TESTS,
    ];
    assert_eq!(checks(&poetry), ["poetry run pytest"]);
    assert_eq!(
        setup(&poetry),
        "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"
    );
}

#[test]
fn the_runner_follows_the_tests() {
    let case = "import unittest";
    for (files, expected) in [
        (&[PROJECT, TESTS][..], "pytest"),
        (&[TESTS], "python -m pytest"),
        (&[PROJECT], ""),
        (
            &[PROJECT, ("tests/test_a.py", case)],
            "python -m unittest discover -s tests",
        ),
        (
            &[
                PROJECT,
                ("tests/test_a.py", case),
                ("tests/__init__.py", ""),
            ],
            "python -m unittest",
        ),
        (
            &[PROJECT, ("tests/test_a.py", case), ("pytest.ini", "")],
            "pytest",
        ),
        (
            &[("manage.py", ""), ("app/tests.py", "")],
            "python manage.py test",
        ),
    ] {
        assert_eq!(test(files), expected, "{files:?}");
    }
}

#[test]
fn a_c_project_is_not_tested_with_a_python_file_that_it_carries() {
    let carried = ("tests/harness/auto/test_summary.py", "");
    assert_eq!(checks(&[("CMakeLists.txt", ""), carried]), NOTHING);
    assert_eq!(
        checks(&[("CMakeLists.txt", ""), carried, ("pyproject.toml", "")]),
        NOTHING
    );
    assert_eq!(
        checks(&[("CMakeLists.txt", ""), carried, PROJECT]),
        ["pytest"]
    );
}

#[test]
fn tox_is_used_if_its_plain_environment_tests() {
    for (commands, expected) in [
        ("pytest {posargs:tests}", "tox -e py"),
        ("\n  {envpython} -m pytest\n  upload: codecov", "tox -e py"),
        ("\n  pytest\n  codecov", "pytest"),
        ("\n  tests: pytest", "pytest"),
        ("flake8 src", "pytest"),
    ] {
        let settings = format!(
            "[testenv]\ncommands = {commands}\n[testenv:release]\ncommands = twine upload\n"
        );
        assert_eq!(
            test(&[PROJECT, TESTS, ("tox.ini", &settings)]),
            expected,
            "{commands}"
        );
    }
    let settings = "[env_run_base]\ncommands = [['pytest']]\n[env.types]\ncommands = [['mypy']]\n[env.fix]\ncommands = [['black', '.']]";
    let steps = workflow(&["tox -e 3.9", "tox -e fix", "tox -e types"]);
    let files = [PROJECT, ("tox.toml", settings), (WORKFLOW, &steps)];
    assert_eq!(checks(&files), ["tox -e py", "tox -e types"]);
    assert_eq!(installs(&files), "-e . tox");
}

#[test]
fn nox_is_told_the_session_that_tests() {
    for (session, expected) in [
        (
            "@nox.session\ndef tests(session):\n    session.run('pytest', *session.posargs)",
            "nox -s tests",
        ),
        (
            "@nox.session(\n    python=ALL,\n)\ndef tests(s):\n    s.run(*cover, '-m', 'pytest', env={'A': 'b'})",
            "nox -s tests --force-python python",
        ),
        (
            "@nox.session\ndef tests(session):\n    session.run('pytest')\n\n    ship(session)",
            "pytest",
        ),
        ("", "pytest"),
    ] {
        let noxfile = format!(
            "@nox.session\ndef lint(s):\n    s.run('mypy')\n\ndef ship(s):\n    s.run('git', 'push')\n\n{session}\n"
        );
        assert_eq!(
            test(&[PROJECT, TESTS, ("noxfile.py", &noxfile)]),
            expected,
            "{session}"
        );
    }
}

#[test]
fn a_configured_tool_gets_no_arguments_of_ours() {
    for (file, text, expected) in [
        ("ruff.toml", "", "ruff check"),
        ("ruff.toml", "fix = true", "ruff check --no-fix"),
        ("mypy.ini", "[mypy]\nstrict = true\nfiles = src", "mypy?"),
        ("mypy.ini", "[mypy]\n[other]\nfiles = src", "mypy .?"),
        (".flake8", "[flake8]\nexclude = .venv", "flake8?"),
        (".flake8", "[flake8]", ""),
    ] {
        assert_eq!(test(&[PROJECT, (file, text)]), expected, "{text}");
    }
}

#[test]
fn a_recipe_for_an_environment_of_its_own_is_left() {
    let found = |venv| {
        test(&[
            PROJECT,
            TESTS,
            (
                "Makefile",
                &format!("test:\n\t. {venv}/bin/activate; pytest\n"),
            ),
        ])
    };
    assert_eq!(found(".venv"), "make test");
    assert_eq!(found("env"), "pytest");
}

#[test]
fn pre_commit_stands_for_its_hooks_in_any_language() {
    let command = "pre-commit run --all-files";
    assert_eq!(
        checks(&[PROJECT, TESTS, HOOKS, ("ruff.toml", "")]),
        ["pytest", command]
    );
    assert_eq!(
        checks(&[("pom.xml", ""), HOOKS]),
        ["mvn test", &format!("{command}?")]
    );

    let in_ci = [
        HOOKS,
        (
            WORKFLOW,
            "on: push\njobs: {a: {steps: [{uses: pre-commit/action@v3}]}}",
        ),
    ];
    assert_eq!(checks(&in_ci), [command]);
    assert_eq!(
        setup(&in_ci),
        "python3 -m venv .venv && .venv/bin/pip install pre-commit"
    );
    assert_eq!(
        checks(&[(HOOKS.0, "repos: [{hooks: [{id: a, entry: git push}]}]")]),
        NOTHING
    );
}
