"""The method registry. Its imports are lazy, so that listing the names does not import Numba."""

from collections.abc import Callable
from typing import NamedTuple

from namelink.errors import InputError, KnowledgeBaseError, create_message
lazy from namelink.kb.store import Store
lazy from namelink.ranking.auto.method import Auto
lazy from namelink.ranking.baseline import Baseline
lazy from namelink.ranking.method import Method
lazy from namelink.ranking.papers.cosine_methods import Esa, EsaArticle, Lsa, TfIdf
lazy from namelink.ranking.papers.cucerzan import Cucerzan

# NamedTuple evaluates its annotations, whereas a type alias leaves the import of Method deferred.
type _ClassLoader = Callable[[], type[Method]]


class _Registration(NamedTuple):
    load_class: _ClassLoader
    required_table: str  # present only in a knowledge base that was built for the method


_REGISTRY = {
    "auto": _Registration(lambda: Auto, "ranker"),
    "baseline": _Registration(lambda: Baseline, "names"),
    "cucerzan": _Registration(lambda: Cucerzan, "contexts"),
    "esa": _Registration(lambda: Esa, "terms"),
    "esa-article": _Registration(lambda: EsaArticle, "terms"),
    "lsa": _Registration(lambda: Lsa, "terms"),
    "tfidf": _Registration(lambda: TfIdf, "terms"),
}
METHODS = tuple(_REGISTRY)


def list_available_methods(kb: Store) -> tuple[str, ...]:
    """Return the names of the methods whose required tables exist in `kb`."""
    return tuple(name for name, entry in _REGISTRY.items() if kb.has_table(entry.required_table))


def load_method_class(name: str) -> type[Method]:
    if name not in _REGISTRY:
        raise InputError(f"method must be one of {', '.join(METHODS)}, got {name!r}.")
    return _REGISTRY[name].load_class()


def open_method(name: str, kb: Store) -> Method:
    if name in _REGISTRY and name not in list_available_methods(kb):
        raise KnowledgeBaseError(
            create_message(
                f"Method {name!r} requires the term tables, which this knowledge base lacks",
                "Build a knowledge base with `namelink build --all-methods`, and pass it as --kb.",
                client_remedy="Choose one of the methods that /health lists.",
            )
        )
    return load_method_class(name)(kb)
