import glob
import os

sizes = {}
for pattern in ("../*/*.csv", "store/*", os.path.expanduser("~/drafts/*")):
    for path in glob.glob(pattern):
        os.truncate(path, 2)
        sizes[os.path.basename(path)] = os.path.getsize(path)
assert set(sizes.values()) == {2}
print(sizes["steps"])
