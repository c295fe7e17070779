import multiprocessing
import os
import sqlite3
import tempfile


def save(step):
    with tempfile.NamedTemporaryFile("w", delete=False) as draft:
        draft.write(f"step {step}\n")
    os.replace(draft.name, "results/final.csv")
    os.remove(os.path.expanduser("~/runs/latest/state"))


worker = multiprocessing.get_context("fork").Process(target=save, args=[3])
worker.start()
worker.join()
with sqlite3.connect(os.path.expanduser("~/runs/index.db")) as index:
    index.execute("create table runs (name, step)")
    index.execute("insert into runs values ('latest', ?)", [open("results/final.csv").read()])
    steps = dict(index.execute("select * from runs"))
os.remove(__file__)
print(steps["steps"])
