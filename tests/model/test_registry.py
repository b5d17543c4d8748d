import pkgutil
import subprocess
import sys
from importlib import import_module

import fieldsense
from fieldsense import parts
from fieldsense.model.registry import PART_MODULES


def test_the_registry_lists_every_kind_of_part_and_no_other():
    for module in pkgutil.walk_packages(fieldsense.__path__, "fieldsense."):
        if not module.name.endswith("__main__"):
            import_module(module.name)
    ours = {kind for kind, part in parts._KINDS.items() if part.__module__.startswith("fieldsense.")}
    assert ours == set(PART_MODULES)


def test_opening_a_model_imports_only_its_own_parts():
    code = "import sys, fieldsense; fieldsense.load('sediment'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert PART_MODULES["gain-free-texture"] in modules
    assert not {PART_MODULES["patches"], PART_MODULES["history-forecaster"], "sklearn"} & set(modules)
