"""Whether one path lies in another. It is apart from `paths`, whose imports would slow a quick command."""


def is_under(path: str, folder: str) -> bool:
    """Whether a path is the folder or lies below it."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def folders_above(name: str) -> list[str]:
    """Of a relative path, the outermost first."""
    return [name[:n] for n, letter in enumerate(name) if letter == "/"]
