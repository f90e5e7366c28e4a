import csv

import openpyxl
import pytest
import xlsxwriter
from click.testing import CliRunner

from namelink.cli.match import command
from namelink.errors import InputError

INPUT_CSV = "Place,title\nGeorgia,borders Armenia\n,\nGeorgia,borders Alabama\nXqzv,\n"


@pytest.fixture
def run_match(small_kb, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(INPUT_CSV)

    def run_match(*options, output_name="out.csv"):
        arguments = ["in.csv", "--column", "place", "--kb", str(small_kb), *options]
        arguments += ["--out", output_name]
        result = CliRunner().invoke(command, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        with (tmp_path / output_name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return run_match


def test_match_disambiguates_each_row_by_context(run_match):
    rows = run_match("--runners-up", "1", "--min-confidence", "0")
    assert [[row["Place"], row["title"]] for row in rows] == list(
        csv.reader(INPUT_CSV.split("\n"))
    )[1:5]
    titles = [row["matched_title"] for row in rows]
    assert titles == ["Georgia (country)", "", "Georgia (U.S. state)", ""]
    assert rows[0]["candidate_1"] == "Georgia (U.S. state)"


def test_empty_context_option_disables_context(run_match):
    first_row, _, third_row, _ = run_match("--context", "", "--min-confidence", "0")
    assert first_row["matched_title"] == third_row["matched_title"] != ""


@pytest.mark.parametrize(
    ("options", "output_name", "extra_rows", "message"),
    [
        ([], "in.csv", "", "would be lost"),
        (["--context", "titel"], "out.csv", "", "no column 'titel'"),
        ([], "out.csv", "a,b,c\n", "line 6 has 3 cells"),
    ],
)
def test_match_error_modifies_no_files(
    run_match, tmp_path, options, output_name, extra_rows, message
):
    (tmp_path / "in.csv").write_text(INPUT_CSV + extra_rows)
    with pytest.raises(InputError, match=message):
        run_match(*options, output_name=output_name)
    assert [path.read_text() for path in tmp_path.iterdir()] == [INPUT_CSV + extra_rows]


def test_match_reads_stdin_and_writes_stdout(run, small_kb):
    result = run("match", "-", "--column", "name", "--kb", small_kb, stdin="name\nArmenia\n")
    assert result.stdout.splitlines()[1].startswith("Armenia,Armenia,https://")
    assert "Matched 1 of 1 row" in result.stderr


def invoke_match(small_kb, *arguments):
    arguments = [*map(str, arguments), "--kb", str(small_kb)]
    return CliRunner().invoke(command, arguments, catch_exceptions=False)


def test_no_header_matches_first_row_of_first_column(small_kb, tmp_path):
    source, output = tmp_path / "in.csv", tmp_path / "out.csv"
    source.write_text("Armenia\nAlabama\n")
    assert "pass --no-header" in invoke_match(small_kb, source).output
    invoke_match(small_kb, source, "--no-header", "--out", output)
    rows = csv.reader(output.read_text("utf-8-sig").splitlines())
    assert [row[:2] for row in rows] == [["Armenia", "Armenia"], ["Alabama", "Alabama"]]


def test_only_formula_with_cached_value_is_matched(small_kb, tmp_path, caplog):
    source, output = tmp_path / "in.xlsx", tmp_path / "out.xlsx"
    with xlsxwriter.Workbook(source) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column("A1", ["name", '="Armenia"'])
        sheet.write_formula("A3", '="Armenia"', None, "Armenia")
        sheet.write_formula("A4", "=NA()", None, "#N/A")
    invoke_match(small_kb, source, "--column", "name", "--out", output)
    _, uncalculated_row, cached_row, error_row = openpyxl.load_workbook(output).active.values
    assert cached_row[:2] == ('="Armenia"', "Armenia")
    assert uncalculated_row[1:] == error_row[1:] == (None,) * 5
    assert "1 formula(s) in the column 'name' have no saved value" in caplog.text


def test_hidden_option_omits_hidden_column(small_kb, tmp_path):
    source, output = tmp_path / "in.xlsx", tmp_path / "out.csv"
    with xlsxwriter.Workbook(source) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row("A1", ["salary", "name"])
        sheet.write_row("A2", [98765, "Armenia"])
        sheet.set_column("A:A", options={"hidden": True})
    with pytest.raises(InputError, match="hidden data in column 1"):
        invoke_match(small_kb, source, "--column", "name", "--out", output)
    assert not output.exists()
    invoke_match(small_kb, source, "--column", "name", "--out", output, "--hidden", "omit")
    assert output.read_text("utf-8-sig").splitlines()[1].startswith("Armenia,Armenia,")


@pytest.mark.parametrize(("suffix", "wrong_suffix"), [("xlsm", "xlsx"), ("xlsx", "xlsm")])
def test_output_suffix_must_agree_with_macros(small_kb, tmp_path, suffix, wrong_suffix):
    (macros_path := tmp_path / "vbaProject.bin").write_bytes(b"macros")
    with xlsxwriter.Workbook(source := tmp_path / f"in.{suffix}") as workbook:
        workbook.add_worksheet().write_column("A1", ["name", "Armenia"])
        if suffix == "xlsm":
            workbook.add_vba_project(str(macros_path))
    arguments = (small_kb, source, "--column", "name", "--out")
    with pytest.raises(InputError, match=f"Give --out the suffix .{suffix}"):
        invoke_match(*arguments, tmp_path / f"out.{wrong_suffix}")
    with pytest.raises(InputError, match="would be lost"):
        invoke_match(*arguments, source)
    invoke_match(*arguments, output := tmp_path / f"out.{suffix}")
    assert openpyxl.load_workbook(output).active["B2"].value == "Armenia"
