"""A connection that lasts, as the daemon's does, reads only what has changed in a session."""

import random
from contextlib import closing, contextmanager

from touchlog.cli.sync import _this_machine
from touchlog.team.moved import Transfers
from touchlog.team.syncing import Sync


@contextmanager
def connected(machine):
    """Yields a function that scans and pushes, and returns how many steps SQLite took for the push."""
    machine.enter()
    with _this_machine() as local, closing(Sync(local, Transfers())) as sync:
        steps, reading = [], local.reading

        @contextmanager
        def counting():
            with reading() as db:
                db.set_progress_handler(lambda: steps.append(1), 10)
                yield db

        def push():
            machine.scan()
            steps.clear()
            sync.push(Transfers(), afresh=False)
            return len(steps)

        local.reading = counting
        yield push


def test_any_sequence_of_appends_leaves_what_one_push_would(team, bob):
    team.configure(bob, "prompts")
    chance, chat, open_calls = random.Random(7), bob.chat, []

    def begin(n):
        open_calls.append(chat.call("Write", file_path=chat.full(f"late{n}.py"), content="y = 2\n").last_call)

    steps = [
        begin,
        lambda _: open_calls and chat.result("File created successfully", call=open_calls.pop(0)),
        lambda n: chat.prompt(chance.choice(["yes", f"A prompt that stands by itself, number {n}"])),
        lambda n: chat.reply(f"Reply {n}", message_id=f"m{n // 9}", output_tokens=n),
        lambda n: chat.write(f"f{n}.py", f"word = 'plum{n + 1}-Quartz-lantern'\n"),
        lambda n: chat.write(".env", f"DB_PASSWORD=plum{n - 1}-Quartz-lantern\n"),
        lambda n: chat.bash(f"git commit -qm 'Step {n}'"),
        lambda n: chat.write(f"gone{n}/a.py"),
    ]
    with connected(bob) as push:
        for n in range(60):
            chance.choice(steps)(n)
            if n % 3 == 2:
                chat.save()
                push()
                if n % 15 == 14:
                    team.sql("UPDATE touchlog.session SET fingerprint = 0")
                    assert bob.json("sync", "--dry-run") == []
    assert team.sql("SELECT count(*) FROM touchlog.record") == team.sql("SELECT size FROM touchlog.session")


def test_an_append_costs_the_same_in_a_long_session(team, bob):
    team.configure(bob, "prompts")
    costs = []
    with connected(bob) as push:
        for length in (1, 150):
            for n in range(length):
                bob.chat.prompt("yes").write(f"f{n}.py").bash("git commit -qm Step").reply("Done")
            bob.chat.save()
            push()
            bob.chat.prompt("yes").write("one.py").reply("Done").save()
            costs.append(push())
    assert len(team.held()) == 154
    assert costs[1] < costs[0] * 1.2
