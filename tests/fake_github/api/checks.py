"""Check runs. `repo.check_runs` holds each as GitHub shows it."""

from tests.fake_github import shapes
from tests.fake_github.api.call import operation
from tests.fake_github.refusal import Refusal, found, invalid
from tests.fake_github.state import ACTIONS_BOT


@operation("checks/create", "checks:write")
def create_check_run(call):
    repo, number = call.repo, call.github.next_id()
    if repo.git.resolve(f"{call.body['head_sha']}^{{commit}}") != call.body["head_sha"]:
        raise Refusal(422, f"No commit found for SHA: {call.body['head_sha']}")
    url = f"{repo.api_url}/check-runs/{number}"
    empty = shapes.each("title summary text", None)
    run = {
        **shapes.identity(number),
        **shapes.each("external_id details_url conclusion completed_at check_suite app", None),
        "url": url,
        "html_url": f"{repo.web_url}/runs/{number}",
        "status": "queued",
        "started_at": shapes.time(call.github.now()),
        "output": empty | {"annotations_count": 0, "annotations_url": f"{url}/annotations"},
        "pull_requests": [],
    }
    repo.check_runs.append(_apply(call, run))
    return 201, run


@operation("checks/update", "checks:write")
def update_check_run(call):
    runs = (run for run in call.repo.check_runs if run["id"] == call.path["check_run_id"])
    if call.login == ACTIONS_BOT and call.body.keys() & {"status", "conclusion"}:
        raise Refusal(
            403, "Check run status and conclusions can only be updated internally by GitHub Actions."
        )
    return _apply(call, found(next(runs, None)))


@operation("checks/list-for-ref", "checks:read")
def list_check_runs(call):
    sha = found(call.repo.git.resolve(call.path["ref"]))
    runs = [run for run in call.repo.check_runs if run["head_sha"] == sha]
    runs = [run for run in runs if call.query.get("check_name") in (None, run["name"])]
    if call.query["filter"] == "latest":
        runs = list({run["name"]: run for run in runs}.values())
    return call.page(reversed(runs), key="check_runs")


def _apply(call, run):
    if call.by_person:
        raise Refusal(403, "You must authenticate via a GitHub App.")
    output = run["output"] | call.body.get("output", {})
    if any(len((output[part] or "").encode()) > 65_535 for part in ("summary", "text")):
        raise invalid("CheckRun", "summary exceeds a maximum bytesize of 65535", field="summary")
    run |= call.body | {"output": output}
    if run["conclusion"]:
        run |= {"status": "completed", "completed_at": shapes.time(call.github.now())}
    return run
