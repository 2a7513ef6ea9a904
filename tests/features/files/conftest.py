from contextlib import closing

import pytest

from tests.support.files import S3, Sftp, Store


@pytest.fixture(scope="session")
def s3():
    with closing(S3()) as server:
        yield server


@pytest.fixture
def sftp(tmp_path):
    with closing(Sftp(tmp_path)) as server:
        yield server


@pytest.fixture
def store(api):
    return Store(api)


@pytest.fixture(params=["disk", "s3"])
def any_store(api, request):
    if request.param == "disk":
        return Store(api)
    request.getfixturevalue("s3").connect(api)
    return Store(api, connection="bucket", prefix="team/a")
