"""A repository with the workflows of `init --github`, a release of the action, and act to run them on this machine."""

import hashlib
import json
import platform
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from ..github.hub import REPO, Hub
from ..install import TOOLS
from ..world import Json, World, write_files

ACTION_REPO = "tools/agent-loop"
BOT, APP = "github-actions[bot]", "sweeper[bot]"
# Each does nothing, but for the one that makes an app's token.
OTHER_ACTIONS = {
    "actions/cache@v4": "",
    "actions/checkout@v5": "",
    "actions/setup-node@v5": "",
    "actions/create-github-app-token@v2": "outputs:\n  token:\n    value: token-sweeper\n",
}
NO_STEPS = "runs:\n  using: composite\n  steps:\n    - shell: bash\n      run: 'true'\n"


class Runner:
    def __init__(self, world: World) -> None:
        self.world, self.hub = world, Hub(world)
        self.version = world.output("agent-loop", "--version").split()[1]
        self.action = f"{ACTION_REPO}@v{self.version}"
        for login in (BOT, APP, "bob"):
            self.hub.post("/users", login=login, permission="write")
        self.hub.post("/repos", name=ACTION_REPO)
        self.local_actions = {self.action: self.copy_action()}
        for name, outputs in OTHER_ACTIONS.items():
            folder = self.local_actions[name] = world.root / "actions" / name
            write_files(folder, {"action.yml": f"name: stand-in\n{outputs}{NO_STEPS}"})

        world.git("init", "--quiet", "--initial-branch", "main")
        world.git("remote", "add", "origin", f"http://github.localhost/{REPO}.git")
        world.agent_loop("init", "--github", "--action", self.action)
        world.git("add", "--all")
        world.git("commit", "--quiet", "--message", "Add the workflows")
        # From here on, agent-loop comes from the action, and its token from the workflow.
        self.binary = (world.root / "bin/agent-loop").resolve()
        (world.root / "bin/agent-loop").unlink()
        (world.home / ".config/gh/hosts.yml").unlink()

    def copy_action(self) -> Path:
        """The files that the action reads. act copies the whole folder for each job."""
        folder = self.world.root / "actions/agent-loop"
        for name in ("tools/action", "docs/samples"):
            shutil.copytree(TOOLS.parent / name, folder / name)
        for name in ("action.yml", "Cargo.toml", "SKILL.md"):
            shutil.copy(TOOLS.parent / name, folder)
        write_files(folder, {"src/main.rs": ""})
        return folder

    def write_program(self, path: Path, script: str) -> None:
        write_files(path.parent, {path.name: f"#!/bin/sh\n{script}\n"})
        path.chmod(0o755)

    def release(self) -> Path:
        """Packs and publishes a release as the release workflow does, and returns its archive."""
        launcher, folder = self.world.root / "launcher/agent-loop", self.world.root / "release"
        self.write_program(launcher, f'exec {self.binary} "$@"')
        target = f"{platform.machine()}-unknown-linux-musl"
        archive = Path(self.world.output(str(TOOLS.parent / ".ci/archive"), str(launcher), target, str(folder)).strip())
        write_files(folder, {"SHA256SUMS": f"{hashlib.sha256(archive.read_bytes()).hexdigest()}  {archive.name}\n"})
        files = [str(archive), str(folder / "SHA256SUMS")]
        self.hub.post(f"/repos/{ACTION_REPO}/releases", tag=f"v{self.version}", files=files)
        return archive

    def run(self, event: str, payload: Json, workflow: str, *, passes: bool = True) -> str:
        """Runs a workflow on a machine that has no state, and returns its log."""
        world = self.world
        shutil.rmtree(world.env["AGENT_LOOP_STATE_DIR"], ignore_errors=True)
        event_file = world.root / "event.json"
        event_file.write_text(json.dumps({"repository": {"full_name": REPO, "default_branch": "main"}} | payload))
        server = {
            "GITHUB_SERVER_URL": "http://github.localhost",
            "GITHUB_API_URL": "http://api.github.localhost",
            "GITHUB_GRAPHQL_URL": "http://api.github.localhost/graphql",
            "GH_HOST": "github.localhost",
            "http_proxy": self.hub.url,
        }
        secrets = {
            "GITHUB_TOKEN": "token-github-actions",
            "AGENT_LOOP_LEDGER_KEY": "a key",
            "AGENT_LOOP_APP_KEY": "a pem",
        }
        variables = {"AGENT_LOOP_TRUSTED_AUTHORS": f"{BOT},{APP}", "AGENT_LOOP_APP_ID": "1"}
        command = ["act", event, f"--eventpath={event_file}", f"--workflows=.github/workflows/{workflow}"]
        command += ["--platform=ubuntu-latest=-self-hosted", "--github-instance=github.localhost"]
        command += ["--action-offline-mode", "--no-cache-server", "--container-daemon-socket=-"]
        command += flags("env", server) + flags("secret", secrets) + flags("var", variables)
        command += flags("local-repository", self.local_actions)
        environment = world.env | {"ACT_DISABLE_VERSION_CHECK": "1"}
        done = subprocess.run(
            command, cwd=world.work, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        assert (done.returncode == 0) == passes, f"act exited with {done.returncode}:\n{done.stdout}"
        return done.stdout

    def pull_event(self, number: int = 1) -> Json:
        pull = self.hub.control("GET", f"/as/alice/repos/{REPO}/pulls/{number}")
        return {"action": "synchronize", "number": number, "pull_request": pull}

    def comment(self, user: str, body: str, number: int = 1) -> Json:
        """Posts a comment, and returns its event."""
        comment = self.hub.post(f"/repos/{REPO}/issues/{number}/comments", user=user, body=body)
        issue = self.hub.control("GET", f"/as/alice/repos/{REPO}/issues/{number}")
        return {"action": "created", "issue": issue, "comment": comment}

    def statuses(self, branch: str) -> dict[str, str]:
        combined = self.hub.control("GET", f"/as/alice/repos/{REPO}/commits/{self.hub.git('rev-parse', branch)}/status")
        return {status["context"]: status["state"] for status in combined["statuses"]}


def flags(name: str, values: Mapping[str, object]) -> list[str]:
    return [f"--{name}={key}={value}" for key, value in values.items()]
