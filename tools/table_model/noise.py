"""Data augmentation that adds typical spreadsheet noise to a wiki's clean columns."""

from namelink.languages import load_common_language, load_language
from namelink.text.titles import split_title

TYPO_RATE, ABBREVIATION_RATE, NOTE_RATE = 0.03, 0.04, 0.04  # fractions of all cells
ACCENT_LOSS_RATE, APPOSITIVE_RATE = 0.1, 0.08  # fractions of applicable cells
ARTICLE = load_language().grammar.definite_article.capitalize()
ARTICLE_PREFIX = f"{ARTICLE} "
ARTICLE_FORMATS = [ARTICLE_PREFIX + "{}", "{}", "{}, " + ARTICLE]


def add_column_noise(names, rows, titles, column_type, rng):
    """Return noisy `names`. `column_type` is the majority type: "person", "company" or None."""
    if column_type == "person" and rng.random() < 0.15:
        has_dates = rng.random() < 0.3
        names = [invert_name(name, has_dates, rng) for name in names]
    elif column_type == "company" and rng.random() < 0.5:
        names = [add_company_suffix(name, rng) for name in names]
    elif column_type is None and rng.random() < 0.03:
        names = [
            ARTICLE_PREFIX + name if " " in name and not name.startswith(ARTICLE_PREFIX) else name
            for name in names
        ]
    article_format = rng.choices(ARTICLE_FORMATS, [6, 2, 2])[0]
    names = [
        article_format.format(name.removeprefix(ARTICLE_PREFIX))
        if name.startswith(ARTICLE_PREFIX)
        else name
        for name in names
    ]
    names = [add_cell_noise(*cell, rng) for cell in zip(names, rows, titles, strict=True)]
    convert_case = rng.choices([str, str.upper, str.lower, str.title], [82, 8, 4, 6])[0]
    return list(map(convert_case, names))


def add_cell_noise(name, row, title, rng):
    if not name.isascii() and rng.random() < ACCENT_LOSS_RATE:
        return name.encode("ascii", "replace").decode()
    appositive = split_title(title or "")[1]
    if appositive and appositive not in name and rng.random() < APPOSITIVE_RATE:
        note = rng.choice([appositive, appositive.split()[-1], f"the {appositive}"])
        return rng.choice(["{} ({})", "{} ({})", "{}, {}"]).format(name, note)
    words, random_value = name.split(), rng.random()
    long_word_indexes = [
        word_index for word_index, word in enumerate(words) if len(word) > 5 and word.isalpha()
    ]
    if random_value < NOTE_RATE:
        note = rng.choice([*filter(None, row), str(rng.randrange(1900, 2020)), "formerly"])
        return rng.choice(["{} ({})", "{} ({})", "{}, {}", "{} - {}", "{} {}"]).format(
            name, note[:40]
        )
    if long_word_indexes and random_value < NOTE_RATE + TYPO_RATE:
        word_index = rng.choice(long_word_indexes)
        words[word_index] = add_typo(words[word_index], rng)
    elif (
        long_word_indexes
        and len(words) > 1
        and random_value < NOTE_RATE + TYPO_RATE + ABBREVIATION_RATE
    ):
        word_index = rng.choice(long_word_indexes)
        words[word_index] = abbreviate_word(
            words[word_index], words[word_index - 1].endswith(","), rng
        )
    elif f": {ARTICLE_PREFIX}" in name and rng.random() < 0.3:
        return name.replace(f": {ARTICLE_PREFIX}", ": ")
    return " ".join(words)


def invert_name(name, has_dates, rng):
    *forenames, surname = name.split() or [""]
    birth_year = rng.randrange(1700, 1950)
    years = f", {birth_year}-{birth_year + rng.randrange(30, 70)}" * has_dates
    return f"{surname}, {' '.join(forenames)}{years}" if forenames else name


def add_company_suffix(name, rng):
    if (
        name.rstrip(".").endswith(load_common_language().tokens.company_suffixes)
        or rng.random() < 0.4
    ):
        return name
    suffixes = load_common_language().tokens.company_suffixes
    return f"{name}{rng.choice([' ', ', '])}{rng.choice(suffixes)}"


def add_typo(word, rng):
    index, letter = rng.randrange(1, len(word) - 1), rng.choice("abcdefghiklmnoprstuy")
    replacement = rng.choice(["", letter, word[index] + letter, word[index] * 2])
    transposed_word = word[:index] + word[index + 1] + word[index] + word[index + 2 :]
    return transposed_word if rng.random() < 0.2 else word[:index] + replacement + word[index + 1 :]


def abbreviate_word(word, is_region, rng):
    if is_region and rng.random() < 0.7:
        return (word[0] + rng.choice([word[1], word[-1], rng.choice(word[1:])])).upper()
    abbreviation = rng.choice([word[:3], word[:4], word[:3] + word[-1]])
    return abbreviation + "." * (rng.random() < 0.6)
