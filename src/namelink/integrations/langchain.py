"""A LangChain document transformer that adds entities to each document's metadata."""

import os
import re
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any, Literal, get_args, override

from namelink.errors import InputError
from namelink.extras import create_missing_extra_error
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.linker import Linker
from namelink.records import DocumentEntity

try:
    from langchain_core.documents import BaseDocumentTransformer, Document
except ModuleNotFoundError as error:
    raise ImportError(str(create_missing_extra_error(__name__, error.name, "langchain"))) from None

MetadataFormat = Literal["flat", "list", "records"]


class EntityTransformer(BaseDocumentTransformer):
    """Document transformer that returns copies of documents, with their entities in `metadata`.

    `metadata_format` selects what is stored under `metadata_key`, most salient entity first:

    - "flat": the titles joined by "|". Each entity also has a key of its own, set to True, so that
      a store with only scalar values can filter on it. See `get_filter_key`.
    - "list": a list of entity ids.
    - "records": a list of dicts with every field, including those of unlinked entities.

    A document that already has such keys raises InputError, unless `overwrite` is true. `kb` and
    `options` are passed to Linker, and `workers` to `Linker.link_many`.
    """

    def __init__(
        self,
        kb: str | os.PathLike[str] | KnowledgeBase | None = None,
        *,
        metadata_key: str = "entities",
        metadata_format: MetadataFormat = "flat",
        overwrite: bool = False,
        workers: int | None = None,
        **options: Any,
    ) -> None:
        if metadata_format not in get_args(MetadataFormat):
            raise InputError(
                f"metadata_format must be one of {get_args(MetadataFormat)}, "
                f"got {metadata_format!r}."
            )
        self.linker = Linker(kb, **options)
        self.metadata_key, self.metadata_format = metadata_key, metadata_format
        self.overwrite, self.workers = overwrite, workers

    @override
    def transform_documents(self, documents: Iterable[Document], **kwargs: Any) -> list[Document]:
        """Link `documents` in parallel batches. `kwargs` is part of the interface, and unused."""
        copies = [self._copy_document(document, index) for index, document in enumerate(documents)]
        texts = (document.page_content for document in copies)
        results = self.linker.link_many(texts, workers=self.workers)
        for document, links in zip(copies, results, strict=True):
            document.metadata |= self._create_metadata(links.entities())
        return copies

    def get_filter_key(self, title_or_id: str) -> str:
        """Return the "flat" metadata key of the entity with this title, redirect or entity id."""
        entity = self.linker.entity(title_or_id)
        if entity is None:
            raise InputError(
                f"The knowledge base has no entity {title_or_id!r}. Pass a title or an entity id; "
                "linker.kb.lookup(name) lists the entities of a name."
            )
        return self._format_key(entity.entity_id)

    def _format_key(self, entity_id: str) -> str:
        # Stores read "." in a key as a path, and some accept only identifiers.
        suffix = "_".join(re.findall("[A-Za-z0-9]+", entity_id))
        if suffix.replace("_", " ") != entity_id:  # a hash keeps "C++" and "C#" distinct
            suffix += f"__{blake2b(entity_id.encode(), digest_size=8).hexdigest()}"
        return f"{self.metadata_key}__{suffix}"

    def _copy_document(self, document: Document, index: int) -> Document:
        """Return a deep copy of `document`, without the metadata keys that this object writes."""
        if not isinstance(document, Document):
            raise InputError(
                f"documents[{index}] must be a Document, got {document!r:.40}. "
                "Pass a list such as [Document(text)]."
            )
        copy = document.model_copy(deep=True)
        for key in document.metadata:
            if key == self.metadata_key or str(key).startswith(f"{self.metadata_key}__"):
                if not self.overwrite:
                    raise InputError(
                        f"documents[{index}] already has the metadata key {key!r}. "
                        "Pass another metadata_key, or overwrite=True to replace it."
                    )
                del copy.metadata[key]
        return copy

    def _create_metadata(self, entities: Iterable[DocumentEntity]) -> dict[str, Any]:
        if self.metadata_format == "records":
            return {self.metadata_key: [entity.to_dict() for entity in entities]}
        titles_by_id = {
            entity.entity_id: entity.title
            for entity in entities
            if entity.entity_id and entity.title
        }
        if self.metadata_format == "list":
            return {self.metadata_key: list(titles_by_id)}
        flags = dict.fromkeys(map(self._format_key, titles_by_id), True)
        return {self.metadata_key: "|".join(titles_by_id.values()), **flags}
