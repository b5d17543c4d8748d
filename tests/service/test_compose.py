import re
from pathlib import Path

from fieldsense.service.settings import Settings, variable_for

ROOT = Path(__file__).parents[2]


def test_compose_passes_on_every_setting_but_the_container_s_own_address():
    source = "".join(path.read_text() for path in (ROOT / "app").rglob("*.py"))
    read = {*map(variable_for, Settings.model_fields), *re.findall(r'"(FIELDSENSE_[A-Z_]+)"', source)}
    passed = re.findall(r"^  (FIELDSENSE_\w+):", (ROOT / "docker-compose.yml").read_text(), re.MULTILINE)
    assert read - set(passed) == {"FIELDSENSE_HOST", "FIELDSENSE_PORT"}
