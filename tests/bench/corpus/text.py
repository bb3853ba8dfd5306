"""Made-up prose, source code and program output."""

import base64
import math
import random
from itertools import accumulate

_COMMON = (
    "the to and a is in of that it I for with this not now on so be test file as but if we then from are "
    "will can should change run check add fix error use new one all when only no code before after need "
    "first there which into an or by at has still because tests read update remove call path value type "
    "function config branch commit build server client request result case data name list state return"
)
_ONSETS = "b c d f g h l m n p r s t v w br ch cl cr fl gr pl pr sh sp st th tr"
_RHYMES = "a e i o u an ar at ed el en er es ex ic id il in it ock ol om on or ou ul um un ur ing ent"
_VOCABULARY = 30_000

# A braced letter is filled with a name (n), a word (w), a number (d), a hash (h), a path (p) or words (s).
_PROSE = (
    *["{s} {s}. ", "{s}, {s}. ", "{s}: {s} {s}. "] * 4,
    "{s} `{n}` {s}. ",
    "{s} `{p}:{d}` {s}.\n\n",
    '{s} "{w} {w}" — {s}. ',
    "\n- **{w}**: {s} → `{n}()`\n",
    "{s} {h}, {s}?\n",
)
_CODE = (
    "func {n}(ctx context.Context, {w} *{n}) error {{\n",
    "\t{w}, err := {w}.{n}(ctx, {n})\n",
    '\tif err != nil {{\n\t\treturn fmt.Errorf("{s}: %w", err)\n\t}}\n',
    "\t// {s} {s}\n",
    "def {n}(self, {w}, {n}={d}):\n",
    '    {n} = {w}.get("{n}", {d})\n',
    '    assert re.match(r"^{w}\\s+(\\d+)$", {n})\n',
    "        return [{w} for {w} in self.{n} if {n}]\n",
    "import {{ {n}, {n} }} from './{w}/{w}';\n",
    "  const {n} = await {n}({{ {w}: {d}, {w}: '{w}' }});\n",
    "    # {s} {s}\n",
    "}}\n\n",
)
_OUTPUT = (
    *["{p}:{d}:\t{w} := {n}({w}, {n})\n", "   {d}\t    {n} = {w}.{n}({w})\n", "{p}\n", "{s} {s}\n"] * 4,
    *["ok  \t{p}\t0.{d}s\n", "{h} {s}\n", '+\t\t{n}: "{s}",\n', '  "{n}": "{w}",\n'] * 3,
    "--- PASS: Test{n} (0.{d}s)\n",
    '{{"level":"info","msg":"{s}","id":"{h}"}}\n',
    "\x1b[32m✓\x1b[0m {s} ({d} ms)\n",
)


class Text:
    """Texts are slices of large pools, because composing each one would take longer than scanning it."""

    def __init__(self, seed, pool_size=4_000_000):
        self.random = random.Random(seed)
        self._vocabulary = _COMMON.split() + [self._invent_word() for _ in range(_VOCABULARY)]
        # Zipf's law gives a search index what real text does: a few long posting lists and many short ones.
        self._weights = list(accumulate(1 / (rank + 3) ** 1.1 for rank in range(len(self._vocabulary))))
        self._prose = self._pool(_PROSE, pool_size)
        self._code = self._pool(_CODE, pool_size // 2)
        self._output = self._pool(_OUTPUT, pool_size // 2)

    def size(self, median, spread=1.0, most=200_000):
        """Sizes in transcripts are close to log-normal."""
        return int(min(most, 8 + self.random.lognormvariate(math.log(median), spread)))

    def prose(self, size):
        return self._slice(self._prose, size, " ").strip() or "yes"

    def code(self, size):
        return self._slice(self._code, size, "\n").rstrip() + "\n"

    def output(self, size):
        return self._slice(self._output, size, "\n")

    def opaque(self, size):
        """Like a signature, or encrypted reasoning."""
        return base64.b64encode(self.random.randbytes(size * 3 // 4)).decode()

    def words(self, count=1, separator=" "):
        return separator.join(self.random.choices(self._vocabulary, cum_weights=self._weights, k=count))

    def path(self):
        folder = self.random.choice(("src", "internal", "tests", "lib"))
        return f"{folder}/{self.words()}/{self.words(2, '_')}.{self.random.choice(('go', 'py', 'ts'))}"

    def fill(self, template):
        return template.format_map(self)

    def __getitem__(self, letter):
        match letter:
            case "w":
                return self.words()
            case "s":
                return self.words(self.random.randint(3, 8))
            case "n":
                if self.random.random() < 0.6:
                    return self.words(2, "_")
                return self.words(2).title().replace(" ", "")
            case "d":
                return self.random.randrange(1000)
            case "h":
                return self.random.randbytes(4).hex()
            case "p":
                return self.path()
        raise KeyError(letter)

    def _invent_word(self):
        syllables = self.random.choice((1, 2, 2, 2, 3))
        onsets, rhymes = (self.random.choices(parts.split(), k=syllables) for parts in (_ONSETS, _RHYMES))
        return "".join(onset + rhyme for onset, rhyme in zip(onsets, rhymes, strict=True))

    def _pool(self, templates, size):
        pieces = []
        while size > 0:
            pieces.append(self.fill(self.random.choice(templates)))
            size -= len(pieces[-1])
        return "".join(pieces)

    def _slice(self, pool, size, boundary):
        start = pool.find(boundary, self.random.randrange(max(1, len(pool) - size - 500))) + 1
        return pool[start : start + size]
