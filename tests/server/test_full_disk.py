import tempfile

import pytest


def test_upload_spool_failure_returns_507(client):
    resource = pytest.importorskip("resource")
    original_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    temporary_root = tempfile.gettempdir()
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, original_limits[1]))
    try:
        response = client.post("/api/table", files={"file": ("a.csv", b"name\nOslo\n" * 200_000)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)
    assert response.status_code == 507
    assert temporary_root in response.text and "TMPDIR" in response.text
