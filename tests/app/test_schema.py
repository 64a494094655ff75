"""schemathesis against the local server. LIMINA_FUZZ_EXAMPLES=50 makes it a long run."""

import os
import subprocess
import sys
from pathlib import Path

from tests.app.servers import TOKEN, Begun, serving_locally

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance,negative_data_rejection"
)
# Without real names, nearly every request would end at the 404.
CONFIG = """
[parameters]
"path.owner" = "local"
"path.name" = "repo"
"path.mission" = 1
"path.note" = "E001"
"path.finding" = "F001"
"""


def test_no_request_gets_a_server_error_or_an_answer_outside_the_schema(tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    examples = os.environ.get("LIMINA_FUZZ_EXAMPLES")
    effort = (
        ["-n", examples, "--phases", "coverage,fuzzing"] if examples else ["-n", "2", "--phases", "fuzzing"]
    )
    with serving_locally(tmp_path, LIMINA_API_TOKEN=TOKEN) as server:
        Begun(server.project, engine="external").experiment(11)
        command = [Path(sys.executable).parent / "schemathesis", "run", f"{server.url}/openapi.json", *effort]
        options = ["-H", f"Authorization: Bearer {TOKEN}", "--checks", CHECKS, "--seed", "1", "--no-shrink"]
        done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True, check=False)
    print(done.stdout[done.stdout.rfind("SUMMARY") :])
    assert done.returncode == 0, done.stdout + done.stderr
