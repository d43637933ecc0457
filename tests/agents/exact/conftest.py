import pytest


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """A cache with no tables. Compiled kernels stay where they were."""
    from oware_agents._solver.tables import cache as tables

    monkeypatch.setattr(tables, "cache_folder", lambda: tmp_path)
    return tmp_path / "tables"
