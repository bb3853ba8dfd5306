"""How much of a store's text is masked, and how fast: `python -m tests.bench.masking`. It prints no text."""

import time
from collections import Counter

from touchlog.store.opening import reading
from touchlog.store.reading.masker import masker_for
from touchlog.store.reading.texts import FileDiff, Progress, diffs_after, records_after
from touchlog.text.masking import MASK


def texts_of(record):
    if isinstance(record, FileDiff):
        return {"diffs": record.diff}
    arguments = (record.input or "").replace("\\n", "\n")
    return {"messages": record.text or "", "inputs": arguments, "outputs": record.output or ""}


def count_masked(text, counts, kind):
    lines = [line for line in text.split("\n") if line]
    for before, line, after in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        is_at_cut = any(word in near for word in ("left out", "truncated") for near in (before, line, after))
        counts[kind, "lines"] += 1
        counts[kind, "at a cut" if is_at_cut else "secret"] += MASK in line


def main():
    counts, seconds, characters = Counter(), Counter(), 0
    with reading() as db:
        sessions = [session for (session,) in db.execute("SELECT id FROM sessions")]
        for session in sessions:
            records = [*records_after(db, session, Progress()), *diffs_after(db, session, Progress())]
            start = time.process_time()
            masker = masker_for(db, [session])
            learnt = time.process_time()
            masked = masker.data(records)
            seconds.update(learning=learnt - start, masking=time.process_time() - learnt)
            for record in masked:
                for kind, text in texts_of(record).items():
                    characters += len(text)
                    count_masked(text, counts, kind)
    print(f"{len(sessions):,} sessions, {characters / 1e6:.1f} million characters")
    for kind in ("diffs", "messages", "inputs", "outputs"):
        print(f"{kind}: " + ", ".join(f"{counts[kind, n]:,} {n}" for n in ("lines", "secret", "at a cut")))
    for step, spent in seconds.items():
        print(f"{step}: {spent:.1f} s of CPU")


if __name__ == "__main__":
    main()
