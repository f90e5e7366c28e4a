"""Page kinds, the roles of pages in a build, and sentinel link targets."""

from enum import IntEnum


class PageKind(IntEnum):
    ENTITY = 0
    REDIRECT = 1
    DISAMBIGUATION = 2
    LIST = 3


class PageRole(IntEnum):
    COUNTED = 0
    HELD_OUT = 1  # training data, so excluded from the statistics that the models train on
    LEFT_OUT = 2  # only its title is used; its content is stored for evaluation
    SUPERSEDED = 3  # a newer page has the same title


# Sentinel entity ids for link targets that are not entities.
RED_LINK = -1
OTHER_PAGE = -2  # a disambiguation page, a list or a broken redirect
