"""A server that imports this, after the frameworks, runs only their front ends."""

import sys

from ..frameworks.registry import FRAMEWORKS

for framework in FRAMEWORKS:
    if framework.skip_back_end and framework.preload[0] in sys.modules:
        framework.skip_back_end()
