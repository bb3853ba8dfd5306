"""An invented afternoon in a small shop's code: two agents get two tasks, and both need the same file."""

from collections.abc import Callable, Iterator
from pathlib import Path

from actors import Claude, Codex

PROJECT = {
    "README.md": "# Teashop\n\nThe cart and checkout of a small shop.\n",
    "pyproject.toml": '[project]\nname = "teashop"\nversion = "1.0"\ndependencies = [\n]\n',
    "uv.lock": 'version = 1\n\n[[package]]\nname = "teashop"\nversion = "1.0"\n',
    "shop/cart.py": '''\
"""A customer's cart."""

from dataclasses import dataclass, field

from shop.catalog import Item


@dataclass
class Cart:
    items: list[Item] = field(default_factory=list)

    def add(self, item: Item) -> None:
        self.items.append(item)

    def total(self) -> float:
        return round(sum(item.price for item in self.items), 2)
''',
    "shop/catalog.py": """\
from typing import NamedTuple


class Item(NamedTuple):
    name: str
    price: float
""",
    "tests/test_cart.py": """\
from shop.cart import Cart


def test_an_empty_cart_is_free():
    assert Cart().total() == 0
""",
}
_DISCOUNTS = '''\
"""Discount codes, and the share that each takes off."""

CODES = {"FIRSTCUP": 0.10, "WINTER": 0.25}


def discounted(amount, code):
    return amount * (1 - CODES.get(code, 0))
'''
_TRY = """python -c 'from shop.discounts import *; assert discounted(999, "FIRSTCUP") == 899'"""
_SUMMARY = """\
Discount codes work: `Cart.due(code)` is what the customer pays.

| Code | Takes off |
|---|---:|
| `FIRSTCUP` | 10% |
| `WINTER` | 25% |

**`shop/cart.py` changed while I worked.** Prices are whole cents now, so `discounted()` rounds."""
_STEPS = ["Define the codes", "Apply a code to the cart's total", "Test it"]

_LOCKED = '[[package]]\nname = "babel"\nversion = "2.17.0"\n\n'


def by_hand(project: Path) -> None:
    with (project / "README.md").open("a", encoding="utf-8") as file:
        file.write("We ship on Mondays.\n")


def story(claude: Claude, codex: Codex) -> Iterator[float]:
    """Act a step, then yield the seconds until the next."""
    claude.prompt("Add discount codes to the checkout")
    claude.reply("I'll read how the cart adds up its total first.")
    claude.read("shop/cart.py")
    yield 2
    claude.plan(_STEPS, done=0)
    claude.ask(
        "Can a customer use several codes in one order?",
        {"One code": "A second code replaces the first", "Several": "Their discounts multiply"},
        answer="One code",
    )
    yield 2
    codex.prompt("Totals are sometimes a cent off. Fix it")
    codex.shell("rg -n float shop", "shop/catalog.py:6:    price: float\nshop/cart.py:15:    def total(self)")
    yield 2
    claude.create("shop/discounts.py", _DISCOUNTS)
    yield 2
    codex.reply("Prices are floats, and their errors add up. I'll keep money in **whole cents** instead.")
    yield 2
    claude.edit("shop/cart.py", "import Item\n", "import Item\nfrom shop.discounts import discounted\n")
    yield 2
    with codex.running("sed -i 's/price: float/cents: int/' shop/catalog.py"):
        codex.replace_in_file("shop/catalog.py", "price: float", "cents: int")
    yield 2
    codex.edit(
        "shop/cart.py",
        "-> float:\n        return round(sum(item.price for item in self.items), 2)",
        "-> int:\n        return sum(item.cents for item in self.items)",
    )
    yield 2
    claude.edit(
        "shop/cart.py",
        "in self.items)\n",
        "in self.items)\n\n    def due(self, code = None):\n        return discounted(self.total(), code)\n",
    )
    claude.plan(_STEPS, done=2)
    yield 2
    with codex.running("uv add babel", "Resolved 2 packages in 41ms\n + babel==2.17.0"):
        codex.replace_in_file("pyproject.toml", "= [\n", '= [\n    "babel>=2.17.0",\n')
        codex.replace_in_file("uv.lock", "[[package]]", f"{_LOCKED}[[package]]")
    yield 1
    with codex.running("ruff format", "1 file reformatted, 3 files left unchanged"):
        codex.replace_in_file("shop/cart.py", "code = None", "code=None")
    yield 1
    codex.shell("pytest -q", "1 passed in 0.03s")
    codex.reply("Totals are exact now: `Item.cents` replaces `Item.price`, and `Cart.total()` adds integers.")
    yield 2
    codex.prompt("Print each item as it is added")
    yield 2
    claude.shell(_TRY, "AssertionError", exit_code=1)
    yield 2
    codex.edit("shop/cart.py", "append(item)\n", 'append(item)\n        print("added", item)\n')
    codex.reply("`Cart.add()` prints the item.")
    yield 2
    claude.edit(
        "shop/discounts.py", "amount * (1 - CODES.get(code, 0))", "round(amount * (1 - CODES.get(code, 0)))"
    )
    yield 2
    claude.shell(_TRY, "")
    claude.plan(_STEPS, done=3)
    claude.reply(_SUMMARY)


def mishap(codex: Codex, run: Callable[[str], None]) -> None:
    """It throws away the owner's uncommitted line, of which no transcript knows."""
    codex.prompt("Tidy up")
    with codex.running("git reset --hard", "HEAD is now at 4e1f2a9"):
        run("git reset --quiet --hard")
    codex.reply("The work tree is clean.")
