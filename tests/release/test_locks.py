"""Each kind of job installs a small lock, which must hold all that its code can import."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from limina.action.locks import INSTALLER

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
DISTRIBUTIONS = packages_distributions()
# Each of these modules is imported only after its lock is installed.
ENTRANCES = {
    "work": ["job.work"],
    "tuner": ["tuning.sampling"],
    "codex": ["engines.codex", "tools.server"],
    "claude-code": ["engines.claude_code", "tools.server"],
}
# Only a person's own machine sets a secret, or has a ChatGPT login. Both import inside a function.
NEVER_IN_A_JOB = {("limina.core.github.actions", "nacl"), ("limina.action.codex_login", "openai_codex")}


@pytest.fixture(scope="module")
def graph():
    rooms = PROJECT["tool"]["importlinter"]["root_packages"]
    return grimp.build_graph(
        *rooms, include_external_packages=True, exclude_type_checking_imports=True, cache_dir=None
    )


def pins(lock):
    return dict.fromkeys(
        re.findall(r"(?m)^([\w.-]+)==(\S+)", (ROOT / f"requirements/{lock}.lock").read_text())
    )


def libraries(graph, modules, beyond=()):
    """Each distribution that `modules` can import, inside functions too, with a module that does."""
    found, seen, waiting = {}, set(beyond), list(modules)
    while waiting:
        if (module := waiting.pop()) in seen or module == "limina":
            continue
        seen.add(module)
        waiting.append(module.rpartition(".")[0])
        for other in graph.find_modules_directly_imported_by(module):
            if other.startswith("limina."):
                waiting.append(other)
            elif other not in sys.stdlib_module_names and (module, other) not in NEVER_IN_A_JOB:
                found[canonicalize_name(DISTRIBUTIONS[other][0])] = module
    return found


@pytest.mark.parametrize("locks", ["sync", "work", "work tuner", "work codex", "work claude-code"])
def test_a_job_imports_nothing_outside_its_locks(graph, locks):
    entrances = {f"limina.action.{name}" for names in ENTRANCES.values() for name in names}
    entered = {f"limina.action.{name}" for lock in locks.split() for name in ENTRANCES.get(lock, [])}
    installed = {name for lock in locks.split() for name, _ in pins(lock)}

    used = libraries(graph, ["limina.action.job.__main__"], beyond=entrances - entered)

    assert {name: module for name, module in used.items() if name not in installed} == {}
    wanted = {name for name in PROJECT["dependency-groups"][locks.split()[-1]] if isinstance(name, str)}
    assert wanted - set(used) == set(), "The lock's group names a library that the job does not import."


def test_the_package_declares_all_that_it_imports(graph):
    project = PROJECT["project"]
    lines = [
        *project["dependencies"],
        *(line for extra in project["optional-dependencies"].values() for line in extra),
    ]
    required = {Requirement(line).name: Requirement(line).specifier for line in lines}

    used = libraries(graph, [module for module in graph.modules if module.startswith("limina.")])

    # These two are pinned by the package that they are a part of.
    assert set(used) - set(required) == {"pydantic-core", "openai-codex-cli-bin"}
    assert all(version in required[name] for name, version in pins("dev") if name in required)
    assert set(required) <= {name for name, _ in pins("dev")}, "Run `make lock`."


def test_jobs_get_the_versions_that_the_tests_ran_on():
    locks = [path.stem for path in (ROOT / "requirements").glob("*.lock")]
    assert {pin for lock in locks for pin in pins(lock)} == set(pins("dev"))


def install(script, lock, tools):
    env = os.environ | {"RUNNER_TOOL_CACHE": str(tools), "RUNNER_ENVIRONMENT": "github-hosted"}
    env["PATH"] = f"{Path(sys.base_prefix) / 'bin'}{os.pathsep}{env['PATH']}"
    return subprocess.run(["bash", script, lock], env=env, capture_output=True, text=True)


@pytest.mark.needs("flock")
def test_a_hosted_runner_installs_what_a_sync_needs_and_no_file_with_another_hash(tmp_path):
    script = tmp_path / INSTALLER.relative_to(ROOT)
    script.parent.mkdir(parents=True)
    shutil.copy(INSTALLER, script)
    shutil.copytree(ROOT / "requirements", tmp_path / "requirements")
    version = next(version for name, version in pins("work") if name == "tomlkit")
    (tmp_path / "requirements/forged.lock").write_text(f"tomlkit=={version} --hash=sha256:{'0' * 64}\n")

    installed, refused = (install(script, lock, tmp_path) for lock in ("sync", "forged"))

    assert installed.returncode == 0, installed.stderr
    python = installed.stdout.strip()
    source = os.pathsep.join(str(ROOT / room) for room in ("action", "core", "kb-schema"))
    subprocess.run(
        [python, "-P", "-c", "import limina.action.job.main"], env={"PYTHONPATH": source}, check=True
    )
    [installer] = tmp_path.glob("limina/*/lib/*/site-packages/pydantic-*/INSTALLER")
    assert installer.read_text().strip() == "uv" or not os.environ.get("CI"), installed.stderr
    assert refused.returncode and "DO NOT MATCH THE HASHES" in refused.stderr
    assert subprocess.run([python, "-c", "import tomlkit"], capture_output=True).returncode
