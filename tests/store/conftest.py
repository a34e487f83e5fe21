import pytest

from dsh_vision.store import Cache, Store


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def store(project, home):
    return Store()


@pytest.fixture
def cache(store, warnings):
    return Cache(store, warnings.append)
