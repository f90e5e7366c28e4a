"""Write the country codes and names that `match` uses into the package.

ISO 3166 comes from pycountry (Debian's iso-codes), and further English names from Babel (Unicode
CLDR). Bundling the result saves their import time and 60 MB of dependencies.
"""

import json
import re

import pycountry
from babel import Locale

from namelink.candidates.cells.countries import COUNTRY_LIST_PATH
from namelink.languages import load_language

MIN_SUBDIVISION_COUNT = 6


def list_countries():
    """Return a record per country, merged with the titles and sports codes of the language data."""
    cldr_names, countries = Locale("en").territories, {}
    for key, codes in load_language().wiki.countries.items():
        title = key.partition("|")[0]
        countries[title] = {"codes": codes.split(), "names": key.split("|")}
    titles = {code: title for title, country in countries.items() for code in country["codes"]}
    for iso_country in pycountry.countries:
        cldr_name = cldr_names[iso_country.alpha_2]
        title = titles.get(iso_country.alpha_3, iso_country.name)
        country = countries.setdefault(title, {"codes": [], "names": []})
        country["codes"] += [iso_country.alpha_2, iso_country.alpha_3, iso_country.numeric]
        fields = dict(iso_country)
        country["names"] += [cldr_name, *(fields[key] for key in fields if key.endswith("name"))]
    return {
        title: {key: sorted(set(values)) for key, values in country.items()}
        for title, country in sorted(countries.items())
    }


def list_subdivision_codes():
    """Return each country's two-letter subdivision codes, which resemble country codes."""
    codes_by_country = {}
    for subdivision in pycountry.subdivisions:
        if code_match := re.fullmatch(r"..-([A-Z]{2})", subdivision.code):
            codes_by_country.setdefault(subdivision.country_code, []).append(code_match[1])
    return {
        country_code: " ".join(sorted(codes))
        for country_code, codes in sorted(codes_by_country.items())
        if len(codes) >= MIN_SUBDIVISION_COUNT
    }


if __name__ == "__main__":
    data = {"countries": list_countries(), "subdivisions": list_subdivision_codes()}
    text = json.dumps(data, ensure_ascii=False).replace("]}, ", "]},\n")
    COUNTRY_LIST_PATH.write_text(text + "\n", "utf-8")
