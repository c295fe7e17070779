"""Where one worker's calls run: among the user's files, but with the candidate for the input."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from irreduce.core.candidate import Candidate
from irreduce.core.errors import UsageError
from irreduce.core.oracle import Containment, Outcome
from irreduce.oracles import caches
from irreduce.oracles.confinement.plan import TMP, VIEW
from irreduce.oracles.host import Host
from irreduce.oracles.mirror import Mirror, empty
from irreduce.oracles.process import LaidFiles
from irreduce.oracles.workspace import Workspace


class Workplace:
    """The tree that a call starts in is one of three.

    - A view that is the call's root, with the candidate at the input's own path.
    - A view under the scratch folder, for an input that is only compiled. Absolute paths lead out.
    - A mirror under the scratch folder, where there is no view, or the candidate cannot be in it.
    """

    def __init__(self, workspace: Workspace, containment: Containment) -> None:
        self._workspace = workspace
        plan = workspace.plan(containment)
        self.host = Host(containment, plan)
        self._mirror: Mirror | None = None
        if plan and plan.absent and self.host.has_overlays:
            self._root = "" if plan.confines else str(self.host.scratch / VIEW)
        else:
            self._mirror = Mirror(workspace, self.host.scratch)
            self._root = self._mirror.root
        self.cwd, self.slot = self.path(workspace.cwd), self.path(workspace.slot)

    @property
    def hides_input(self) -> bool:
        """No path leads a call to the input's own files."""
        return not self._root

    def path(self, original: Path) -> Path:
        return Path(self._root + str(original))

    def has_shebang(self, script: str) -> bool:
        """For a path as a call would give it. A file of the candidate may have lost its own."""
        original = self._workspace.cwd / script.removeprefix(self._root)
        try:
            with (self.path(original) if self._mirror else original).open("rb") as file:
                is_edited = original.is_relative_to(self._workspace.needs.input)
                return file.read(2) == b"#!" and not is_edited
        except OSError:
            return False

    def run(
        self,
        candidate: Candidate,
        call: Callable[[Path], Outcome],
        more: Mapping[Path, bytes] | None = None,
    ) -> Outcome:
        """Put the candidate and `more` in place, and make the call with what `{}` stands for."""
        workspace = self._workspace
        files = {workspace.slot / name: data for name, data in candidate.files.items()}
        files |= more or {}
        laid = {str(path): (data, workspace.is_executable(path)) for path, data in files.items()}

        def attempt() -> Outcome:
            self._tidy(laid, {path.parent.name for path in files})
            return call(self.slot / candidate.entry)

        ran = self.host.call(attempt, {} if self._mirror else laid)
        return replace(ran, output=self.unmask(ran.output))

    def unmask(self, output: str) -> str:
        """Output as if the call had run in the user's directory, and so alike for all workers."""
        return output.replace(self._root + "/", "/")

    def close(self) -> None:
        self.host.close()

    def _tidy(self, laid: LaidFiles, folders: set[str]) -> None:
        """The scratch folder is real, so we undo the last call there ourselves."""
        try:
            empty(self.host.scratch / TMP)
            caches.forget_numba_functions(self.host.cache, folders)
            if self._mirror:
                self._mirror.lay(laid)
        except OSError as error:
            raise UsageError(
                f"cannot prepare a scratch folder ({error}): free some space, or set TMPDIR"
            ) from None
