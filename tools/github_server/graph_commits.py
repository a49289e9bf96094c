"""GraphQL: commits, with the suites and the rollup of their checks."""

from collections import Counter

from . import checks, tokens
from .graph_connection import Connection
from .model import Repo, iso
from .model_ci import Suite
from .web import Call, Json


class CommitNode:
    typename = "Commit"

    def __init__(self, call: Call, repo: Repo, sha: str) -> None:
        self._call, self._repo = call, repo
        self.id, self.oid, self.abbreviated_oid = f"C_{sha}", sha, sha[:7]
        self.url = f"{call.web}/{repo.full_name}/commit/{sha}"

    def message(self) -> str:
        return self._repo.git.commit(self.oid).message

    def message_headline(self) -> str:
        return self.message().partition("\n")[0]

    def message_body(self) -> str:
        return self.message().partition("\n")[2].strip()

    def committed_date(self) -> str | None:
        return iso(self._repo.git.commit(self.oid).time)

    authored_date = committed_date

    def author(self) -> Json:
        commit = self._repo.git.commit(self.oid)
        user = self._call.hub.users.get(commit.author.lower())
        return {"name": commit.author, "email": commit.email, "user": None if user and user.bot else user}

    def authors(self) -> list[Json]:
        return [self.author()]

    def check_suites(self, filter_by: Json | None = None) -> list[Suite]:
        if self._call.hub.settings.forbid_suite_list and not self._may_read("checks"):
            raise tokens.forbidden()
        filters = filter_by or {}
        return checks.suites(self._repo, self.oid, filters.get("appId"), filters.get("checkName"))

    def _may_read(self, permission: str) -> bool:
        return tokens.may_read(self._call, self._repo, permission)

    def status_check_rollup(self) -> Json | None:
        runs, statuses = checks.evaluated_checks(self._repo, self.oid), checks.latest_statuses(self._repo, self.oid)
        if not runs and not statuses:
            return None
        if not self._may_read("checks") and not self._may_read("statuses"):
            raise tokens.forbidden()

        def tally(states: list[str]) -> list[Json]:
            return [{"state": state.upper(), "count": count} for state, count in Counter(states).items()]

        def contexts() -> Connection:
            return Connection(
                [*runs, *statuses],
                check_run_count=len(runs),
                check_run_counts_by_state=tally([run.conclusion or run.status for run in runs]),
                status_context_count=len(statuses),
                status_context_counts_by_state=tally([status.state for status in statuses]),
            )

        state = checks.combine({result.state for result in checks.results(self._repo, self.oid)})
        return {"id": f"SCR_{self.oid}", "state": state.upper(), "commit": self, "contexts": contexts}
