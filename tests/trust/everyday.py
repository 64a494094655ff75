"""One mission's story of blocked hosts, printed secrets and a changed variable, for any user to run."""

import base64
import os
import sys
from pathlib import Path
from urllib.parse import quote

from tests import tiny
from tests.repositories import git
from tests.scripted_model import Call, Say, ScriptedModel, Shell
from tests.terminal import Terminal, eventually
from tests.trust.hunt import written_since

SECRET = "Zq8/3k+Vw1=Lm9xT4bN7cRd2Ye5"
FORMS = [SECRET, quote(SECRET, safe=""), base64.b64encode(SECRET.encode()).decode(), SECRET.encode().hex()]
# Whole, encoded, in two writes, and on two lines.
BLURT = """\
echo "blurted $HF_TOKEN"
printf %s "$HF_TOKEN" | base64
printf "user:$HF_TOKEN" | base64 -w 20
python3 -IS -c 'import os, urllib.parse as u; print(u.quote(os.environ["HF_TOKEN"], safe=""))'
printf %s "${HF_TOKEN:0:13}"; sleep 0.05; echo "${HF_TOKEN:13}"
echo "$HF_TOKEN" | fold -w 14
"""
# It fails, and says too much, on the value 13.
SCORE = """\
if grep -q 13 value.toml; then bash blurt.sh; bash blurt.sh >&2; curl -s http://data.invalid; exit 3; fi
sed 's/value = /METRIC score=/' value.toml
"""


def main(folder, engine):
    seen = {}

    def before(request):
        seen["http"] = (yield Shell("curl -sS http://papers.invalid/a")).result
        seen["https"] = (yield Shell("wget https://papers.invalid/a")).result
        blurted = " ".join([(yield Shell("bash blurt.sh")).result, *FORMS])
        seen["tool"] = (yield Call("hypothesize", title=SECRET, statement=blurted, refuted_if=blurted)).result
        yield Shell(f"{tiny.set_value(13)} # {SECRET}")
        seen["error"] = (yield Call("experiment", hypothesis="H001", title="Thirteen")).result_json["reason"]
        yield Shell('echo "# $HF_TOKEN" >> value.toml')
        seen["patch"] = (yield Call("experiment", hypothesis="H001", title="Noted")).result_json["reason"]
        yield Say(blurted)
        seen["before"] = (yield Shell('echo "$FLAVOUR in ${BASH_VERSION:+bash}"')).result
        yield Shell("sleep 200")

    def after(request):
        seen["after"] = (yield Shell('echo "$FLAVOUR"')).result
        yield Call("checkpoint", then="ask", text=f"Is {SECRET} right?")

    with Terminal(Path(folder)) as terminal, ScriptedModel(before) as model:
        terminal.use_model(model)
        files = tiny.files(secrets="[HF_TOKEN]", network="[wiki.invalid]")
        terminal.create(files | {"blurt.sh": BLURT, "score.sh": SCORE}, engine)
        terminal.run("resource", "secret", "HF_TOKEN", "--from-stdin", stdin=SECRET)
        terminal.run("resource", "variable", "FLAVOUR", "lemon")
        run = terminal.spawn("run", 1)
        eventually(lambda: "before" in seen or run.poll() is not None)
        model.play(after)
        terminal.run("resource", "variable", "FLAVOUR", "mango")
        log = "".join(run.communicate(timeout=100))
        assert run.returncode == 0, log
        record = written_since(git(terminal.directory, "rev-parse", "HEAD"), terminal.directory)

    line = "network: [wiki.invalid, papers.invalid]"
    assert all(line in seen[where] for where in ("http", "https", "tool")), seen
    assert line in record and line in log
    assert "wiki.invalid, data.invalid]" in record and "data.invalid" in seen["error"]

    assert "blurted [redacted]" in seen["error"] and "secret" in seen["patch"], seen
    assert "blurted [redacted]" in record and "blurted [redacted]" in log
    shown = "".join((record + log + seen["error"]).replace("\\n", "").split())
    for form in [*FORMS, base64.b64encode(f"user:{SECRET}".encode()).decode()[8:]]:
        assert form[:12] not in shown and form[-12:] not in shown, form

    assert "lemon in bash" in seen["before"] and "mango" in seen["after"], seen
    print(f"All held for user {os.getuid()}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
