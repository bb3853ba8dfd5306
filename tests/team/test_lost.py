"""`forget` and the settings reach sessions that only the server has, because the store was restored."""

import shutil

import pytest


@pytest.fixture
def restored(team, bob):
    """His store has lost `lost`, its subagent, and `kept` in another repository."""
    team.configure(bob, "prompts")
    billing = bob.repository("billing", "git@example.invalid:acme/billing.git")
    bob.sync()
    backup = bob.backup()
    bob.write("shop/private/a.py", "")
    bob.claude("lost", 1).prompt("Go").write("private/a.py").save()
    bob.claude("lost", 2, billing, agent_id="sub").prompt("Help").write("sub.py").save()
    bob.claude("kept", 20, billing).prompt("Go").write("b.py").save()
    bob.sync()
    shutil.rmtree(bob.path / ".claude")
    shutil.copy(backup, bob.store)
    assert bob.sync() == {}
    return bob


@pytest.mark.parametrize("how", ["id", "folder", "name", "age", "exclude"])
def test_a_lost_session_is_taken_back_with_its_subagents(team, restored, how):
    bob = restored
    if how == "exclude":
        team.configure(bob, "prompts", exclude=[str(bob.shop / "private")])
    else:
        named = {"id": ["lost"], "folder": ["--repo", bob.shop], "name": ["--repo", "shop"]}
        bob.json("forget", *named.get(how, ["--before", "20min"]))
    bob.sync()
    assert [name for _, name in team.held() if name != "cart.py"] == ["b.py"]
    assert bob.cli("forget", "never").returncode == 1


def test_forgetting_a_project_spares_its_later_sessions(team, restored):
    bob = restored
    bob.json("forget", "--repo", bob.shop)
    backup = bob.backup()
    later = bob.claude("later", 40).prompt("Go").write("later.py").save()
    bob.sync()
    later.path.unlink()
    shutil.copy(backup, bob.store)
    bob.sync()
    assert team.held() == [("kept", "b.py"), ("later", "later.py")]
