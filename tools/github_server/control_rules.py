"""Control routes that seed rulesets."""

from .control import CONTROL, build
from .errors import ApiError
from .model import by_id
from .rulesets import Rule, Ruleset, parse_parameters
from .web import Call, Response, reply

ENFORCEMENTS = ("active", "evaluate", "disabled")


@CONTROL.on("POST /repos/{repo}/rulesets")
def create_ruleset(call: Call) -> Response:
    parsed = [(build(parse_parameters, rule), rule["type"]) for rule in call.arg("rules", list)]
    name, enforcement = call.arg("name", str, "Rules"), call.arg("enforcement", str, "active")
    if enforcement not in ENFORCEMENTS:
        raise ApiError(400, f"enforcement must be one of {ENFORCEMENTS}")
    bypass = [call.hub.ensure_user(login) for login in call.arg("bypass", list, [])]
    ruleset = Ruleset(call.repo, name, enforcement, call.arg("branches", list, ["~DEFAULT_BRANCH"]), bypass)
    ruleset.rules = [Rule(ruleset, kind, parameters) for parameters, kind in parsed]
    call.repo.rulesets.append(ruleset)
    return reply({"id": ruleset.id, "name": name}, 201)


@CONTROL.on("DELETE /repos/{repo}/rulesets/{id}")
def delete_ruleset(call: Call) -> Response:
    call.repo.rulesets.remove(ruleset := by_id(Ruleset, call.id, call.repo))
    ruleset.forget()
    return Response(204)
