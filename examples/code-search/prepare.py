"""Extracts the functions and their docstrings from the installed standard library, into `.data/`."""

import json
import sys
from pathlib import Path

HERE = Path(__file__).parent
DATA = HERE / ".data"
# run.py loads none of these, so their docstrings are not in the search's memory.
MODULES = """
    argparse ast base64 calendar cmd configparser csv difflib email/message email/utils filecmp fractions
    ftplib gettext gzip http/client http/server imaplib inspect logging logging/handlers mimetypes pkgutil
    platform poplib pprint queue sched secrets shlex shutil smtplib socket socketserver statistics subprocess
    tarfile tempfile textwrap threading timeit traceback unittest/case urllib/request uuid wave zipfile
"""


def functions_in(module):
    """Each function and method: its name, its source without the docstring, and the docstring."""
    import ast

    library = Path(ast.__file__).parent
    path = library / f"{module}.py"
    text = (path if path.exists() else library / module / "__init__.py").read_text(encoding="utf-8")
    lines = text.split("\n")
    scopes = [(module.replace("/", "."), ast.parse(text))]
    for prefix, scope in scopes:
        for node in scope.body:
            if isinstance(node, ast.ClassDef):
                scopes.append((f"{prefix}.{node.name}", node))
            elif isinstance(node, ast.FunctionDef):
                docstring = ast.get_docstring(node) or ""
                left_out = range(node.body[0].lineno, node.body[0].end_lineno + 1) if docstring else ()
                source = [lines[n - 1] for n in range(node.lineno, node.end_lineno + 1) if n not in left_out]
                yield f"{prefix}.{node.name}", "\n".join(source), docstring


def extract():
    functions, answers = {}, {}
    for module in MODULES.split():
        for name, source, docstring in functions_in(module):
            functions[name] = source
            first_sentence = " ".join(docstring.split("\n\n")[0].split()).split(". ")[0]
            if 4 <= len(first_sentence.split()) <= 30:
                answers.setdefault(first_sentence, []).append(name)
    return {"functions": functions, "docstrings": sorted(answers), "docstring-answers": answers}


def main():
    stamp, made_from = DATA / "stamp", sys.version + Path(__file__).read_text(encoding="utf-8")
    if stamp.exists() and stamp.read_text(encoding="utf-8") == made_from:
        return
    DATA.mkdir(exist_ok=True)
    for name, content in extract().items():
        (DATA / f"{name}.json").write_text(json.dumps(content))
    stamp.write_text(made_from, encoding="utf-8")


if __name__ == "__main__":
    main()
