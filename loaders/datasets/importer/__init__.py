"""Datasets of unknown layout: a lab's own, and published ones whose files have not been seen.

Files are grouped into `clouds`, a `survey` reads what each holds, `planning` settles what is certain and asks the
rest, `splitting` places the plants, and a `description` keeps the answers. `imported` runs these steps.
"""

from loaders.datasets.importer.imported import Imported, not_settled

__all__ = ["Imported", "not_settled"]
