"""What requests cost, in US dollars. genai-prices has the list prices; it is loaded when first needed."""

import functools
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple

from touchlog.prices.names import Offer, is_free, listed_model

if TYPE_CHECKING:
    from genai_prices.types import TieredPrices

    from touchlog.settings.config import Price

_DAY = 86_400_000  # milliseconds
_Steps = tuple[tuple[int, Decimal], ...]


class Rates(NamedTuple):
    """For a million tokens of each kind."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float

    @classmethod
    def of(
        cls, fresh: float, output: float, read: float | None, write: float | None, hour: float | None
    ) -> "Rates":
        """Cached tokens without a price of their own cost as much as other input."""
        write = fresh if write is None else write
        return cls(fresh, output, fresh if read is None else read, write, write if hour is None else hour)


class Tariff(NamedTuple):
    """A model's rates at one time. A request whose input is above a threshold pays that step's rates."""

    steps: tuple[tuple[int, Rates], ...]
    """By their thresholds, the lowest first."""
    is_users: bool = False
    is_by_the_hour: bool = False
    """Other rates may hold at another time of the same day."""

    def rates(self, context: int) -> Rates:
        if len(self.steps) == 1:
            return self.steps[0][1]
        return next(rates for threshold, rates in reversed(self.steps) if context > threshold)


class Request(NamedTuple):
    """What a price depends on, apart from the tokens."""

    model: str | None
    provider: str | None
    service_tier: str | None
    at: int | None
    """A request without a time gets today's price."""
    is_stated_free: bool
    """Agents state a cost of 0 for what is free, for a subscription, and for a price that they lack."""


_FREE = Tariff(((-1, Rates(0, 0, 0, 0, 0)),))


class Prices:
    def __init__(self, overrides: Mapping[str, "Price"]) -> None:
        self._overrides = overrides

    def tariff(self, request: Request) -> Tariff | None:
        """None if the price is unknown."""
        if not request.model:
            return None
        if own := self._own_price(request.model, request.provider):
            return _users_tariff(own, request)
        if is_free(request.model, request.provider):
            return _FREE
        return _list_price(Offer(request.model, request.provider, request.is_stated_free), request)

    def _own_price(self, model: str, provider: str | None) -> "Price | None":
        names = [model.lower(), *([f"{provider}/{model}".lower()] if provider else [])]
        fitting = [own for own in self._overrides for name in names if fnmatchcase(name, own.lower())]
        best = max(fitting, key=lambda own: (own.lower() in names, len(own)), default=None)
        return None if best is None else self._overrides[best]


def load_list_prices() -> None:
    """A long-lived process calls it early, so that its first report need not wait."""
    listed_model(Offer(""))


def _users_tariff(own: "Price", request: Request) -> Tariff | None:
    if own.like:
        listed = _list_price(Offer(own.like), request)
        return listed and listed._replace(is_users=True)
    rates = Rates.of(own.input or 0, own.output or 0, own.cache_read, own.cache_write, own.cache_write_1h)
    return Tariff(((-1, rates),), is_users=True)


@functools.cache
def _is_by_the_hour(offer: Offer) -> bool:
    from genai_prices.types import TimeOfDateConstraint

    if not (model := listed_model(offer)):
        return False
    conditional = [*(model.prices if isinstance(model.prices, list) else ()), *(model.price_variants or ())]
    return any(isinstance(getattr(one, "constraint", None), TimeOfDateConstraint) for one in conditional)


def _list_price(offer: Offer, request: Request) -> Tariff | None:
    at = request.at
    if not _is_by_the_hour(offer):
        return _listed_at(offer, request.service_tier, at and at - at % _DAY)
    tariff = _listed_at(offer, request.service_tier, at)
    return tariff and tariff._replace(is_by_the_hour=True)


@functools.lru_cache(maxsize=2**14)
def _listed_at(offer: Offer, service_tier: str | None, at: int | None) -> Tariff | None:
    if not (model := listed_model(offer)):
        return None
    moment = datetime.fromtimestamp(min(at / 1000, 2**37), UTC) if at else datetime.now(UTC)
    # Providers name the same thing differently.
    context = dict.fromkeys(("service_tier", "speed", "processing"), service_tier) if service_tier else None
    listed = model.get_prices(moment, context)
    # They are attributes only where the model has them, and asking for a missing one is slow.
    given = vars(listed)
    return _tariff(tuple(_steps(given.get(f"{kind}_mtok")) for kind in Rates._fields))


def _steps(price: "Decimal | TieredPrices | None") -> _Steps:
    if price is None:
        return ()
    if isinstance(price, Decimal):
        return ((-1, price),)
    return ((-1, price.base), *((tier.start, tier.price) for tier in price.tiers))


@functools.cache
def _tariff(prices: tuple[_Steps, ...]) -> Tariff | None:
    """A model that is listed without a price for its input has none that is known."""

    def rates(threshold: int) -> Rates:
        fresh, output, read, write, hour = (
            next((float(price) for start, price in reversed(steps) if start <= threshold), None)
            for steps in prices
        )
        return Rates.of(fresh or 0, output or 0, read, write, hour)

    thresholds = sorted({start for steps in prices for start, _ in steps})
    return Tariff(tuple((start, rates(start)) for start in thresholds)) if prices[0] else None
