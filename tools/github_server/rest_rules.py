"""REST: the rules and the classic protection of a branch."""

from . import rulesets, shapes
from .errors import ApiError, NotModelled
from .web import REST, Call, Json, Response, reply


def rule_shape(call: Call, rule: rulesets.Rule) -> Json:
    return {
        "type": rule.type,
        **({"parameters": rulesets.as_json(rule.parameters)} if rule.parameters else {}),
        "ruleset_source_type": "Repository",
        "ruleset_source": rule.ruleset.repo.full_name,
        "ruleset_id": rule.ruleset.id,
    }


@REST.on("GET /repos/{repo}/rules/branches/{ref}")
def list_rules(call: Call) -> Response:
    if call.repo.private and call.repo.free_plan:
        raise ApiError(403, "Upgrade to GitHub Pro or make this repository public to enable this feature.")
    return call.page(rulesets.active_rules(call.repo, call.params["ref"]), rule_shape)


@REST.on("GET /repos/{repo}/branches/{ref}")
def get_branch(call: Call) -> Response:
    repo, name = call.repo, call.params["ref"]
    sha = repo.git.branch(name)
    if sha is None and "/protection" in name:
        raise NotModelled(f"GET {call.path}", status=404)
    if sha is None:
        raise ApiError(404, "Branch not found")
    classic, url = repo.protection_of(name), f"{shapes.repo_url(call, repo)}/branches/{name}"
    required = {
        "enforcement_level": "everyone" if classic.checks else "off",
        "contexts": classic.checks,
        "checks": [{"context": context, "app_id": None} for context in classic.checks],
    }
    return reply(
        {
            "name": name,
            "commit": shapes.commit(call, repo.git.commit(sha)),
            "_links": {"self": url, "html": f"{call.web}/{repo.full_name}/tree/{name}"},
            # A ruleset makes a branch protected, yet adds nothing to `protection`.
            "protected": classic.enabled or bool(rulesets.active_rules(repo, name)),
            "protection": {"enabled": classic.enabled, "required_status_checks": required},
            "protection_url": f"{url}/protection",
        }
    )
