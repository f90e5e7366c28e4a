"""Migration of format 1's positional ranker weights, using frozen lists of feature names."""

from pathlib import Path

from namelink.kb.store import Store
from namelink.kb.weights import read_weights, write_weights

_LOCAL_FEATURES = """
    mention.log_links mention.log_exact_links mention.red_link_share
    mention.is_title_or_redirect mention.log_candidates mention.log_context_words
    mention.is_one_word mention.log_words mention.is_lower_case mention.is_upper_case
    mention.has_number mention.highest_idf mention.lowest_idf mention.person_probability
    mention.has_longer_form mention.has_legal_form mention.follows_comma mention.is_dotted
    alias.log_links alias.commonness alias.log_exact_links alias.exact_commonness
    alias.log_total_links alias.lower_case_share alias.is_title alias.is_redirect
    alias.is_short_title alias.is_disambiguation_entry alias.is_exact_title_or_redirect
    alias.is_exact_alias alias.rewrite_reliability alias.is_alias alias.from_longer_form
    alias.log_prose_links alias.prose_commonness alias.prose_share alias.dropped_weight
    alias.rewrite_unchanged alias.rewrite_words_dropped alias.rewrite_inflected
    alias.rewrite_middle_dropped alias.rewrite_expanded alias.variant_surname
    alias.variant_shortened alias.variant_initials alias.variant_abbreviated
    alias.variant_reordered alias.variant_respelled alias.variant_containing
    alias.variant_completed entity.log_inlinks entity.inlink_share entity.alias_share
    entity.is_link_only entity.has_appositive entity.person_mismatch entity.is_person
    entity.is_place entity.is_organisation entity.is_company similarity.log_word_overlap
    similarity.word_cosine similarity.title_words_found similarity.title_words_share
    similarity.title_words_missing similarity.topic_cosine similarity.adjacent_cosine
    similarity.log_word_overlap.margin similarity.word_cosine.margin
    similarity.title_words_found.margin similarity.title_words_share.margin
    similarity.title_words_missing.margin similarity.topic_cosine.margin
    similarity.adjacent_cosine.margin
"""
_GLOBAL_FEATURES = f"""
    {_LOCAL_FEATURES}
    prediction.probability prediction.log_odds prediction.log_surface_forms
    prediction.follows_comma coherence.same_entity coherence.same_entity_nearby
    coherence.is_neighbour coherence.is_neighbour_nearby coherence.has_neighbours
    coherence.has_neighbours_nearby coherence.shared_neighbours
    coherence.shared_neighbours_nearby coherence.shared_tags coherence.shared_tags_nearby
    coherence.shared_neighbours_share coherence.topic_cosine coherence.shared_title_words
    coherence.shared_title_words_nearby window.log_word_overlap window.topic_cosine
    window.adjacent_cosine window.left_token window.right_token window.title_words_found
    coherence.same_entity.margin coherence.same_entity_nearby.margin
    coherence.is_neighbour.margin coherence.is_neighbour_nearby.margin
    coherence.has_neighbours.margin coherence.has_neighbours_nearby.margin
    coherence.shared_neighbours.margin coherence.shared_neighbours_nearby.margin
    coherence.shared_tags.margin coherence.shared_tags_nearby.margin
    coherence.shared_neighbours_share.margin coherence.topic_cosine.margin
    coherence.shared_title_words.margin coherence.shared_title_words_nearby.margin
    window.log_word_overlap.margin window.topic_cosine.margin window.adjacent_cosine.margin
    window.left_token.margin window.right_token.margin window.title_words_found.margin
"""
_MODELS = (("first", "local_model", _LOCAL_FEATURES), ("second", "global_model", _GLOBAL_FEATURES))


def name_features(store: Store, source_path: Path, target_path: Path) -> None:
    """Split each network's weight matrix into one named array per feature."""
    stored_arrays, named_arrays = read_weights(source_path), {}
    for prefix, model, features in _MODELS:
        for feature, weights in zip(
            features.split(), stored_arrays[f"{prefix}.weights"], strict=True
        ):
            named_arrays[f"{model}/weights/{feature}"] = weights
        for layer in ("biases", "output"):
            named_arrays[f"{model}/{layer}"] = stored_arrays[f"{prefix}.{layer}"]
    write_weights(target_path, named_arrays)
