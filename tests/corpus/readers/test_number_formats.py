import pytest

from namelink.corpus.readers.number_formats import apply_digit_mask

TELEPHONE_FORMAT = r"[<=9999999]###\-####;\(###\)\ ###\-####"


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (501, "00000", "00501"),
        (0, "000", "000"),
        (-42, "0000", "-0042"),
        (1234567, "00000", "1234567"),
        (5011234, "00000-0000", "00501-1234"),
        (5011234, r"00000\-0000", "00501-1234"),
        (1234567, r"000\-00\-0000", "001-23-4567"),
        (1234567890, r"000\.000\.000\-00", "012.345.678-90"),
        (7, '"INV;0-"000', "INV;0-007"),
        (7, "[Red]000_)", "007"),
        (5551234, TELEPHONE_FORMAT, "555-1234"),
        (2125551234, TELEPHONE_FORMAT, "(212) 555-1234"),
        (612345678, r'0#" "##" "##" "##" "##', "06 12 34 56 78"),
    ],
)
def test_digit_mask_is_applied(value, number_format, expected):
    assert apply_digit_mask(value, number_format) == expected


@pytest.mark.parametrize("value", [1234, 0, -5])
@pytest.mark.parametrize(
    "number_format",
    ["General", "@", "0", "#", "0.00", "#,##0", "0%", '"$"0', "[$€-2] 0", '0" kg"', "0_);(0)", ""],
)
def test_quantity_keeps_stored_value(value, number_format):
    assert apply_digit_mask(value, number_format) == str(value)
