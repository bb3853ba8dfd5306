"""An act loses nothing and stays within its work tree, with no journal to help it."""


def test_a_text_that_only_the_index_holds_is_saved_before_it_is_replaced(desk):
    desk.begin(**{"a.py": "one = 1\n"})
    one = desk.agent("one").create("n.py", "only = 'in the index'\n")
    desk.sh("git add n.py")
    one.edit("n.py", "in the index", "on the disk")
    desk.do("stage", "one")
    assert desk.staged("n.py") == desk.read("n.py")
    (saved,) = desk.home.json("restore", "n.py")
    desk.do("restore", "n.py", "--at", saved["at"], "--yes")
    assert desk.read("n.py") == b"only = 'in the index'\n"


def test_no_file_comes_back_through_a_folder_that_has_become_a_link(desk, tmp_path):
    desk.begin(**{"src/a.py": "one = 1\n"})
    desk.agent("one").run("rm src/a.py")
    desk.scan()
    (outside := tmp_path / "outside").mkdir()
    desk.sh(f"rmdir src && ln -s {outside} src")
    assert "symbolic link" in desk.refused("undo", "one", "--yes")
    assert not list(outside.iterdir())
