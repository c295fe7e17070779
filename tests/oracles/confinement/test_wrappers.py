from contextlib import closing

from machines import as_a_user

from irreduce.core.oracle import Confinement, Containment
from irreduce.oracles.confinement.plan import Plan
from irreduce.oracles.confinement.wrappers import seatbelt_profile
from irreduce.oracles.host import Host


def test_without_namespaces_of_our_own_the_sandbox_is_bubblewraps(tmp_path):
    as_a_user(tmp_path)  # Skips where bubblewrap does not work.
    (allowed := tmp_path / "allowed").mkdir()
    plan = Plan(sandbox=True, overlays=False, writable=(str(allowed),))
    with closing(Host(Containment(sandbox=True), plan)) as host:
        script = f"touch own {allowed}/kept && echo went on; touch {tmp_path}/denied"
        ran = host.run(["sh", "-c", script], 60)
    assert (host.confinement, ran.output.splitlines()[0]) == (Confinement.DENIES, "went on")
    assert [path.name for path in tmp_path.rglob("*")] == ["allowed", "kept"]


def test_a_path_stays_one_string_in_the_profile_for_macos():
    assert seatbelt_profile(['/a") (é\\']).endswith(' (subpath "/a\\") (é\\\\"))')
