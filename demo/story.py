"""An invented afternoon in a small shop's code: two agents get two tasks, and both need the same file."""

from collections.abc import Iterator

from actors import Claude, Codex

PROJECT = {
    "README.md": "# Teashop\n\nThe cart and checkout of a small shop.\n",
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
    "shop/checkout.py": """\
from shop.cart import Cart


def check_out(cart: Cart) -> dict:
    return {"items": len(cart.items), "total": cart.total()}
""",
    "tests/test_prices.py": """\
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
_MONEY = '''\
"""Money is a whole number of cents, so that sums are exact."""

Cents = int


def as_text(amount: Cents) -> str:
    return f"{amount // 100}.{amount % 100:02}"
'''
_DISCOUNT_TEST = """\
from shop.cart import Cart
from shop.catalog import Item


def test_a_code_takes_its_share_off():
    assert Cart([Item("Sencha", 999)], "FIRSTCUP").total() == 899
"""
_FAILURE = "FAILED tests/test_discounts.py - assert 899.1 == 899\n1 failed, 1 passed in 0.04s"
_SUMMARY = """\
Discount codes work, and both tests pass.

| Code | Takes off |
|---|---:|
| `FIRSTCUP` | 10% |
| `WINTER` | 25% |

**`shop/cart.py` changed while I worked.** Prices are whole cents now, so `discounted()` rounds."""
_STEPS = ["Define the codes", "Apply a code to the cart's total", "Take a code at checkout", "Test it"]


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
    codex.prompt("Totals are sometimes a cent off. Find out why and fix it")
    codex.shell("rg -n float shop", "shop/catalog.py:6:    price: float\nshop/cart.py:15:    def total(self)")
    yield 2
    claude.create("shop/discounts.py", _DISCOUNTS)
    yield 2
    codex.reply("Prices are floats, and their errors add up. I'll keep money in **whole cents** instead.")
    yield 2
    codex.create("shop/money.py", _MONEY)
    yield 4
    claude.edit(
        "shop/cart.py",
        "import Item\n\n\n@dataclass\nclass Cart:\n    items: list[Item] = field(default_factory=list)\n",
        "import Item\nfrom shop.discounts import discounted\n\n\n@dataclass\nclass Cart:\n"
        "    items: list[Item] = field(default_factory=list)\n    code: str | None = None\n",
    )
    yield 3
    codex.edit("shop/catalog.py", "    price: float", "    cents: int")
    yield 4
    claude.edit(
        "shop/checkout.py", "(cart: Cart) -> dict:", "(cart: Cart, code=None) -> dict:\n    cart.code = code"
    )
    yield 3
    codex.edit(
        "shop/cart.py",
        "-> float:\n        return round(sum(item.price for item in self.items), 2)",
        "-> int:\n        amount = sum(item.cents for item in self.items)\n        return amount",
    )
    yield 4
    claude.edit("shop/cart.py", "return amount", "return discounted(amount, self.code)")
    claude.plan(_STEPS, done=3)
    yield 2
    codex.shell("pytest -q", "1 passed in 0.03s")
    codex.reply("Totals are exact now: `Item.cents` replaces `Item.price`, and `Cart.total()` adds integers.")
    yield 2
    codex.prompt("Name the test file after the cart, and mention cents in the README")
    yield 2
    claude.create("tests/test_discounts.py", _DISCOUNT_TEST)
    claude.shell("pytest -q", _FAILURE, exit_code=1)
    yield 2
    codex.move("tests/test_prices.py", "tests/test_cart.py")
    yield 4
    claude.edit(
        "shop/discounts.py", "amount * (1 - CODES.get(code, 0))", "round(amount * (1 - CODES.get(code, 0)))"
    )
    yield 3
    codex.edit("README.md", "small shop.\n", "small shop.\n\nAll amounts are whole cents.\n")
    codex.reply("The tests are in `tests/test_cart.py`, and the README says that amounts are cents.")
    yield 2
    claude.shell("pytest -q", "2 passed in 0.04s")
    claude.plan(_STEPS, done=4)
    claude.reply(_SUMMARY)
