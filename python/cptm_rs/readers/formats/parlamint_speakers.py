"""Speaker and party metadata by date, from ParlaMint's `listPerson` and `listOrg` files."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from cptm_rs.errors import InputError
from cptm_rs.readers.files import open_bytes, translate_read_errors

_ID_ATTRIBUTE = "{http://www.w3.org/XML/1998/namespace}id"
_LANGUAGE_ATTRIBUTE = "{http://www.w3.org/XML/1998/namespace}lang"
_LIST_FILE_NAME = re.compile(r"(.*?)[-_.]?list(Person|Org)\.xml(\.gz)?", re.IGNORECASE)
_ROOT_FILE_NAME = re.compile(r"(ParlaMint-[A-Z]{2}(?:-[A-Z]{2})?)(-en)?(\.ana)?\.xml(\.gz)?")
_MEMBERSHIP_ROLES = {
    "member",
    "candidateMP",
    "president",
    "vicePresident",
    "secretary",
    "representative",
}


def find_speaker_lists(sittings: Iterable[Path]) -> dict[Path, tuple[Path, ...]]:
    """Map each sitting to its parliament's nearest list files, at most two directories up.

    Before ParlaMint 3, the lists are inside the corpus's root file.
    """

    @cache
    def list_candidates(directory: Path) -> list[tuple[str, bool, Path]]:
        try:
            paths = sorted(directory.iterdir())
        except OSError:  # A parent directory of the corpus may be unreadable.
            return []
        matches = [
            (_LIST_FILE_NAME.fullmatch(entry.name) or _ROOT_FILE_NAME.fullmatch(entry.name), entry)
            for entry in paths
        ]
        return [(match[1], match.re is _LIST_FILE_NAME, path) for match, path in matches if match]

    def find_nearest_lists(sitting: Path) -> tuple[Path, ...]:
        parliament = re.match(r"ParlaMint-[A-Z]{2}(-[A-Z]{2})?", sitting.name)
        for directory in sitting.absolute().parents[:3]:
            matching_lists = [
                (is_list_file, path)
                for prefix, is_list_file, path in list_candidates(directory)
                if not parliament or prefix.removesuffix("-en") in ("", parliament[0])
            ]
            if matching_lists:
                return tuple(path for is_list_file, path in matching_lists if is_list_file) or (
                    matching_lists[0][1],
                )
        return ()

    return {sitting: find_nearest_lists(sitting) for sitting in sittings}


class SpeakerRegistry:
    """Speaker lookup that follows ParlaMint's export, so that TEI and `-meta.tsv` agree."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._people: dict[str, Element] = {}
        self._organizations: dict[str, Element] = {}
        self._relations: list[Element] = []
        self._metadata_cache: dict[tuple[str, str], dict[str, str | None]] = {}
        for path in paths:
            root = _parse_xml(path)
            self._people |= {
                entry.get(_ID_ATTRIBUTE, ""): entry for entry in root.iterfind(".//{*}person")
            }
            self._organizations |= {
                f"#{entry.get(_ID_ATTRIBUTE)}": entry for entry in root.iterfind(".//{*}org")
            }
            self._relations += root.iterfind(".//{*}relation")

    def get_metadata(self, speaker_id: str, day: str) -> dict[str, str | None]:
        """Return the speaker's columns on the ISO date `day`; empty for an unlisted speaker."""
        if speaker_id in self._people and (speaker_id, day) not in self._metadata_cache:
            self._metadata_cache[speaker_id, day] = self._build_metadata(
                self._people[speaker_id], day
            )
        return self._metadata_cache.get((speaker_id, day), {})

    def _build_metadata(self, person: Element, day: str) -> dict[str, str | None]:
        affiliations = [
            affiliation
            for affiliation in person.iterfind("{*}affiliation")
            if _is_valid_on(affiliation, day)
        ]
        refs = [
            affiliation.get("ref", "")
            for affiliation in affiliations
            if affiliation.get("role", "member") in _MEMBERSHIP_ROLES
        ]
        roles = {ref: self._get_organization_role(ref) for ref in refs}
        parties = [ref for ref, role in roles.items() if role == "parliamentaryGroup"] or [
            ref for ref, role in roles.items() if role == "politicalParty"
        ]
        names = [name for name in person.iterfind("{*}persName") if _is_valid_on(name, day)]
        sex, birth = person.find("{*}sex"), person.find("{*}birth")
        is_minister = any(affiliation.get("role") == "minister" for affiliation in affiliations)
        return {
            "speaker": _format_person_name(names[0]) if names else None,
            "party": ";".join(self._get_organization_name(ref, "abb") for ref in parties) or None,
            "party_name": ";".join(self._get_organization_name(ref, "yes") for ref in parties)
            or None,
            "party_status": self._get_party_status(refs, day),
            "speaker_mp": "MP" if "parliament" in roles.values() else "notMP",
            "speaker_minister": "Minister" if is_minister else "notMinister",
            "speaker_gender": None if sex is None else sex.get("value"),
            "speaker_birth": None if birth is None else birth.get("when", "")[:4] or None,
        }

    def _get_organization_role(self, ref: str) -> str | None:
        if ref in self._organizations:
            return self._organizations[ref].get("role")
        # Without `listOrg`, infer the role from the conventional ID prefix.
        prefix = ref.lstrip("#").partition(".")[0]
        return {"party": "politicalParty", "group": "parliamentaryGroup"}.get(prefix, prefix)

    def _get_organization_name(self, ref: str, full: str) -> str:
        names = self._organizations.get(ref, Element("")).findall(f"{{*}}orgName[@full='{full}']")
        native_names = [name for name in names if name.get(_LANGUAGE_ATTRIBUTE) != "en"] or names
        return _get_text(native_names[-1]) if native_names else ref.lstrip("#").split(".", 1)[-1]

    def _get_party_status(self, refs: list[str], day: str) -> str | None:
        for name, side in (("coalition", "mutual"), ("opposition", "active")):
            for relation in self._relations:
                applies = relation.get("name") == name and _is_valid_on(relation, day)
                if applies and set(refs) & set(relation.get(side, "").split()):
                    return name.capitalize()
        return None


def _parse_xml(path: Path) -> Element:
    """Parse a list file in memory; these are small. ElementTree loads no external entities."""
    with translate_read_errors(path), open_bytes(path) as file:
        try:
            return ElementTree.parse(file).getroot()
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise InputError(f"{path} is not well-formed XML ({error}).") from None


def _is_valid_on(element: Element, day: str) -> bool:
    """Return whether `day` is within the element's `from` and `to` bounds.

    ISO dates are compared as strings; a bound may be only a year or a month.
    """
    start, end = element.get("from", "")[:10], element.get("to", "")[:10]
    return start[: len(day)] <= day and day[: len(end)] <= end if day else not (start or end)


def _get_text(element: Element) -> str:
    return " ".join("".join(element.itertext()).split())


def _format_person_name(name: Element) -> str:
    def join_parts(*tags: str) -> str:
        return " ".join(_get_text(part) for part in name if part.tag.rpartition("}")[2] in tags)

    return ", ".join(
        filter(None, [join_parts("nameLink", "surname"), join_parts("forename")])
    ) or _get_text(name)
