"""Starting and steering a flow. Manual mode stops it before the relay, which would need a pane."""

from .. import story
from ..check import check, equal, has
from ..world import Json, World
from .desk import TASK, Desk
from .seat import IMAGE, SCRIPT


def start(desk: Desk) -> None:
    desk.button("Start a flow").click()
    desk.page.get_by_role("radio", name=TASK).check()
    desk.page.get_by_role("combobox", name="Reviewer").fill("critic")
    desk.page.get_by_role("combobox", name="Mode", exact=True).select_option("manual")
    desk.submit("Start")
    desk.sees("Implementing")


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
    equal(page.locator("mark").inner_text().strip(), "return a - b")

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
    desk.button("Change the roles").click()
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
    desk.sees("Implementing")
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
