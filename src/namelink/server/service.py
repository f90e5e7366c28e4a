"""State shared by all routes: the linker, the limits and the thread pools."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from fastapi import Depends, Request

from namelink.corpus.index import SearchIndex
from namelink.linker import Linker, Links
from namelink.linker.documents import TextWithSpans
from namelink.parallel import get_cpu_count
from namelink.ranking.registry import list_available_methods, load_method_class
from namelink.server.limits import Limits, create_limit_error, create_queue_full_error
from namelink.server.schemas import RequestOptions

_MAX_SMALL_REQUEST_BYTES = 50_000
# time slicing lets cheap requests overtake expensive ones
_VARIABLE_COST_THREADS_PER_CORE = 4
_EXPLANATION_WEIGHT = 5  # an explanation is about the size of this many candidates


class Service:
    def __init__(self, linker: Linker, index: SearchIndex | None, limits: Limits) -> None:
        self.linker, self.kb, self.index, self.limits = linker, linker.kb, index, limits
        self.min_confidences = {
            name: load_method_class(name).default_min_confidence
            for name in list_available_methods(self.kb)
        } | {linker.method: linker.min_confidence}
        # Separate pools, so that a short text never queues behind a long text or a slow fetch.
        self._small_request_pool = ThreadPoolExecutor(get_cpu_count())
        self._variable_cost_pool = ThreadPoolExecutor(
            _VARIABLE_COST_THREADS_PER_CORE * get_cpu_count()
        )
        self._large_request_pool = ThreadPoolExecutor(get_cpu_count())
        self._fetch_pool = ThreadPoolExecutor(limits.fetches)
        self._active_fetch_count = 0

    def close(self) -> None:
        for pool in (
            self._small_request_pool,
            self._variable_cost_pool,
            self._large_request_pool,
            self._fetch_pool,
        ):
            pool.shutdown(wait=False, cancel_futures=True)

    async def run_in_pool[Result](
        self, request: Request, task: Callable[[], Result], *, variable_cost: bool = False
    ) -> Result:
        """Run `task` in a thread pool chosen by request size, so small requests are not delayed.

        Pass `variable_cost` if the request size does not bound the cost, as with a compressed file
        or a search. Such small requests have their own pool, and so cannot delay short texts.
        """
        if request.scope["namelink.size"] > _MAX_SMALL_REQUEST_BYTES:
            pool = self._large_request_pool
        else:
            pool = self._variable_cost_pool if variable_cost else self._small_request_pool
        return await asyncio.get_running_loop().run_in_executor(pool, task)

    async def run_fetch[Result](self, task: Callable[[], Result]) -> Result:
        if self._active_fetch_count >= self.limits.fetches:
            raise create_queue_full_error()
        self._active_fetch_count += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._fetch_pool, task)
        finally:
            self._active_fetch_count -= 1

    def link_texts(
        self, sources: Sequence[TextWithSpans], options: RequestOptions
    ) -> Iterator[Links]:
        """Return the links of each source. Raise HTTP 413 if the response could exceed a limit."""
        self._check_response_size(
            sources, max(options.candidates, options.explain * _EXPLANATION_WEIGHT)
        )
        option_overrides = options.linker_options
        linker = self.linker.with_options(**option_overrides) if option_overrides else self.linker
        candidate_count, explain = options.candidates, options.explain
        if len(sources) == 1:
            return iter([linker.link(*sources[0], candidates=candidate_count, explain=explain)])
        return linker.link_many(sources, candidates=candidate_count, explain=explain)

    def _check_response_size(self, sources: Sequence[TextWithSpans], candidate_count: int) -> None:
        limits = self.limits
        span_count = sum(len(input_spans or ()) for _, input_spans in sources)
        # Spans may overlap, and the response repeats the text of each.
        span_character_count = sum(
            min(end, len(text)) - start for text, spans in sources for start, end in spans or ()
        )
        character_count = sum(len(text) for text, input_spans in sources if input_spans is None)
        if span_character_count > limits.request_bytes:
            raise create_limit_error("characters within spans", limits.request_bytes)
        if span_count * max(candidate_count, 1) > limits.spans_times_candidates:
            raise create_limit_error("spans times candidates", limits.spans_times_candidates)
        if character_count * candidate_count > limits.characters_times_candidates:
            raise create_limit_error(
                "characters times candidates",
                limits.characters_times_candidates,
                "Split the request, or request fewer candidates and no explanations.",
            )


async def _get_service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


CurrentService = Annotated[Service, Depends(_get_service)]
