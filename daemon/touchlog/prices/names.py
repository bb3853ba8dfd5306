"""Which model of the price list a name means. The list's own matching is looser: by the start of a name."""

import functools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from genai_prices.types import MatchLogic, ModelInfo

_LOCAL_PROVIDER = re.compile(
    r"ollama(?:[-_](?:chat|local))?|lm[-_ ]?studio|llama[-_. ]?(?:cpp|swap|server|file)|local[-_ ]?ai"
    r"|(?:hosted_)?vllm|sglang|o?mlx(?:[-_]lm)?|koboldcpp|jan|oss"
)
_FREE_NAME = re.compile(r"[:/-]free\Z")
_ROUTE = re.compile(r"\A(?:.*/)?(?:[a-z]+\.)*(?=[a-z])")
"""What stands before the name in `anthropic/claude-…` and `us.anthropic.claude-…`."""
_SAME_PRICE = re.compile(
    r"""(?: [-@] \d{4}-?\d\d-?\d\d | -\d\d-\d\d(?:\d\d)? | -[01]\d{2,3} | -v\d:\d  # a date or a revision
        | -(?:latest|preview|exp) | @default
        | [-:](?:thinking|minimal|low|medium|high|xhigh|customtools|1m) | \[1m]  # a way of running it
        | [-@]
    )\Z""",
    re.VERBOSE,
)


class Offer(NamedTuple):
    """A model at a provider. Some agents put the provider in front of the model's name."""

    model: str
    provider: str | None = None
    is_stated_free: bool = False


@functools.cache
def is_free(model: str, provider: str | None) -> bool:
    """It runs on the user's own machine, or its name says so."""
    servers = (provider or "", model.partition("/")[0] if "/" in model else "")
    is_local = any(_LOCAL_PROVIDER.fullmatch(server.lower()) for server in servers)
    return is_local or _FREE_NAME.search(model.lower()) is not None


@functools.cache
def listed_model(offer: Offer) -> "ModelInfo | None":
    from genai_prices.data_snapshot import get_snapshot

    snapshot = get_snapshot()
    for name, provider in _readings(offer):
        try:
            listed = snapshot.find_provider_model(name, None, provider, None)[1]
        except LookupError:
            continue
        if _plain(name) == _plain(listed.id) or _spells_out(listed.match, name):
            return listed
    return None


def _readings(offer: Offer) -> Iterator[tuple[str, str | None]]:
    """Each a name and a provider to look it up by, the most telling first.

    The maker's price stands in for the provider's, unless that may be a machine of the user's own.
    """
    name = offer.model.lower()
    if offer.provider:
        yield name, offer.provider
        if offer.is_stated_free and not _is_vendor(offer.provider):
            return
    prefix, _, rest = name.partition("/")
    yield from ((rest, prefix), (name, None), (name.rpartition("/")[2], None))
    if "anthropic." in name:  # as Bedrock spells it
        yield name, "aws"


def _is_vendor(provider: str) -> bool:
    """OpenAI's name is no proof, because it is also that of the protocol which every server speaks."""
    from genai_prices.data_snapshot import find_provider_by_id, get_snapshot

    listed = find_provider_by_id(get_snapshot().providers, provider)
    return listed is not None and listed.id != "openai"


def _spells_out(rule: "MatchLogic", name: str) -> bool:
    """Whether one of a rule's clauses has all of the name, and not only a part."""
    from genai_prices.types import ClauseAnd, ClauseOr, ClauseRegex

    if isinstance(rule, ClauseOr | ClauseAnd):
        clauses = rule.or_ if isinstance(rule, ClauseOr) else rule.and_
        return any(_spells_out(clause, name) for clause in clauses)
    if isinstance(rule, ClauseRegex):
        return re.fullmatch(rule.regex, name) is not None
    return any(_plain(text) == _plain(name) for text in vars(rule).values())


def _plain(name: str) -> str:
    """Without the parts that leave a model's price as it is."""
    name = _ROUTE.sub("", name.lower())
    while ending := _SAME_PRICE.search(name):
        name = name[: ending.start()]
    return name.replace(".", "-")
