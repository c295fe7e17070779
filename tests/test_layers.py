import ast
from pathlib import Path

import irreduce

ROOT = Path(irreduce.__file__).parent
MAY_IMPORT = {
    "core": set(),
    "engine": {"core"},
    "oracles": {"core"},
    "failures": {"core"},
    "llvm": {"core"},
    "source": {"core"},
    "report": {"core"},
}


def test_imports_point_one_way():
    wrong = []
    for package, allowed in MAY_IMPORT.items():
        for path in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                parts = (node.module or "").split(".") if isinstance(node, ast.ImportFrom) else [""]
                if parts[0] == "irreduce" and (parts[1:] or ["?"])[0] not in {package, *allowed}:
                    wrong.append(f"{path.relative_to(ROOT)} imports {node.module}")
    assert wrong == []
