import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from lxml import html
from scipy.stats import binomtest
from smallwiki import PAGES

from namelink import Linker
from namelink.cli.main import main
from namelink.evaluate.error_analysis import find_mention_errors
from namelink.evaluate.gold import TitleResolver, build_gold_set
from namelink.evaluate.metrics import compute_calibration_error, compute_confidence_auc
from namelink.evaluate.predictions import SpanPrediction
from namelink.labelled import LabelledDocument, LabelledName

SHUTTLE_TEXT = "Columbia and Discovery flew for NASA."
DOCUMENTS = [
    (SHUTTLE_TEXT, {"Columbia": "Space Shuttle Columbia", "Discovery": "Space Shuttle Discovery"}),
    ("Texas and Travis come from Glasgow.", {"Texas": "Texas (band)", "Travis": None}),
    ("He left the USA for Narnia.", {"USA": "United States of America", "Narnia": "Narnia"}),
    ("They love Auld Reekie <script>x()</script>.", {"Auld Reekie": "Scotland", "love": None}),
]


def write_gold_file(path, documents):
    with path.open("w", encoding="utf-8") as file:
        for document_id, (text, titles) in enumerate(documents):
            links = [
                {"start": text.index(name), "end": text.index(name) + len(name), "title": title}
                for name, title in titles.items()
            ]
            print(json.dumps({"id": document_id, "text": text, "links": links}), file=file)
    return path


def invoke_evaluate(*arguments):
    return CliRunner().invoke(main, ["evaluate", *map(str, arguments)], catch_exceptions=False)


def evaluate_to_json(*arguments):
    result = invoke_evaluate(*arguments, "--format", "json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)["sets"][0]


@pytest.fixture
def gold(tmp_path):
    return write_gold_file(tmp_path / "gold.jsonl", DOCUMENTS)


def test_evaluate_reports_metrics_error_causes_and_mcnemar(small_kb, gold):
    result = evaluate_to_json(
        gold, "--kb", small_kb, "--method", "baseline", "--method", "cucerzan"
    )
    assert [result[key] for key in ("names", "links", "reachable", "ambiguous")] == [8, 6, 5, 3]
    cucerzan = result["methods"]["cucerzan"]
    metrics = cucerzan["given_spans"]
    accuracy_keys = ("accuracy", "accuracy_reachable", "accuracy_ambiguous")
    assert [metrics[key] for key in accuracy_keys] == [66.7, 80, 100]
    assert (metrics["precision"], metrics["no_article_recall"]) == (80, 50)
    causes = ("not_in_kb", "not_a_candidate", "false_link", "wrong_candidate")
    assert [cucerzan["errors"][cause] for cause in causes] == [1, 1, 1, 0]
    mcnemar_result = result["mcnemar"][0]
    win_count = mcnemar_result["only_second"]
    assert mcnemar_result["only_first"] == 0
    assert 0 < win_count == result["methods"]["baseline"]["errors"]["wrong_candidate"]
    assert mcnemar_result["p"] == pytest.approx(binomtest(0, win_count).pvalue)


def test_correct_candidate_below_threshold_has_cause_unsure(small_kb, tmp_path):
    gold = write_gold_file(tmp_path / "gold.jsonl", [("Texas", {"Texas": "Texas"})])
    result = evaluate_to_json(
        gold, "--kb", small_kb, "--method", "baseline", "--min-confidence", "1"
    )
    assert result["methods"]["baseline"]["errors"]["unsure"] == 1


def test_same_titles_table_overrides_redirects(small_kb, gold, tmp_path):
    table_path = tmp_path / "same.tsv"
    table_path.write_text("Space Shuttle Columbia\tOV-102\r\n\r\n", "utf-16")
    result = evaluate_to_json(
        gold, "--kb", small_kb, "--method", "cucerzan", "--same-titles", table_path
    )
    assert result["methods"]["cucerzan"]["given_spans"]["accuracy"] == 50
    assert result["reachable"] == 4


def test_conll_evaluation_scores_spans_and_types(small_kb, tmp_path):
    [link] = Linker(small_kb).link("we love Glasgow")
    wrong_type = "PER" if link.type != "PER" else "ORG"
    path = tmp_path / "names.conll"
    path.write_text(
        f"we O\nlove O\nGlasgow B-{link.type}\n\nwe O\nlove B-MISC\nGlasgow B-{wrong_type}\n"
    )
    result = evaluate_to_json(path, "--kb", small_kb)["methods"]["auto"]
    assert result["given_spans"] == {}
    assert (result["end_to_end"]["names_f1"], result["end_to_end"]["typed_f1"]) == (80, 40)
    assert result["errors"]["wrong_type"] == 1


def test_find_mention_errors_classifies_causes(small_kb):
    text = "Ada Quill saw Oslo on Monday"
    document = LabelledDocument("1", text, (LabelledName(0, 9), LabelledName(14, 18)))
    gold = build_gold_set("gold", [document], TitleResolver(Linker(small_kb).kb))
    predictions = {
        (0, *span): SpanPrediction(None, "PER", 0, None) for span in [(0, 3), (4, 9), (22, 28)]
    }
    assert [
        (error.cause, error.expected_value, error.predicted_value)
        for error in find_mention_errors(gold, predictions)
    ] == [
        ("wrong_boundary", "Ada Quill", "Ada | Quill"),
        ("missed_name", "Oslo", None),
        ("extra_name", None, "PER"),
    ]


def test_calibration_error_and_auc_match_manual_calculation():
    outcomes = [(0.95, True), (0.95, False), (0.55, True), (0.15, False)]
    assert compute_calibration_error(outcomes) == pytest.approx(100 * (0.9 + 0.45 + 0.15) / 4)
    assert compute_confidence_auc(outcomes) == pytest.approx(100 * 2.5 / 4)
    assert compute_confidence_auc(outcomes[:1]) is None


def test_html_report_shows_errors_with_escaped_context(small_kb, gold, tmp_path):
    result = invoke_evaluate(
        gold, "--kb", small_kb, "--method", "all", "--report", tmp_path / "r.html"
    )
    assert "Accuracy, ambiguous names" in result.stdout
    page = html.parse(tmp_path / "r.html")
    assert (len(page.xpath("//svg")), page.xpath("//script")) == (3, [])
    row = page.xpath("//tr[td/mark = 'Auld Reekie']")[0]
    assert [cell.text_content() for cell in row] == ["3", DOCUMENTS[3][0], "Scotland", "none"]


def test_left_out_option_scores_only_known_capitalised_aliases(build_kb):
    text_template = (
        "It was in {0}: [[Alabama]], [[pop music]], [[Nowhere]] and [[Glasgow|Dear Place {0}]]."
    )
    kb = build_kb(
        PAGES | {f"Story {i}": text_template.format(i) for i in range(30)}, "--leave-out", "12"
    )
    linker, known_aliases = Linker(kb), []
    for line in (kb / "left-out.jsonl").read_text("utf-8").splitlines():
        article = json.loads(line)
        names = (
            article["text"][link["start"] : link["end"]]
            for link in article["links"]
            if link["title"]
        )
        known_aliases += [name for name in names if name[0].isupper() and linker.kb.lookup(name)]
    result = evaluate_to_json("--kb", kb, "--left-out")
    assert "Alabama" in known_aliases and not any(name.startswith("Dear") for name in known_aliases)
    assert (result["documents"], result["names"]) == (12, len(known_aliases))
    assert list(result["methods"]) == ["baseline", "cucerzan", "auto"]
    assert result["methods"]["baseline"]["given_spans"]["accuracy"] > 50


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Pass a GOLD file"),
        (["--left-out"], "--leave-out 350"),
        (["absent.jsonl"], "absent.jsonl"),
        (["gold.jsonl", "--same-titles", "gold.jsonl"], "line 1 is not a pair"),
        (["gold.jsonl", "--report", "gold.jsonl"], "is not an HTML file"),
        (["gold.jsonl", "--report", "absent/r.html"], "does not exist"),
    ],
)
def test_evaluate_rejects_invalid_arguments(small_kb, gold, monkeypatch, arguments, message):
    monkeypatch.chdir(gold.parent)
    original_content = gold.read_bytes()
    result = invoke_evaluate(*arguments, "--kb", small_kb)
    assert result.exit_code and message in result.stderr
    assert gold.read_bytes() == original_content


@pytest.mark.parametrize(
    ("input_mode", "metrics_key"), [("spans", "given_spans"), ("texts", "end_to_end")]
)
def test_metrics_match_reference_scorer(shared, run, tmp_path, input_mode, metrics_key):
    def run_reference_scorer(*arguments):
        return subprocess.check_output([sys.executable, shared / "score.py", *arguments])

    gold, table_path = (shared / "data/gold" / name for name in ("msnbc.jsonl", "same-article.tsv"))
    (tmp_path / "in.jsonl").write_bytes(run_reference_scorer(input_mode, gold))
    link_result = run("link", tmp_path / "in.jsonl", "--format", "jsonl")
    (tmp_path / "out.jsonl").write_text(link_result.stdout, "utf-8")
    expected_metrics = json.loads(run_reference_scorer("score", gold, tmp_path / "out.jsonl"))
    actual_metrics = evaluate_to_json(gold, "--same-titles", table_path)["methods"]["auto"][
        metrics_key
    ]
    common_keys = expected_metrics.keys() & actual_metrics.keys()
    assert len(common_keys) >= 6
    assert {name: actual_metrics[name] for name in common_keys} == {
        name: expected_metrics[name] for name in common_keys
    }
