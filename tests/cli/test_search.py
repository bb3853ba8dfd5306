import random
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from tests.support.transcripts import START, Claude
from touchlog.store.reading import search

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


def test_what_markdown_escapes_is_found_and_snippets_read_as_the_page_does(home):
    session = Claude(home).prompt("Keep **this** as typed")
    session.reply("## Plan\n\n- Ask **AT&amp;T** about `load()`, see [the docs](https://docs.invalid/x)")
    session.reply(r"AT\&T renamed my\_name to 2\*3").reply("AT&#38;T has a &lt;div&gt; for Q &amp; A")
    session.reply("```sh\nmake **/*.py\n```").reply("At the top, my name").save()
    home.scan()
    escaped, numbered = "AT&T renamed my_name to 2*3", "AT&T has a <div> for Q & A"
    for query, snippets in {
        "AT&T": [numbered, escaped, "Plan Ask AT&T about load(), see the docs"],
        "my_name 2*3": [escaped],
        '<div> "Q & A"': [numbered],
        "make": ["make **/*.py"],
        "typed": ["Keep **this** as typed"],
        "docs.invalid": ["…about `load()`, see [the docs](https://docs.invalid/x)"],
    }.items():
        assert [hit["snippet"] for hit in home.json("search", query)] == snippets, query


def test_the_short_cuts_for_common_words_change_no_answer(home, monkeypatch):
    dice = random.Random(1)
    for n in range(8):
        session = Claude(home, f"s{n}", start=START + timedelta(seconds=n * 4.1))
        for k in range(dice.randrange(3, 12)):
            session.prompt(dice.choice(["common", "other"]) + " word" * (n * 12 + k))
        session.save()
    home.scan()
    questions = [("common", *more) for more in ([], ["-n3"], ["--any"], ["--until=2026-03-02T09:00:20"])]
    answers = [home.json("search", *question) for question in questions]
    monkeypatch.setattr(search, "_FEW", 4)
    monkeypatch.setattr(search, "_LATEST_SESSIONS", (1, 4))
    assert all(answers) and [home.json("search", *question) for question in questions] == answers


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
