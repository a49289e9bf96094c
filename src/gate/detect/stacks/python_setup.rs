//! The set-up of a Python package: a `.venv` in the checkout, so that the checkout's own code is tested.

use std::collections::BTreeSet;

use serde_json::Value;
use shell_words::quote;

use super::python::{Manager, is_installable, manager, requirements_files};
use crate::gate::detect::commands::Reading;
use crate::gate::detect::detection::Kind;
use crate::gate::detect::recipes::ini;
use crate::gate::detect::tree::{Tree, parent, resolve};
use crate::gate::detect::words::{any_listed, listed, mentions, names_any, operands, values_of};
use crate::text::pattern;

const PIP: &str = ".venv/bin/pip install";
/// Without this, the managers would install into the environment that the user has active.
const WITHOUT_ACTIVE_ENVIRONMENT: &str = "env -u VIRTUAL_ENV -u CONDA_PREFIX";
/// CI installs these packages for its own sake.
const FOR_CI_ONLY: &str = "pip setuptools wheel uv poetry pdm pipenv hatch build twine codecov \
    coveralls tox-gh-actions tox-gh pytest-github-actions-annotate-failures";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SourceKind {
    Group,
    Extra,
    File,
}

/// A list of dependencies that can be asked for by name.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Source {
    kind: SourceKind,
    name: String,
    requirements: String,
}

/// What is to be installed besides the package itself.
#[derive(Default)]
struct Selection<'s> {
    sources: BTreeSet<&'s Source>,
    packages: BTreeSet<String>,
}

pub fn command(tree: &Tree<'_>, folder: &str, readings: &[&Reading]) -> String {
    let manager = manager(tree, folder);
    let pyproject = tree.toml(folder, "pyproject.toml");
    let mut sources = sources(tree, folder, &pyproject);
    if manager != Manager::Pip {
        sources.retain(|source| source.kind != SourceKind::File);
    }
    let always = match manager {
        Manager::Uv => format!(
            "{}{}",
            pyproject["project"]["dependencies"], pyproject["tool"]["uv"]["dev-dependencies"]
        ),
        Manager::Poetry => format!(
            "{}{}",
            pyproject["tool"]["poetry"]["dependencies"],
            pyproject["tool"]["poetry"]["dev-dependencies"]
        ),
        Manager::Pdm => pyproject["tool"]["pdm"].to_string(),
        Manager::Pipenv => tree.text(folder, "Pipfile").into(),
        Manager::Pip => pyproject["project"]["dependencies"].to_string(),
    };
    let mut selection = select(&sources, &always, readings);
    let runs_tox = readings
        .iter()
        .any(|reading| reading.python_tools.contains("tox"));
    let has_tox_uv = selection
        .sources
        .iter()
        .any(|source| source.provides("tox-uv"));
    if runs_tox && !has_tox_uv && tree.text(folder, "tox.ini").contains("uv-venv") {
        selection.packages.insert("tox-uv".into());
    }
    // Nothing else has said what the tests need.
    if selection.packages.contains("pytest")
        && selection
            .packages
            .iter()
            .all(|name| !name.starts_with("pytest-"))
    {
        selection.add_packages(&of_test_environments(tree, folder, &pyproject));
    }
    let mut all_extras = sources
        .iter()
        .filter(|source| source.kind == SourceKind::Extra);
    let extras = if all_extras.clone().count() > 1
        && all_extras.all(|extra| selection.sources.contains(extra))
    {
        " --all-extras".into()
    } else {
        selection.flags(SourceKind::Extra, " --extra ")
    };
    let mut commands = match manager {
        Manager::Pip => return pip(tree, folder, &selection),
        Manager::Uv => {
            let scope = match (
                tree.has(folder, "uv.lock"),
                pyproject["tool"]["uv"]["workspace"].is_null(),
            ) {
                (true, true) => "",
                (true, false) => " --all-packages",
                // The members of a workspace share one environment.
                (false, _) => " --inexact",
            };
            format!(
                "uv sync --locked{scope}{}{extras}",
                selection.flags(SourceKind::Group, " --group ")
            )
        }
        Manager::Poetry => format!(
            "{WITHOUT_ACTIVE_ENVIRONMENT} POETRY_VIRTUALENVS_IN_PROJECT=true poetry install{}{}",
            selection.flags(SourceKind::Group, " --with "),
            selection.flags(SourceKind::Extra, " --extras ")
        ),
        Manager::Pdm => format!(
            "{WITHOUT_ACTIVE_ENVIRONMENT} pdm install --frozen-lockfile{}",
            selection.flags(SourceKind::Extra, " -G ")
        ),
        Manager::Pipenv => {
            format!("{WITHOUT_ACTIVE_ENVIRONMENT} PIPENV_VENV_IN_PROJECT=1 pipenv sync --dev")
        }
    };
    if !selection.packages.is_empty() {
        let installer = match manager {
            Manager::Uv => "uv run uv pip install",
            Manager::Pdm => ".venv/bin/python -m ensurepip && .venv/bin/python -m pip install",
            _ => PIP,
        };
        commands += &format!(" && {installer} {}", shell_words::join(&selection.packages));
    }
    commands
}

fn pip(tree: &Tree<'_>, folder: &str, selection: &Selection<'_>) -> String {
    let mut commands = vec!["python3 -m venv .venv".to_owned()];
    let groups = selection.flags(SourceKind::Group, " --group ");
    if !groups.is_empty() {
        // The pip that comes with Python may be too old for groups.
        commands.push(format!("{PIP} --upgrade pip"));
    }
    // Requirements come first and alone: they may have hashes, or name a release of the package itself.
    let files = selection.flags(SourceKind::File, " -r ");
    if !files.is_empty() {
        commands.push(format!("{PIP}{files}"));
    }
    let mut arguments = String::new();
    if is_installable(tree, folder) {
        arguments = match selection.flags(SourceKind::Extra, ",").strip_prefix(',') {
            Some(extras) => format!(" -e {}", quote(&format!(".[{extras}]"))),
            None => " -e .".into(),
        };
    }
    arguments += &groups;
    for package in &selection.packages {
        arguments += &format!(" {}", quote(package));
    }
    if !arguments.is_empty() {
        commands.push(format!("{PIP}{arguments}"));
    }
    commands.join(" && ")
}

/// What CI installs, what is named for the tests, and then whatever has a tool that is still missing.
fn select<'s>(sources: &'s [Source], always: &str, readings: &[&Reading]) -> Selection<'s> {
    let mut selection = Selection::default();
    for arguments in readings.iter().flat_map(|reading| &reading.python_installs) {
        selection.add_as_installed(sources, arguments);
    }
    let is_run_here = |reading: &&Reading| {
        let has_own_environment =
            reading.python_tools.contains("tox") || reading.python_tools.contains("nox");
        reading.kind() == Some(Kind::Test) && !has_own_environment
    };
    if readings.iter().any(is_run_here) {
        let named = |names: &str| {
            sources
                .iter()
                .find(|source| listed(names, &source.purpose()))
        };
        if selection.sources.is_empty() {
            selection
                .sources
                .extend(named("test tests testing").or(named("dev development")));
        }
        selection.sources.extend(
            sources
                .iter()
                .find(|source| source.name == "requirements.txt"),
        );
    }
    for tool in readings.iter().flat_map(|reading| &reading.python_tools) {
        let has_tool = |source: &&Source| source.provides(tool);
        let is_provided = mentions(always, tool)
            || selection.sources.iter().any(has_tool)
            || selection
                .packages
                .iter()
                .any(|package| mentions(package, tool));
        if is_provided {
            continue;
        }
        let offering = sources.iter().filter(has_tool);
        match offering
            .filter(|source| !names_any("doc docs min minimal", &source.name))
            .min_by_key(|source| source.requirements.len())
        {
            Some(source) => selection.sources.insert(source),
            None => selection.packages.insert((*tool).into()),
        };
    }
    selection
}

impl<'s> Selection<'s> {
    /// Takes what the arguments of an installer ask for.
    fn add_as_installed(&mut self, sources: &'s [Source], arguments: &[String]) {
        let line = arguments.join(" ");
        let in_brackets = pattern!(r"\.\[([^\]]*)\]")
            .captures(&line)
            .map(|found| found[1].to_owned());
        let extras = values_of("--extra --extras -E", arguments).join(",")
            + ","
            + &in_brackets.unwrap_or_default();
        let groups = values_of("--group --only-group --with -G", arguments).join(",");
        let files = values_of("-r --requirement", arguments).join(",");
        for source in sources {
            let (names, all) = match source.kind {
                SourceKind::Extra => (&extras, "--all-extras"),
                SourceKind::Group => (&groups, "--all-groups"),
                SourceKind::File => (&files, ""),
            };
            let is_named = names
                .split([',', ' '])
                .any(|name| name.trim_start_matches("./") == source.name);
            if is_named || any_listed(all, arguments) {
                self.sources.insert(source);
            }
        }
        let flags_with_values = "--extra --extras -E --group --only-group --no-group --with --without --only -G \
            -r --requirement -c --constraint -e -p --python --resolution --only-binary --no-binary --package \
            --upgrade-strategy --progress-bar --timeout --retries";
        self.add_packages(&operands(flags_with_values, arguments));
    }

    /// Takes the plain requirements, and leaves paths, addresses and those with conditions.
    fn add_packages(&mut self, packages: &[impl AsRef<str>]) {
        let requirement =
            pattern!(r"^([A-Za-z][A-Za-z0-9_-]*)(\[[a-z,]+\])?([<>=~!][<>=~!0-9.,*]*)?$");
        for package in packages.iter().map(AsRef::as_ref) {
            if requirement
                .captures(package)
                .is_some_and(|found| !listed(FOR_CI_ONLY, &found[1]))
            {
                self.packages.insert(package.into());
            }
        }
    }

    fn flags(&self, kind: SourceKind, flag: &str) -> String {
        let of_kind = self.sources.iter().filter(|source| source.kind == kind);
        of_kind
            .map(|source| format!("{flag}{}", quote(&source.name)))
            .collect()
    }
}

impl Source {
    /// `test` for `requirements-test.txt` and `requirements/test.txt`.
    fn purpose(&self) -> String {
        pattern!(r"requirements|\.txt$|[-_/.]")
            .replace_all(&self.name, "")
            .into_owned()
    }

    /// A plugin brings its host with it.
    fn provides(&self, tool: &str) -> bool {
        mentions(&self.requirements, tool)
            || (listed("pytest coverage", tool) && mentions(&self.requirements, "pytest-cov"))
            || (tool == "tox" && mentions(&self.requirements, "tox-uv"))
    }
}

/// The requirements of the environments in which tox and hatch would run the tests, and pytest's plugins.
fn of_test_environments(tree: &Tree<'_>, folder: &str, pyproject: &Value) -> Vec<String> {
    let tool = &pyproject["tool"];
    let tox = ini::parse(
        tool["tox"]["legacy_tox_ini"]
            .as_str()
            .unwrap_or(tree.text(folder, "tox.ini")),
    );
    let in_ini = tox.get("testenv").and_then(|section| section.get("deps"));
    let mut requirements: Vec<&str> = in_ini.into_iter().flat_map(|lines| lines.lines()).collect();
    let hatch = &tool["hatch"]["envs"];
    for list in [
        &tool["tox"]["env_run_base"]["deps"],
        &hatch["default"]["dependencies"],
        &hatch["test"]["dependencies"],
        &hatch["hatch-test"]["extra-dependencies"],
    ] {
        requirements.extend(
            list.as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str),
        );
    }
    // These plugins add settings and flags, without which pytest does not start.
    let plugin = pattern!("pytest-(asyncio|cov|django|timeout|xdist)");
    for file in ["pyproject.toml", "setup.py", "tox.ini"] {
        requirements.extend(
            plugin
                .find_iter(tree.text(folder, file))
                .map(|found| found.as_str()),
        );
    }
    requirements
        .iter()
        .map(|line| line.replace(' ', ""))
        .collect()
}

fn sources(tree: &Tree<'_>, folder: &str, pyproject: &Value) -> Vec<Source> {
    let mut sources = Vec::new();
    let mut add = |kind, name: &str, requirements| {
        sources.push(Source {
            kind,
            name: name.into(),
            requirements,
        });
    };
    let tables = [
        (SourceKind::Group, &pyproject["dependency-groups"]),
        (SourceKind::Group, &pyproject["tool"]["poetry"]["group"]),
        (
            SourceKind::Extra,
            &pyproject["project"]["optional-dependencies"],
        ),
        (SourceKind::Extra, &pyproject["tool"]["poetry"]["extras"]),
    ];
    for (kind, table) in tables {
        for (name, list) in table.as_object().into_iter().flatten() {
            let items = list.as_array().into_iter().flatten();
            let included =
                items.filter_map(|item| Some(table[item["include-group"].as_str()?].to_string()));
            add(kind, name, list.to_string() + &included.collect::<String>());
        }
    }
    let mut setup_cfg = ini::parse(tree.text(folder, "setup.cfg"));
    for (name, list) in setup_cfg
        .remove("options.extras_require")
        .unwrap_or_default()
    {
        add(SourceKind::Extra, &name, list);
    }
    let setup_py = tree.text(folder, "setup.py");
    if setup_py.contains("extras_require") {
        let extra = pattern!(r#"["']([a-z_-]+)["'] *: *(\[[^\]]*|[A-Za-z_]+)"#);
        for found in extra.captures_iter(setup_py) {
            add(SourceKind::Extra, &found[1], found[2].into());
        }
    }
    for file in requirements_files(tree, folder) {
        let text = tree.text(folder, file);
        let included = text
            .lines()
            .filter_map(|line| resolve(parent(file), line.strip_prefix("-r")?.trim()));
        let included: String = included.map(|other| tree.text(folder, &other)).collect();
        let all = format!("{text}\n{included}");
        add(
            SourceKind::File,
            file,
            pattern!("#.*").replace_all(&all, "").into_owned(),
        );
    }
    sources
}
