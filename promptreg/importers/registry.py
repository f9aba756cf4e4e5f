"""Every importer, in the order in which they are asked. A plain table is the last resort."""

from promptreg.importers import plain, promptfoo, register
from promptreg.importers.reading import Importer, Reading

IMPORTERS = (promptfoo.IMPORTER, register.IMPORTER, plain.IMPORTER)


def importer_for(reading: Reading) -> Importer:
    if reading.mapping:
        return plain.IMPORTER
    return next(importer for importer in IMPORTERS if importer.recognises(reading.source))
