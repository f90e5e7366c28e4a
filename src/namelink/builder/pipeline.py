"""The build pipeline: its stages, with their inputs and outputs, and its entry point."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from rich.progress import Progress
from threadpoolctl import threadpool_limits

from namelink import __version__
from namelink.builder.custom.changes import CustomChanges, apply_custom_changes
from namelink.builder.custom.entity_file import read_entities
from namelink.builder.estimate import check_disk_space
from namelink.builder.options import BuildOptions
from namelink.builder.overwrite_checks import check_rebuild, open_previous_kb
from namelink.builder.runtime.job import Job
from namelink.builder.runtime.memory import limit_memory
from namelink.builder.runtime.scheduler import Scheduler
from namelink.builder.runtime.stage import FileView, KbRole, Stage
from namelink.builder.runtime.workspace import Workspace
from namelink.builder.stages.contexts import collect_contexts
from namelink.builder.stages.counts import COUNTS_FILE, write_counts
from namelink.builder.stages.entities import write_entities
from namelink.builder.stages.evaluation_set import LEFT_OUT_FILE, write_evaluation_set
from namelink.builder.stages.links import resolve_links
from namelink.builder.stages.names import count_names
from namelink.builder.stages.parsing import parse_dumps, read_side_tables
from namelink.builder.stages.phrases import count_phrases, sample_text
from namelink.builder.stages.preferences import count_preferences
from namelink.builder.stages.ranker import train_ranker
from namelink.builder.stages.recogniser import train_recogniser
from namelink.builder.stages.signatures.stage import build_signatures
from namelink.builder.stages.tags import collect_tags
from namelink.builder.stages.terms.stage import write_term_tables
from namelink.builder.stages.titles import resolve_titles
from namelink.builder.stages.types.stage import infer_types
from namelink.builder.stages.words import rank_words, tokenize_shards
from namelink.builder.wiki import Wiki
from namelink.candidates.wiki.indexes import PROFILES, VARIANTS
from namelink.dump.sources import Sources
from namelink.kb.integrity import compute_file_digest
from namelink.kb.layout import ENTITIES
from namelink.kb.manifest import Manifest, parse_site
from namelink.kb.staging import StagingKb
from namelink.kb.store import Store
from namelink.linker.indexes import list_required_indexes
from namelink.mentions.lexicon import LEXICON
from namelink.parallel import get_cpu_count
from namelink.site import Site

WIKI_VIEW = FileView(Wiki, ("titles", "pages", "links", "labelled_articles"))
TYPES_VIEW = FileView(np.load, ("types.npy",))
_TERM_TABLES = (
    "terms", "term_weights", "category_terms", "concepts", "word_concepts", "entity_concepts",
    "word_topics", "entity_topics",
)  # fmt: skip

STAGES = (
    Stage(
        "parse",
        parse_dumps,
        ("sources",),
        outputs=("parsed_pages", "text", "parsed_links"),
        is_resumable=True,
    ),
    Stage("side_tables", read_side_tables, ("sources",), outputs=("side_tables",)),
    Stage(
        "titles",
        resolve_titles,
        ("parsed_pages", "parsed_links", "side_tables"),
        outputs=("titles",),
    ),
    Stage(
        "links",
        resolve_links,
        ("parsed_pages", "parsed_links", "text", "titles"),
        outputs=("pages", "links", "labelled_articles"),
    ),
    Stage("text_sample", sample_text, ("text",), outputs=("text_sample",)),
    Stage("tags", collect_tags, (WIKI_VIEW, "text"), tables=("tags", "entity_tags")),
    Stage("names", count_names, (WIKI_VIEW,), tables=("names",)),
    Stage(
        "tokens",
        tokenize_shards,
        (WIKI_VIEW, "text"),
        outputs=("word_counts", "sentences", "token_cache"),
    ),
    Stage("words", rank_words, ("word_counts", "sentences"), tables=("words",)),
    Stage("contexts", collect_contexts, (WIKI_VIEW,), tables=("contexts",)),
    Stage("counts", write_counts, (WIKI_VIEW, KbRole.FINAL), outputs=(COUNTS_FILE,)),
    Stage(
        "signatures",
        build_signatures,
        (WIKI_VIEW, KbRole.HELD_OUT, "token_cache"),
        tables=("signatures",),
    ),
    Stage(
        "types",
        infer_types,
        (WIKI_VIEW, KbRole.HELD_OUT, "sentences", "token_cache"),
        outputs=("types.npy",),
    ),
    Stage(
        "preferences",
        count_preferences,
        (WIKI_VIEW, KbRole.HELD_OUT, "token_cache", TYPES_VIEW),
        tables=("preferences", "predicates"),
    ),
    Stage("entities", write_entities, (WIKI_VIEW, "sentences", TYPES_VIEW), tables=("entities",)),
    Stage(
        "terms",
        write_term_tables,
        (WIKI_VIEW, KbRole.FINAL, "token_cache"),
        tables=_TERM_TABLES,
        required_option="all_methods",
    ),
    Stage(
        "left_out",
        write_evaluation_set,
        (WIKI_VIEW, KbRole.FINAL),
        outputs=(LEFT_OUT_FILE,),
        required_option="leave_out",
    ),
    Stage(
        "phrases",
        count_phrases,
        (WIKI_VIEW, "text_sample", KbRole.HELD_OUT, "starter"),
        tables=("phrases", "borrowed_words"),
        indexes=(ENTITIES,),
        has_idle_core=True,
    ),
    Stage(
        "recogniser",
        train_recogniser,
        (WIKI_VIEW, KbRole.HELD_OUT, "starter"),
        tables=("recogniser",),
    ),
    Stage(
        "ranker",
        train_ranker,
        (WIKI_VIEW, KbRole.HELD_OUT, "starter"),
        tables=("ranker",),
        indexes=(LEXICON, PROFILES, VARIANTS),
    ),
)


def build_knowledge_base(
    sources: Sources,
    starter: Store,
    output_directory: Path,
    options: BuildOptions,
    *,
    memory: int,
    workers: int | None,
    progress: Progress,
    replace: bool = False,
    drop_tuning: bool = False,
    stages: Sequence[Stage] = STAGES,
) -> Manifest:
    """Run `stages`, resuming an interrupted build, and publish the KB in `output_directory`."""
    changes = CustomChanges(read_entities(sources.entity_files))
    input_file_metadata = [
        compute_file_digest(Path(name)) for name in (*options.labelled, options.type_words) if name
    ]
    fingerprint_inputs = [
        sources.fingerprint,
        starter.manifest.identity,
        input_file_metadata,
        asdict(options),
    ]
    # Single-threaded BLAS gives identical floating-point sums on any number of cores.
    with (
        Workspace(output_directory, str([__version__, *fingerprint_inputs])) as workspace,
        limit_memory(memory),
        threadpool_limits(1),
    ):

        def create_site_job(site: Site) -> Job:
            if not replace:
                check_rebuild(workspace.output_directory, site, drop_tuning=drop_tuning)
            return Job(
                options,
                site,
                memory,
                workers or get_cpu_count(),
                workspace.scratch_directory,
                progress,
            )

        job = _create_job(sources, workspace, create_site_job)
        previous_kb = None if replace else open_previous_kb(workspace.output_directory)
        manifest = Manifest(
            job.site,
            sources.dump_date,
            options.partial,
            sources.get_checksums(),
            starter=starter.manifest.identity,
        )
        staging_kb = StagingKb(workspace.scratch_directory / "kb", manifest)
        scheduler = Scheduler(job, workspace, staging_kb, {"sources": sources, "starter": starter})
        scheduler.run(
            stages,
            lambda: list_required_indexes(staging_kb.open()),
            retained_files=(COUNTS_FILE, LEFT_OUT_FILE),
        )
        staging_kb.update_counts(**json.loads(scheduler.files[COUNTS_FILE].read_bytes()))
        if options.leave_out:
            staging_kb.put_file(LEFT_OUT_FILE, scheduler.files[LEFT_OUT_FILE])
        apply_custom_changes(staging_kb, previous_kb, changes, workspace.scratch_directory)
        with job.track_step("Publishing the knowledge base"):
            staging_kb.finish(list_required_indexes(staging_kb.open()))
            workspace.publish_kb(staging_kb.directory)
        return staging_kb.manifest


def _create_job(
    sources: Sources, workspace: Workspace, create_site_job: Callable[[Site], Job]
) -> Job:
    """Read the dump's header and check the disk space, and return the job.

    The header is stored, because parsed dump files may have been deleted when a build resumes.
    """

    def inspect_dump(output_directory: Path) -> None:
        site = sources.load_site()
        check_disk_space(create_site_job(site), sources, workspace.output_directory)
        (output_directory / "site.json").write_text(json.dumps(asdict(site)))

    site_fields = json.loads((workspace.run_stage("site", inspect_dump) / "site.json").read_text())
    return create_site_job(parse_site(site_fields))
