"""A folder of results, one for each input."""

from pathlib import Path

from fieldsense.errors import InputError
from fieldsense.scanning.archive.inputs import Input
from fieldsense.scanning.archive.receipts import Receipt, Receipts, Stamp, digest_of
from fieldsense.scanning.scanner import RESULT_MARK, Format
from fieldsense.storage import replacing


class Shelf:
    """It replaces only its own results, and never one that somebody has corrected since."""

    def __init__(self, folder: Path, format: Format, recipe: str, *, overwrite: bool) -> None:
        self._folder, self._format, self._recipe, self._overwrite = folder, format, recipe, overwrite
        self._receipts = Receipts(folder / RESULT_MARK)

    def path_of(self, item: Input) -> Path:
        return self._folder / self._name(item)

    def holds(self, item: Input, stamp: Stamp) -> bool:
        """Whether the input's result is there. Raises InputError if something else is in its place."""
        path, receipt = self.path_of(item), self._receipts.get(self._name(item))
        if not path.exists():
            return False
        if receipt is not None and receipt.covers(stamp, self._recipe):
            return not self._overwrite or self._is_as_written(path, receipt)
        self._check_replaceable(path, receipt, stamp)
        return False

    def put(self, item: Input, stamp: Stamp, content: bytes) -> None:
        """In this order, a kill at any point leaves no result, or a whole one with its receipt."""
        path, name = self.path_of(item), self._name(item)
        if path.exists():
            # A long scan leaves time for a correction.
            self._check_replaceable(path, self._receipts.get(name), stamp)
            path.unlink()
        self._receipts.put(name, Receipt(stamp=stamp, recipe=self._recipe, digest=digest_of(content)))
        with replacing(path) as temporary:
            temporary.write_bytes(content)

    def _check_replaceable(self, path: Path, receipt: Receipt | None, stamp: Stamp) -> None:
        if self._overwrite:
            return
        if receipt is None or not self._is_as_written(path, receipt):
            what = "has been edited, or comes from elsewhere"
        elif receipt.stamp.path != stamp.path and receipt.stamp.sample != stamp.sample:
            what = f"is the result for {receipt.stamp.path}"
        else:
            return
        raise InputError(f"{path} {what}: choose another folder, or give --overwrite", "result_exists")

    def _is_as_written(self, path: Path, receipt: Receipt) -> bool:
        return digest_of(path.read_bytes()) == receipt.digest

    def _name(self, item: Input) -> str:
        return self._format.result_name(item.name)
