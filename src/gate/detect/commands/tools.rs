//! What is known about programs that run no recipe of the project's.

use crate::gate::detect::detection::Kind::{self, Lint, Test};
use crate::gate::detect::packages::Stack;
use crate::gate::detect::words::{any_listed, listed, names_any, operands, strip_listed};
use crate::gate::manifests::file_name;
use crate::text::pattern;

pub enum Effect {
    Verifies(Stack, Kind, &'static str),
    Harmless,
    Unknown,
    Harmful,
}

/// Only tools that come with a stack or that its set-up installs: a developer may lack any other.
const VERIFIERS: [(Stack, Kind, &str); 17] = [
    (
        Stack::Python,
        Test,
        "pytest, unittest, python manage.py test, manage.py test, django test, django-admin test",
    ),
    (
        Stack::Python,
        Lint,
        "ruff check, ruff format, mypy, pyright, basedpyright, ty check, flake8, pylint, black, \
         isort, pycodestyle, pyflakes",
    ),
    (
        Stack::Node,
        Test,
        "jest, vitest, mocha, _mocha, ava, tap, tape, uvu, borp, jasmine, qunit, lab, bun test, \
         node --test, tsx --test, react-scripts test, craco test, ng test, vue-cli-service test:unit",
    ),
    (
        Stack::Node,
        Lint,
        "eslint, tsc, tsgo, vue-tsc, prettier, biome, xo, standard, oxlint, oxfmt, stylelint, tsd, \
         tstyche, svelte-check, next lint, ng lint, flow check, jshint, tslint",
    ),
    (Stack::Rust, Test, "cargo test"),
    (Stack::Rust, Lint, "cargo clippy, cargo fmt"),
    (Stack::Go, Test, "go test"),
    (Stack::Go, Lint, "go vet"),
    (Stack::Ruby, Test, "rspec, rails test, minitest"),
    (Stack::Ruby, Lint, "rubocop, standardrb"),
    (Stack::Dotnet, Test, "dotnet test"),
    (Stack::Dotnet, Lint, "dotnet format"),
    (
        Stack::Php,
        Test,
        "phpunit, simple-phpunit, pest, paratest, phpspec run, php artisan test",
    ),
    (
        Stack::Php,
        Lint,
        "phpstan, psalm, phpcs, php-cs-fixer, pint",
    ),
    (Stack::Elixir, Test, "mix test"),
    (Stack::Elixir, Lint, "mix format, mix credo"),
    (Stack::Swift, Test, "swift test"),
];

/// The goals that run the tests, and those that may stand beside them.
const TEST_GOALS: &str = "test verify package check build allTests jvmTest";
const OTHER_GOALS: &str = "clean compile assemble javadoc javadoc:jar jacocoTestReport \
    jacoco:report spotlessCheck spotless:check checkstyle:check";

const HARMLESS: &str = "echo, printf, true, false, :, set, export, unset, exit, test, [, [[, fi, \
    done, }, for, shift, command, which, type, pwd, ls, cat, grep, head, tail, sort, uniq, wc, tr, \
    cut, diff, dirname, basename, uname, nproc, mkdir, touch, rm, rimraf, cp, mv, find, sed, \
    git diff, git status, git ls-files, git rev-parse, git describe, git log, git grep, \
    git submodule, coverage, cargo build, cargo check, cargo doc, go build, go list, go env, \
    go version, go tool cover, go mod download, go mod verify, gofmt, mix compile, mix deps.get, \
    dotnet build, dotnet restore, swift build, rollup, tsup, tsdown, esbuild, unbuild, vite build, \
    babel, husky, lefthook, simple-git-hooks, patch-package, uv sync, uv lock --check, \
    uv --version, uv -V, cc, c++, gcc, g++, clang, clang++, ar, ranlib, poetry check, composer validate";

/// These publish, upload, never end, need a daemon or a person, or change the machine or the sources.
const HARMFUL: &str = "sudo, su, docker, docker-compose, podman, kubectl, helm, terraform, aws, \
    gcloud, az, gh, ssh, scp, rsync, curl, wget, apt, apt-get, yum, dnf, apk, brew, rustup, \
    twine, codecov, coveralls, goveralls, php-coveralls, np, bumpp, changeset, goreleaser, \
    bumpversion, bump2version, vercel, netlify, nodemon, watchexec, entr, ptw, air, guard, open, \
    xdg-open, pkill, killall, sleep infinity, tail -f, cypress open, go get, go fmt, go generate, \
    go fix, cargo fix, cargo update, phpcbf, pyupgrade, autoflake, autopep8, eval";

/// In the name or first operands of an unknown program, these words suggest the same.
const HARMFUL_WORDS: &str = "publish deploy release push upload tag watch serve server dev start \
    install uninstall update upgrade bump fix format fmt apply bless";

const HARMFUL_FLAGS: &str = "--fix --fix-only --write --apply --apply-unsafe --in-place --watch \
    --watchAll --looponfail --continuous --ui --open --pdb --inspect-brk --update --updateSnapshot \
    --update-snapshots --snapshot-update --bless --autocorrect --autocorrect-all --auto-correct \
    --global";

/// Short flags and subcommands that are harmful with these tools only.
const HARMFUL_WITH: [(&str, &str); 7] = [
    ("prettier, gofmt, goimports, gofumpt, shfmt, typos", "-w"),
    ("tsc, mocha, rollup, babel, webpack", "-w"),
    ("jest, vitest, ava", "-u -w watch dev"),
    ("sed, perl, clang-format, yapf", "-i -pi -i.bak"),
    ("rubocop, standardrb", "-a -A -x"),
    ("go test", "-update -fuzz"),
    ("gradle", "-t --scan"),
];

/// These tools rewrite files, or never end, unless they have one of these arguments.
const HARMFUL_WITHOUT: [(&str, &str); 9] = [
    (
        "black, isort, ruff format, cargo fmt, rustfmt, oxfmt",
        "--check --check-only --diff -c",
    ),
    ("mix format", "--check-formatted"),
    ("dotnet format", "--verify-no-changes"),
    ("php-cs-fixer, rector", "--dry-run check"),
    ("pint", "--test"),
    ("go mod tidy", "-diff"),
    ("ng test", "--watch=false --no-watch"),
    ("karma", "--single-run --singleRun"),
    ("vite", "build"),
];

/// These tools watch unless `CI` is set, or they have one of these arguments.
const WATCHING_OUTSIDE_CI: (&str, &str) = (
    "vitest, react-scripts test, craco test, kcd-scripts test",
    "run --run --watch=false --watchAll=false",
);

/// The command has been through [`super::wrappers::unwrap`].
pub fn effect(command: &[String]) -> Effect {
    let Some((program, arguments)) = command.split_first() else {
        return Effect::Harmless;
    };
    if has_harmful_arguments(command) {
        return Effect::Harmful;
    }
    if arguments
        .last()
        .is_some_and(|last| listed("--version --help -version", last))
    {
        return Effect::Harmless;
    }
    for (stack, kind, tools) in VERIFIERS {
        if let Some((tool, _)) = strip_listed(tools, command) {
            return Effect::Verifies(stack, kind, tool);
        }
    }
    match program.as_str() {
        "mvn" => goals(Stack::Maven, "mvn", arguments),
        "gradle" => goals(Stack::Gradle, "gradle", arguments),
        "node" | "tsx" if any_listed("--test", arguments) => {
            Effect::Verifies(Stack::Node, Test, "node --test")
        }
        "rm" | "rimraf" | "cp" | "mv" | "mkdir" | "touch"
            if arguments.iter().any(|path| is_outside(path)) =>
        {
            Effect::Harmful
        }
        "find" if any_listed("-exec -execdir", arguments) => {
            let is_flag = |word: &&String| !word.starts_with("-exec");
            let flag = arguments.iter().take_while(is_flag).count();
            let started = arguments[flag + 1..].iter().take_while(is_flag).cloned();
            effect(&started.collect::<Vec<_>>())
        }
        _ if strip_listed(HARMFUL, command).is_some() => Effect::Harmful,
        _ if strip_listed(HARMLESS, command).is_some() => Effect::Harmless,
        "git" => Effect::Harmful,
        // It has the flag that makes it only report.
        _ if required_arguments(command).is_some() => Effect::Unknown,
        _ => {
            let first_operands = operands("", arguments).into_iter().take(2);
            let mut names = first_operands.chain([program.as_str()]);
            if names.any(sounds_harmful) {
                Effect::Harmful
            } else {
                Effect::Unknown
            }
        }
    }
}

/// A test or a check may be named after what it looks at.
fn sounds_harmful(path: &str) -> bool {
    let is_test_or_check = pattern!(r"(^|/)tests?/|\.test\.|check").is_match(path);
    names_any(HARMFUL_WORDS, file_name(path)) && !is_test_or_check
}

pub fn has_harmful_flag(arguments: &[String]) -> bool {
    arguments.iter().any(|word| match word.split_once('=') {
        Some((flag, value)) => listed(HARMFUL_FLAGS, flag) && value != "false",
        None => listed(HARMFUL_FLAGS, word),
    })
}

pub fn watches_outside_ci(command: &[String]) -> bool {
    let (tools, unless) = WATCHING_OUTSIDE_CI;
    strip_listed(tools, command).is_some() && !any_listed(unless, command)
}

/// Whether a path leads out of the checkout, to anything but a temporary file or a device.
pub fn is_outside(path: &str) -> bool {
    let is_absolute = ["/", "~", "$HOME", "${HOME}"]
        .iter()
        .any(|start| path.starts_with(start));
    is_absolute && !path.starts_with("/tmp/") && !path.starts_with("/dev/")
}

fn has_harmful_arguments(command: &[String]) -> bool {
    let has_own_flag = HARMFUL_WITH.iter().any(|(tools, flags)| {
        strip_listed(tools, command).is_some_and(|(_, arguments)| any_listed(flags, arguments))
    });
    let lacks_flag = required_arguments(command).is_some_and(|flags| !any_listed(flags, command));
    let only_prints = listed("echo printf", &command[0]);
    has_own_flag || lacks_flag || (has_harmful_flag(command) && !only_prints)
}

fn required_arguments(command: &[String]) -> Option<&'static str> {
    HARMFUL_WITHOUT
        .iter()
        .find(|(tools, _)| strip_listed(tools, command).is_some())
        .map(|(_, flags)| *flags)
}

/// Plugins can give any other goal any meaning.
fn goals(stack: Stack, tool: &'static str, arguments: &[String]) -> Effect {
    let goals = operands(
        "-f --file -P --activate-profiles -T -D --console",
        arguments,
    );
    let is_known = |goal: &&str| listed(TEST_GOALS, goal) || listed(OTHER_GOALS, goal);
    if !goals.iter().all(is_known) {
        Effect::Harmful
    } else if goals.iter().any(|goal| listed(TEST_GOALS, goal)) {
        Effect::Verifies(stack, Test, tool)
    } else {
        Effect::Harmless
    }
}
