import os
import stat

modes = {}
for top in (os.path.expanduser("~/drafts"), "results"):
    for folder, _, names in os.walk(top):
        for name in names:
            path = os.path.join(folder, name)
            os.chmod(path, stat.S_IRUSR)
            os.utime(path, (0, 0))
            modes[name] = stat.S_IMODE(os.stat(path).st_mode)
    os.chmod(top, 0o500)
print(modes["steps"])
