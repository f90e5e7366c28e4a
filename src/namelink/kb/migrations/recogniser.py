"""Migration of format 1's recogniser, using a frozen list of feature template names."""

from pathlib import Path

from namelink.kb.store import Store
from namelink.kb.tables import read_columns, write_table

_TEMPLATES = """
    token.case_and_other_uses token.naming_rate_and_frequency token.types_as_first_word
    token.types_as_last_word token.types_as_name token.orthography_window
    token.previous_case_and_class token.next_case_and_class token.previous_types_as_first_word
    token.next_types_as_last_word token.class_and_length token.left_partner_types
    token.right_partner_types token.left_orthography_bigram token.right_orthography_bigram
    token.word token.suffix_2 token.suffix_3 token.suffix_4 token.prefix_4
    token.word_and_orthography token.previous_word token.next_word token.second_previous_word
    token.second_next_word token.left_bigram token.right_bigram token.bigram_with_previous
    token.bigram_with_next token.left_partner token.right_partner token.document_opener_and_type
    span.gazetteer_types span.link_probability span.link_count_and_title span.orthography_pattern
    span.split_rate span.length_and_boundaries span.types_of_end_words span.least_capital_rate
    span.surrounding_orthography span.phrase span.joiner span.surrounding_words
    span.previous_word_and_type
"""


def name_templates(store: Store, source_path: Path, target_path: Path) -> None:
    columns = [f"{tag}-{name}" for tag in "UBIL" for name in ("PER", "LOC", "ORG", "MISC")]
    table = read_columns(source_path).rename_columns(columns)
    write_table(target_path, table.schema.with_metadata({"templates": _TEMPLATES}), [table])
