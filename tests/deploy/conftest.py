import pytest

from tests.support.installation import Installation
from tests.support.servers import execute


@pytest.fixture
def install(tmp_path):
    made = []

    def make(data, launch=execute, **settings):
        made.append(Installation(data, tmp_path, launch, **settings))
        return made[-1]

    yield make
    for process in (process for each in made for process in each.started):
        process.stop()
