"""Entity and type ids that survive OpenRefine's URL encoding.

OpenRefine inserts an id into a URL in two ways. For a preview or a cell's link it calls
`encodeURI(template.replace("{{id}}", id))`, which does not escape `&`, `+` or `#`. For its column
of URLs it form-encodes the id, which converts a space to `+`.
"""

from html import escape
from urllib.parse import unquote, unquote_plus

from namelink.records import Entity

_TYPE_NAMES = {"PER": "Person", "LOC": "Place", "ORG": "Organisation", "MISC": "Other"}


def build_type_record(name: str) -> dict[str, str]:
    # OpenRefine inserts the type name into its page as unescaped HTML.
    return {"id": name, "name": escape(_TYPE_NAMES.get(name, name.replace("_", " ")))}


def build_entity_record(entity: Entity) -> dict[str, object]:
    """Return the record of `entity`, whose id is its title with underscores for spaces.

    Only the title of a custom entity can contain `#`.
    """
    record_id = entity.title.replace(" ", "_").replace("#", "%23")
    return {"id": record_id, "name": entity.title, "description": entity.description or ""}


def decode_title_candidates(encoded_id: str) -> list[str]:
    """Return the titles that the URL-encoded `encoded_id` may denote, most likely first."""
    decoded_id = unquote(encoded_id)
    # JavaScript's `replace` collapses "$$" to "$".
    return [
        decoded_id,
        unquote_plus(encoded_id),
        decoded_id.replace("%23", "#"),
        decoded_id.replace("$", "$$"),
    ]
