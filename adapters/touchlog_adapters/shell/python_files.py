"""What the calls of inline Python do to files."""

from collections import Counter

from touchlog_adapters.events import Edit, Touch
from touchlog_adapters.shell.calls import Call, Change, has_extension, name_set
from touchlog_adapters.shell.python_values import Contents, File, Path, Value, concatenated, file_name
from touchlog_adapters.shell.texts import NO_TEXT, Rewrite, Text, written

_OPENERS = name_set("open io.open codecs.open")
_REMOVERS = name_set("os.remove os.unlink shutil.rmtree")
_MOVERS = name_set("os.rename os.replace shutil.move")
_COPIERS = name_set("shutil.copy shutil.copy2 shutil.copyfile")
FUNCTIONS = _OPENERS | _REMOVERS | _MOVERS | _COPIERS
WRITING_METHODS = name_set("write writelines write_text write_bytes dump")

# Reading in text mode turns every kind of line ending into a line feed.
_AS_READ = Rewrite(edits=tuple(Edit(end, "\n", "everywhere", if_present=True) for end in ("\r\n", "\r")))


class Files:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._steps: list[Change | File] = []
        self._versions: Counter[str] = Counter()

    def changes(self) -> list[Change]:
        return [self._change(step) if isinstance(step, File) else step for step in self._steps]

    def forget_texts(self, only_open: bool = False) -> None:
        """Code that is not followed may write to the files."""
        for step in self._steps:
            if isinstance(step, File) and (step.is_open or not only_open):
                step.written = None

    def function(self, name: str, args: list[Value], keywords: dict[str, Value]) -> Value:
        first, second = [*args, None, None][:2]
        if name in _OPENERS:
            return self._open(first, args[1:], keywords, is_plain=name != "codecs.open")
        if name in _REMOVERS:
            self._remove(first, if_present=bool(keywords) or len(args) > 1)
        elif name in _MOVERS:
            self._move(first, second, may_be_folder=name == "shutil.move")
        elif has_extension(file_name(second)):
            self._open(second, ["wb"], {})
        return None

    def path_method(self, path: Path, method: str, args: list[Value], keywords: dict[str, Value]) -> Value:
        if method == "open":
            return self._open(path, args, keywords)
        if method == "read_text":
            options = keywords | {"encoding": args[0]} if args else keywords
            return self.file_method(self._open(path, [], options), "read", [])
        if method == "write_text":
            file = self._open(path, ["w"], keywords, is_plain=len(args) == 1)
            self.file_method(file, "write", args[:1])
            self.file_method(file, "close", [])
        elif method in ("write_bytes", "touch"):
            self._open(path, ["wb"], {})
        elif method == "unlink":
            self._remove(path, if_present=bool(keywords))
        elif method in ("rename", "replace") and args:
            self._move(path, args[0], may_be_folder=False)
        return None

    def file_method(self, file: File | None, method: str, args: list[Value]) -> Value:
        if file is None:
            return None
        if method == "read" and not args and file.mode == "r" and file.is_plain and file.is_open:
            file.is_open = False  # A second read gives nothing.
            return Contents(file.path, file.version, _AS_READ)
        if method == "write" and len(args) == 1:
            file.written = concatenated([file.written, args[0]])
        elif method == "close":
            file.is_open = False
        elif method != "flush":
            lose_track(file)
        return None

    def _open(
        self, name: Value, args: list[Value], options: dict[str, Value], is_plain: bool = True
    ) -> File | None:
        path, mode = self._call.path(file_name(name)), options.get("mode", args[0] if args else "r")
        if path is None or not isinstance(mode, str):
            return None
        encoding = options.get("encoding", "utf8")
        is_utf8 = isinstance(encoding, str) and encoding.lower() in ("utf8", "utf-8")
        is_plain &= is_utf8 and len(args) < 2 and options.keys() <= {"mode", "encoding"} and "b" not in mode
        file = File(path, mode.replace("t", ""), self._versions[path], is_plain)
        if mode[:1] in ("w", "a", "x"):
            self._add(file, path)
        return file

    def _remove(self, path: Value, if_present: bool) -> None:
        for change in self._call.change(file_name(path), "delete"):
            change.if_present = if_present
            self._add(change, change.touch.path)

    def _move(self, source: Value, target: Value, may_be_folder: bool) -> None:
        old, new = self._call.path(file_name(source)), self._call.path(file_name(target))
        if old and new and (has_extension(new) or not may_be_folder):
            self._add(Change(Touch(new, "rename", from_path=old, via="shell")), new)

    def _add(self, step: Change | File, path: str) -> None:
        self._steps.append(step)
        self._versions[path] += 1

    def _change(self, file: File) -> Change:
        appends, content = file.mode.startswith("a"), file.written if file.is_plain else None
        text = NO_TEXT
        if isinstance(content, str):
            text = written(content, appends)
        elif content and not appends and (content.path, content.version) == (file.path, file.version):
            text = content.rewrite.text()
        if not file.path.startswith("/"):
            text = Text(text.diff)  # On Windows, Python writes a line feed as CRLF.
        is_edit = isinstance(content, Contents) and text.diff is not None
        touch = Touch(
            file.path, "modify" if is_edit else "write", diff=text.diff, via="shell", exact=text.exact
        )
        return Change(touch, appends=appends)


def lose_track(file: File) -> None:
    """Code that is not followed has used an open file."""
    file.written, file.is_plain = None, False
