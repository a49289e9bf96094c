"""Every route of the release's `serve` still answers, with the keys that it had."""

import re
from urllib.request import urlopen

from ..check import check, equal
from ..real_clis.repository import plant_bug
from ..world import Json, World
from .agents import Agents
from .flow_server import FlowServer
from .flows import PRESET
from .implementer import Implementer
from .shapes import Stops, assert_no_key_is_lost
from .versions import released_text


def every_route(world: World) -> Stops:
    plant_bug(world)
    implementer = Implementer(world, Agents(world))
    server, names, asked = FlowServer(world), {"from=N": "from=0"}, {"GET /api/events"}

    def ask(route: str, body: Json | None = None) -> tuple[str, Json]:
        print(route)
        asked.add(route)
        method, path = route.split(" /api/")
        return route, server.ask(method, re.sub("|".join(names), lambda name: names[name[0]], path), body)

    with urlopen(server.url) as page:
        assert b"<title>" in page.read()
    yield ask("PUT /api/presets", {"presets": [PRESET]})
    route, spawned = ask("POST /api/spawn", {"engine": "claude", "cwd": str(world.work), "prompt": "Write add"})
    yield route, spawned
    start = {"implementerPath": spawned["path"], "preset": "Mine", "baseRef": "main", "mode": "auto", "roundLimit": 3}
    route, started = ask("POST /api/flows", start)
    yield route, started
    flow = started["flow"]
    names |= {"ID": flow["id"], "NAME": flow["run"]}
    implementer.wait_to_hear("kickoff")
    implementer.say(flow, "REVIEW_READY: add is new")
    server.wait_for("fixing")

    for route in ("flows", "conversations", "runs", "runs/NAME", "runs/NAME/output?from=N", "stats"):
        yield ask(f"GET /api/{route}")
    yield "flow list", world.agent_loop("flow", "list")
    # The event is taken before the decision, after which the result depends on how far the flow has got.
    with server.events() as events:
        yield "flow set-mode", world.agent_loop("flow", "set-mode", flow["id"], "manual")
        yield "GET /api/events", next(run for run in events if run["flow"]["mode"] == "manual")
    yield ask("POST /api/runs/NAME/decide", {"revise": "Name the arguments."})
    yield ask("PATCH /api/flows/ID", {"action": "close"})

    equal(set(re.findall(r"^\| `([A-Z]+ /api/[^`]*)`", released_text("docs/serve.md"), re.MULTILINE)), asked)


@check
def no_route_or_key_is_lost(world: World) -> None:
    assert_no_key_is_lost(world, every_route)
