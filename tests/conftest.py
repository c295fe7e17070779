import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def private_folders(tmp_path_factory, tmp_path, monkeypatch):
    """No test sees another's files, or the user's saved runs."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.chdir(tmp_path)
