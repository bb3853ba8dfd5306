"""Prices for a page. A faulty config.yaml costs it only its costs."""

from typing import NamedTuple

from touchlog.prices import Prices
from touchlog.queries.ledger import configured_prices
from touchlog_adapters import ConfigError


class Pricing(NamedTuple):
    prices: Prices | None
    problem: str | None = None
    """Why there are none. The page says this in place of any cost."""


def load_pricing() -> Pricing:
    try:
        return Pricing(configured_prices())
    except ConfigError as error:
        return Pricing(None, str(error))
