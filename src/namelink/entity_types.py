"""The coarse and fine entity types, and their integer ids for kernels."""

TYPES = ("PER", "LOC", "ORG", "MISC")
PER, LOC, ORG, MISC = range(len(TYPES))

# The last fine type of each type is its fallback.
FINE_TYPES_BY_TYPE = {
    "PER": (
        "politician", "athlete", "musician", "actor", "writer", "scientist", "businessperson",
        "royal", "character", "person",
    ),
    "LOC": ("country", "region", "settlement", "building", "natural_feature", "place"),
    "ORG": (
        "company", "sports_team", "band", "school", "government_body", "political_party",
        "media_outlet", "organization",
    ),
    "MISC": (
        "film", "tv_series", "music", "book", "software", "product", "event", "language",
        "species", "concept",
    ),
}  # fmt: skip
FINE_TYPES = tuple(fine_type for name in TYPES for fine_type in FINE_TYPES_BY_TYPE[name])
TYPE_BY_FINE_TYPE = tuple(
    type_id for type_id, name in enumerate(TYPES) for _ in FINE_TYPES_BY_TYPE[name]
)
NO_FINE_TYPE = -1
# indexed by type id
FALLBACK_FINE_TYPES = tuple(FINE_TYPES.index(FINE_TYPES_BY_TYPE[name][-1]) for name in TYPES)
ATHLETE, COUNTRY, SCHOOL, SPORTS_TEAM, LANGUAGE = map(
    FINE_TYPES.index, ("athlete", "country", "school", "sports_team", "language")
)
