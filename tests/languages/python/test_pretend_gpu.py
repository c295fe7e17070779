import pytest
from pythons import need_packages
from support import irreduce

LAUNCH = """\
import torch, triton
import triton.language as tl
@triton.jit
def one(p):
    tl.store(p, 1.0)
x = torch.zeros(1, device="cuda")
one[(1,)](x)
"""
# Stands for a release of Triton whose launch needs more of its driver than ours has.
ANOTHER_TRITON = (
    "import triton\ntriton.compiler.CompiledKernel._init_handles = lambda self: [][0]\n"
)


def listed(tmp_path, text):
    need_packages("torch", "triton")
    (tmp_path / "a.py").write_text(text)
    return irreduce("a.py", "--gpu", "sm_80", "--list")


@pytest.mark.parametrize(
    ("last", "said"),
    [
        ("assert x.item() == 1", "No kernel was run"),
        ("if torch.cuda.device_count() < 2:\n    raise ValueError('no')", "only imitates one"),
        ("torch.cuda.get_device_properties(0).pci_bus_id", "do not fit"),
        ("one[1](x)", "the grid is 1"),
        ("x.to(1)", "invalid device ordinal"),
    ],
)
def test_what_the_pretend_gpu_causes_is_refused(last, said, tmp_path):
    done = listed(tmp_path, LAUNCH + last)
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr


def test_a_release_on_which_a_sound_launch_fails_is_refused(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(ANOTHER_TRITON)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    done = listed(tmp_path, LAUNCH)
    assert (done.returncode, "even an empty kernel" in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(
    ("text", "said"),
    [(LAUNCH + "{}['k']", "on a pretend GPU"), ("{}['k']\n" + LAUNCH, "before it needs a GPU")],
)
def test_a_failure_of_host_code_is_announced(text, said, tmp_path):
    done = listed(tmp_path, text)
    assert "KeyError" in done.stdout
    assert "does not come from compiling a kernel" in done.stderr
    assert said in done.stderr


def test_a_compilers_error_needs_no_such_word(tmp_path):
    done = listed(tmp_path, LAUNCH.replace("1.0", "tl.arange(0, 17)"))
    assert ("power of 2" in done.stdout, done.stderr) == (True, "")
