"""A request's branch and provider reach the team with it."""

from tests.adapters import test_pi as pi


def test_a_teammate_gets_the_same_costs_for_each_branch_and_provider(team, bob, ann):
    secret = f"ghp_{'a1B2' * 10}"
    for branch in ("tax", f"try/{secret}"):
        bob.chat.prompt("Go", gitBranch=branch).reply("Done", gitBranch=branch).save()
    used = {"output": 10**6, "cost": {"total": 0}}
    answer = pi.message("assistant", 2, [], provider="ollama", model="deepseek-r1", usage=used)
    records = [pi.header() | {"cwd": str(bob.shop)}, pi.message("user", 1, "Go"), answer]
    bob.write(pi.LOG, [record | {"timestamp": bob.chat.tick()} for record in records])
    bob.sync()
    ann.sync()
    rows = ann.json("report", "--by", "branch")
    assert {
        row["branch"]: (row["prompts"], row["touches"], row["requests"], row["cost"]) for row in rows
    } == {
        "main": (1, 1, 3, None),
        "tax": (1, 0, 1, None),
        "try/[masked]": (1, 0, 1, None),
        None: (1, 0, 1, 0),
    }
    assert team.holds(secret) == []
