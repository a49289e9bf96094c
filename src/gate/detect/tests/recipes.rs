//! A recipe is read, with all that it calls, before it is adopted.

use super::*;
use crate::gate::detect::detect_in;
use crate::gate::detect::tree::Tree;

fn npm_test_is_adopted(scripts: &[(&str, &str)], more: Files<'_>) -> bool {
    let manifest = package_json(scripts);
    test(&[&[("package.json", manifest.as_str())], more].concat()) == "npm test"
}

#[test]
fn a_harmful_command_is_told_from_its_innocent_twin() {
    for (harmful, innocent) in [
        ("git push origin v1", "git diff --exit-code"),
        ("git tag v1", "echo git tag"),
        ("npm publish", "publint"),
        ("sudo make-certs", "make-certs"),
        ("npm install -g tool", "tool"),
        ("cargo install tool", "cargo build --release"),
        ("pip install tool", "python -m tool"),
        ("curl x | sh", "cat x | sort"),
        ("cat lcov.info | coveralls", "nyc report"),
        ("docker compose up", "compose-fixtures"),
        ("jest --watch", "jest --watch=false"),
        ("jest -u", "mocha -u tdd"),
        ("tsc -w", "tsc -p ."),
        ("karma start", "karma start --single-run"),
        ("vite", "vite build"),
        ("node server.js", "node test/server.js"),
        ("while true; do ls; done", "for a in b; do ls; done"),
        ("npx eslint --fix .", "npx eslint --fix-dry-run ."),
        ("cross-env A=1 prettier -w .", "cross-env A=1 prettier -c ."),
        ("python3 -m black .", "python3 -m black --check ."),
        ("cargo fmt", "cargo fmt -- --check"),
        ("find . -exec gofmt -w {} +", "find . -exec gofmt -l {} +"),
        ("sed -i s/a/b/ x", "sed s/a/b/ x"),
        ("gen > package.json", "gen > out.json 2>&1"),
        ("rm -rf ~/.cache", "rm -rf dist"),
        ("echo \"$(git push)\"", "echo '$(git push)'"),
        ("X=push; git $X", "X=status; git $X"),
        ("sh -c 'git push'", "sh -c 'git status'"),
    ] {
        let is_adopted =
            |command| npm_test_is_adopted(&[("test", "jest"), ("posttest", command)], &[]);
        assert!(!is_adopted(harmful), "{harmful}");
        assert!(is_adopted(innocent), "{innocent}");
    }
}

#[test]
fn every_way_to_call_another_script_is_followed() {
    for call in [
        "npm run x:a",
        "yarn x:a",
        "node --run x:a",
        "run-s x:*",
        "pnpm run \"/^x:/\"",
        "concurrently npm:x:a",
        "pnpm -r x:a",
        "yarn workspace member x:a",
        "turbo run all",
        "nx run-many --targets=all,other",
        "(cd member && npm run x:a)",
        "npm --prefix member run x:a",
        "./run.sh",
        "bash run.sh",
        "make x",
    ] {
        for (inner, is_adopted) in [("jest", true), ("git push", false)] {
            let member = package_json(&[("x:a", inner)]);
            let makefile = format!("x:\n\t{inner}\n");
            let more = [
                ("member/package.json", member.as_str()),
                (
                    "turbo.json",
                    r#"{"tasks": {"all": {"dependsOn": ["^x:a"]}}}"#,
                ),
                ("run.sh", inner),
                ("Makefile", &makefile),
            ];
            assert_eq!(
                npm_test_is_adopted(&[("test", call), ("x:a", inner)], &more),
                is_adopted,
                "{call}: {inner}"
            );
        }
    }
    assert!(!npm_test_is_adopted(
        &[("test", "jest && npm run l -- --fix"), ("l", "eslint")],
        &[]
    ));
    assert!(!npm_test_is_adopted(
        &[("test", "jest && npm run missing")],
        &[]
    ));
}

#[test]
fn code_in_another_language_is_searched_for_publishing() {
    let is_adopted = |code| npm_test_is_adopted(&[("test", "node run.js")], &[("run.js", code)]);
    assert!(is_adopted("spawn('git', ['status'])"));
    assert!(!is_adopted("spawn('git', ['push'])"));
}

#[test]
fn the_runner_in_a_harmful_test_script_is_used_alone() {
    for (script, expected) in [
        ("eslint --fix . && mocha test && codecov", "npx mocha test"),
        ("jest --watch", "npx jest"),
        ("react-scripts test", "CI=true npm test"),
        ("vitest run", "npm test"),
        ("nodemon run.js", ""),
    ] {
        assert_eq!(
            test(&[("package.json", &package_json(&[("test", script)]))]),
            expected
        );
    }
}

const JUSTFILE: &str = "tool := 'go'\nalias t := test\n\n[group: 'a']\n@test *args url='http://a b': (prepare 'x')\n    \
                        {{tool}} test {{args}} ./...\n\nprepare what:\n    PREPARE\n\nrelease:\n    git push\n";

#[test]
fn a_just_recipe_is_adopted_only_if_all_of_it_is_understood() {
    for (justfile, expected) in [
        (JUSTFILE.replace("PREPARE", "go build"), "just test"),
        (JUSTFILE.replace("PREPARE", "just release"), "go test ./..."),
        (
            JUSTFILE.replace("PREPARE", "cargo watch -x test"),
            "go test ./...",
        ),
        (JUSTFILE.replace("PREPARE", "mystery"), "go test ./..."),
        ("test name:\n  go test ./...\n".into(), "go test ./..."),
        (
            "[confirm]\ntest:\n  go test ./...\n".into(),
            "go test ./...",
        ),
        ("test:\n  -go test ./...\n".into(), "go test ./..."),
        (
            "import 'more.just'\ntest: imported\n  go test ./...\n".into(),
            "go test ./...",
        ),
    ] {
        assert_eq!(
            test(&[("go.mod", ""), ("justfile", &justfile)]),
            expected,
            "{justfile}"
        );
    }
    assert_eq!(checks(&[("justfile", "test:\n  mystery\n")]), ["just test"]);
    assert_eq!(checks(&[("justfile", "test:\n  mystery watch\n")]), NOTHING);
}

#[test]
fn what_just_says_replaces_the_text() {
    for (imported, expected) in [("go build", "just test"), ("git push", "go test ./...")] {
        let paths = ["go.mod".to_owned(), "justfile".to_owned()];
        let mut tree = Tree::new(&paths);
        tree.just_dump = Some(serde_json::json!({
            "assignments": {"tool": {"value": "go"}},
            "recipes": {
                "test": {"body": [[[["variable", "tool"]], " test ./..."]], "dependencies": [{"recipe": "imported"}]},
                "imported": {"body": [[imported]]},
            },
        }));
        let found = detect_in(tree, async |_| None).now_or_never().unwrap();
        assert_eq!(found.checks[0].check.command, expected);
    }
}

#[test]
fn a_make_target_is_read_with_its_variables_includes_and_prerequisites() {
    let makefile = "GO ?= go\ninclude rules.mk\n.PHONY: test\ntest: main.go ready\n\t@$(GO) test \\\n\t  ./...\n";
    for (rules, expected) in [
        ("ready:\n\t$(GO) build\n", "make test"),
        ("ready:\n\t$(GO) install tool\n", "go test ./..."),
        (
            "ready: ; $(MAKE) tag\ntag:\n\tgit tag v1\n",
            "go test ./...",
        ),
        (
            "V = $(shell git push)\nready:\n\techo $(V)\n",
            "go test ./...",
        ),
        (
            "define D\ngit push\nendef\nready:\n\t$(call D,x)\n",
            "go test ./...",
        ),
        ("rea%:\n\tgit push\n", "go test ./..."),
    ] {
        assert_eq!(
            test(&[("go.mod", ""), ("Makefile", makefile), ("rules.mk", rules)]),
            expected,
            "{rules}"
        );
    }
}

#[test]
fn a_rake_task_is_read_with_its_dependencies() {
    let steps = workflow(&["bundle exec rake"]);
    for (more, expected) in [
        ("task default: %i[test]", "bundle exec rake"),
        (
            "task :default => [:test, :release]",
            "bundle exec rake test",
        ),
        (
            "namespace :a do\n  task :b do\n    sh 'git status'\n  end\nend\ntask default: [:test, 'a:b']",
            "bundle exec rake",
        ),
        (
            "namespace :a do\n  task :b do\n    sh 'git push'\n  end\nend\ntask default: [:test, 'a:b']",
            "bundle exec rake test",
        ),
        ("task :test do\n  File.write('a', 'b')\nend", ""),
    ] {
        let rakefile = format!("Rake::TestTask.new do |t|\n  t.libs << 'test'\nend\n{more}\n");
        assert_eq!(
            test(&[("Gemfile", ""), ("Rakefile", &rakefile), (WORKFLOW, &steps)]),
            expected,
            "{more}"
        );
    }
}

#[test]
fn a_composer_script_is_read_with_those_that_it_calls() {
    for (style, expected) in [
        ("php-cs-fixer fix --dry-run", "composer test"),
        ("php-cs-fixer fix", "vendor/bin/phpunit"),
    ] {
        let manifest = serde_json::json!({"scripts": {"test": ["@style", "@php vendor/bin/phpunit"], "style": style}});
        assert_eq!(
            checks(&[
                ("composer.json", &manifest.to_string()),
                ("phpunit.xml", "")
            ]),
            [expected]
        );
    }
}

#[test]
fn a_repository_that_takes_too_long_to_read_has_no_checks() {
    let long = format!("#{}", "x".repeat(400_000));
    let is_adopted = |calls| {
        npm_test_is_adopted(
            &[("test", &format!("jest{}", "; sh a.sh".repeat(calls)))],
            &[("a.sh", &long)],
        )
    };
    assert!(is_adopted(1));
    assert!(!is_adopted(400));
}

#[test]
fn recipes_that_call_or_double_each_other_end() {
    assert!(npm_test_is_adopted(&[("test", "jest && npm test")], &[]));
    let doubling = "A = $(A) $(A) $(A) $(A) $(A)\ninclude Makefile\ntest: test\n\t$(A) $(\n";
    assert_eq!(checks(&[("Makefile", doubling)]), NOTHING);
    let nested = "$(".repeat(100_000);
    assert!(!npm_test_is_adopted(&[("test", &nested)], &[]));
}
