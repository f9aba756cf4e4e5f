"""Every importer, in the order in which they are asked. A plain table is the last resort."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from promptreg.importers import (
    deepeval,
    inspect_logs,
    langfuse,
    langsmith,
    llm_comparator,
    openai_batch,
    plain,
    promptfoo,
    promptfoo_csv,
    pydantic_evals,
    register,
)
from promptreg.importers.options import ImportOptions
from promptreg.importers.reading import Importer, Reading, refusing_what_is_malformed
from promptreg.importers.source import Source

IMPORTERS = (
    inspect_logs.IMPORTER,
    promptfoo.IMPORTER,
    deepeval.IMPORTER,
    pydantic_evals.IMPORTER,
    llm_comparator.IMPORTER,
    openai_batch.IMPORTER,
    register.IMPORTER,
    promptfoo_csv.IMPORTER,
    langsmith.IMPORTER,
    langfuse.IMPORTER,
    plain.IMPORTER,
)


def readings_of(sources: Sequence[Source], options: ImportOptions) -> Iterator[tuple[Importer, Reading]]:
    """One at a time, so that only one file is held parsed."""
    together: dict[Importer, list[Source]] = defaultdict(list)
    for source in sources:
        with refusing_what_is_malformed(source, "a file of results"):
            importer = (
                plain.IMPORTER if options.mapping else next(i for i in IMPORTERS if i.recognises(source))
            )
        if importer.reads_files_together:
            together[importer].append(source)
        else:
            yield importer, Reading(source, options.mapping, options.scoring)
    for importer, (first, *others) in together.items():
        yield importer, Reading(first, scoring=options.scoring, companions=others)
