import json

import pytest

from fieldsense.errors import LimitError
from fieldsense.media.nesting import MAX_JSON_DEPTH, check_nesting


def test_depth_counts_brackets_outside_strings_only():
    document = ['"[' * 100, "\\", [[1]] * 100]
    for _ in range(MAX_JSON_DEPTH - 3):
        document = {"[[": document}
    check_nesting(json.dumps(document).encode())
    with pytest.raises(LimitError, match=f"{MAX_JSON_DEPTH} levels"):
        check_nesting(json.dumps([document]).encode())
