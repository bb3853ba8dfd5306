"""The prompts of MCP servers, as commands. A server runs only for as long as one question takes."""

from __future__ import annotations

import logging
import os
import re
import tempfile
from collections.abc import Awaitable, Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from touchlog.errors import TouchlogError, how_to_add_extra
from touchlog.launch.prompts.command import Command, Expansion, Loader, Request
from touchlog.launch.workspace import Workspace
from touchlog.settings.config import McpServer
from touchlog.text.plain import shorten

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import ContentBlock, Prompt, PromptMessage

ANSWER_SECONDS = 10.0

T = TypeVar("T")


class Server(NamedTuple):
    name: str
    settings: McpServer
    folder: Path


def server_loaders(workspace: Workspace) -> list[Loader]:
    return [
        Loader(f"the MCP server {name}", partial(_load, Server(name, settings, folder)))
        for name, (settings, folder) in workspace.mcp_servers().items()
    ]


def _load(server: Server) -> list[Command]:
    return [
        Command(
            name=_one_word(prompt.name),
            description=prompt.description or prompt.title or "",
            source=f"MCP server {server.name}",
            expand=partial(_expand, server, prompt),
            arguments=_usage(prompt),
            namespace=_one_word(server.name),
        )
        for prompt in _ask(server, _list_prompts)
    ]


def _one_word(name: str) -> str:
    return re.sub(r"[^\w.:-]", "-", name)


def _usage(prompt: Prompt) -> str:
    return " ".join(
        f"<{each.name}>" if each.required else f"[{each.name}]" for each in prompt.arguments or []
    )


async def _list_prompts(client: Client) -> list[Prompt]:
    if client.server_capabilities.prompts is None:
        return []
    page = await client.list_prompts()
    prompts = list(page.prompts)
    while page.next_cursor:
        page = await client.list_prompts(cursor=page.next_cursor)
        prompts += page.prompts
    return prompts


def _expand(server: Server, prompt: Prompt, request: Request) -> Expansion:
    try:
        values = bind_arguments(prompt, request.arguments.words)
    except ValueError as error:
        usage = f"/{request.name} {_usage(prompt)}".strip()
        raise TouchlogError(error, f"the form is `{usage}`") from None
    try:
        result = _ask(server, lambda client: client.get_prompt(prompt.name, values))
    except TouchlogError as error:
        raise TouchlogError(f"the MCP server {server.name} gave no /{request.name}: {error}") from None
    return Expansion(as_one_message(result.messages))


def as_one_message(messages: list[PromptMessage]) -> str:
    """An agent takes one message, so in a dialogue each turn says whose it is."""
    is_dialogue = any(message.role != "user" for message in messages)
    return "\n\n".join((f"{each.role}: " if is_dialogue else "") + _text(each.content) for each in messages)


def bind_arguments(prompt: Prompt, words: list[str]) -> dict[str, str]:
    """`--name=value` and `--name value` first. Other words fill the rest in order; the last takes all."""
    declared = prompt.arguments or []
    names = [argument.name for argument in declared]
    values: dict[str, str] = {}
    positional: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            positional += rest
        elif option := re.fullmatch(r"--([^\s=]+)(?:=(.*))?", word, re.DOTALL):
            value = next(rest, None) if option[2] is None else option[2]
            if option[1] not in names:
                raise ValueError(f"there is no argument --{option[1]}")
            if value is None:
                raise ValueError(f"{word} needs a value")
            values[option[1]] = value
        else:
            positional.append(word)
    required = [each.name for each in declared if each.required and each.name not in values]
    unset = required + [name for name in names if name not in values and name not in required]
    if positional and not unset:
        raise ValueError(f"no argument is left for {positional[0]!r}")
    if len(positional) > len(unset):
        positional[len(unset) - 1 :] = [" ".join(positional[len(unset) - 1 :])]
    values.update(zip(unset, positional, strict=False))
    if missing := [name for name in required if name not in values]:
        raise ValueError(f"a value for {', '.join(missing)} is missing")
    return values


def _text(content: ContentBlock) -> str:
    if content.type == "text":
        return content.text
    if content.type == "resource":
        return str(getattr(content.resource, "text", f"[{content.resource.uri} is binary]"))
    if content.type == "resource_link":
        return str(content.uri)
    return f"[{content.type} is not included]"


def _ask(server: Server, question: Callable[[Client], Awaitable[T]]) -> T:
    if not find_spec("mcp"):
        raise TouchlogError("the MCP library is missing", how_to_add_extra("mcp"))
    # Imported only here, because it is optional and takes most of a second.
    import anyio
    from mcp import Client, StdioServerParameters, stdio_client

    logging.getLogger("mcp").setLevel(logging.CRITICAL)  # it logs a traceback for each stray line
    settings = server.settings
    parameters = StdioServerParameters(
        command=os.path.expanduser(settings.command), args=settings.args, env=settings.env, cwd=server.folder
    )
    with tempfile.TemporaryFile("w+", errors="replace") as complaints:

        async def converse() -> T:
            with anyio.fail_after(ANSWER_SECONDS):
                async with Client(stdio_client(parameters, complaints)) as client:
                    return await question(client)

        try:
            return anyio.run(converse)
        except Exception as error:
            complaints.seek(0)
            last = complaints.read().strip().rpartition("\n")[2].strip()
            said = f" (it printed: {shorten(last, 200)})" if last else ""
            raise TouchlogError(f"{_cause(error)}{said}", "check it under `mcp_servers`") from None


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return f"no answer in {ANSWER_SECONDS:g} seconds"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return shorten(str(error) or type(error).__name__, 300)
