"""What a fine-grained personal access token may not do, whatever its owner may."""

from .errors import ApiError
from .model import Entity, Repo
from .model_ci import CheckRun, Run, Status, Suite, Workflow
from .web import Call

# Checks is missing, because GitHub does not offer it for these tokens.
GRANTABLE = ("actions", "statuses", "administration")
BY_PATH_PART = {
    "actions": "actions",
    "check-runs": "checks",
    "check-suites": "checks",
    "status": "statuses",
    "statuses": "statuses",
}
BY_ENTITY = {CheckRun: "checks", Suite: "checks", Status: "statuses", Run: "actions", Workflow: "actions"}


def forbidden() -> ApiError:
    return ApiError(403, "Resource not accessible by personal access token")


def granted(call: Call, permission: str, write: bool = False) -> bool:
    """A control request acts as the person, not as the token."""
    grants = call.actor.fine_grained
    if grants is None or call.control:
        return True
    return grants.get(permission) == "write" if write else permission in grants


def may_read(call: Call, repo: Repo, permission: str) -> bool:
    return not repo.private or granted(call, permission)


def may_see(call: Call, entity: Entity) -> bool:
    if isinstance(entity, CheckRun | Suite | Status | Run | Workflow):
        return may_read(call, entity.repo, BY_ENTITY[type(entity)])
    return True


def check_route(call: Call, signature: str) -> None:
    for permission in filter(None, map(BY_PATH_PART.get, signature.split("/"))):
        repo, reading = call.repo, call.request.method == "GET"
        if not (may_read(call, repo, permission) if reading else granted(call, permission, write=True)):
            raise forbidden()
