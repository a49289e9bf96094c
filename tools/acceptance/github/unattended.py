"""Two watchers on one repository, and the script of action.yml."""

import json
import subprocess
import time
from collections import Counter
from pathlib import Path
from urllib.request import Request, urlopen

from .. import story
from ..check import check, equal, has
from ..install import TOOLS
from ..world import World, read_lines
from .hub import REPO, Hub, with_pull

PULLS, JOBS = 50, 2
WATCH = ["watch", "--repo", REPO, "--label", "go", "--once", "--jobs", str(JOBS)]


@check
def two_watchers_review_each_of_50_pulls_once(world: World) -> None:
    hub = Hub(world)
    for number in range(1, PULLS + 1):
        hub.open_pull(head=f"change-{number}", labels=["go"], files={story.FILE: f"{story.FIXED}# {number}\n"})

    def watcher(name: str) -> subprocess.Popen[bytes]:
        variables = world.env | {"AGENT_LOOP_STATE_DIR": str(world.root / name), "AGENT_LOOP_LEASE_DURATION": "15"}
        return subprocess.Popen(["agent-loop", *WATCH], cwd=world.work, env=variables)

    doomed, survivor = watcher("doomed"), watcher("survivor")
    while len(hub.calls()) < PULLS // 3 and doomed.poll() is None:
        time.sleep(0.05)
    doomed.kill()
    equal((doomed.wait(), survivor.wait()), (-9, 0))
    # What the dead one held is taken over once its leases have run out.
    while unreviewed(hub):
        equal(watcher("survivor").wait(), 0)
        time.sleep(1)

    equal({len(comments(hub, number)) for number in range(1, PULLS + 1)}, {1})
    calls = Counter(call["source"] for call in read_lines(hub.calls_file))
    equal(len(calls), PULLS)
    assert calls.total() <= PULLS + JOBS, f"{calls.total()} reviews"

    equal(watcher("survivor").wait(), 0)
    before = hub.counters()["requests"]
    equal(watcher("survivor").wait(), 0)
    has(hub.counters(), requests=before + 1)


def comments(hub: Hub, number: int) -> list[object]:
    return list(hub.control("GET", f"/repos/{REPO}/issues/{number}")["comments"])


def unreviewed(hub: Hub) -> bool:
    return not all(comments(hub, number) for number in range(1, PULLS + 1))


@check
def a_label_counts_only_from_a_writer(world: World) -> None:
    hub = Hub(world)
    for number, permission in enumerate(["triage", "write"], start=1):
        hub.open_pull(head=permission)
        token = hub.post("/users", login=f"may-{permission}", permission=permission)["token"]
        url = f"{hub.url}/repos/{REPO}/issues/{number}/labels"
        urlopen(Request(url, b'["go"]', {"Authorization": f"Bearer {token}"}), timeout=60).close()

    targets = world.agent_loop("watch", "--repo", REPO, "--label", "go", "--list")["targets"]

    equal([target["number"] for target in targets], [2])


@check
def the_action_reports_what_the_samples_read(world: World) -> None:
    hub, outputs = with_pull(world), world.root / "outputs"
    world.env |= {"GITHUB_ACTIONS": "true", "GITHUB_OUTPUT": str(outputs), "RUNNER_TEMP": str(world.root)}

    def step(args: str, passing: str, exits: int) -> dict[str, str]:
        outputs.write_text("")
        world.env |= {"ARGS": args, "PASSING_CODES": passing}
        equal(world.run(str(TOOLS / "action/run.sh")).returncode, exits)
        return dict(line.split("=", 1) for line in outputs.read_text().splitlines())

    verify = f"verify --repo {REPO}\n--pr 1"
    has(step(verify, "0", exits=4), exit_code="4", head_sha=hub.git("rev-parse", "feature"))
    review = step(f"pr 1 --repo {REPO} --review-only --instructions 'no $(touch ran) here'", "0 4 5", exits=0)
    has(review, exit_code="4", state="blocking", pr="1")
    has(json.loads(Path(review["result_file"]).read_text()), stop_reason="review_only")
    assert not (world.work / "ran").exists()
    has(step(f"pr 1 --repo {REPO}", "0", exits=0), ready_to_merge="true")
    has(step(verify, "0 4", exits=0), exit_code="0", head_sha=hub.git("rev-parse", "feature"))
