import pytest

from fieldsense.datasets.manifest import read_manifest
from fieldsense.errors import UsageError

CLEAN = 'path,label,group\na/1.wav,"gull, young",x\nb/2.wav,Mäusebussard,y\n'


def read(tmp_path, text, encoding="utf-8", group_by=None):
    (tmp_path / "set.csv").write_bytes(text.encode(encoding))
    return read_manifest(tmp_path / "set.csv", group_by)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN, "cp1252"),
        (CLEAN.replace("\n", "\r\n"), "utf-16"),
        ("Path;Label;Group\na\\1.wav;gull, young;X\n;;\nb\\2.wav;Mäusebussard;y\n", "utf-8"),
        (
            "Survey\n\ngroup\tlabel\tpath\nx\tgull, young\ta/1.wav\ny\tMa\u0308usebussard \t b/2.wav\n",
            "utf-8",
        ),
    ],
)
def test_a_manifest_as_users_save_it_reads_like_a_clean_one(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding).examples == read(tmp_path, CLEAN).examples
    assert [each.label for each in read(tmp_path, text, encoding).examples] == ["gull, young", "Mäusebussard"]


def test_a_row_without_a_label_is_named(tmp_path):
    assert "line 4" in read(tmp_path, CLEAN + "c/3.wav,,z\n").warnings[0]


@pytest.mark.parametrize(
    ("text", "group_by", "cause"),
    [
        ("file,class\na,b\n", None, "columns path and label"),
        (CLEAN, "site", "no column 'site'"),
        (CLEAN + "c.wav,gull, young,z\n", None, "line 4 .* more cells"),
        (CLEAN + "c.wav,mäusebussard,z\n", None, "letter case"),
        (CLEAN + "c.wav,Cetti's,z\nd.wav,Cetti\u2019s,z\n", None, "apostrophe"),
    ],
)
def test_an_ambiguous_manifest_names_the_cause(tmp_path, text, group_by, cause):
    with pytest.raises(UsageError, match=cause):
        read(tmp_path, text, group_by=group_by)
