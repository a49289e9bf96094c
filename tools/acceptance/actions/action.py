"""How the action gets its binary."""

from ..check import check, equal
from ..github.hub import REPO
from ..world import World, write_files
from .runner import Runner


def with_workflow(world: World, inputs: str = "") -> Runner:
    runner = Runner(world)
    runner.hub.open_pull()
    workflow = f"""
on: push
jobs:
  one:
    runs-on: ubuntu-latest
    steps:
      - id: verify
        uses: {runner.action}
        with: {{args: verify --pr 1 --repo {REPO}, passing-codes: 4, {inputs}}}
      - run: echo "the state is ${{{{ steps.verify.outputs.state }}}}"
"""
    write_files(world.work, {".github/workflows/one.yml": workflow})
    # A build takes minutes and the network, so these only note that they were asked.
    log = world.root / "programs"
    for name in ("rustup", "npm"):
        runner.write_program(world.root / "bin" / name, f'echo {name} "$@" >>{log}')
    install = f'mkdir -p "$7/bin" && ln -s {runner.binary} "$7/bin/agent-loop"'
    runner.write_program(world.root / "bin/cargo", f'echo cargo "$2" >>{log} && {install}')
    log.touch()
    return runner


def programs_run(world: World) -> list[str]:
    return [line.split()[0] for line in (world.root / "programs").read_text().splitlines()]


@check
def a_release_is_downloaded_and_nothing_is_built(world: World) -> None:
    runner = with_workflow(world, "agents: codex@1.2.3")
    runner.release()

    assert "the state is incomplete" in runner.run("push", {}, "one.yml")

    equal(programs_run(world), ["npm"])
    assert "@openai/codex@1.2.3" in (world.root / "programs").read_text()


@check
def a_wrong_sum_fails_the_step(world: World) -> None:
    runner = with_workflow(world)
    archive = runner.release()
    archive.write_bytes(archive.read_bytes() + b"\0")

    assert "does not have the sum" in runner.run("push", {}, "one.yml", passes=False)

    equal((programs_run(world), runner.hub.counters()["requests"]), ([], 0))


@check
def with_no_release_the_source_is_built(world: World) -> None:
    runner = with_workflow(world)

    assert "the state is incomplete" in runner.run("push", {}, "one.yml")

    equal(programs_run(world), ["rustup", "cargo"])
