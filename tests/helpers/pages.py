"""Reading a profile's page as a browser would."""

from html.parser import HTMLParser


class _Tree(HTMLParser):
    def __init__(self):
        super().__init__()
        self.rows, self.tags, self._depth, self._cell = [], set(), 0, None

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._depth += tag == "details"
        classes = dict(attributes).get("class", "").split()
        if "row" in classes:
            self.rows.append([self._depth - (tag == "summary")])
        elif self.rows and (tag == "span" or "name" in classes):
            self.rows[-1].append("")
            self._cell = self.rows[-1]

    def handle_endtag(self, tag):
        self._depth -= tag == "details"
        self._cell = None

    def handle_data(self, data):
        if self._cell:
            self._cell[-1] += data


def _parsed(path):
    tree = _Tree()
    tree.feed(path.read_text(encoding="utf-8"))
    return tree


def tags_in(path):
    return _parsed(path).tags


def tree_rows(path):
    """Each row's depth among the nested elements, its name, and its figures by their headers."""
    (_, *headers), *rows = _parsed(path).rows
    return [(depth, name, dict(zip(headers, cells, strict=True))) for depth, name, *cells in rows]
