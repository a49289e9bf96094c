"""Starting and steering a flow. Manual mode stops it before the relay, which needs a pane."""

from .. import story
from ..check import check, equal, has
from ..upgrade.agents import REVIEW_1, REVIEW_2, Agents
from ..upgrade.implementer import Implementer
from ..upgrade.seat import HANGING
from ..world import Json, World, write_files
from .desk import TASK, Desk
from .seat import IMAGE, SCRIPT

# With no pane, nobody can tell the implementer about the flow.
UNTOLD = "Not yet told"


def start(desk: Desk) -> None:
    desk.button("Start a flow").click()
    desk.page.get_by_role("radio", name=TASK).check()
    desk.page.get_by_role("combobox", name="Reviewer").fill("critic")
    desk.page.get_by_role("combobox", name="Mode", exact=True).select_option("manual")
    desk.submit("Start")
    desk.sees(UNTOLD)


def listed(desk: Desk) -> Json:
    flows: Json = desk.page.request.get(f"{desk.url.rstrip('/')}/api/flows").json()
    return flows


@check
def from_the_dialog_to_a_decision(world: World) -> None:
    desk = Desk(world)
    page = desk.page
    desk.sees("No runs yet")
    page.evaluate("window.wasNotReloaded = true")
    start(desk)

    desk.end_turn("It is written.\nREVIEW_READY: add is new")
    desk.sees("add is new", "Timeline")
    desk.button("Start the review").click()
    desk.sees("Ready to relay")
    desk.sees("critic", "Output")
    equal(page.locator(".finding mark").inner_text().strip(), "return a - b")

    desk.sees(f"{story.TITLE} {IMAGE}", "Findings")
    desk.sees(f"{story.DETAIL} {SCRIPT}", "Findings")
    desk.sees(f"# {SCRIPT}", "Findings")
    desk.sees(IMAGE, "Timeline")
    desk.button("Dismiss item-1").click()
    page.get_by_role("textbox").fill("It is meant to subtract")
    equal(page.locator("main script, main img, dialog script, dialog img").count(), 0)
    desk.submit("Dismiss")
    desk.sees("Dismissed", "Findings")
    desk.sees("It is meant to subtract", "Findings")

    equal(page.evaluate("[window.wasRun, window.wasNotReloaded]"), [None, True])
    equal(desk.errors, [])


@check
def an_update_keeps_focus_and_typed_text(world: World) -> None:
    desk = Desk(world)
    page = desk.page
    start(desk)
    desk.button("With a note…").click()
    page.keyboard.type("Look at ")
    desk.end_turn("REVIEW_READY:")
    desk.sees("Ready to review")
    page.keyboard.type("the sign")
    equal(page.get_by_role("textbox").input_value(), "Look at the sign")

    page.keyboard.press("Escape")
    desk.button("With a note…").click()
    equal(page.get_by_role("textbox").input_value(), "Look at the sign")
    page.keyboard.press("Control+Enter")
    page.get_by_role("dialog").wait_for(state="detached")
    desk.tab_to(desk.button("Pause"))
    desk.sees("Ready to relay")
    desk.sees("Look at the sign", "Timeline")
    assert desk.has_focus(desk.button("Pause"))
    equal(desk.errors, [])


@check
def settings_and_presets(world: World) -> None:
    desk = Desk(world)
    page = desk.page
    desk.button("Presets").click()
    desk.button("Add a preset").click()
    page.keyboard.type("Mine")
    page.get_by_role("combobox", name="Reviewer").last.fill("fixer")
    desk.fits_a_phone()
    desk.submit("Save")
    has(listed(desk)["presets"][-1], name="Mine")

    start(desk)
    desk.button("Change the reviewer").click()
    page.get_by_role("combobox", name="Preset").select_option("Mine")
    desk.submit("Save")
    desk.sees("fixer", "Flow")
    desk.button("Change the round limit").click()
    page.get_by_role("spinbutton").fill("0")
    desk.submit("Save")
    desk.button("Change to auto mode").click()
    desk.button("Change to manual mode").wait_for()
    desk.button("Pause").click()
    desk.button("Resume").click()
    desk.sees(UNTOLD)
    desk.fits_a_phone()
    desk.button("Close…").click()
    desk.submit("Close the flow")
    has(listed(desk)["flows"][0], state="closed", mode="auto", roundLimit=0)
    equal(desk.errors, [])


@check
def a_refusal_leaves_the_dialog_as_it_was(world: World) -> None:
    desk = Desk(world)
    desk.button("Start a flow").click()
    choice = desk.page.get_by_role("radio", name=TASK)
    choice.check()
    desk.page.get_by_role("combobox", name="Reviewer").fill("critic")
    desk.transcript.unlink()
    desk.button("Start").click()
    desk.page.get_by_role("dialog").get_by_role("alert").get_by_text("transcript").wait_for()
    assert choice.is_checked()
    desk.fits_a_phone()


@check
def every_way_on(world: World) -> None:
    desk = Desk(world)
    agents = Agents(world, settings="")
    desk.button("Start your first flow").click()
    desk.button("Refresh").click()
    desk.submit("Cancel")
    start(desk)

    agents.plan(REVIEW_1, "hang")
    desk.button("Review now").click()
    desk.button("Start the review").click()
    desk.sees(HANGING, "Output")
    desk.button("Cancel the review").click()
    desk.button("Retry the round").click()
    desk.sees("Ready to relay")
    desk.sees("You tried it again", "Timeline")
    desk.button("Send to the implementer").click()
    desk.sees("The implementer cannot be told")
    equal(desk.errors, [])


@check
def a_new_implementer_hears_each_time_that_the_flow_goes_on(world: World) -> None:
    desk = Desk(world)
    page = desk.page
    agents = Agents(world, settings="")
    implementer = Implementer(world, agents)
    desk.button("Start a flow").click()
    page.get_by_role("radio", name="New conversation").check()
    page.get_by_role("combobox", name="Folder").fill("~/../work")
    page.get_by_role("textbox", name="Task").fill(TASK)
    page.get_by_role("combobox", name="Preset").select_option("Fable → Codex xhigh")
    page.get_by_role("combobox", name="Reviewer").fill("critik")
    desk.button("Start").click()
    page.get_by_role("dialog").get_by_role("alert").get_by_text("critik").wait_for()
    equal(world.run("tmux", "list-panes", "-a").stdout, "")
    page.get_by_role("combobox", name="Reviewer").fill("critic")
    desk.submit("Start")
    implementer.wait_to_hear("kickoff")

    agents.plan(REVIEW_1, "note")
    desk.button("Review now").click()
    desk.button("Another round").click()
    implementer.wait_to_hear("kickoff")

    write_files(world.work, {story.FILE: story.FIXED})
    agents.plan(REVIEW_2, "hang")
    desk.button("Review now").click()
    desk.button("Cancel the review").click()
    desk.button("Allow more rounds…").click()
    desk.submit("Allow")
    implementer.wait_to_hear("kickoff")
    desk.has_status("Implementing")
    desk.picture("flow")


@check
def an_older_tab_keeps_the_presets_of_a_newer_one(world: World) -> None:
    desk = Desk(world)
    before = listed(desk)["presets"]
    desk.button("Presets").click()
    desk.button(f"Remove {before[0]['name']}").click()
    theirs = before[0] | {"name": "Theirs"}
    assert desk.page.request.put(f"{desk.url.rstrip('/')}/api/presets", data={"presets": [*before, theirs]}).ok
    desk.submit("Save")
    equal(listed(desk)["presets"], [*before[1:], theirs])
