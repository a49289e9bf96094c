"""A running `agent-loop serve`, and its API."""

import json
import subprocess
import urllib.request

from .world import Json, World


class Server:
    def __init__(self, world: World) -> None:
        self.world = world
        command = ["agent-loop", "serve", "--port", "0"]
        self.process = world.enter_context(subprocess.Popen(command, env=world.env, stdout=subprocess.PIPE, text=True))
        world.callback(self.process.kill)
        assert self.process.stdout is not None
        self.url = self.process.stdout.readline().strip()

    def ask(self, method: str, route: str, body: Json | None = None) -> Json:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/api/{route}", data, {"Content-Type": "application/json"})
        request.method = method
        with urllib.request.urlopen(request) as response:
            answer: Json = json.load(response)
        return answer
