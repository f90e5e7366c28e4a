import subprocess
import sys

from namelink.kb.store import Store
from namelink.kb.weights import read_weights
from namelink.linker.custom.features import Feature
from namelink.linker.custom.model import CUSTOM_MODEL, FEATURE_NAMES, WEIGHTS_PATH

PROGRAM = """\
import namelink, sys
(link,) = namelink.Linker(sys.argv[1]).link("Zorblatt Labs")
print(link.url, *sys.modules)
"""


def test_every_feature_has_stored_weight():
    expected = {f"custom_model/weights/{name}" for name in FEATURE_NAMES}
    assert set(read_weights(WEIGHTS_PATH)) == expected


def test_index_has_stored_weights_in_feature_order():
    stored_weights, weights = read_weights(WEIGHTS_PATH), Store().load_index(CUSTOM_MODEL).weights
    expected = [
        stored_weights[f"custom_model/weights/{feature.name.lower()}"] for feature in Feature
    ]
    assert weights.tolist() == [weight.item() for weight in expected]


def test_linking_custom_entities_imports_neither_pyarrow_nor_duckdb(run, tmp_path):
    (tmp_path / "entities.csv").write_text("name,url\nZorblatt Labs,https://own.example/zl\n")
    run("add", tmp_path / "entities.csv", "--out", tmp_path / "kb")
    command = [sys.executable, "-c", PROGRAM, tmp_path / "kb"]
    subprocess.run(command, check=True, capture_output=True)  # derives any missing index
    url, *modules = subprocess.check_output(command, text=True).split()
    assert url == "https://own.example/zl"
    assert not {"pyarrow", "duckdb"} & set(modules)
