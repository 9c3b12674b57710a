import pytest

from grader.errors import UserError
from grader.lms.gradebook import GradebookOptions
from grader.lms.join import SYSTEMS, join
from grader.lms.system import Handin
from tests.lms.classes import gradebook, gradebook_rows, table


def joined(system, *handins, book=None, chosen=None, **target):
    """Each submission's ids in the gradebook, or why it has none. A handin is (key, person)."""
    handins = [Handin(f"s{n}", *h[:2], feedback_path="".join(h[2:])) for n, h in enumerate(handins)]
    target = GradebookOptions(titles=("Lab 3", "Lab_3"), **target)
    result = join(book or gradebook(system), target, SYSTEMS.get(system), handins, chosen or {})
    return [result.unmatched.get(h.name) or [r.key for r in result.rows[h.name]] for h in handins]


def with_groups(*groups):
    rows = gradebook_rows("moodle")
    return table([*r, g] for r, g in zip(rows, ["Group", *groups], strict=True)).encode()


def test_a_name_alone_matches_nothing():
    assert joined("canvas", ("9", "gonened")) == ["no row has the id 9"]


def test_an_anonymous_canvas_submission_says_what_to_do():
    assert "post the grades" in joined("canvas", ("anon_k7Qx2", ""))[0]


def test_a_canvas_group_whose_name_ends_in_a_number_is_not_taken_for_that_user():
    assert "unclear" in joined("canvas", ("4025", "team", "team_4025_4021_88_agent.py"))[0]
    assert joined("canvas", ("4025", "gonened", "gonened_4025_88_1_agent.py")) == [["4025"]]


def test_the_instructor_can_name_the_rows():
    chosen = {"s0": ["4021", "z.muller", "tvell"]}
    assert joined("canvas", ("4021", "team7"), chosen=chosen) == [["4021", "4023"]]


def test_two_claims_on_one_row_cancel():
    first, second = joined("canvas", ("4021", "a"), ("4022", "b"), chosen={"s1": ["4021"]})
    assert "s1 also belongs" in first and "s0 also belongs" in second


def test_a_moodle_group_goes_by_name_since_its_id_may_be_a_participants():
    book = with_groups("Team_7", "Team_7", "Team 8", "Default group", "Team 9")
    handins = ("4025", "Team 7"), ("Default group",) * 2, ("4023", "Team 8-Zoë Müller-Ibáñez")
    assert joined("moodle", *handins, book=book) == [["4021", "4022"], ["4024"], ["4023"]]
    assert "no group" in joined("moodle", ("4025", "Team 1"), book=book)[0]
    assert "is Ned Gone" in joined("moodle", ("4025", "Team 1"))[0]


def test_blind_marking_in_moodle():
    assert joined("moodle", ("4022", "Participant")) == [["4022"]]


def test_dropped_leading_zeros_are_named():
    book = table(gradebook_rows("blackboard")).replace("007123", "7123").encode()
    assert "leading zeros" in joined("blackboard", ("007123", ""), book=book)[0]


def test_a_brightspace_number_counts_only_if_the_name_agrees():
    assert "no row has both" in joined("brightspace", ("4021", "Ned Gone"))[0]
    for person in ("ngone Ned Gone", "4025 - Ned Gone"):
        assert joined("brightspace", ("99", person)) == [["4025"]]


def test_brightspace_names_match_only_on_request_and_only_if_unique():
    handins = ("98", "Ned Gone"), ("99", "Tamsin Vell")
    assert "--match-names would choose Ned Gone" in joined("brightspace", *handins)[0]
    ned, tamsin = joined("brightspace", *handins, match_names=True)
    assert ned == ["4025"] and "(4021) or Tamsin Vell (4022)" in tamsin


def test_a_plain_folder_joins_on_any_id():
    found = joined(None, ("TVell", ""), ("S4023", ""), ("Ned Gone", ""), book=gradebook("canvas"))
    assert found == [["4021"], ["4023"], "no row has the id Ned Gone"]


def folders(*names, system="canvas"):
    return joined(None, *((name, "") for name in names), book=gradebook(system))


def test_cloned_repositories_join_on_the_part_that_differs():
    names = "rl-lab3-tvell", "rl-lab3-t_vell2", "rl-lab3-Z.Muller", "rl-lab3-S4024"
    assert folders(*names) == [["4021"], ["4022"], ["4023"], ["4024"]]
    found = folders("lab3-tvell-main", "lab3-4023-main", "lab3-octocat-main", "starter", "ngone")
    assert found[:2] == [["4021"], ["4023"]] and found[4] == ["4025"]
    assert found[2:4] == ["no row has the id lab3-octocat-main", "no row has the id starter"]
    addresses = "lab3-tvell@example.org", "lab3-ngone@example.org"
    assert folders(*addresses, system="moodle") == [["4021"], ["4025"]]


def test_part_of_a_name_is_no_id_unless_most_names_share_the_rest():
    assert all("no row" in why for why in folders("lab3-tvell") + folders("a-tvell", "b-ngone"))
    assert all("no row" in why for why in folders("tvell-1", "tvell-2"))


def test_a_folders_count_is_not_taken_for_a_participants_number():
    book = gradebook("moodle").replace(b"Participant 402", b"Participant ")
    assert all("no row" in why for why in joined(None, ("team-1", ""), ("team-2", ""), book=book))


def test_another_systems_gradebook_is_refused():
    with pytest.raises(UserError, match="from Moodle, but the gradebook is from Canvas"):
        joined("moodle", ("4021", "Tamsin Vell"), book=gradebook("canvas"))
