//! The stacks that need few rules: Rust, Go, Maven, Gradle, Ruby, .NET, PHP, Elixir and Swift.

use crate::gate::detect::candidate::Candidate;
use crate::gate::detect::detection::Kind;
use crate::gate::detect::packages::{Package, Stack};

use crate::gate::detect::tree::{Tree, ancestors};
use crate::gate::detect::words::listed;
use crate::text::pattern;

/// Each linter's stack, the files that configure it, and its command.
const LINTERS: [(Stack, &str, &str); 7] = [
    (Stack::Go, "go.mod", "go vet ./..."),
    (Stack::Ruby, ".rubocop.yml", "bundle exec rubocop"),
    (Stack::Ruby, ".standard.yml", "bundle exec standardrb"),
    (
        Stack::Php,
        "phpstan.neon phpstan.neon.dist phpstan.dist.neon",
        "vendor/bin/phpstan analyse",
    ),
    (Stack::Php, "psalm.xml psalm.xml.dist", "vendor/bin/psalm"),
    (
        Stack::Php,
        "phpcs.xml phpcs.xml.dist .phpcs.xml .phpcs.xml.dist",
        "vendor/bin/phpcs",
    ),
    (
        Stack::Elixir,
        ".formatter.exs",
        "mix format --check-formatted",
    ),
];

/// Tools that are there only if the project depends on them, and a word that such a dependency has.
const DEPENDENCIES: [(&str, &str); 8] = [
    ("rubocop", "rubocop"),
    ("standardrb", "standard"),
    ("phpstan", "stan"),
    ("psalm", "psalm"),
    ("phpcs", "sniff|coding-standard"),
    ("php-cs-fixer", "cs-fixer"),
    ("pint", "pint"),
    ("mix credo", "credo"),
];

pub fn test(tree: &Tree<'_>, package: &Package<'_>) -> Option<String> {
    let folder = package.folder;
    let has_file = |ending: &str| tree.below(folder).any(|path| path.ends_with(ending));
    match package.stack {
        Stack::Rust => Some(format!("cargo test{}", cargo_scope(tree, folder)?)),
        Stack::Go => Some("go test ./...".into()),
        Stack::Maven => Some(format!("{} test", wrapped(tree, folder, "mvn"))),

        Stack::Gradle => {
            // Kotlin Multiplatform has no task called `test`.
            let is_multiplatform = tree
                .below(folder)
                .any(|path| path.contains("src/commonTest/"));
            let task = if is_multiplatform { "check" } else { "test" };
            Some(format!("{} {task}", wrapped(tree, folder, "gradle")))
        }
        Stack::Dotnet => dotnet(tree, folder),
        Stack::Php => php(tree, folder),
        Stack::Elixir if has_file("_test.exs") => Some("mix test".into()),
        Stack::Swift if tree.text(folder, "Package.swift").contains("testTarget") => {
            Some("swift test".into())
        }
        _ => None,
    }
}

pub fn lints(tree: &Tree<'_>, package: &Package<'_>) -> Vec<Candidate> {
    let folder = package.folder;
    let mut commands: Vec<String> = LINTERS
        .iter()
        .filter(|(stack, files, _)| {
            *stack == package.stack && tree.first_of(folder, files).is_some()
        })
        .map(|(.., command)| (*command).into())
        .collect();
    if package.stack == Stack::Rust {
        commands.extend(cargo_scope(tree, folder).map(|scope| format!("cargo clippy{scope}")));
    }
    let read = |command| Candidate::read(tree, folder, command).optional();
    commands.into_iter().map(read).collect()
}

/// False for a tool that the package would have to depend on, and does not.
pub fn declares(tree: &Tree<'_>, folder: &str, stack: Stack, tool: &str) -> bool {
    let Some((_, words)) = DEPENDENCIES.iter().find(|(name, _)| *name == tool) else {
        return true;
    };
    let dependencies = match stack {
        Stack::Php => tree.json(folder, "composer.json")["require-dev"].to_string(),
        Stack::Ruby | Stack::Elixir => {
            let is_manifest = |name: &&str| {
                listed("Gemfile mix.exs", name) || pattern!(r"^[^/]*\.gemspec$").is_match(name)
            };
            let manifests = tree.below(folder).filter(is_manifest);
            manifests.map(|name| tree.text(folder, name)).collect()
        }
        _ => return true,
    };
    words.split('|').any(|word| dependencies.contains(word))
}

pub fn ruby_tests(tree: &Tree<'_>, folder: &str) -> Vec<String> {
    let mut commands = Vec::new();
    if tree
        .below(folder)
        .any(|path| path.starts_with("spec/") && path.ends_with("_spec.rb"))
        && !tree.text(folder, "Rakefile").contains("TestTask")
    {
        commands.push("bundle exec rspec".into());
    }
    if tree.has(folder, "bin/rails") && tree.has(folder, "test/test_helper.rb") {
        commands.push("bin/rails test".into());
    }
    let tasks = ["test", "spec", "test:unit", "test:regular"];
    let rakes = tasks
        .map(|task| format!("bundle exec rake {task}"))
        .into_iter();
    commands.extend(rakes.filter(|command| {
        Candidate::read(tree, folder, command)
            .reading
            .kind()
            .is_some()
    }));
    commands
}

/// The gems go into the checkout, in a folder that git ignores.
pub fn ruby_setup(tree: &Tree<'_>, folder: &str) -> String {
    let install = "bundle config set --local path .bundle/gems && bundle install";
    if pattern!(r"(?m)^/?\.bundle/?$").is_match(tree.text(folder, ".gitignore")) {
        install.into()
    } else {
        format!("mkdir -p .bundle && echo '*' > .bundle/.gitignore && {install}")
    }
}

/// `None` for a member of a workspace, which is checked from its top.
fn cargo_scope(tree: &Tree<'_>, folder: &str) -> Option<&'static str> {
    let is_workspace = |folder: &str| !tree.toml(folder, "Cargo.toml")["workspace"].is_null();
    if is_workspace(folder) {
        Some(" --workspace")
    } else if ancestors(folder).any(is_workspace) {
        None
    } else {
        Some("")
    }
}

/// A wrapper script pins the tool's version.
fn wrapped(tree: &Tree<'_>, folder: &str, tool: &str) -> String {
    let wrapper = format!("{tool}w");
    if tree.has(folder, &wrapper) {
        format!("./{wrapper}")
    } else {
        tool.into()
    }
}

/// Of several solutions, the main one has the shortest name.
fn dotnet(tree: &Tree<'_>, folder: &str) -> Option<String> {
    let is_test_project = pattern!(r"(Test|Spec|[./]test)[^/]*\.(cs|fs|vb)proj$");
    if !tree.paths.iter().any(|path| is_test_project.is_match(path)) {
        return None;
    }
    let solutions = tree
        .below(folder)
        .filter(|path| pattern!(r"^[^/]*\.slnx?$").is_match(path));
    let solution = solutions.min_by_key(|name| name.len())?;
    Some(format!("dotnet test {}", shell_words::quote(solution)))
}

fn php(tree: &Tree<'_>, folder: &str) -> Option<String> {
    let manifest = tree.json(folder, "composer.json");
    let needs = |package: &str| !manifest["require-dev"][package].is_null();
    let script = Candidate::read(tree, folder, "composer test");
    let is_configured = tree
        .first_of(folder, "phpunit.xml phpunit.xml.dist phpunit.dist.xml")
        .is_some();
    let command = if script.is_sure(Kind::Test) {
        "composer test"
    } else if needs("pestphp/pest") {
        "vendor/bin/pest"
    } else if is_configured && needs("symfony/phpunit-bridge") && !needs("phpunit/phpunit") {
        "vendor/bin/simple-phpunit"
    } else if is_configured {
        "vendor/bin/phpunit"
    } else {
        return None;
    };
    Some(command.into())
}
