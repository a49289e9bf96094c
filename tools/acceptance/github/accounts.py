"""Whose records count."""

from ..check import check, equal, has
from ..world import World
from .hub import COMMENTS, with_pull


@check
def another_writer_may_dismiss_an_item(world: World) -> None:
    hub = with_pull(world)
    hub.step("pr-round")

    hub.log_in("bob")
    hub.step("decide", "--dismiss", "item-1", "--reason", "It is meant to subtract.", "--trusted-author", "alice")
    equal(hub.authors(), ["alice", "bob"])

    hub.log_in("alice")
    result = hub.step("status")
    has(result, blocking_items=[])
    equal([item["item_id"] for item in result["dismissed_items"]], ["item-1"])

    # The same comment stops counting once its author may no longer write.
    hub.post("/users", login="bob", permission="read")
    has(hub.step("status"), state="blocking", dismissed_items=[])


@check
def a_deleted_account_is_read_and_not_believed(world: World) -> None:
    hub = with_pull(world)
    hub.log_in("bob")
    hub.step("pr-round")
    hub.post(COMMENTS, user="bob", body="I am leaving.")
    hub.log_in("alice")
    has(hub.step("status", "--trusted-author", "bob"), state="blocking")

    hub.control("DELETE", "/users/bob")

    has(hub.step("status", "--trusted-author", "bob"), completed_reviewers=[], blocking_items=[])
    has(hub.loop(), state="approved")


@check
def an_app_believes_its_own_records(world: World) -> None:
    hub = with_pull(world)
    hub.log_in("x[bot]")

    hub.assert_fixed_and_approved(hub.loop())
    equal(hub.authors(), ["x[bot]"] * 4)
    has(hub.step("verify"), ready_to_merge=True)

    hub.log_in("alice")
    has(hub.step("verify", "--trusted-author", "x", exits=4), ready_to_merge=False)
    has(hub.step("verify", "--trusted-author", "x[bot]"), ready_to_merge=True)
