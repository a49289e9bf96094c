"""Every setting of the release is still read, from a file and from its variable."""

import json
import re
import tomllib
from pathlib import Path

from ..check import check, check_each, equal
from ..world import Json, World, write_files
from .versions import RELEASED, TODAY, released_text

SAMPLE = Path(__file__).with_suffix(".toml").read_text()
# One source may set the gate in only one of its two ways.
SAMPLES = {
    "test_command": re.sub(r"\[\[checks\]\]\n(.+\n)+", "", SAMPLE),
    "checks": re.sub(r"(?m)^test_command = .*\n", "", SAMPLE),
}


def settings_read_by(world: World, version: str) -> Json:
    # Its exit code is about the agents, which are not installed.
    report = json.loads(world.run(version, "doctor", "--json").stdout)
    equal([problem for problem in report["checks"] if problem["name"] == "settings"], [])
    return {setting["key"]: setting["value"] for setting in report["settings"]}


def assert_read_alike(world: World, keys: set[str]) -> None:
    released, today = settings_read_by(world, RELEASED), settings_read_by(world, TODAY)
    equal({key.partition(".")[0] for key in released}, keys)
    equal({key: (value, today.get(key)) for key, value in released.items() if today.get(key) != value}, {})


@check
def the_sample_has_every_released_key(world: World) -> None:
    source = released_text("src/config/**/*.rs") + released_text("src/engine/containment/*.rs")
    tables = re.findall(r"deny_unknown_fields\)\]\n.*struct \w+ \{\n((?:.*\n)*?)\}", source)
    keys = set(re.findall(r"^    (?:pub )?(\w+):", "".join(tables), re.MULTILINE))
    assert "test_command" in keys, "the release declares its settings in another way"
    equal(keys - set(re.findall(r'"(\w+)":', json.dumps(tomllib.loads(SAMPLE)))), set())


@check_each(SAMPLES)
def a_file_is_read_alike(world: World, gate: str) -> None:
    write_files(world.home, {".config/agent-loop/config.toml": SAMPLES[gate]})
    assert_read_alike(world, set(tomllib.loads(SAMPLES[gate])))


@check_each(SAMPLES)
def variables_are_read_alike(world: World, gate: str) -> None:
    settings = tomllib.loads(SAMPLES[gate])
    for key, value in settings.items():
        world.env[f"AGENT_LOOP_{key.upper()}"] = value if isinstance(value, str) else json.dumps(value)
    world.env["AGENT_LOOP_REVIEWERS"] = "codex,gemini"
    assert_read_alike(world, set(settings))
