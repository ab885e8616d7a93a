"""Finds every place where two answers differ."""

from collections.abc import Iterator
from dataclasses import dataclass

MISSING = type("Missing", (), {"__repr__": lambda _: "(missing)"})()

# Rows are paired by the first of these sets of fields that they have, so one extra row is one disagreement.
IDENTITIES = [("id",), ("seq_num",), ("table", "object", "attribute"), ("name",), ("mac",), ("destination",)]


def listed_rows(answer: dict) -> int:
    return sum(len(value) for value in answer.values() if holds_rows(value))


# A total that is off by exactly the rows that only one side has says nothing new: those rows are reported.
TOTALS = {
    "count": listed_rows,
    "total_available": listed_rows,
    "total_matches": lambda answer: listed_rows(answer["matches"]),
    "total_references": lambda answer: len(answer["references"]),
    "total_transitive_references": lambda answer: len(answer["transitive_references"]),
}


@dataclass(frozen=True)
class Answers:
    """What each side said to one call. A failed call is `{"failed": True}`."""

    scenario: str
    tool: str
    arguments: dict
    ours: dict
    theirs: dict


@dataclass(frozen=True)
class Disagreement:
    answers: Answers
    path: str
    """Such as `policies[].name`."""
    ours: object
    theirs: object
    our_parent: object
    their_parent: object

    @property
    def field(self) -> str:
        """The path, with a search's rows named as their listing names them."""
        return (
            self.path.removeprefix("matches.")
            .replace("address_groups[]", "groups[]")
            .replace("vlans[]", "interfaces[]")
        )

    def __str__(self) -> str:
        call = f"{self.answers.scenario}: {self.answers.tool} {self.answers.arguments}"
        return f"{call}: {self.path}: ours {self.ours!r:.200}, theirs {self.theirs!r:.200}"


def disagreements(answers: Answers) -> Iterator[Disagreement]:
    def walk(path: str, ours, theirs, parents) -> Iterator[Disagreement]:
        if path in TOTALS and MISSING not in (ours, theirs):
            if ours - theirs != TOTALS[path](answers.ours) - TOTALS[path](answers.theirs):
                yield Disagreement(answers, path, ours, theirs, *parents)
        elif isinstance(ours, dict) and isinstance(theirs, dict):
            # A search leaves out a category with no hits.
            absent = [] if path == "matches" else MISSING
            for key in ours | theirs:
                inner = f"{path}.{key}".lstrip(".")
                yield from walk(inner, ours.get(key, absent), theirs.get(key, absent), (ours, theirs))
        elif holds_rows(ours) and holds_rows(theirs):
            our_rows, their_rows = by_identity(ours), by_identity(theirs)
            for key in our_rows | their_rows:
                yield from walk(f"{path}[]", our_rows.get(key, MISSING), their_rows.get(key, MISSING), (ours, theirs))
            orders = [key for key in our_rows if key in their_rows], [key for key in their_rows if key in our_rows]
            if orders[0] != orders[1]:
                yield Disagreement(answers, f"{path}(order)", *orders, ours, theirs)
        elif ours != theirs or isinstance(ours, bool) != isinstance(theirs, bool):
            yield Disagreement(answers, path, ours, theirs, *parents)

    if "failed" in answers.ours or "failed" in answers.theirs:
        if answers.ours != answers.theirs:
            yield Disagreement(answers, "(failure)", answers.ours, answers.theirs, None, None)
    else:
        yield from walk("", answers.ours, answers.theirs, (None, None))


def holds_rows(value) -> bool:
    return isinstance(value, list) and all(isinstance(row, dict) for row in value)


def by_identity(rows: list[dict]) -> dict[tuple, dict]:
    keyed = {}
    for row in rows:
        fields = next((fields for fields in IDENTITIES if all(field in row for field in fields)), ())
        key = tuple(row[field] for field in fields)
        while key in keyed:
            key += ("again",)
        keyed[key] = row
    return keyed
