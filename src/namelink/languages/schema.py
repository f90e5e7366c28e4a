"""The keys of a language file. Every key is optional, and each nested record is a TOML table."""

from typing import Any, NamedTuple

# A TOML array, or one string of words separated by white space.
type StringList = tuple[str, ...]
type StringListMap = frozendict[str, list[str]]

# Every language inherits these from English, since wikis and texts of all languages contain some.
INHERITED_SECTIONS = (
    "tokens", "grammar", "pages", "templates", "redirect_inference", "credits", "compounds",
    "augmentation", "cells",
)  # fmt: skip


class TokenWords(NamedTuple):
    """Words that get a token flag. All wikis share a tokenizer, which reads common and en only."""

    company_suffixes: StringList = ()  # legal forms and similar words that end a company's name
    abbreviated_company_suffixes: StringList = ()  # those that may end in a period
    personal_suffixes: StringList = ()  # abbreviations that follow a surname
    leading_abbreviations: StringList = ()  # their period never ends a sentence
    trailing_abbreviations: StringList = ()  # their period ends a sentence only before an opener
    sentence_openers: StringList = ()
    coordinators: StringList = ()  # separate the items of a list
    letter_words: StringList = ()  # words of one capital letter that are not names
    citation_openers: StringList = ()  # may occur between a bracket and the cited authors
    author_cues: StringList = ()  # mark the following "Surname (year)" as a citation
    weak_author_cues: StringList = ()  # the same, if a comma follows the year's bracket
    et_al_first: StringList = ()  # the two words of "et al."
    et_al_second: StringList = ()


class Grammar(NamedTuple):
    plural_suffix: str = ""  # one letter
    conjunction: str = ""  # the word that "&" abbreviates
    definite_article: str = ""
    genitive_preposition: str = ""  # as in "Bank of Japan"
    locative_preposition: str = ""  # precedes a town's name


class WordClasses(NamedTuple):
    """Closed word classes, which are features of the recogniser. They override common.toml's."""

    prefix: StringList = ()
    particle: StringList = ()
    conjunction: StringList = ()
    possessive: StringList = ()
    company: StringList = ()
    junior: StringList = ()
    date: StringList = ()
    title: StringList = ()


class WikiSyntax(NamedTuple):
    """Defaults for a dump without a siteinfo file, added to MediaWiki's canonical keywords."""

    redirect_words: StringList = ()  # after "#"
    disambiguation_switches: StringList = ()  # equivalents of __DISAMBIG__
    file_namespaces: StringList = ()
    category_namespaces: StringList = ()
    other_namespaces: StringList = ()
    link_trail: str | None = None  # a character class; by default every lower-case letter
    has_link_prefix: bool = False  # whether trail letters also extend the following link
    has_dotted_i: bool = False  # whether the capital of i is İ
    flag_templates: StringListMap = frozendict()  # as `Templates.text`
    countries: frozendict[str, str] = frozendict()  # from a title to the flag templates' codes


class PagePatterns(NamedTuple):
    """Patterns that classify a page. All except the first are RE2 regular expressions."""

    disambiguation_suffixes: StringList = ()  # in brackets at the end of a title
    list_titles: StringList = ()
    infobox_templates: StringList = ()  # read from common only
    birth_cues: StringList = ()  # precede a birth date in a biography's first bracket
    temporal_categories: StringList = ()  # categories that yield no tag
    maintenance_categories: StringList = ()  # likewise


class TemplateNames(NamedTuple):
    """Template names by their role. en.toml describes the patterns of `text` and `links`."""

    description: StringList = ()
    no_description: str = ""  # the argument of a description template that means none
    footnotes: StringList = ()
    coordinates: StringList = ()
    disambiguation: StringList = ()
    disambiguation_endings: StringList = ()  # the last word of further disambiguation templates
    not_disambiguation: StringList = ()  # exceptions to those endings
    set_indexes: StringList = ()
    months: StringList = ()  # as the date templates render them; read from en only
    text: StringListMap = frozendict()
    links: StringListMap = frozendict()


class RedirectInference(NamedTuple):
    """Title normalisation, for inferring the redirects that a partial dump lacks."""

    abbreviations: frozendict[str, str] = frozendict()  # in lower case
    inflections: StringList = ()  # endings that stemming removes
    function_words: StringList = ()  # may be dropped when a title's words are reordered
    inversion_cues: StringList = ()  # regular expressions that, before a space, allow reordering


class CreditCues(NamedTuple):
    """Cues that mark an adjacent name as a news story's author or source. Read from en only."""

    before_name: StringList = ()
    before_organisation: StringList = ()
    after_organisation: StringList = ()


class CompoundWords(NamedTuple):
    """Words next to which a PDF's line-end hyphen is preserved. Read from en only."""

    heads: StringList = ()
    tails: StringList = ()
    particles: StringList = ()  # between two hyphens, as in "Stratford-upon-Avon"


class CellWords(NamedTuple):
    """Words that have a special meaning in a table cell or a column heading."""

    placeholders: StringList = ()  # whole cells that name nothing, in any case and punctuation
    ambiguous_placeholders: StringList = ()  # exact spellings of those that can also be names
    summary_patterns: StringList = ()  # regular expressions for the label of a summary row
    country_headings: StringList = ()  # heading words that indicate country codes
    other_code_headings: StringList = ()  # those that indicate another kind of code
    # From a word of a country's name to its replacement, which may be empty.
    country_words: frozendict[str, str] = frozendict()
    legal_suffixes: StringList = ()  # in addition to cleanco's and `company_suffixes`
    legal_prefixes: StringList = ()
    not_legal_suffixes: StringList = ()  # exact spellings that are ordinary words
    security_patterns: StringList = ()  # regular expressions for a share class after a name
    company_descriptors: StringList = ()  # generic last words that a company's common name omits


class AugmentationText(NamedTuple):
    """Text for the ranker's training data."""

    company_suffixes: StringList = ()  # those that news text appends to a name
    result_lines: StringList = ()  # "{}" is a team, and "#" a digit


class NewsTemplates(NamedTuple):
    """Templates of synthetic news for the recogniser. A repeated item is sampled more often."""

    # A slot is a name, a number or a key of `fillers`; "!u" is upper case.
    sentences: StringList = ()
    fillers: StringListMap = frozendict()
    company_names: StringList = ()
    trades: StringList = ()  # follow a company's name
    company_endings: StringList = ()  # follow its trade, as the company suffixes do
    partnerships: StringList = ()
    institute_nouns: StringList = ()
    institute_prepositions: StringList = ()
    institute_topics: StringList = ()
    portfolios: StringList = ()
    ministry_nouns: StringList = ()


class Language(NamedTuple):
    capitalised_nouns: bool = False
    adjective_endings: StringList = ()  # turn a place name into a demonym or a language's name
    tokens: TokenWords = TokenWords()
    grammar: Grammar = Grammar()
    word_classes: WordClasses = WordClasses()
    wiki: WikiSyntax = WikiSyntax()
    pages: PagePatterns = PagePatterns()
    templates: TemplateNames = TemplateNames()
    type_words: frozendict[str, Any] = frozendict()  # as in a --type-words file; see docs/types.md
    redirect_inference: RedirectInference = RedirectInference()
    credits: CreditCues = CreditCues()
    compounds: CompoundWords = CompoundWords()
    cells: CellWords = CellWords()
    augmentation: AugmentationText = AugmentationText()
    news: NewsTemplates = NewsTemplates()
