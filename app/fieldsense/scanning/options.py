"""Every option of a scan. Each kind of model takes those of one class."""

from fieldsense.detection.options import BirdnetScanOptions, RecordingOptions
from fieldsense.seabed.options import SeabedOptions

SCAN_OPTIONS = (RecordingOptions, BirdnetScanOptions, SeabedOptions)
