"""A Compiler Explorer link. It holds the whole session, so making it uploads nothing."""

import base64
import json
import re
import shlex
from collections.abc import Sequence

from irreduce.core.language import Link
from irreduce.oracles.tools import name_of
from irreduce.report.script import PLUGIN

GODBOLT, ENZYME = "https://godbolt.org", "https://enzyme.mit.edu/explorer"
# Servers reject much longer addresses.
LONGEST_URL = 8000
RELEASES = {
    **{major: f"{major}00" for major in range(7, 17)},
    17: "1701",
    **{major: f"{major}10" for major in range(18, 23)},
}
"""How a compiler's id ends, by LLVM's major version. Newer ones get trunk."""
OLDEST_WITH_ENZYME = 15
SUPPLIED = re.compile(r"\{\}|--?(?:disable-output|o=.*|(?:passes=)?enzyme)")


def link(module: str, words: Sequence[str], major: int | None) -> Link | None:
    """For a plain `opt` or `llc` command, with no plugin but Enzyme."""
    tool, plugins = name_of(words[0]), list(filter(PLUGIN.fullmatch, words))
    if tool not in ("opt", "llc"):
        return None
    if not plugins:
        release = RELEASES.get(major or 0)
        site, compiler = GODBOLT, tool + (release or "-assertions-trunk")
        title = f"Compiler Explorer ({tool} {major if release else 'trunk'})"
    elif tool == "opt" and major and all("Enzyme" in plugin for plugin in plugins):
        major = max(major, OLDEST_WITH_ENZYME)
        site, compiler = ENZYME, f"opt{major}-enzyme-main"
        title = f"Enzyme's Compiler Explorer (opt {major})"
    else:
        return None
    options = _options(words[1:])
    if "/" in options:  # The site does not have the user's files.
        return None
    compilers = [{"id": compiler, "options": options}]
    state = {"sessions": [{"id": 1, "language": "llvm", "source": module, "compilers": compilers}]}
    encoded = base64.urlsafe_b64encode(json.dumps(state, separators=(",", ":")).encode()).decode()
    url = f"{site}/clientstate/{encoded}"
    return Link(title, url) if len(url) <= LONGEST_URL else None


def _options(arguments: Sequence[str]) -> str:
    """Without the input, the output and Enzyme, which the site supplies."""
    kept, words = [], iter(arguments)
    for word in words:
        if re.fullmatch(r"--?(?:o|load|load-pass-plugin)", word):
            next(words, None)
        elif not SUPPLIED.fullmatch(word) and not PLUGIN.fullmatch(word):
            kept.append(word)
    return shlex.join(kept)
