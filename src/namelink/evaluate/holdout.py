"""Cucerzan's Wikipedia experiment: evaluation on the links of held-out articles."""

from namelink.builder.stages.evaluation_set import LEFT_OUT_FILE
from namelink.errors import KnowledgeBaseError
from namelink.evaluate.gold import GoldSet, TitleResolver, build_gold_set
from namelink.labelled import LabelledDocument, read_labelled


def build_holdout_gold_set(title_resolver: TitleResolver) -> GoldSet:
    """Return the gold set of capitalised links in the KB's held-out articles.

    As in the paper, links to missing articles and aliases that no other article uses are not
    scored. The linker still receives them as context.
    """
    kb = title_resolver.kb
    path = kb.path / LEFT_OUT_FILE
    if not path.is_file():
        raise KnowledgeBaseError(
            f"{kb.path} has no held-out articles to evaluate on. "
            "Pass a gold file, or build with --leave-out 350."
        )
    documents = [_filter_capitalised_links(document) for document in read_labelled(path)]
    gold = build_gold_set("left-out articles", documents, title_resolver)
    reachable_labels = {
        span_key: gold_label
        for span_key, gold_label in gold.gold_labels.items()
        if gold_label.is_reachable
    }
    scored_labels = {
        (document_index, start, end): gold_label
        for (document_index, start, end), gold_label in reachable_labels.items()
        if kb.lookup(documents[document_index].text[start:end])
    }
    unreachable_count = len(gold.gold_labels) - len(reachable_labels)
    unknown_alias_count = len(reachable_labels) - len(scored_labels)
    note = (
        f"Of {len(gold.gold_labels):,} capitalised links, {unreachable_count:,} lead to no article "
        f"and {unknown_alias_count:,} have a name that is used nowhere else. "
        f"The other {len(scored_labels):,} are scored."
    )
    return GoldSet(gold.name, documents, scored_labels, is_exhaustive=False, notes=(note,))


def _filter_capitalised_links(document: LabelledDocument) -> LabelledDocument:
    # In a caseless script, every letter counts as upper case.
    initials = (document.text[name.start] for name in document.names)
    names = (
        name
        for name, initial in zip(document.names, initials, strict=True)
        if initial.isalpha() and not initial.islower()
    )
    return document._replace(names=tuple(names))
