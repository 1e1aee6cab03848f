"""A run as one HTML page that needs no server and no network (docs/viewer.md)."""

from shmcons.report.page.document import Page
from shmcons.report.page.subjects import of_checks, of_recording, of_report

__all__ = ["Page", "of_checks", "of_recording", "of_report"]
