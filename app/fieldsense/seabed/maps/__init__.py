"""Map the seabed in a mosaic, an XTF file or a waterfall image."""

from fieldsense.seabed.maps.scan import accepts, scan_seabed
from fieldsense.seabed.options import SeabedOptions

__all__ = ["SeabedOptions", "accepts", "scan_seabed"]
