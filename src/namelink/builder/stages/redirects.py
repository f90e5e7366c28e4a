"""Inference of the redirects that a partial dump lacks, from links that share an anchor.

Without them, a missing title such as "Gatwick" would compete with its own article. The classifier
is trained on the redirects and articles that the dump does contain.
"""

import numpy as np
import pyarrow as pa
from duckdb import ConstantExpression, DuckDBPyConnection

from namelink.builder.runtime.job import stream_query
from namelink.jit.types import Matrix
from namelink.languages import Language
from namelink.ragged import find_run_starts
from namelink.ranking.auto.network import Network, score_rows
from namelink.training.network import TrainingSet, fit_network, quantise_features

_MIN_TRAINING_REDIRECTS = 500
_MAX_TITLES_PER_BIN = 6000
_ARTICLES_PER_REDIRECT = 2.0  # among missing titles that share an anchor with another title
_MIN_PROBABILITY = 0.5


def infer_redirects(database: DuckDBPyConnection, language: Language) -> None:
    """Insert into `redirects`, using the tables `pages`, `anchor_counts` and `direct_inlinks`."""
    _create_language_macros(database, language)
    database.execute(_CANDIDATE_PAIRS_SQL)
    count_query = "SELECT count(*) FROM compared_pairs WHERE is_redirect"
    redirect_count = database.execute(count_query).fetchall()[0][0]
    if redirect_count < _MIN_TRAINING_REDIRECTS:
        return
    database.execute(_TRAINING_TITLES_SQL)
    training_query = _build_feature_query("alias IN (FROM training_titles)")
    training_rows = stream_query(database, f"{training_query} ORDER BY alias, article").read_all()
    group_starts = find_run_starts(training_rows["alias"].to_numpy())
    examples = TrainingSet(
        quantise_features(_to_feature_matrix(training_rows)),
        np.array(training_rows["is_redirect"]),
        np.diff(group_starts, append=len(training_rows)),
        np.ones(len(group_starts), np.int64),
    )
    network = fit_network(examples)
    scored_chunks = [
        _score_pairs(network, chunk)
        for chunk in stream_query(database, _build_feature_query("is_missing"))
    ]
    database.register(
        "scored_pairs", pa.concat_tables([_SCORED_PAIRS_SCHEMA.empty_table(), *scored_chunks])
    )
    database.execute(_INSERT_REDIRECTS_SQL)
    database.unregister("scored_pairs")


def _create_language_macros(database: DuckDBPyConnection, language: Language) -> None:
    word_lists, literal = language.redirect_inference, ConstantExpression
    normalised_sql = "replace(lower(strip_accents(title)), '.', '')"
    for phrase, abbreviation in word_lists.abbreviations.items():
        normalised_sql = f"replace({normalised_sql}, {literal(phrase)}, {literal(abbreviation)})"
    inflection_pattern = literal(rf"(\pL{{3}}?)({'|'.join(word_lists.inflections)})\b")
    inversion_pattern = literal(f"[,(]|({'|'.join(word_lists.inversion_cues)}) ")
    conjunction = literal(f" {language.grammar.conjunction} ")
    function_words = ", ".join(str(literal(word)) for word in word_lists.function_words)
    database.execute(
        f"""CREATE MACRO stem_words(title) AS
            regexp_replace({normalised_sql}, {inflection_pattern}, '\\1', 'g');
        CREATE MACRO spell_ampersands(title) AS replace(title, '&', {conjunction});
        CREATE MACRO is_function_word(word) AS word IN ({function_words});
        CREATE MACRO allows_inversion(title) AS regexp_matches(title, {inversion_pattern})"""
    )


def _score_pairs(network: Network, pairs: pa.RecordBatch) -> pa.Table:
    # A view of these two columns would keep all feature columns in memory.
    keys = np.array(pairs["alias"], copy=True), np.array(pairs["article"], copy=True)
    return pa.table(
        [*keys, score_rows(network, _to_feature_matrix(pairs), 0)], _SCORED_PAIRS_SCHEMA.names
    )


def _to_feature_matrix(rows: pa.Table | pa.RecordBatch) -> Matrix:
    return np.column_stack([np.asarray(column, np.float32) for column in rows.columns[3:]])


_SCORED_PAIRS_SCHEMA = pa.schema(
    [("alias", pa.int32()), ("article", pa.int32()), ("score", pa.float32())]
)

_CANDIDATE_PAIRS_SQL = """
CREATE MACRO alphanumerics(title) AS
    regexp_replace(lower(strip_accents(title)), '[^\\pL\\pN]+', '', 'g');
CREATE MACRO split_words(text) AS list_filter(
    string_split(regexp_replace(text, '[^\\pL\\pN ]+', ' ', 'g'), ' '), lambda word: word <> '');
CREATE MACRO capitals(title) AS regexp_replace(title, '\\P{Lu}+', '', 'g');

-- Two titles match if they differ only in function words, or in word order around a preposition,
-- conjunction or comma: "Labor Department" matches "Department of Labor".
CREATE TABLE targets AS
SELECT row_number() OVER (ORDER BY title)::INTEGER AS id, title, inlinks,
    redirects.target AS redirect_target, kind IS NULL AS is_missing,
    hash(lower(title)) AS title_anchor,
    hash(list_sort(list_filter(split_words(stem_words(spell_ampersands(title))),
        lambda word: NOT is_function_word(word)))) AS stem,
    hash(alphanumerics(stem_words(spell_ampersands(title)))) AS ordered_stem,
    allows_inversion(title) AS is_invertible
FROM direct_inlinks LEFT JOIN pages USING (title) LEFT JOIN redirects USING (title);

CREATE TABLE senses AS
SELECT anchor, id, links::BIGINT AS links, inlinks, title_anchor,
    redirect_target IS NULL AS can_be_article,
    sum(links) OVER (PARTITION BY anchor)::INTEGER AS anchor_links,
    row_number() OVER (PARTITION BY anchor ORDER BY links DESC, id) AS sense_rank
FROM anchor_counts JOIN targets USING (title)
WHERE anchor IN (SELECT anchor FROM anchor_counts GROUP BY anchor HAVING count(*) > 1);

-- Candidate redirects from `alias` to `article`. Overlap is the per mille of a title's links that
-- use a shared anchor, and dominance weights the alias's by the article's share of the other links.
CREATE TABLE pairs AS
SELECT alias, article, alias_row.is_missing,
    coalesce(alias_row.redirect_target = article_row.title, false) AS is_redirect,
    alias_row.title AS alias_title, article_row.title AS article_title,
    alias_row.inlinks AS alias_inlinks, article_row.inlinks AS article_inlinks,
    alias_row.stem = article_row.stem AND (alias_row.ordered_stem = article_row.ordered_stem
        OR alias_row.is_invertible OR article_row.is_invertible) AS has_same_stem,
    anchor_statistics.* EXCLUDE (alias, article)
FROM (
    SELECT alias, article, sum(alias_overlap) AS alias_overlap,
        sum(article_dominance) AS article_dominance, sum(article_overlap) AS article_overlap,
        sum(piped_links) AS piped_links, sum(reverse_piped_links) AS reverse_piped_links
    FROM (
        SELECT alias_row.id AS alias, article_row.id AS article,
            1000 * alias_row.links // alias_row.inlinks AS alias_overlap,
            alias_overlap * article_row.links // (alias_row.anchor_links - alias_row.links)
                AS article_dominance,
            1000 * article_row.links // article_row.inlinks AS article_overlap,
            IF(anchor = alias_row.title_anchor, article_row.links, 0) AS piped_links,
            IF(anchor = article_row.title_anchor, alias_row.links, 0) AS reverse_piped_links
        FROM senses AS alias_row
        JOIN (FROM senses WHERE sense_rank <= 3 AND can_be_article) AS article_row USING (anchor)
        WHERE alias_row.id <> article_row.id AND alias_row.sense_rank <= 6
        UNION ALL
        SELECT alias_row.id, article_row.id, 0, 0, 0, 0, 0
        FROM targets AS alias_row JOIN targets AS article_row USING (stem)
        WHERE alias_row.id <> article_row.id AND article_row.redirect_target IS NULL
            AND stem IN (SELECT stem FROM targets GROUP BY stem HAVING count(*) BETWEEN 2 AND 6)
    ) GROUP BY ALL
) AS anchor_statistics
JOIN targets AS alias_row ON alias_row.id = alias
JOIN targets AS article_row ON article_row.id = article
WHERE (has_same_stem OR article_dominance >= 100)
    AND (3 * article_row.inlinks >= alias_row.inlinks OR NOT article_row.is_missing);

-- The longer title's extra word is a strong feature: redirects drop "Corporation", not "football".
CREATE MACRO normalise_words(title) AS
    split_words(regexp_replace(lower(strip_accents(title)), '[1-9]+', '', 'g'));
CREATE TABLE compared_pairs AS
SELECT * EXCLUDE (alias_words, article_words),
    list_filter(alias_words, lambda word: word NOT IN article_words) AS alias_only_words,
    list_filter(article_words, lambda word: word NOT IN alias_words) AS article_only_words,
    hash(alias_only_words[-1], len(article_only_words) = 0) AS alias_extra_word,
    hash(article_only_words[-1], len(alias_only_words) = 0) AS article_extra_word
FROM (
    SELECT *, normalise_words(alias_title) AS alias_words,
        normalise_words(article_title) AS article_words
    FROM pairs
);
DROP TABLE anchor_counts; DROP TABLE senses; DROP TABLE pairs"""

# The sample is stratified by inlink count, which must not predict the label, because it determines
# which pages a partial dump contains.
_TRAINING_TITLES_SQL = f"""
CREATE TABLE training_titles AS
WITH titles AS (
    SELECT id, floor(log2(inlinks)) AS inlink_bin, redirect_target IS NOT NULL AS is_redirect
    FROM targets WHERE NOT is_missing AND id IN (SELECT alias FROM compared_pairs)
), bin_sizes AS (
    SELECT inlink_bin, least(count(*) FILTER (is_redirect), count(*) FILTER (NOT is_redirect)
        / {_ARTICLES_PER_REDIRECT}, {_MAX_TITLES_PER_BIN}) AS sample_size
    FROM titles GROUP BY inlink_bin
)
SELECT id FROM titles JOIN bin_sizes USING (inlink_bin)
QUALIFY row_number() OVER (PARTITION BY inlink_bin, is_redirect ORDER BY hash(id), id)
    <= sample_size * IF(is_redirect, 1, {_ARTICLES_PER_REDIRECT})"""


def _build_feature_query(condition: str) -> str:
    """Return SQL for the keys, label and features of the pairs that satisfy `condition`."""
    extra_word_counts = " LEFT JOIN ".join(
        f"""(SELECT {side}_extra_word, count(*) AS {side}_pair_count,
            count(*) FILTER (is_redirect) AS {side}_redirect_count
        FROM compared_pairs WHERE NOT is_missing GROUP BY ALL) USING ({side}_extra_word)"""
        for side in ("alias", "article")
    )
    extra_word_log_rates = ", ".join(
        f"""ln((coalesce({side}_redirect_count, 0) - is_redirect::INTEGER + 0.2)
            / (coalesce({side}_pair_count, 0) - (NOT is_missing)::INTEGER + 2))"""
        for side in ("alias", "article")
    )
    return f"""
    SELECT alias, article, is_redirect, {extra_word_log_rates},
        alias_overlap / 1000, article_dominance / 1000, article_overlap / 1000,
        piped_links > 0, piped_links / (piped_links + alias_inlinks),
        piped_links / article_inlinks, reverse_piped_links / alias_inlinks,
        ln(article_inlinks / alias_inlinks), has_same_stem,
        lower(alias_title) = lower(article_title),
        alphanumerics(alias_title) = alphanumerics(article_title),
        alias_title LIKE '%)', article_title LIKE '%)',
        alias_title LIKE '%, %', article_title LIKE '%, %',
        alias_title = upper(alias_title), article_title = upper(article_title),
        len(alias_only_words) = 0, len(article_only_words) = 0,
        least(len(alias_only_words), 4), least(len(article_only_words), 4),
        NOT contains(alias_title, ' '), NOT contains(article_title, ' '),
        ln(length(alias_title) / length(article_title)),
        starts_with(lower(article_title), lower(alias_title)),
        ends_with(lower(article_title), lower(alias_title)),
        starts_with(lower(alias_title), lower(article_title)),
        ends_with(lower(alias_title), lower(article_title)),
        split_part(alias_title, ' ', 1) = split_part(article_title, ' ', 1),
        split_part(alias_title, ' ', -1) = split_part(article_title, ' ', -1),
        jaro_winkler_similarity(alias_title, article_title),
        alias_title[2:] = lower(alias_title[2:]), article_title[2:] = lower(article_title[2:]),
        capitals(alias_title) = capitals(article_title),
        capitals(alias_title) = article_title OR capitals(article_title) = alias_title,
        regexp_replace(alias_title, '\\D+', '', 'g')
            = regexp_replace(article_title, '\\D+', '', 'g'),
        strip_accents(alias_title) = alias_title, strip_accents(article_title) = article_title
    FROM compared_pairs LEFT JOIN {extra_word_counts} WHERE {condition}"""


# The odds are raised where a false positive is cheap: for titles with the same stem, for an
# acronym, and for a title whose words are a subset of the other's.
# Of two consecutive inferred redirects, the first is kept only if it is the more probable.
_INSERT_REDIRECTS_SQL = f"""
CREATE TABLE inferred_redirects AS
SELECT * FROM (
    SELECT *,
        exp(score) / (1 + sum(exp(score)::DECIMAL(38, 6)) OVER (PARTITION BY alias)) AS probability
    FROM (
        SELECT alias, article, least(score::DOUBLE, 30) + ln(CASE
            WHEN has_same_stem OR piped_links + reverse_piped_links > 0 AND (
                capitals(alias_title) = article_title OR capitals(article_title) = alias_title
            ) THEN 6
            WHEN len(alias_only_words) = 0 AND piped_links > 0 AND article_title NOT LIKE '%)'
                THEN 2
            ELSE 1 END) AS score
        FROM scored_pairs JOIN compared_pairs USING (alias, article)
    )
) WHERE probability > {_MIN_PROBABILITY};
INSERT INTO redirects
SELECT alias_row.title, article_row.title FROM inferred_redirects AS hop
JOIN targets AS alias_row ON alias_row.id = hop.alias
JOIN targets AS article_row ON article_row.id = hop.article
LEFT JOIN inferred_redirects AS next_hop ON next_hop.alias = hop.article
WHERE next_hop.alias IS NULL
    OR (hop.probability, hop.alias) > (next_hop.probability, next_hop.alias);
DROP TABLE targets; DROP TABLE compared_pairs"""
