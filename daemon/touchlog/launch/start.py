"""The command line that starts an agent on a prompt."""

import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from touchlog.errors import TouchlogError
from touchlog.launch.invocation import Invocation, as_bytes, fill
from touchlog.settings import locations
from touchlog_adapters import Adapter

# Linux takes 128 KiB in one argument. The rest is room for a flag that is joined to the prompt.
MAX_ARGUMENT_BYTES = 130_000
_KEEP_SECONDS = 24 * 3600
_POINTER = "My message is in the file {}. Read the whole file first, then do what it says."


def start_invocation(
    adapter: Adapter, prompt: str | None, cwd: Path, *, once: bool = False, unattended: bool = False
) -> Invocation:
    """A prompt that no argument can hold goes into a private file, which the agent is given or sent to."""
    remove_prompts(_KEEP_SECONDS)
    if prompt is None:
        return Invocation(fill(adapter, "{command} {run_args}", cwd, unattended))
    values = {"prompt": prompt}
    data = as_bytes(prompt)
    form = adapter.spec.prompt_format if once else adapter.spec.interactive_format
    if once and "once" not in adapter.spec.prompt_modes:
        raise TouchlogError(f"{adapter.id} takes no prompt for a single answer", "leave out --once")
    if not once and "interactive" not in adapter.spec.prompt_modes:
        remedy = "add --once, or start it without a prompt"
        raise TouchlogError(f"{adapter.id} takes no prompt for an interactive session", remedy)
    fits = len(data) <= MAX_ARGUMENT_BYTES and b"\0" not in data
    passes_for_an_option = prompt.startswith("-") and "--" not in form.split()
    if once and adapter.spec.stdin_format and (passes_for_an_option or not fits):
        return Invocation(fill(adapter, adapter.spec.stdin_format, cwd, unattended), stdin=_save_prompt(data))
    if not fits:
        file = _save_prompt(data)
        values = {"prompt": _POINTER.format(file), "prompt_file": str(file)}
        values["prompt_folder"] = str(file.parent)
    return Invocation(fill(adapter, form, cwd, unattended, **values))


def prompts_folder() -> Path:
    return locations.run_folder() / "prompts"


def _save_prompt(data: bytes) -> Path:
    """Each has a folder of its own, because agents are given access by the folder."""
    locations.make_folder(prompts_folder())
    file = Path(tempfile.mkdtemp(prefix="", dir=prompts_folder()), "prompt.md")
    file.touch(mode=0o600)
    file.write_bytes(data)
    return file


def remove_prompts(older_than: float = 0) -> None:
    """The agent takes this process's place, so it falls to a later launch or to `forget` to clean up."""
    for folder in prompts_folder().glob("*"):
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - older_than:
                shutil.rmtree(folder)
