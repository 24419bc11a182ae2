"""The regions of several detectors in one store. Each detector's V has its own columns, which are zero for the rest."""

from typing import Any

from pydantic import Field, field_validator

from ..config.params import parse_entry
from ..config.settings import Entry
from .base import DetectorSettings


class Settings(Entry):
    parts: list[dict[str, Any]] = Field(min_length=1)  # params.yaml gives keys of `detectors`

    @field_validator("parts")
    @classmethod
    def _are_detectors(cls, parts: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if not all(isinstance(parse_entry("detectors", "parts", values), DetectorSettings) for values in parts):
            raise ValueError("imported features can't be combined with others")
        return parts

    @property
    def detectors(self) -> list[DetectorSettings]:
        return [parse_entry("detectors", "parts", values) for values in self.parts]

    @property
    def sources(self) -> list[str]:
        return [self.source, *(detector.source for detector in self.detectors)]

    @property
    def region_kinds(self) -> list[str]:
        return [kind for detector in self.detectors for kind in detector.region_kinds]

    @property
    def shared_spaces(self) -> list[str]:
        # A detector with no shared space still takes up columns, so it is listed by its file.
        return [space for detector in self.detectors for space in detector.shared_spaces or [detector.source]]

    def require(self) -> None:
        for detector in self.detectors:
            detector.require()
