"""Scripts model-server, and points the agents at it."""

import json

from ..world import Json, World, read_lines, write_files

# Each agent's own model. All three are of different vendors.
MODELS = {"opencode": "kimi-k2", "copilot": "gpt-4.1", "qwen": "qwen3-coder-plus"}
# A model that opencode also offers, and one whose name shows no vendor.
OTHER_MODELS = ["claude-sonnet-4-5", "house-model"]
# Each agent reviews once, and codes once.
PAIRS = ["opencode-reviews-qwen", "copilot-reviews-opencode", "qwen-reviews-copilot"]


def rule(agent: str, match: str | list[str], *steps: Json) -> Json:
    return {"provider": "chat", "model": MODELS[agent], "match": match, "steps": steps}


def write_tool(agent: str, path: str) -> Json:
    tools: dict[str, Json] = {
        "opencode": {"tool": "write", "input": {"filePath": path, "content": "x"}},
        "copilot": {"tool": "create", "input": {"path": path, "file_text": "x"}},
        "qwen": {"tool": "write_file", "input": {"file_path": path, "content": "x"}},
    }
    return tools[agent]


class Models:
    def __init__(self, world: World, rules: list[Json], opencode_settings: Json | None = None) -> None:
        script, self.log = world.root / "script.json", world.root / "requests.jsonl"
        script.write_text(json.dumps({"rules": rules}))
        port = world.serve("model-server", str(script), "--log", str(self.log), "--log-bodies")
        url = f"http://127.0.0.1:{port}/v1"
        world.env |= {
            "COPILOT_PROVIDER_BASE_URL": url,
            "COPILOT_MODEL": MODELS["copilot"],
            "COPILOT_OFFLINE": "true",
            "OPENAI_API_KEY": "dummy",
            "OPENAI_BASE_URL": url,
            "OPENAI_MODEL": MODELS["qwen"],
        }
        gateway = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": url, "apiKey": "dummy"},
            "models": {model: {"cost": {"input": 1, "output": 2}} for model in [MODELS["opencode"], *OTHER_MODELS]},
        }
        settings = {"provider": {"gateway": gateway}, "model": f"gateway/{MODELS['opencode']}"}
        write_files(world.home, {".config/opencode/opencode.json": json.dumps(settings | (opencode_settings or {}))})

    def requests(self, agent: str) -> list[Json]:
        requests = [request for request in read_lines(self.log) if request.get("model") == MODELS[agent]]
        # After a turn, qwen may get as far as asking its model what the user could type next.
        return [request for request in requests if "ONLY the suggestion" not in request["prompt"]]

    def tool_output(self, agent: str) -> str:
        return "".join(json.dumps(request["tool_output"]) for request in self.requests(agent))

    def were_sent(self, text: str) -> bool:
        return text in self.log.read_text()
