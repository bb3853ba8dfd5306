"""Forms of exact text that only some agents record."""

from touchlog.store.changes import Change
from touchlog.store.exact import Edit, ExactText
from touchlog.worktree.checkout import Content
from touchlog.worktree.replay import replay
from touchlog.worktree.tracking import Step


def test_a_record_of_an_edit_and_the_whole_result_does_not_claim_a_persons_line():
    step = Step(Change(1, 1, "/a", "modify", None, "confirmed", "one", 1, 1, 1), "modify", "a")
    after = "mine\nb = 2\n"
    exact = {1: ExactText(None, after, (Edit("b = 1", "b = 2", "once", None),))}
    weave = replay([step], Content(b"b = 1\n"), Content(after.encode()), exact, {}, []).weave
    assert [(line.text, line.added_by.change) for line in weave.present()] == [("mine", 0), ("b = 2", 1)]
