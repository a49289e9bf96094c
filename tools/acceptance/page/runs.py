"""A run that another command makes."""

from urllib.parse import urlsplit

from ..check import check, equal
from ..world import World
from .desk import Desk
from .seat import LONG_NAME

SEATS = ["--coder", "fixer", "--reviewer", "critic"]


def review(world: World) -> None:
    world.git("commit", "--quiet", "--all", "--message=Add add")
    world.agent_loop("review", *SEATS, "--review-only", exits=4)


@check
def by_keyboard_alone(world: World) -> None:
    desk = Desk(world)
    page, keys = desk.page, desk.page.keyboard
    desk.tab_to(desk.button("Copy agent-loop review"))
    keys.press("Enter")
    desk.sees("Copied")
    equal(page.evaluate("navigator.clipboard.readText()"), "agent-loop review")
    review(world)
    desk.sees("Changes needed")

    keys.type("/zebra")
    desk.sees("No run matches")
    keys.press("Control+a")
    keys.type("sums")
    row = page.get_by_role("link", name="sums")
    row.wait_for()
    keys.press("ArrowDown")
    keys.press("Enter")

    desk.tab_to(desk.button("Dismiss item-1"))
    keys.press("Enter")
    keys.type("It is meant to subtract")
    desk.tab_to(desk.button("Dismiss"))
    keys.press("Enter")
    desk.sees("Dismissed", "Findings")
    page.locator("dialog").wait_for(state="detached")
    assert desk.has_focus(page.locator(".finding summary")), "the finding inherits the focus of its button"
    equal([item["item_id"] for item in world.agent_loop("status")["dismissed_items"]], ["item-1"])

    page.go_back()
    assert desk.has_focus(row)
    equal(desk.errors, [])


@check
def at_phone_width(world: World) -> None:
    desk = Desk(world)
    desk.sees("No runs yet")
    desk.fits_a_phone()
    review(world)
    desk.sees("Changes needed")
    desk.fits_a_phone()
    desk.page.get_by_role("link", name="sums").click()
    desk.sees(LONG_NAME, "Findings")
    desk.fits_a_phone()
    desk.page.get_by_role("link", name="Reviewers").click()
    desk.page.get_by_role("rowheader", name="critic").wait_for()
    desk.fits_a_phone()
    equal(desk.errors, [])


@check
def a_lost_connection_is_shown_and_made_up_for(world: World) -> None:
    desk = Desk(world)
    desk.sees("No runs yet")
    desk.server.kill()
    desk.server.wait()
    desk.sees("The connection is lost")
    review(world)
    desk.serve(port=str(urlsplit(desk.url).port))
    desk.sees("Changes needed")
    equal(desk.page.get_by_role("alert").count(), 0)
