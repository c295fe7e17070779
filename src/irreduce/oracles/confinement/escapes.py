"""Links that lead a relative path out of a call's private tree, and how each is closed.

They are found only when a write is about to follow one, so a directory may be of any size.
"""

import errno
import os
import shutil
import stat

from irreduce.oracles.confinement.seccomp import Write

MIRRORED_BYTES = 512 << 20
# A linked folder with more entries is opened in the mirror only to be written to.
ENTERED_ENTRIES = 10_000


def close_in_view(link: str, target: str, root: str) -> str:
    """The view holds the target too. Returns the link's new target."""
    os.unlink(link)
    os.symlink(root + target, link)
    return root + target


def close_in_mirror(link: str, real: str, write: Write) -> bool:
    """Replace a file's link with a copy, and a folder's with a folder of links, if it matters."""
    if os.path.isdir(real):
        names = os.listdir(real)
        if write.kind == "enter" and len(names) > ENTERED_ENTRIES:
            return False
        os.unlink(link)
        os.mkdir(link)
        for name in names:
            os.symlink(f"{real}/{name}", f"{link}/{name}")
    elif write.kind == "enter" or (os.path.exists(real) and not os.path.isfile(real)):
        return False
    elif not os.path.exists(real):
        os.unlink(link)
    elif write.kind == "open" and write.flags & os.O_TRUNC:
        os.unlink(link)
        os.mknod(link, stat.S_IMODE(os.stat(real).st_mode))
    elif os.path.getsize(real) > MIRRORED_BYTES:
        raise OSError(errno.EFBIG, real)
    else:
        os.unlink(link)
        shutil.copy2(real, link)
    return True
