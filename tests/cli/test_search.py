import sqlite3
from contextlib import closing

import pytest

from tests.support.transcripts import Claude

REPLY = """The importer isn\u2019t slow. Call `load_all` **before** the
[cache](https://docs.invalid/warm-up) is warm:
`Reader`\u2019s “lazy mode” is off in the Café\u2019s .env file."""


@pytest.fixture
def talk(home):
    session = Claude(home).prompt("Why is the importer slow").reply(REPLY)
    session.bash("echo " + "filler " * 80 + "\nmake deploy-staging")
    session.record("custom-title", customTitle="Überholung of the ledger").save()
    home.scan()
    return session


def test_text_is_found_as_it_reads_on_the_screen(home, talk):
    for query, kinds in {
        "isn't": ["reply"],
        "isn\u2019t": ["reply"],
        "importer slow?": ["reply", "prompt"],
        "(importer, slow) !": ["reply", "prompt"],
        '"load_all before the cache is warm"': ["reply"],
        "“reader's lazy mode”?": ["reply"],
        "cafe's CAFÉ .env": ["reply"],
        "deploy-staging make": ["call"],
        "uberholung ledg": ["title"],
        '"slow importer"': [],
        "porter": [],
        "load.all": [],
        "**before** the": ["reply"],
    }.items():
        assert [hit["kind"] for hit in home.json("search", query)] == kinds, query
    assert home.json("search", "staging")[0]["snippet"].endswith("filler make deploy-staging")


def test_any_word_ranks_rare_words_first_and_only_tables_fall_back_to_it(home, talk):
    talk.prompt("A zebra ate it").reply("The end of the day").reply("The night").prompt("导入很慢").save()
    home.scan()
    query = "the zebra unicorn"
    assert home.json("search", query) == []
    hits = home.json("search", query, "--any")
    assert (hits[0]["text"], hits[0]["turn"], len(hits)) == ("A zebra ate it", 2, 6)
    assert [hit["text"] for hit in home.json("search", "很慢 unicorn", "--any")] == ["导入很慢"]
    done = home.cli("search", query)
    assert "zebra" in done.stdout.splitlines()[1] and "Nothing holds every word" in done.stderr
    assert home.cli("search", "zebra").stderr == ""


def test_the_index_follows_changed_and_forgotten_commands(home, talk):
    def check():
        db.execute("INSERT INTO search (search, rank) VALUES ('integrity-check', 1)")

    with closing(sqlite3.connect(home.store, isolation_level=None)) as db:
        db.execute("UPDATE record SET input = replace(input, 'staging', 'prod') WHERE kind = 'call'")
        check()
        assert (len(home.json("search", "staging")), len(home.json("search", "prod"))) == (0, 1)
        db.execute("DELETE FROM record WHERE kind = 'call'")
        check()
    assert home.json("search", "prod") == []


def test_runs_of_marks_in_query_and_text_end_in_an_answer(home):
    Claude(home).prompt("a" + "*" * 200 + " b " + "- " * 200).save()
    home.scan()
    assert home.json("search", "a" + "*" * 60 + "b") == []
    assert len(home.json("search", '"a' + "*" * 190 + " " + "- " * 40 + '"')) == 1
