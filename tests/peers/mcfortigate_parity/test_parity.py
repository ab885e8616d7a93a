import json
import re
import sys
from copy import deepcopy
from pathlib import Path

import pytest
from support import connect, fortitape, lab, stdio

from .calls import SCENARIOS
from .compare import Answers, disagreements
from .differences import DIFFERENCES

MANUAL = Path(__file__).resolve().parents[3] / "docs" / "from-mcfortigate.md"
PEER_SETTINGS = {
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "FASTMCP_SHOW_SERVER_BANNER": "false",
    "FASTMCP_LOG_ENABLED": "false",
}


def answer(session, tool: str, arguments: dict) -> dict:
    result = session.call(tool, arguments)
    return {"failed": True} if result.is_error else json.loads(result.content[0].text)


def unlisted(found) -> list:
    return [one for one in found if not any(explains(one) for explains in DIFFERENCES.values())]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Both catalogues, and both answers to every call. Only the command differs between the two servers."""
    home, answers = tmp_path_factory.mktemp("home"), []
    for scenario in SCENARIOS:
        with (
            lab(*scenario.lab_arguments) as appliance,
            connect(stdio([fortitape(), "mcp"], home, appliance.env | PEER_SETTINGS)) as ours,
            connect(stdio([sys.executable, "-m", "mcfortigate"], home, appliance.env | PEER_SETTINGS)) as theirs,
        ):
            catalogues = ours.tools(), theirs.tools()
            for call in scenario.calls:
                answers.append(Answers(scenario.name, *call, answer(ours, *call), answer(theirs, *call)))
    return catalogues, answers


@pytest.fixture(scope="module")
def found(run):
    return [disagreement for answers in run[1] for disagreement in disagreements(answers)]


def test_every_tool_of_theirs_is_ours_too_with_the_same_arguments(run):
    ours, theirs = run[0]
    assert len(theirs) == 17
    for name, tool in theirs.items():
        assert tool.input_schema["properties"].keys() <= ours[name].input_schema["properties"].keys(), name
        assert ours[name].input_schema.get("required", []) == tool.input_schema.get("required", []), name
        assert ours[name].annotations.read_only_hint, name


def test_every_tool_was_compared_on_a_successful_call(run):
    (_, theirs), all_answers = run
    assert {answers.tool for answers in all_answers if "failed" not in answers.ours | answers.theirs} == theirs.keys()


def test_answers_agree_apart_from_the_listed_differences(found):
    assert not unlisted(found), "\n".join(map(str, unlisted(found)[:40]))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda answer: answer["policies"][1].update(action="deny"),
        lambda answer: answer["policies"][1].pop("nat"),
        lambda answer: answer["policies"][1].update(surprise=1),
        lambda answer: answer["policies"].pop(),
        lambda answer: answer["policies"].reverse(),
        lambda answer: answer.update(count=3),
    ],
)
def test_the_list_does_not_excuse_a_wrong_answer(run, spoil):
    answers = deepcopy(next(answers for answers in run[1] if answers.tool == "list_policies"))
    spoil(answers.ours)
    assert unlisted(disagreements(answers))


@pytest.mark.parametrize("name", DIFFERENCES)
def test_a_listed_difference_occurs(found, name):
    assert any(map(DIFFERENCES[name], found))


def test_the_manual_lists_the_same_differences():
    assert sorted(re.findall(r"^\| \*\*(.+?)\*\* \|", MANUAL.read_text(), re.MULTILINE)) == sorted(DIFFERENCES)
