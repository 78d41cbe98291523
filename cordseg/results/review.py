"""A person's work on one scan, as `corrections.json` holds it: the corrections, and what they were made for.

Corrections hold for one scan. A confirmation holds for one result, which is known by its `fingerprint`.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from cordseg.errors import RefusedError
from cordseg.image import SCAN, Images
from cordseg.result import Cell, Result
from cordseg.results import corrections_json
from cordseg.results.files import json_bytes
from cordseg.results.identity import ScanIdentity, identities, same_scan, voxel_digest
from cordseg.workflow import R

SEEN_DECIMALS = 2
"""A person reads measures to this precision. Two computers may differ in later digits."""


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=float).encode()).hexdigest()[:16]


def _as_seen(value: Any) -> Cell:
    return value if isinstance(value, str | None) else round(float(value), SEEN_DECIMALS) + 0.0


def _as_stored(corrections: Any) -> Any:
    return corrections_json.from_dict(type(corrections), corrections_json.to_dict(corrections))


def _changed(value: Any) -> dict[str, Any]:
    """A dataclass's fields that are not at their defaults, so that a field added later changes no fingerprint."""
    defaults = asdict(type(value)())
    return {name: own for name, own in asdict(value).items() if own != defaults[name]}


def _edits_digest(corrections: Any) -> str:
    return _digest(_changed(_as_stored(replace(corrections, confirmed=False, excluded=None))))


def fingerprint(result: Result) -> str:
    """`<corrections>:<all else>`: a digest of the input, the parameters and what came of them."""
    settings = {name: v if isinstance(v, str) else float(v) for name, v in _changed(result.parameters).items()}
    seen = [[_as_seen(value) for value in row.values()] for row in (result.summary, *result.tables["measurements"])]
    outcome = _digest(voxel_digest(result.images), settings, seen, result.warnings)
    return f"{_edits_digest(result.corrections)}:{outcome}"


@dataclass(frozen=True)
class Review:
    corrections: Any
    scans: dict[str, ScanIdentity] = field(default_factory=dict)
    """By grid. Empty in a file written by hand, which serves any scan that it is given."""
    result: str = ""
    """The fingerprint of the result that was written beside the file: the one that `confirmed` speaks of."""
    confirmed_earlier: tuple[str, ...] = ()
    """Results of the same corrections that were confirmed, so that a trial of other parameters loses nothing."""

    @classmethod
    def read(cls, path: Path, kind: type) -> "Review":
        data = corrections_json.read_dict(path)
        corrections: Any = corrections_json.from_dict(kind, data, origin=str(path))
        try:
            stored = {SCAN: data["scan"], **data.get("other_images", {})} if data.get("scan") else {}
            scans = {
                name: ScanIdentity(str(own["voxels"]), tuple(float(own["geometry"][n]) for n in range(12)))
                for name, own in stored.items()
            }
            earlier = tuple(map(str, data.get("confirmed_earlier", ())))
        except (LookupError, TypeError, ValueError) as error:
            raise RefusedError(f'{path} is damaged: leave "scan" and "confirmed_earlier" as written.') from error
        return cls(corrections, scans, str(data.get("result", "")), earlier)

    @classmethod
    def of(cls, result: Result, before: "Review | None") -> "Review":
        """What to store beside a result, in place of an earlier review of the same scan."""
        this = fingerprint(result)
        same_corrections = this.partition(":")[0]
        earlier = [seen for seen in (before.confirmed if before else ()) if seen.startswith(same_corrections)]
        return cls(_as_stored(result.corrections), identities(result.images), this, tuple(sorted({*earlier} - {this})))

    def to_bytes(self) -> bytes:
        data = corrections_json.to_dict(self.corrections)
        if others := {name: asdict(identity) for name, identity in self.scans.items()}:
            data |= {"scan": others.pop(SCAN)} | ({"other_images": others} if others else {})
            data |= {"result": self.result, "confirmed_earlier": self.confirmed_earlier}
        return json_bytes(data)

    @property
    def confirmed(self) -> tuple[str, ...]:
        """The fingerprints of all results that a person confirmed."""
        return (*self.confirmed_earlier, self.result) if self.corrections.confirmed else self.confirmed_earlier

    @property
    def is_applied(self) -> bool:
        """Whether the corrections, apart from the decision, are still those of the result beside the file."""
        return self.result.partition(":")[0] == _edits_digest(self.corrections)

    @property
    def is_blank(self) -> bool:
        return self.corrections == type(self.corrections)() and not self.confirmed_earlier

    def is_for(self, images: Images) -> bool:
        return same_scan(self.scans, images)

    def settle(self, result: R) -> R:
        """The result of these corrections, confirmed only if it is one that the person saw."""
        confirmed = bool(self.confirmed) and fingerprint(result) in self.confirmed
        return replace(result, corrections=replace(result.corrections, confirmed=confirmed))

    def lives_on_in(self, other: "Review") -> bool:
        """Whether this may give way to another review of the same scan with nothing lost."""
        ours, theirs = _changed(replace(self.corrections, confirmed=False)), _changed(other.corrections)
        edits_stay = all(theirs.get(name) == value for name, value in ours.items())
        return edits_stay and (other.corrections.confirmed or other.result not in self.confirmed)
