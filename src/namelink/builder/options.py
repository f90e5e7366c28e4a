"""Build options and memory limits."""

from dataclasses import dataclass

DEFAULT_MEMORY = "4GB"
MIN_MEMORY_BYTES = 10**9


@dataclass(frozen=True)
class BuildOptions:
    """The options that affect the knowledge base's contents, unlike memory and workers."""

    partial: bool = False  # keep link targets that have no page
    all_methods: bool = False
    enumeration_tags: bool = False  # tag the entities that are listed together in a sentence
    leave_out: int = 0  # number of articles to exclude and store for evaluation
    min_links: int = 0  # drop entities with fewer inlinks
    labelled: tuple[str, ...] = ()  # files of additional training data for the recogniser
    type_words: str | None = None  # a TOML file of type nouns in the wiki's language
