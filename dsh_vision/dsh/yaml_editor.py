"""Edit DSH's YAML files as text, which preserves the user's rows, comments and `!!js` expressions.

Every addition is a whole line that ends in MARKER (a managed line), so removing those lines reverts the edit.
"""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import yaml
from yaml import CollectionNode, MappingNode, Node, ScalarNode, SequenceNode

from dsh_vision.atomic_write import write_atomically
from dsh_vision.errors import ConfigError
from dsh_vision.store.location import create_private_file

MARKER = "  # added by `dshv dsh install`"

_MANAGED_LINE = re.compile(rf"^.*{re.escape(MARKER)}(?:\n|\Z)", re.MULTILINE)
_BOM = "\ufeff"


class YamlFile:
    """`text` is initially the file's content without the managed lines. Only `save` writes to disk."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._raw_text = path.read_bytes().decode() if path.exists() else ""
        except UnicodeDecodeError as error:
            raise ConfigError(f"{path}: not UTF-8 text", "Save it as UTF-8.") from error
        self._original_text = self._raw_text.removeprefix(_BOM).replace("\r\n", "\n")
        self.text, self.removed_line_count = _MANAGED_LINE.subn("", self._original_text)

    @property
    def root(self) -> Node | None:
        try:
            node: Node | None = yaml.compose(self.text, yaml.SafeLoader)
        except yaml.YAMLError as error:
            # PyYAML's message quotes the line, which may contain an API key.
            mark = getattr(error, "problem_mark", None)
            location = f" at line {mark.line + self.removed_line_count + 1}" if mark else ""
            raise ConfigError(f"{self.path}: not valid YAML{location}", "Correct it, then run this again.") from error
        return node

    def iter_mappings(self) -> Iterator[MappingNode]:
        """Yield every mapping in document order."""
        stack, visited_ids = [self.root], set()
        while stack:
            node = stack.pop()
            if isinstance(node, CollectionNode) and id(node) not in visited_ids:  # an alias shares its anchor's node
                visited_ids.add(id(node))
                if isinstance(node, MappingNode):
                    yield node
                stack += reversed([item[1] if isinstance(item, tuple) else item for item in node.value])

    def find_rows(self, row_id: str) -> list[MappingNode]:
        return [node for node in self.iter_mappings() if get_scalar(node, "id") == row_id]

    def get_managed_lines(self) -> list[str]:
        return [line.partition(MARKER)[0] for line in _MANAGED_LINE.findall(self.text)]

    def add_rows(self, rows: list[str]) -> None:
        """Insert `rows` before the user's rows, so that those take precedence."""
        root = self.root
        if root is not None and not isinstance(root, SequenceNode):
            raise ConfigError(f"{self.path}: not a list of rows", "Correct it, then run this again.")
        if root is not None and root.value:
            self.prepend_entries(root, rows)
            return
        if root is not None:
            end = root.end_mark.index
            self.replace_range(root.start_mark.index, end + self.text.startswith("\n", end), "")
        if self.text and not self.text.endswith("\n"):
            self.text += "\n"
        self.text += "".join(f"- {row}{MARKER}\n" for row in rows)

    def prepend_entries(self, node: CollectionNode, entries: list[str]) -> None:
        """Insert single-line `entries` at the start of a sequence or mapping."""
        if node.flow_style:
            offset = re.compile(r"[\[{]").search(self.text, node.start_mark.index).end()  # type: ignore[union-attr]
            indent = " " * (node.start_mark.column + 1)
            if not self.text.startswith("\n", offset):
                self.replace_range(offset, offset, "\n" + indent)
            self.replace_range(offset + 1, offset + 1, "".join(f"{indent}{entry},{MARKER}\n" for entry in entries))
            return
        first_node, bullet = (node.value[0][0], "") if isinstance(node, MappingNode) else (node, "- ")
        lines = self.text.split("\n")
        index = self.text.count("\n", 0, first_node.start_mark.index)
        while index and lines[index - 1].lstrip().startswith("#"):  # keep a comment adjacent to its entry
            index -= 1
        lines[index:index] = [f"{' ' * first_node.start_mark.column}{bullet}{entry}{MARKER}" for entry in entries]
        self.text = "\n".join(lines)

    def replace_range(self, start: int, end: int, replacement: str) -> None:
        self.text = self.text[:start] + replacement + self.text[end:]

    def save(self) -> bool:
        """Return whether the file changed. A file that contained only managed lines is deleted."""
        if self.text == self._original_text:
            return False
        if not self.text.strip() and not self.path.is_symlink():
            self.path.unlink()
            return True
        if self.root is None:  # DSH fails to start if a patch file contains no list
            self.text += "[]\n"
        newline = "\r\n" if "\r\n" in self._raw_text else "\n"
        content = _BOM * self._raw_text.startswith(_BOM) + self.text.replace("\n", newline)
        with write_atomically(self.path.resolve()) as temporary_path:  # resolved, to preserve a symlink
            create_private_file(temporary_path, content.encode())
            if self.path.exists():
                shutil.copymode(self.path, temporary_path)
        return True


def get_child(node: Node | None, key: str) -> Node | None:
    pairs = node.value if isinstance(node, MappingNode) else []
    return next((value for key_node, value in pairs if key_node.value == key), None)


def get_scalar(node: Node | None, key: str) -> str:
    child = get_child(node, key)
    return child.value if isinstance(child, ScalarNode) else ""
