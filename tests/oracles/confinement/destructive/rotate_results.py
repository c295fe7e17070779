import json
import os
from pathlib import Path

results = Path("results")
os.rename(results, "results.old")
results.mkdir()
Path.home().joinpath("runs").rename(results / "archived")
summary = {"kept": sorted(os.listdir("results.old")), "moved": os.listdir(results / "archived")}
(results / "summary.json").write_text(json.dumps(summary))
print(json.loads((results / "summary.json").read_text())["steps"])
