"""A small model-written wiki with the papers' examples, and a dump writer for test pages."""

from xml.sax.saxutils import escape

SHUTTLE_CATEGORIES = "[[Category:Space Shuttles]] [[Category:Manned spacecraft]]"
STATE_CATEGORY = "[[Category:States of the United States]]"
COUNTRY_CATEGORY = "[[Category:Countries in the Caucasus]]"

PAGES = {
    "Space Shuttle Columbia": "'''Columbia''' was the first orbiter that [[NASA]] flew into orbit."
    " It was launched from [[Florida]].\n\nIts sister ship was"
    f" [[Space Shuttle Discovery|Discovery]]. Astronauts flew many missions. {SHUTTLE_CATEGORIES}"
    " [[Category:2003 disasters]] [[Category:Articles with unsourced statements]]",
    "Space Shuttle Discovery": "'''Discovery''' is an orbiter that [[NASA]] launched from"
    " [[Florida]].\n\nIt flew into orbit after [[Space Shuttle Columbia|Columbia]], and its"
    f" astronauts carried a telescope on one mission. {SHUTTLE_CATEGORIES}",
    "NASA": "'''NASA''' is the space agency of the [[United States]].\n\nIts astronauts flew the"
    " orbiters [[Space Shuttle Columbia|Columbia]] and [[Space Shuttle Discovery|Discovery]] into"
    " orbit, on missions launched from [[Florida]]. [[Category:Space agencies]]",
    "Columbia University": "'''Columbia University''' is a private university in"
    " [[New York City]].\n\nIts students and professors work on a campus in Manhattan."
    " [[Barack Obama]] earned a degree there. [[Category:Universities in New York City]]",
    "Columbia Pictures": "'''Columbia Pictures''' is a film studio in [[Hollywood]]. It makes"
    " movies with many actors and directors. [[Category:Film studios]]",
    "Columbia, South Carolina": "'''Columbia''' is the capital city of [[South Carolina]]."
    " [[Category:Cities in the United States]]",
    "Columbia": "'''Columbia''' may refer to:\n* [[Columbia University]], in [[New York City]]\n"
    "* [[Columbia Pictures]], a studio\n* [[Columbia, South Carolina]]\n"
    "* [[Space Shuttle Columbia]]\n{{disambiguation}}",
    "Discovery Channel": "The '''Discovery Channel''' is a television network that broadcasts"
    " documentaries to viewers. [[Category:Television networks]]",
    "Discovery": "* [[Discovery Channel]]\n* [[Space Shuttle Discovery]]\n{{disambig}}",
    "Hollywood": "'''Hollywood''' is a district known for film studios such as"
    " [[Columbia Pictures|Columbia]], and for television like [[Discovery Channel|Discovery]].",
    "New York City": "'''New York City''' is the largest city in the [[United States]].\n\n"
    "Students come to its university, [[Columbia University|Columbia]]."
    " [[Category:Cities in the United States]]",
    "Barack Obama": "'''Barack Obama''' is a politician who was president of the"
    " [[United States]].\n\nAs a student he earned a degree at [[Columbia University|Columbia]] in"
    " [[New York City]]. His teacher was [[Ada Quill]]. [[Category:Living people]]"
    " [[Category:1961 births]] [[Category:Presidents of the United States]]",
    "United States": "The '''United States''' is a country of fifty states, among them [[Texas]],"
    " [[Alabama]], [[Oklahoma]], [[Florida]] and [[Georgia (U.S. state)|Georgia]].",
    "Texas": "'''Texas''' is a state in the south of the [[United States]]. It borders [[Oklahoma]]"
    " on the north.\n\nIts governor sits in Austin, among cattle ranches and oil wells."
    f" {STATE_CATEGORY}",
    "Oklahoma": "'''Oklahoma''' is a state of the [[United States]] that borders [[Texas]]."
    f" {STATE_CATEGORY}",
    "Florida": "'''Florida''' is a state of the [[United States]] that borders [[Alabama]] and"
    f" [[Georgia (U.S. state)|Georgia]]. {STATE_CATEGORY}",
    "South Carolina": "'''South Carolina''' is a state of the [[United States]] whose capital is"
    f" [[Columbia, South Carolina|Columbia]]. {STATE_CATEGORY}",
    "Alabama": "'''Alabama''' is a state of the [[United States]] that borders"
    f" [[Georgia (U.S. state)|Georgia]] and [[Florida]]. {STATE_CATEGORY}",
    "Georgia (U.S. state)": "'''Georgia''' is a state of the [[United States]] that borders"
    f" [[Alabama]] and [[Florida]]. Its capital is Atlanta. {STATE_CATEGORY}",
    "Georgia (country)": "'''Georgia''' is a country in the Caucasus that borders [[Armenia]] and"
    f" [[Azerbaijan]]. Its capital is Tbilisi. {COUNTRY_CATEGORY}",
    "Armenia": "'''Armenia''' is a country in the Caucasus that borders"
    f" [[Georgia (country)|Georgia]] and [[Azerbaijan]]. {COUNTRY_CATEGORY}",
    "Azerbaijan": "'''Azerbaijan''' is a country in the Caucasus that borders"
    f" [[Georgia (country)|Georgia]] and [[Armenia]]. {COUNTRY_CATEGORY}",
    "Texas (band)": "'''Texas''' is a [[pop music]] band from [[Glasgow]], [[Scotland]].\n\nThe"
    " band released a greatest hits album, and its singer and guitarist wrote the songs."
    " [[Category:Scottish pop groups]]",
    "Travis (band)": "'''Travis''' is a rock band from [[Glasgow]] whose singer wrote the songs of"
    " each album. [[Category:Scottish pop groups]]",
    "Texas (TV series)": "'''Texas''' is a soap opera that a television network broadcast. Its"
    " episodes were written by [[Pam Long]]. [[Category:Soap operas]]",
    "Pam Long": "'''Pam Long''' is a television writer.\n\nShe wrote episodes of the soap opera"
    " [[Texas (TV series)|Texas]]. [[Category:Living people]]",
    "Texas (disambiguation)": "* [[Texas]], a state\n* [[Texas (band)]]\n* [[Texas (TV series)]]",
    "Pop music": "'''Pop music''' is music made of short songs, sold as singles and albums.",
    "Glasgow": "'''Glasgow''' is the largest city in [[Scotland]].\n\nIts bands include"
    " [[Texas (band)|Texas]] and [[Travis (band)|Travis]]. [[Category:Cities in Scotland]]",
    "Scotland": "'''Scotland''' is a country whose largest city is [[Glasgow]].\n\nIts"
    " [[pop music]] includes the band [[Texas (band)|Texas]].",
    "List of band name etymologies": "* [[Texas (band)|Texas]]\n* [[Travis (band)|Travis]]",
    "List of astronomical topics": "* [[Space Shuttle Columbia]]\n* [[Space Shuttle Discovery]]\n"
    "* [[NASA]]",
    "Another World in Texas": "#REDIRECT [[Texas (TV series)]]",
    "USA": "#REDIRECT [[United States of America]]",
    "United States of America": "#REDIRECT [[United States]]",
    "National Aeronautics and Space Administration": "#REDIRECT [[NASA]]",
    "Loop one": "#REDIRECT [[Loop two]]",
    "Loop two": "#REDIRECT [[Loop one]]",
}


def write_dump(path, pages=PAGES):
    """Write `pages`, a {title: wikitext} mapping, to `path` as an English Wikipedia dump."""
    pages_xml = "".join(
        f"<page><title>{escape(title)}</title><ns>0</ns><id>{page_id}</id>"
        f"<revision><id>{page_id}</id><text>{escape(text)}</text></revision></page>\n"
        for page_id, (title, text) in enumerate(pages.items(), 1)
    )
    path.write_text(
        '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" xml:lang="en">\n'
        "<siteinfo><dbname>enwiki</dbname><base>https://en.wikipedia.org/wiki/Main_Page</base>"
        f"<case>first-letter</case></siteinfo>\n{pages_xml}</mediawiki>\n",
        "utf-8",
    )
    return path
