import pytest

from tests.support.installation import Installation


@pytest.fixture
def install(tmp_path):
    made = []

    def make(data, **settings):
        made.append(Installation(data, tmp_path, **settings))
        return made[-1]

    yield make
    for process in (process for each in made for process in each.started):
        process.stop()
