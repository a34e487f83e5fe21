import pytest

from tests.bridge.fake_doubao import BridgeProcess


@pytest.fixture
def start_bridge(home, monkeypatch):
    """Start `dshv bridge ARGS`. The test's other commands discover it, unless `directory` is overridden."""
    bridges = []
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))

    def start(*args, directory=home, **options):
        bridges.append(BridgeProcess(directory, *args, **options))
        return bridges[-1]

    yield start
    for bridge in reversed(bridges):
        if not bridge.process.stdout.closed:
            bridge.stop()


@pytest.fixture
def image_path(draw_text, project):
    draw_text("Build 4821", project / "shot.png")
    return project / "shot.png"
