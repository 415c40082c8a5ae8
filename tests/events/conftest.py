import pytest

from tests.events.registry_server import RegistryServer


@pytest.fixture
def registry():
    server = RegistryServer()
    yield server
    server.stop()
