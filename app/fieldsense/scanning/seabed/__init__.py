"""Map the seabed in a mosaic, an XTF file or a waterfall image."""

from fieldsense.scanning.seabed.formats import FORMATS, MEDIA_TYPES, SUFFIXES, check_format
from fieldsense.scanning.seabed.options import SeabedOptions
from fieldsense.scanning.seabed.result import SeabedMap
from fieldsense.scanning.seabed.scan import accepts, is_seabed_file, scan_seabed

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
