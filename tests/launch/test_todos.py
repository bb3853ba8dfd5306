from tests.support.transcripts import Claude, Codex
from touchlog.store.opening import reading
from touchlog.store.reading.todos import todos_of


def final_list(home):
    home.scan()
    with reading() as db:
        return todos_of(db, home.sql("SELECT id FROM sessions")[0])


def test_a_whole_list_replaces_the_one_before(home):
    chat = Codex(home).prompt("Plan.")
    for step in ("old", "new"):
        chat.call("update_plan", {"plan": [{"step": step, "status": "pending"}]}).output("Plan updated")
    chat.save()
    assert final_list(home) == [("new", "pending")]


def test_a_merge_changes_only_the_items_it_names(home):
    chat = Claude(home).prompt("Plan.")
    chat.call("TodoWrite", todos=[{"id": name, "content": name.upper()} for name in "ab"]).result()
    chat.call("TodoWrite", merge=True, todos=[{"id": "a", "status": "completed"}]).result().save()
    assert final_list(home) == [("A", "completed"), ("B", "pending")]


def test_single_items_are_followed_by_the_number_in_their_result(home):
    chat = Claude(home).prompt("Plan.")
    for number, subject in ((7, "Fix #1"), (8, "Test")):
        chat.call("TaskCreate", subject=subject, description="Details")
        chat.result(f"Task #{number} created successfully: {subject}")
    chat.call("TaskUpdate", taskId="7", status="completed").result()
    chat.call("TaskUpdate", taskId="8", description="Other details").result()
    chat.call("TaskUpdate", taskId="8", status="completed").result("No.", error=True)
    chat.call("TaskList").result().save()
    assert final_list(home) == [("Fix #1", "completed"), ("Test", "pending")]
