"""A repository with the planted bug, a server, and a browser on its page."""

import json
import re
import subprocess
import sys
import uuid
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal

from .. import story
from ..check import equal
from ..install import TOOLS, locate
from ..world import Json, World, write_files
from .seat import SCRIPT

if TYPE_CHECKING:
    from playwright.sync_api import Locator, Page

TASK = "Add a function that adds"
PHONE_WIDTH = 375
MOST_TABS = 40
SCHEMES: list[Literal["dark", "light"]] = ["dark", "light"]


def open_browser(world: World) -> "Page":
    # The runner imports this file before Playwright is installed. Its program, on the PATH, says where it went.
    sys.path.insert(0, str(locate("playwright").resolve().parents[1]))
    from playwright.sync_api import sync_playwright

    browser = world.enter_context(sync_playwright()).chromium.launch(executable_path=locate("chromium"))
    page = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
    page.set_default_timeout(30_000)
    return page


class Desk:
    def __init__(self, world: World) -> None:
        self.world = world
        world.env["TMUX_TMPDIR"] = str(world.root)
        seat = json.dumps(["env", f"PYTHONPATH={TOOLS}", sys.executable, "-Bm", "acceptance.page.seat"])
        agents = "".join(f"[agents.{name}]\ncommand = {seat}\n" for name in ("fixer", "critic"))
        write_files(world.home, {".config/agent-loop/config.toml": agents})

        world.git("init", "--quiet", "--initial-branch=main")
        write_files(world.work, {story.FILE: story.BASE})
        world.git("add", ".")
        world.git("commit", "--quiet", "--message=Add double")
        world.git("switch", "--quiet", "--create", "sums")
        write_files(world.work, {story.FILE: f"{story.BUGGY}# {SCRIPT}\n"})

        self.session = str(uuid.uuid4())
        folder = world.home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(world.work))
        folder.mkdir(parents=True)
        self.transcript = folder / f"{self.session}.jsonl"
        self.record("user", {"content": TASK})

        self.url = self.serve(port="0")
        self.page = open_browser(world)
        # Chromium reports each breach of the content security policy on the console too.
        self.errors: list[str] = []
        self.page.on("console", lambda message: self.errors.append(message.text) if message.type == "error" else None)
        self.page.on("pageerror", lambda error: self.errors.append(error.message))
        world.callback(lambda: print(self.errors, self.page.locator("body").inner_text(), sep="\n"))
        self.page.goto(self.url)

    def serve(self, port: str) -> str:
        command = ["agent-loop", "serve", "--port", port]
        self.server = subprocess.Popen(command, cwd=self.world.home, env=self.world.env, stdout=subprocess.PIPE)
        assert self.server.stdout is not None
        url = self.server.stdout.readline().decode().strip()
        assert url, "the server did not start"
        return url

    def record(self, role: str, message: Json) -> None:
        """Appends to the transcript, as claude would."""
        about = {"sessionId": self.session, "cwd": str(self.world.work), "timestamp": datetime.now(UTC).isoformat()}
        with self.transcript.open("a") as file:
            print(json.dumps({"type": role, "message": {"role": role, **message}, **about}), file=file)

    def end_turn(self, text: str) -> None:
        self.record("assistant", {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"})

    def button(self, name: str) -> "Locator":
        return self.page.get_by_role("button", name=name, exact=True)

    def submit(self, verb: str) -> None:
        self.button(verb).click()
        self.page.get_by_role("dialog").wait_for(state="detached")

    def sees(self, text: str, region: str = "") -> None:
        within = self.page.get_by_role("region", name=region) if region else self.page.locator("body")
        within.get_by_text(text).first.wait_for()

    def has_status(self, label: str) -> None:
        self.page.locator(".heading").get_by_text(label, exact=True).wait_for()

    def picture(self, name: str) -> None:
        """Leaves screenshots in the check's folder, for a person to look at. The view must fit a phone too."""
        wide = self.page.viewport_size
        assert wide is not None
        for scheme in SCHEMES:
            self.page.emulate_media(color_scheme=scheme)
            self.page.screenshot(path=self.world.root / f"{name}-{scheme}.png", full_page=True, caret="initial")
        self.fits_a_phone()
        self.page.screenshot(path=self.world.root / f"{name}-phone.png", full_page=True, caret="initial")
        self.page.set_viewport_size(wide)

    def has_focus(self, target: "Locator") -> bool:
        return bool(target.evaluate("element => element.matches(':focus-visible')"))

    def tab_to(self, target: "Locator") -> None:
        for _ in range(MOST_TABS):
            if self.has_focus(target):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"the Tab key does not reach {target}")

    def fits_a_phone(self) -> None:
        self.page.set_viewport_size({"width": PHONE_WIDTH, "height": 700})
        too_wide = "all => all.filter(it => it.scrollWidth > it.clientWidth).map(it => it.tagName)"
        equal(self.page.locator("html, dialog, dialog .fields").evaluate_all(too_wide), [])
