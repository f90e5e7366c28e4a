"""Print synthetic columns of the kinds that spreadsheets have and wikis lack.

They are company lists with legal forms, supplier lists in which most firms have no article, lists
of people who mostly have none, and short lists of unrelated famous names. The format is that of
wiki_tables.py, with an empty title for NIL.
"""

import json
from itertools import accumulate
from random import Random

import click
import numpy as np

from namelink.candidates.cells.legal_forms import LegalFormStripper
from namelink.candidates.cells.rewriting import Edit
from namelink.candidates.wiki.indexes import CONTEXT_WORDS, WEIGHT_BITS, open_feature_indexes
from namelink.entity_types import FINE_TYPES, MISC, PER
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.layout import ENTITIES
from namelink.languages import load_language
from namelink.text.titles import split_title

COLUMN_COUNT, FAMOUS_COUNT, TOP_COMPANY_COUNT = 8000, 6000, 500
COMMON_WORD_RANKS = range(500, 30_000)
CELL_WORDS = load_language().cells
LEGAL_FORMATS = [
    *[f"{{}} {suffix}" for suffix in load_language().tokens.company_suffixes],
    *[f"{{}} {suffix}" for suffix in ("Ltd", "Inc.", "LLC", "S.A.", "N.V.", "Co., Ltd.")] * 3,
    *[f"{{}} {suffix}" for suffix in CELL_WORDS.legal_suffixes[::3]],
    *[f"{prefix} {{}}" for prefix in CELL_WORDS.legal_prefixes[:20:2]],
    *["{}, Inc.", "{} & Co", "{} Inc-Cl B", "{} Corp Class A", "{} plc-Spon ADR"] * 2,
]
COMPANY_HEADINGS = ["Company", "Name", "Supplier", "Vendor", "Customer", "Employer", "Issuer", " "]
GENERIC_HEADINGS = ["Name", "Entity", "Item", "Subject", "Title", " ", " "]


class ColumnGenerator:
    def __init__(self, kb, rng):
        self.kb, self.rng, self.stripper = kb, rng, LegalFormStripper("en")
        self.entities, self.indexes = kb.load_index(ENTITIES), open_feature_indexes(kb)
        attributes = self.entities.attributes
        inlinks, fine_types = attributes["inlinks"], attributes["fine_type"]
        is_company = fine_types == FINE_TYPES.index("company")
        is_named = (attributes["type"] != MISC) & ~attributes["link_only"]
        min_famous_inlinks = np.sort(inlinks[is_named])[-FAMOUS_COUNT]
        min_top_inlinks = np.sort(inlinks[is_company])[-TOP_COMPANY_COUNT]
        self.company_samplers = [
            self.create_sampler(is_company & (inlinks >= 2), 0.9),
            self.create_sampler(is_company & (inlinks >= min_top_inlinks), 0.5),
        ]
        self.sample_person = self.create_sampler((attributes["type"] == PER) & (inlinks >= 2), 0)
        is_famous = is_named & (inlinks >= min_famous_inlinks)
        self.famous_samplers = [
            self.create_sampler(is_famous & (attributes["type"] == type_id), 0.75)
            for type_id in range(MISC)
        ]
        last_words = {
            words[-1].lower()
            for entity_id in np.flatnonzero(is_company)
            if len(words := self.get_company_stem(entity_id).split()) > 1
        }
        self.common_words = [
            word
            for word in map(self.indexes.words.spellings.get_string, COMMON_WORD_RANKS)
            if word.isalpha() and len(word) > 3 and word not in CELL_WORDS.company_descriptors
        ]
        self.trade_words = [word for word in self.common_words if word in last_words]

    def create_sampler(self, mask, exponent):
        """Return a function that samples an entity of `mask`, by its inlinks to `exponent`."""
        entity_ids = np.flatnonzero(mask).tolist()
        weights = list(accumulate(self.entities.attributes["inlinks"][mask] ** float(exponent)))
        return lambda: self.rng.choices(entity_ids, cum_weights=weights)[0]

    def get_title(self, entity_id):
        return self.entities.titles.get_string(entity_id)

    def get_name(self, entity_id):
        return split_title(self.get_title(entity_id))[0]

    def get_company_stem(self, entity_id, drops_descriptors=False):
        name = self.get_name(entity_id)
        for query in self.stripper.generate_rewrites(name):
            if drops_descriptors or not query.edits & Edit.DESCRIPTOR_DROPPED:
                name = query.name
        return name

    def sample_surname(self):
        return self.get_name(self.sample_person()).split()[-1]

    def sample_famous_entity(self):
        return self.rng.choice(self.famous_samplers)()

    def generate_company_row(self, sample_company):
        """Return a company's name, sometimes with a generic or a related word added."""
        entity_id, random_value = sample_company(), self.rng.random()
        name, profiles = self.get_company_stem(entity_id), self.indexes.profiles
        if random_value < 0.12:
            name += " " + self.rng.choice(CELL_WORDS.company_descriptors).title()
        elif random_value < 0.2:
            profile = profiles.entities[entity_id]
            start, end = profile["start"] + profile["bounds"][CONTEXT_WORDS : CONTEXT_WORDS + 2]
            word_ids = (profiles.terms[start:end] >> WEIGHT_BITS).tolist()
            words = set(map(self.indexes.words.spellings.get_string, word_ids))
            if words := sorted(words.intersection(self.trade_words) - {*name.lower().split()}):
                name += " " + self.rng.choice(words).title()
        return name, self.get_title(entity_id)

    def generate_small_firm_row(self, sample_company):
        """Return an invented name, often with a word of a famous firm, place or person."""
        rng = self.rng
        first_word = rng.choices(
            [
                lambda: self.get_company_stem(sample_company(), drops_descriptors=True),
                lambda: self.get_name(sample_company()).split()[0],
                lambda: self.get_name(self.sample_famous_entity()).split()[-1],
                lambda: rng.choice(self.common_words).title(),
                self.sample_surname,
                lambda: f"{self.sample_surname()} & {self.sample_surname()}",
            ],
            [6, 2, 2, 2, 3, 1],
        )[0]()
        trades = [
            rng.choice(rng.choice([self.trade_words, self.common_words])).title()
            for _ in range(rng.choice([1, 1, 1, 2]))
        ]
        name = " ".join([first_word, *trades])
        if rng.random() < 0.12:
            endings = ["Ltd", "LLC", "& Sons", rng.choice(CELL_WORDS.company_descriptors).title()]
            name = f"{self.sample_surname()} {rng.choice(endings)}"
        return self.label_invented_name(name)

    def generate_private_person_row(self):
        first_name = self.get_name(self.sample_person()).split()[0]
        return self.label_invented_name(f"{first_name} {self.sample_surname()}")

    def label_invented_name(self, name):
        return name, None if self.kb.lookup_wiki_senses(name) else ""

    def generate_entity_row(self, entity_id):
        return self.get_name(entity_id), self.get_title(entity_id)

    def generate_column(self):
        """Return a heading, and rows of a name and its title."""
        rng, random_value = self.rng, self.rng.random()
        if random_value < 0.3:
            entity_ids = [self.sample_famous_entity() for _ in range(rng.randint(2, 8))]
            return rng.choice(GENERIC_HEADINGS), list(map(self.generate_entity_row, entity_ids))
        nil_rate = rng.choice([0, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9])
        nil_flags = [rng.random() < nil_rate for _ in range(rng.randint(4, 20))]
        if random_value < 0.35:
            return rng.choice(GENERIC_HEADINGS), [
                self.generate_private_person_row()
                if is_nil
                else self.generate_entity_row(self.famous_samplers[PER]())
                for is_nil in nil_flags
            ]
        legal_form_rate, rows = rng.choice([0, 0, 0.3, 0.6, 0.9]), []
        sample_company = rng.choice(self.company_samplers)
        for is_nil in nil_flags:
            generate_row = self.generate_small_firm_row if is_nil else self.generate_company_row
            name, title = generate_row(sample_company)
            has_legal_form = rng.random() < legal_form_rate
            rows.append((rng.choice(LEGAL_FORMATS).format(name) if has_legal_form else name, title))
        return rng.choice(COMPANY_HEADINGS), rows


@click.command(help=__doc__)
@click.option("--kb", required=True, type=click.Path(True))
def main(kb):
    generator = ColumnGenerator(KnowledgeBase(kb), Random(0))
    for column_id in range(COLUMN_COUNT):
        heading, rows = generator.generate_column()
        names, titles = zip(*rows, strict=True)
        table = {"header": [heading], "rows": [[name] for name in names], "column": 0}
        print(json.dumps({"id": str(column_id), **table, "titles": titles}))


if __name__ == "__main__":
    main()
