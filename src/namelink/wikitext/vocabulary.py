"""MediaWiki's built-in keywords: tags, namespaces, interwiki prefixes and switches."""

from namelink.wikitext import markers

# Tag effects. The first three, and tags that open a hidden span, require a closing tag.
VERBATIM, OPAQUE, HIDDEN, INLINE, SPACING, BLOCK, LIST_ITEM, HTML_TABLE = range(32, 40)
TAGS = {
    VERBATIM: "nowiki pre source syntaxhighlight",
    OPAQUE: "math chem ce hiero score timeline graph mapframe maplink inputbox categorytree "
    "templatedata charinsert dynamicpagelist youtube rss",
    HIDDEN: "includeonly indicator",
    markers.FOOTNOTE: "ref references",
    markers.CAPTION: "gallery imagemap",
    INLINE: "a abbr b bdi bdo big cite code data del dfn em font i img ins kbd link mark meta "
    "noinclude onlyinclude q rb rp rt rtc ruby s samp section small span strike strong sub sup "
    "templatestyles time translate tt tvar u var wbr",
    SPACING: "br td th",
    BLOCK: "blockquote caption center div dl h1 h2 h3 h4 h5 h6 hr ol p poem tbody tfoot thead "
    "tr ul",
    LIST_ITEM: "dd dt li",
    HTML_TABLE: "table",
}

# Link target types. No prefix maps to the last three.
FILE, CATEGORY, LANGUAGE, NON_ARTICLE, LOCAL_INTERWIKI, ARTICLE, UNKNOWN, INVALID = range(1, 9)
TARGET_TYPE_BY_NAMESPACE = {6: FILE, 14: CATEGORY}
NAMESPACES = {
    FILE: "File, Image",
    CATEGORY: "Category",
    NON_ARTICLE: "Media, Special, Talk, User, User talk, Project, Project talk, File talk, "
    "Image talk, MediaWiki, MediaWiki talk, Template, Template talk, Help, Help talk, "
    "Category talk, Module, Module talk",
}
# Assumed to exist if a dump does not list its namespaces.
DEFAULT_NAMESPACES = "Portal, Portal talk, Draft, Draft talk, Wikipedia talk, TimedText, MOS"

INTERWIKI_PREFIXES = """
    arxiv b bugzilla c commons d doi f foundation gerrit google gutenberg hdl iarchive imdbname
    imdbtitle incubator issn m mail mediawikiwiki mediazilla meta metawiki metawikimedia
    metawikipedia mw n nost oeis oldwikisource outreach phab phabricator pmid q rfc s species
    toolforge toollabs translatewiki v voy w wikia wikiasite wikibooks wikicities wikidata
    wikifunctions wikimedia wikinews wikipedia wikiquote wikisource wikispecies wikitech
    wikitravel wikiversity wikivoyage wikt wiktionary wmf wp wt
"""
# The interwiki prefix of each family's English wiki, by database name suffix.
PREFIX_BY_FAMILY = {
    "wiki": "w",
    "wiktionary": "wikt",
    "wikibooks": "b",
    "wikinews": "n",
    "wikiquote": "q",
    "wikisource": "s",
    "wikiversity": "v",
    "wikivoyage": "voy",
}
LANGUAGE_CODES = """
    aa ab ace ady af ak als alt am ami an ang ann anp ar arc ary arz as ast atj av avk awa ay az azb
    ba ban bar bat-smg bbc bcl bdr be be-tarask be-x-old bew bg bh bi bjn blk bm bn bo bpy br bs btm
    bug bxr ca cbk-zam cdo ce ceb ch cho chr chy ckb co cr crh cs csb cu cv cy cz da dag de dga din
    diq dk dsb dtp dty dv dz ee el eml en eo es et eu ext fa fat ff fi fiu-vro fj fo fon fr frp frr
    fur fy ga gag gan gcr gd gl glk gn gom gor got gpe gsw gu guc gur guw gv ha hak haw he hi hif ho
    hr hsb ht hu hy hyw hz ia iba id ie ig igl ii ik ilo inh io is it iu ja jam jbo jp jv ka kaa kab
    kbd kbp kcg kg kge ki kj kk kl km kn knc ko koi kr krc ks ksh ku kus kv kw ky la lad lb lbe lez
    lfn lg li lij lld lmo ln lo lrc lt ltg lv lzh mad mai map-bms mdf mg mh mhr mi min minnan mk ml
    mn mni mnw mo mos mr mrj ms mt mus mwl my myv mzn na nah nan nap nb nds nds-nl ne new ng nia nl
    nn no nov nqo nr nrm nso nup nv ny oc olo om or os pa pag pam pap pcd pcm pdc pfl pi pih pl pms
    pnb pnt ps pt pwn qu rki rm rmy rn ro roa-rup roa-tara rsk ru rue rup rw sa sah sat sc scn sco
    sd se sg sgs sh shi shn si simple sk skr sl sm smn sn so sq sr srn ss st stq su sv sw syl szl
    szy ta tay tcy tdd te tet tg th ti tig tk tl tlh tly tn to tok tokipona tpi tr trv ts tt tum tw
    ty tyv udm ug uk ur uz ve vec vep vi vls vo vro wa war wo wuu xal xh xmf yi yo yue za zea zgh zh
    zh-classical zh-cn zh-min-nan zh-tw zh-yue zu
"""

URL_SCHEMES = "http https ftp ftps sftp git svn ssh irc ircs gopher telnet nntp mms mailto"
FILE_EXTENSIONS = "jpg jpeg png svg gif tif tiff webp ogg oga ogv webm djvu"

PLAIN_SWITCH, DISAMBIGUATION_SWITCH = 1, 2
SWITCHES = """
    TOC NOTOC FORCETOC NOEDITSECTION NEWSECTIONLINK NONEWSECTIONLINK NOGALLERY HIDDENCAT INDEX
    NOINDEX STATICREDIRECT NOCONTENTCONVERT NOCC NOTITLECONVERT NOTC EXPECTUNUSEDCATEGORY
    EXPECTED_UNCONNECTED_PAGE NOGLOBAL NOWYSIWYG
"""
