"""The Reconciliation API, version 0.2, which OpenRefine uses to match a column of names."""

from fastapi import APIRouter

from namelink.server.reconcile import lookups, queries

router = APIRouter()
router.include_router(queries.router)
router.include_router(lookups.router)
