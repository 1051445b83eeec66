"""The real server in its own process, spoken to as an editor would."""

import itertools
import json
import re
import subprocess
import sys

import pytest

GRAMMAR = 'root ::= "🐢\u2028" item ("," item)* later\r\nitem ::=   "a" | "```"\r\n'


class Editor:
    def __init__(self, process):
        self._process = process
        self._ids = itertools.count()
        self.capabilities = self.request("initialize", capabilities={})["result"]["capabilities"]

    def send(self, method, params, **more):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()

    def receive(self, is_wanted):
        while True:
            head = b"".join(iter(self._process.stdout.readline, b"\r\n"))
            length = int(re.search(rb"Length: (\d+)", head)[1])
            if is_wanted(message := json.loads(self._process.stdout.read(length))):
                return message

    def request(self, method, **params):
        self.send(method, params, id=(number := next(self._ids)))
        return self.receive(lambda message: message.get("id") == number)

    def diagnostics(self):
        found = self.receive(lambda message: message.get("params", {}).get("uri") == self.uri)
        return found["params"]["diagnostics"]

    def open(self, text, name="a.gbnf", folder="/nowhere"):
        self.uri, self.text = f"file://{folder}/{next(self._ids)}-{name}", text
        document = {"uri": self.uri, "languageId": "", "version": 1, "text": text}
        self.send("textDocument/didOpen", {"textDocument": document})
        return self.diagnostics()

    def ask(self, method, at=None, **params):
        if at:
            params["position"] = self.position(at)
        answer = self.request(f"textDocument/{method}", textDocument={"uri": self.uri}, **params)
        return answer.get("error") or answer["result"]

    def position(self, after):
        lines = self.text[: self.text.index(after) + len(after)].split("\n")
        return {"line": len(lines) - 1, "character": len(lines[-1].encode("utf-16-le")) // 2}

    def offset(self, position):
        *above, line = self.text.split("\n")[: position["line"] + 1]
        before = line.encode("utf-16-le")[: 2 * position["character"]].decode("utf-16-le")
        return len("\n".join([*above, before]))

    def marked(self, found):
        return self.text[self.offset(found["range"]["start"]) : self.offset(found["range"]["end"])]

    def edited(self, edits):
        text = self.text
        for edit in edits[::-1]:
            start, end = (self.offset(edit["range"][end]) for end in ("start", "end"))
            text = text[:start] + edit["newText"] + text[end:]
        return text

    def actions(self, at, **context):
        where = dict.fromkeys(("start", "end"), self.position(at))
        found = self.ask("codeAction", range=where, context={"diagnostics": [], **context})
        return {one["title"]: self.edited(one["edit"]["changes"][self.uri]) for one in found}


@pytest.fixture(scope="module")
def editor():
    command = [sys.executable, "-m", "gbnf_lab", "lsp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Editor(process)
        process.stdin.close()
        assert process.wait(20) == 0


def test_diagnostics_follow_the_text(editor):
    (found,) = editor.open(GRAMMAR)
    assert (found["code"], found["severity"], editor.marked(found)) == (
        "undefined-rule",
        1,
        "later",
    )
    document = {"uri": editor.uri, "version": 2}
    change = {"textDocument": document, "contentChanges": [{"text": 'root ::= "a"'}]}
    editor.send("textDocument/didChange", change)
    assert editor.diagnostics() == []


def test_fixes_mark_their_guesses(editor):
    editor.open("root ::= \"🐢\" vlaue 'x'\nvalue ::= 'y'\n")
    assert editor.actions("vlaue") == {
        'Write "x"': 'root ::= "🐢" vlaue "x"\nvalue ::= \'y\'\n',
        "Rename to value (a guess)": "root ::= \"🐢\" value 'x'\nvalue ::= 'y'\n",
        "Make all the sure fixes": 'root ::= "🐢" vlaue "x"\nvalue ::= "y"\n',
    }
    assert list(editor.actions("vlaue", only=["source.fixAll"])) == ["Make all the sure fixes"]


def test_finds_and_renames_a_rule(editor):
    editor.open(GRAMMAR)
    definition = editor.ask("definition", '" it')
    assert (definition["range"]["start"]["line"], editor.marked(definition)) == (1, "item")
    uses = editor.ask("references", '" it', context={"includeDeclaration": False})
    assert list(map(editor.marked, uses)) == ["item", "item"]
    assert editor.marked({"range": editor.ask("prepareRename", '" it')}) == "item"
    renamed = editor.ask("rename", '" it', newName="part")["changes"][editor.uri]
    assert editor.edited(renamed) == GRAMMAR.replace("item", "part")
    assert "hyphens" in editor.ask("rename", '" it', newName="a_b")["message"]
    assert editor.ask("definition", "🐢") is None
    assert [symbol["name"] for symbol in editor.ask("documentSymbol")] == ["root", "item"]


def test_completes_a_name_that_has_no_rule_yet(editor):
    editor.open(GRAMMAR + "la")
    (item,) = editor.ask("completion", "\nla")
    assert item["detail"] == "not defined yet"
    assert editor.edited([item["textEdit"]]) == GRAMMAR + "later"


def test_hover_shows_the_rule_and_samples_as_text(editor):
    editor.open(GRAMMAR)
    text = editor.ask("hover", '" it')["contents"]["value"]
    assert text.startswith('````gbnf\nitem ::=   "a" | "```"\n````')
    assert set(text.split("````text\n")[1].splitlines()) == {'"a"', '"```"', "````"}
    assert "example" not in editor.ask("hover", "ro")["contents"]["value"]


def test_colours_and_formats(editor):
    editor.open('root ::=  "🐢" a\na ::= [b] # c\n')
    legend = editor.capabilities["semanticTokensProvider"]["legend"]["tokenTypes"]
    data = editor.ask("semanticTokens/full")["data"]
    tokens = [(*data[at : at + 3], legend[data[at + 3]]) for at in range(0, len(data), 5)]
    assert tokens[2:5] == [(0, 5, 4, "string"), (0, 5, 1, "variable"), (1, 0, 1, "function")]
    edits = editor.ask("formatting", options={"tabSize": 2, "insertSpaces": True})
    assert editor.edited(edits) == 'root ::= "🐢" a\na    ::= [b] # c\n'


def test_a_schema_gets_the_engines_warnings_and_their_fixes(editor):
    schema = r'{"title": "🐢", "type": "string", "pattern": "^\\d+$"}'
    found = editor.open(schema, "a.json")
    assert any("9222" in one["message"] and editor.marked(one) == '"pattern"' for one in found)
    assert schema.replace(r"\\d", "[0-9]") in editor.actions("pattern").values()


def test_other_json_is_left_in_peace(editor):
    assert editor.open('{"name": "demo", "version": "1"}', "package.json") == []
    assert editor.ask("completion", "name") == []
