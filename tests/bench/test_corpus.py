"""The benchmark's corpus can be made again, and touchlog reads from it what was put in."""

from tests.bench.corpus import homes

SIZE = 12_000_000  # enough for forks of both agents


def test_a_seed_gives_the_same_transcripts():
    def transcripts(seed):
        return [(session.name, session.lines) for session in homes.typical_sessions(500_000, seed)]

    assert transcripts(1) == transcripts(1) != transcripts(2)


def test_touchlog_finds_exactly_the_generated_touches(home):
    sessions = list(homes.typical_sessions(SIZE, seed=1))
    totals = homes.save(home.path, sessions)
    home.scan()

    for session in sessions:
        assert home.touches(session.id) == session.touches
    assert len(home.touches()) == totals["touches"]
    assert len(home.texts("prompt") + home.texts("reply")) == totals["messages"]
    assert set(home.sql("SELECT via FROM touches")) == {"tool", "shell"}
    assert set(home.sql("SELECT agent FROM sessions WHERE forked_from_id NOTNULL")) == {
        "claude-code",
        "codex",
    }
