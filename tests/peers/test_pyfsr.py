"""pyfsr 0.26.0 and fortitape, each on its own fresh lab, send the same requests and get the same results."""

import re
from copy import deepcopy
from dataclasses import asdict, dataclass
from pathlib import Path

import pytest
from pyfsr.agent.tools import REGISTRY
from pyfsr_differences import DIFFERENCES
from pyfsr_scenarios import SCENARIOS
from pyfsr_sides import Seen, our_side, pyfsr_side
from support import connect, fortitape, lab, stdio

GUIDE = Path(__file__).resolve().parents[2] / "docs" / "from-pyfsr.md"


@dataclass
class Step:
    scenario: str
    name: str
    tool: str
    theirs: Seen
    ours: Seen

    def is_at(self, place):
        return place in (self.name, self.tool)

    def without(self, differences):
        theirs, ours = deepcopy(self.theirs), deepcopy(self.ours)
        for difference in differences:
            if not difference.places or any(map(self.is_at, difference.places)):
                difference.remove(theirs, ours)
        return asdict(theirs), asdict(ours)

    def agrees_without(self, differences):
        theirs, ours = self.without(differences)
        return theirs == ours


def play(scenario, folder):
    steps = []
    with pyfsr_side(folder, SCENARIOS[scenario]) as theirs, our_side(folder, SCENARIOS[scenario]) as ours:

        def call(name, tool, /, same_client=False, **arguments):
            seen = theirs(tool, arguments, same_client)
            steps.append(Step(scenario.__name__, name, tool, seen, ours(tool, arguments)))
            return seen.result

        scenario(call)
    return steps


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    return [step for scenario in SCENARIOS for step in play(scenario, tmp_path_factory.mktemp(scenario.__name__))]


@pytest.mark.parametrize("scenario", [scenario.__name__ for scenario in SCENARIOS])
def test_requests_and_results_agree(steps, scenario, subtests):
    for step in (step for step in steps if step.scenario == scenario):
        with subtests.test(step.name):
            theirs, ours = step.without(DIFFERENCES)
            assert ours == theirs


@pytest.mark.parametrize("difference", DIFFERENCES, ids=lambda difference: difference.name)
def test_a_listed_difference_occurs_wherever_it_is_listed(steps, difference):
    others = [other for other in DIFFERENCES if other is not difference]
    needing = [step for step in steps if step.without(others) != step.without(DIFFERENCES)]
    needing = [step for step in needing if not step.agrees_without(others)]
    assert needing
    assert [place for place in difference.places if not any(step.is_at(place) for step in needing)] == []


def test_all_35_tools_succeed_on_both_sides(steps):
    assert len({step.tool for step in steps if "error" not in step.theirs.result | step.ours.result}) == 35


def test_our_tools_take_every_argument_of_theirs(steps, tmp_path):
    with (
        lab("fortisoar") as soar,
        connect(stdio([fortitape(), "mcp", "--allow", "appliance-wide"], tmp_path, soar.env)) as session,
    ):
        ours = session.tools()
    for tool in {step.tool for step in steps}:
        their_schema, our_schema = REGISTRY[tool].input_schema, ours[tool].input_schema
        assert their_schema["properties"].keys() <= our_schema["properties"].keys(), tool
        assert set(our_schema.get("required", [])) <= set(their_schema.get("required", [])), tool


def test_the_guide_lists_the_same_differences():
    section = GUIDE.read_text().partition("## Differences")[2]
    listed = re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE)
    assert listed == [difference.name for difference in DIFFERENCES]
