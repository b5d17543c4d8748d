import csv
import json

import pytest
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import IFDRational

import fieldsense
from fieldsense.errors import UsageError
from tests.synthetic import image_bytes, leaf, write_set

GPS = ExifTags.GPS
FIX = {
    GPS.GPSLatitudeRef: "S",
    GPS.GPSLatitude: (16, 30, 36),
    GPS.GPSLongitudeRef: "E",
    GPS.GPSLongitude: (145, 15, 0),
}


@pytest.fixture(scope="module")
def leaves(tmp_path_factory):
    folder = tmp_path_factory.mktemp("leaves")
    write_set(folder, ("upright", "lying"), lambda label, seed: image_bytes(leaf(label, seed)), "png")
    return fieldsense.train("mangrove", folder, recipe="paper", tuner="none")


def photo(label, fix=FIX, image_format="JPEG"):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = fix
    exif[ExifTags.IFD.Exif] = {
        ExifTags.Base.DateTimeOriginal: "2026:03:02 05:30:00",
        ExifTags.Base.OffsetTimeOriginal: "+10:00",
    }
    return image_bytes(
        leaf(label, 1000 if label == "upright" else 1100), image_format, exif=exif.tobytes(), quality=98
    )


def test_a_folder_gives_a_row_and_a_point_for_each_photo_and_resumes(leaves, tmp_path):
    (folder := tmp_path / "plot/north").mkdir(parents=True)
    (folder / "a.JPG").write_bytes(photo("upright"))
    (folder / "b.jpg").write_bytes(photo("lying", {}))
    (folder / "c.jpg").write_bytes(b"\xff\xd8\xff")
    (folder / "notes.txt").write_text("low tide")
    for scanned in (2, 0):
        report = fieldsense.scan(leaves, folder.parent, out=tmp_path / "plot.csv")
        assert (report["scanned"], report["resumed"], report["skipped"]) == (scanned, 2 - scanned, 1)
        assert [each["file"] for each in report["failed"]] == ["north/c.jpg"]
        assert "north/b.jpg: the photo does not record where" in report["warnings"][0]
    rows = csv.DictReader((tmp_path / "plot.csv").read_text("utf-8-sig").splitlines())
    assert [(row["file"], row["label"], row["latitude"], row["time"]) for row in rows] == [
        ("north/a.JPG", "upright", "-16.51", "2026-03-02T05:30:00+10:00"),
        ("north/b.jpg", "lying", "", "2026-03-02T05:30:00+10:00"),
    ]
    fieldsense.scan(leaves, folder, out=tmp_path / "plot.geojson")
    first, second = json.loads((tmp_path / "plot.geojson").read_text())["features"]
    assert (first["geometry"], second["geometry"]) == (
        {"type": "Point", "coordinates": [145.25, -16.51]},
        None,
    )
    assert [each["label"] for each in fieldsense.scan(leaves, folder)["photos"]] == ["upright", "lying"]
    with pytest.raises(UsageError, match="will not be overwritten"):
        fieldsense.scan(leaves, folder / "b.jpg", out=folder / "a.JPG", format="csv")


@pytest.mark.parametrize(
    ("change", "image_format", "expected"),
    [
        ({GPS.GPSLatitudeRef: "N", GPS.GPSLongitudeRef: "W"}, "HEIF", (16.51, -145.25)),
        ({}, "PNG", (-16.51, 145.25)),
        ({GPS.GPSLatitude: (0, 0, 0), GPS.GPSLongitude: (0, 0, 0)}, "JPEG", (None, None)),
        ({GPS.GPSLatitude: (IFDRational(0, 0),) * 3}, "JPEG", (None, None)),
        ({GPS.GPSStatus: "V"}, "JPEG", (None, None)),
    ],
)
def test_only_a_real_fix_places_a_photo(leaves, change, image_format, expected):
    reply = fieldsense.scan(leaves, photo("upright", FIX | change, image_format))
    assert (reply["latitude"], reply["longitude"]) == expected
