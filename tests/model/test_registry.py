import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import fieldsense
from fieldsense import parts
from fieldsense.model.registry import PART_MODULES


def test_the_registry_lists_every_kind_of_part_and_no_other():
    package = Path(fieldsense.__file__).parent
    for path in package.rglob("*.py"):
        if re.search(r"^class .*kind=", path.read_text(encoding="utf-8"), re.MULTILINE):
            import_module(
                ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")
            )
    ours = {kind for kind, part in parts._KINDS.items() if part.__module__.startswith("fieldsense.")}
    assert ours == set(PART_MODULES)


def test_opening_a_model_imports_only_its_own_parts():
    code = "import sys, fieldsense; fieldsense.load('sediment'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert PART_MODULES["gain-free-texture"] in modules
    assert not {PART_MODULES["patches"], PART_MODULES["history-forecaster"], "sklearn"} & set(modules)
