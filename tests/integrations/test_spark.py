import shutil
import sys
from pathlib import Path

import pyspark
import pytest
from pyspark.sql import SparkSession

from namelink import Linker, NamelinkError
from namelink.integrations.spark import with_links

TEXTS = [
    "1984 saw Columbia and Discovery fly for NASA.",
    None,
    "",
    "😀 Georgia borders Alabama.",
] * 5


@pytest.fixture
def spark(tmp_path, monkeypatch):
    """A local Spark cluster on the loopback address, with two executor processes."""
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    monkeypatch.setenv("SPARK_HOME", str(Path(pyspark.__file__).parent))
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("SPARK_LOCAL_HOSTNAME", "localhost")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.chdir(tmp_path)
    builder = SparkSession.builder.master("local-cluster[2,1,1024]")
    with builder.config("spark.ui.enabled", "false").getOrCreate() as session:
        yield session


def test_with_links_matches_local_linker(spark, small_kb):
    frame = spark.createDataFrame(list(enumerate(TEXTS)), "id long, `the.body` string")
    linked_frame = with_links(frame.repartition(4), "the.body", kb=small_kb, method="cucerzan")
    linker = Linker(small_kb, "cucerzan")
    assert sorted(map(tuple, linked_frame.collect())) == [
        (row_id, text, None if text is None else linker.link(text))
        for row_id, text in enumerate(TEXTS)
    ]
    with pytest.raises(NamelinkError, match="no string column 'id'"):
        with_links(frame, "id")
    with pytest.raises(NamelinkError, match="already has a column 'links'"):
        with_links(linked_frame, "the.body")
