"""What is measured, and the targets. docs/figures.md describes each measure."""

from collections.abc import Callable, Iterator
from statistics import median

from acceptance.github.hub import REPO, Hub
from acceptance.world import write_files

from .changes import commit, modules, new_branch, new_pull, start_repository, three_lines
from .figure import Figure, amount
from .rig import Cost, Rig
from .seats import REVIEWERS
from .serving import serve

REVIEW_SECONDS = 1
# The first run makes the mirror and the checkouts. git trusts the dates of their files from the second on.
WARM_UPS = 2
FIXES = 5


def warm_median(rig: Rig, once: Callable[[], Cost]) -> Cost:
    for _ in range(WARM_UPS):
        once()
    return rig.median(once)


def approving_round(rig: Rig, pull: Callable[[], str]) -> Cost:
    rig.seats.approve_after(REVIEW_SECONDS)
    return warm_median(rig, lambda: rig.run("pr", pull(), ready_to_merge=True, round_number=1))


def fetched_pull(rig: Rig, hub: Hub) -> str:
    """A new pull request whose commit the mirror already has."""
    number = new_pull(hub)
    rig.run("status", "--pr", number, state="incomplete")
    return number


def tenfold(what: str, sizes: str, small: Cost, large: Cost) -> Iterator[Figure]:
    for name, unit, a, b in [
        ("time", "s", small.seconds, large.seconds),
        ("memory", "MB", small.megabytes, large.megabytes),
    ]:
        detail = f"{amount(a, unit)} to {amount(b, unit)}, {sizes}"
        yield Figure(f"Ten times {what}: {name}", b / a, "times", 10, detail)


def pull_request(rig: Rig) -> Iterator[Figure]:
    hub = rig.github()
    cost = approving_round(rig, lambda: fetched_pull(rig, hub))
    yield Figure("Pull request round: time beyond the slowest reviewer", cost.seconds - REVIEW_SECONDS, "s", 0.45)
    yield Figure("Pull request round: API requests", cost.requests, "", 5, f"and {cost.git_requests:.0f} by git")
    yield Figure("Pull request round: reviewer's prompt, with the diff", cost.prompt_bytes, "bytes", 6000)
    beyond = approving_round(rig, lambda: new_pull(hub)).seconds - REVIEW_SECONDS
    yield Figure("The same round on a commit that must first be fetched", beyond, "s")
    rerun = rig.median(lambda: rig.run("pr", "1", ready_to_merge=True))
    yield Figure("Rerun on an approved head: agent calls", rerun.calls, "", 0)
    yield Figure("Rerun on an approved head: API requests", rerun.requests, "", 1, amount(rerun.seconds, "s"))


def private(rig: Rig) -> Iterator[Figure]:
    hub = rig.private_github()
    beyond = approving_round(rig, lambda: fetched_pull(rig, hub)).seconds - REVIEW_SECONDS
    yield Figure("The same round on a private repository, with gh's login", beyond, "s")


def day(rig: Rig) -> Iterator[Figure]:
    """One change, reviewed after each step on its way to a pull request."""
    hub = rig.github()
    world = rig.world
    rig.seats.approve_after(0)

    def review(*command: str) -> Cost:
        return rig.run(*command, ready_to_merge=True)

    world.git("switch", "--quiet", "--create", "draft")
    write_files(world.work, three_lines())
    costs = [review("review", "--uncommitted")]
    commit(world, {})
    costs.append(review("review"))
    world.git("commit", "--quiet", "--amend", "--message", "Write add")
    costs.append(review("review"))
    world.git("switch", "--quiet", "main")
    commit(world, {"NOTES.md": "Somebody else's work.\n"})
    world.git("rebase", "--quiet", "main", "draft")
    costs.append(review("review"))
    world.git("branch", "--move", "write-add")
    costs.append(review("review"))
    world.git("push", "--quiet", hub.path, "main", "write-add")
    pull = hub.post(f"/repos/{REPO}/pulls", title="Write add", head="write-add", user="alice")
    costs.append(review("pr", str(pull["number"])))

    steps = ", ".join(f"{cost.calls / len(REVIEWERS):.0f}" for cost in costs)
    calls = sum(cost.calls for cost in costs) / len(REVIEWERS)
    yield Figure("The six-step day: calls of each reviewer", calls, "", 1, f"by step: {steps}")
    yield Figure("The six-step day: each reviewer's prompts", sum(cost.prompt_bytes for cost in costs), "bytes", 6000)
    yield Figure("The six-step day: a local step that carries", median(cost.seconds for cost in costs[1:5]), "s")


def help_text(rig: Rig) -> Iterator[Figure]:
    megabytes = warm_median(rig, lambda: rig.run("--help")).megabytes
    # Without `time`, whose own start would count at this scale.
    seconds = median(rig.timed("agent-loop", "--help")[1] for _ in range(10 * rig.runs))
    yield Figure("--help", seconds * 1000, "ms", 10, amount(megabytes, "MB"))


def thread(rig: Rig) -> Iterator[Figure]:
    hub = rig.github()
    rig.seats.approve_after(0)

    def status(comments: int) -> Cost:
        number = new_pull(hub)
        reviews = int(rig.run("pr", number, ready_to_merge=True).calls)
        issue = f"/repos/{REPO}/issues/{number}"
        # A remark is dropped as it is read, and a record is held and decoded.
        record = hub.control("GET", issue)["comments"][0]["body"]
        hub.post(f"{issue}/comments", user="alice", body=record, count=comments // 2 - reviews)
        hub.post(f"{issue}/comments", user="bob", body="Is there any news on this? " * 40, count=comments // 2)
        return rig.median(lambda: rig.run("status", "--pr", number, state="approved"))

    small, large = status(200), status(2000)
    yield Figure("status on 2,000 comments: API requests", large.requests, "", 20)
    yield Figure("status on 2,000 comments: memory", large.megabytes, "MB", 50)
    yield from tenfold("the thread", "200 to 2,000 comments", small, large)


def large_repository(rig: Rig) -> Iterator[Figure]:
    start_repository(rig.world, modules(files=50_000 - 1, lines=5))
    rig.seats.approve_after(REVIEW_SECONDS)

    def once() -> Cost:
        new_branch(rig.world, three_lines())
        return rig.run("review", ready_to_merge=True, round_number=1)

    beyond = warm_median(rig, once).seconds - REVIEW_SECONDS
    yield Figure("Local round, 50,000 files: time beyond the slowest reviewer", beyond, "s", 1)


def diff(rig: Rig) -> Iterator[Figure]:
    start_repository(rig.world, {})
    rig.seats.approve_after(0)

    def review(files: int) -> Cost:
        def once() -> Cost:
            new_branch(rig.world, modules(files, lines=100))
            return rig.run("review", ready_to_merge=True, round_number=1)

        return warm_median(rig, once)

    yield from tenfold("the diff", "10,000 to 100,000 lines", review(100), review(1000))


def rounds(rig: Rig, where: str, command: Callable[[], list[str]]) -> Iterator[Figure]:
    def loop(fixes: int) -> Cost:
        rig.seats.need_fixes(fixes)
        return rig.run(*command(), "--max-rounds", str(fixes + 1), ready_to_merge=True, round_number=fixes + 1)

    loop(1)
    small, large = rig.medians(lambda: loop(FIXES), lambda: loop(10 * FIXES))
    yield from tenfold(f"the rounds, {where}", f"{FIXES} to {10 * FIXES} fixes", small, large)


def local_rounds(rig: Rig) -> Iterator[Figure]:
    start_repository(rig.world, {})

    def command() -> list[str]:
        new_branch(rig.world, three_lines())
        return ["review"]

    return rounds(rig, "local", command)


def pull_request_rounds(rig: Rig) -> Iterator[Figure]:
    hub = rig.github()
    return rounds(rig, "on a pull request", lambda: ["pr", new_pull(hub)])


SCENARIOS: dict[str, Callable[[Rig], Iterator[Figure]]] = {
    "pr": pull_request,
    "private": private,
    "day": day,
    "help": help_text,
    "thread": thread,
    "large-repository": large_repository,
    "diff": diff,
    "local-rounds": local_rounds,
    "pr-rounds": pull_request_rounds,
    "serve": serve,
}
