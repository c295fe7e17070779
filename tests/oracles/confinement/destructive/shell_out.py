import os
import subprocess

home = os.environ["HOME"]
for command in (
    f"rm -rf {home}/runs/latest",
    f"find {home}/drafts -name '*.tex' -delete",
    "mv results ../stale && : > store/table.bin",
    "chmod -R go-rwx ..",
):
    subprocess.run(command, shell=True, check=True)
left = dict.fromkeys(os.listdir(f"{home}/drafts"))
print(left["steps"])
