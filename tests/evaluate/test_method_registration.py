import json
import subprocess
import sys

EXTRA_METHODS_SCRIPT = """
from namelink.ranking import registry

registry._REGISTRY |= dict.fromkeys(("eighth", "ninth"), registry._REGISTRY["baseline"])
registry.METHODS = tuple(registry._REGISTRY)

from namelink.cli.main import main

main("evaluate gold.jsonl --method eighth --method ninth --report report.html".split())
"""


def test_report_includes_newly_registered_methods(starter, tmp_path):
    gold = {"id": 1, "text": "Armenia", "links": [{"start": 0, "end": 7, "title": "Armenia"}]}
    (tmp_path / "gold.jsonl").write_text(json.dumps(gold))
    subprocess.run([sys.executable, "-c", EXTRA_METHODS_SCRIPT], cwd=tmp_path, check=True)
    assert "<title>ninth: 100.0</title>" in (tmp_path / "report.html").read_text("utf-8")
