"""Where the program starts. Two commands run before every edit or prompt, so they bypass the rest."""

import gc
import sys

_LASTING = ("web", "mcp", "lsp", "tail", "scan", "sync", "import")


def main() -> None:
    words = sys.argv[1:]
    if len(words) == 3 and words[:2] == ["hook", "run"] and not words[2].startswith("-"):
        from touchlog.relay import run_hook

        run_hook(words[2])
    elif words == ["status", "--line"]:
        from touchlog.relay import print_status_line

        print_status_line()
    else:
        if words[:1] != ["run"]:  # most commands end before they have made garbage worth collecting
            gc.set_threshold(50_000 if words and words[0] in _LASTING else 250_000)
        from touchlog import cli

        cli.main()
    gc.freeze()  # the interpreter's last collection would take a seventh of the time
