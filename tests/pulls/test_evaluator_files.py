import pytest

from limina.action.lab.evaluator_files import evaluator_changes
from limina.core.code import Code
from limina.core.git import Git
from limina.kb.mission import parse_mission
from tests import tiny
from tests.repositories import commit, make_repository

FILES = {
    "score.py": "import search\nfrom metrics import ndcg\nopen('data/' + name)\n",
    "metrics.py": "import rounding\n",
    "search.py": "import server\n",
}
CHANGED = ["README.md", "answers/key", "data/new.csv", "limina-reports/mission-1.md", "requirements.txt"]
CHANGED += ["rounding.py", "search.py", "server.py"]


@pytest.mark.parametrize(
    ("measure", "also"),
    [("python ./score.py --all", []), ("make bench", ["server.py"]), ("pytest score.py", ["server.py"])],
)
def test_what_the_commands_may_read_is_the_evaluator(tmp_path, measure, also):
    code = Code(Git(make_repository(tmp_path, FILES) / ".git"))
    commit(tmp_path, dict.fromkeys(CHANGED, "changed\n"))
    text = tiny.mission_text(
        measure=measure, editable="search.py", hidden="answers", setup="pip install -r requirements.txt"
    )

    found = evaluator_changes(code, parse_mission(text, "MISSION.md").settings, "HEAD~", "HEAD")

    assert found == ["answers/key", "data/new.csv", "requirements.txt", "rounding.py", *also]
