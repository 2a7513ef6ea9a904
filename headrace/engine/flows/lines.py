"""Where a problem's place is in a flow file."""

from collections.abc import Sequence

import yaml


class Lines:
    """Finds the line of a place in the text of a document that `read_document` took."""

    def __init__(self, raw: bytes) -> None:
        try:
            self._root = yaml.compose(raw.decode("utf-8-sig").replace("\t", " "), yaml.CBaseLoader)
        except yaml.YAMLError:
            self._root = None

    def of(self, place: Sequence[str]) -> int:
        """The line of the place, or of the nearest thing above it that is written."""
        node, line, key = self._root, 0, ""
        for part in place:
            key += part
            if isinstance(node, yaml.MappingNode):
                found = next((pair for pair in node.value if pair[0].value == key), None)
            elif isinstance(node, yaml.SequenceNode) and key.isdecimal() and len(key) < 9:
                found = next(((item, item) for item in node.value[int(key) :]), None)
            else:
                found = None
            if found is None:
                key += "."  # A key may hold dots itself.
            else:
                line, node, key = found[0].start_mark.line, found[1], ""
        return line + 1
