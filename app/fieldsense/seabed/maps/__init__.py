"""Map the seabed in a mosaic, an XTF file or a waterfall image."""

from fieldsense.seabed.maps.formats import FORMATS, MEDIA_TYPES, SUFFIXES, check_format
from fieldsense.seabed.maps.options import SeabedOptions
from fieldsense.seabed.maps.result import SeabedMap
from fieldsense.seabed.maps.scan import accepts, is_seabed_file, scan_seabed

__all__ = [
    "FORMATS",
    "MEDIA_TYPES",
    "SUFFIXES",
    "SeabedMap",
    "SeabedOptions",
    "accepts",
    "check_format",
    "is_seabed_file",
    "scan_seabed",
]
