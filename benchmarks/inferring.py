"""`infer` gets 20 random samples of each of ten formats, five times over. Its grammar is tried on
200 further texts, and on 200 whose structure is broken: a mark is dropped, doubled or exchanged, a
field is dropped or swapped, a number becomes a word, or the text is cut. A broken text counts only
if the format's own pattern refuses it. The formats are model-written.
"""

import json
import random
import re
import statistics
import string

from benchmarks.table import Row

SAMPLES, TRIED, SEEDS = 20, 200, 5
WORDS = """apple river stone cloud paper green window little market engine silver garden night
travel simple orange number letter winter bridge yellow forest camera button planet rocket coffee
dinner basket pencil mirror island ticket summer doctor animal circle bottle ladder candle the of
and for"""
PEOPLE = "Amara Bo Carlos Dmitri Elif Farid Greta Hana Ivan Jun Kofi Lena Mateo Nia Omar Priya Sven"


class Writer(random.Random):
    """Random texts of each format."""

    def word(self):
        return self.choice(WORDS.split())

    def words(self, low, high, joint=" "):
        return joint.join(self.word() for _ in range(self.randint(low, high)))

    def one_of(self, options):
        return self.choice(options.split())

    def code(self, alphabet, length):
        return "".join(self.choices(alphabet, k=length))

    def maybe(self, text, chance=0.5):
        return text if self.random() < chance else ""

    def clock(self):
        return f"{self.randrange(24):02}:{self.randrange(60):02}"

    def day(self):
        return f"{self.randint(2020, 2026)}-{self.randint(1, 12):02}-{self.randint(1, 28):02}"

    def compiler_message(self):
        path = f"{self.words(1, 3, '/')}.{self.one_of('c h cpp')}"
        place = f"{self.randint(1, 2000)}:{self.randint(1, 80)}"
        flag = self.maybe(f" [-W{self.words(1, 2, '-')}]", 0.4)
        return f"{path}:{place}: {self.one_of('error warning note')}: {self.words(2, 7)}{flag}"

    def metric(self):
        pairs = (f'{self.word()}="{self.word()}"' for _ in range(self.randint(1, 3)))
        value = self.choice([self.randrange(10**5), round(self.uniform(0, 50), 3)])
        return f"{self.words(2, 3, '_')}{self.maybe('{' + ','.join(pairs) + '}', 0.7)} {value}"

    def machine_code(self):
        def register():
            return f"r{self.randrange(16)}"

        return self.choice(
            [
                f"MOV {register()}, #{self.randrange(256)}",
                f"ADD {register()}, {register()}, {register()}",
                f"LDR {register()}, [{register()}]",
                f"JMP {self.word()}",
            ]
        )

    def bank_row(self):
        amount = f"{self.maybe('-', 0.6)}{self.randrange(3000)},{self.randrange(100):02}"
        day = ".".join(reversed(self.day().split("-")))
        return f"{day};{self.words(1, 3).title()};{amount};{self.one_of('EUR USD CHF')}"

    def task(self):
        tags = "".join(f" #{self.word()}" for _ in range(self.randrange(3)))
        due = self.maybe(f" due:{self.day()}", 0.4)
        return f"- [{self.choice(' x')}] {self.words(2, 5).capitalize()}{tags}{due}"

    def firewall_log(self):
        def address():
            return ".".join(str(self.randrange(256)) for _ in range(4))

        stamp = f"{self.day()}T{self.clock()}:{self.randrange(60):02}Z"
        ends = f"{address()}:{self.randint(1024, 65535)} -> {address()}:{self.one_of('22 80 443')}"
        kind = f"{self.one_of('ALLOW DENY')} {self.one_of('tcp udp')}"
        return f"{stamp} {kind} {ends} ({self.randint(40, 1500)} bytes)"

    def style_rule(self):
        values = [f"{self.randrange(200)}px", f"#{self.code('0123456789abcdef', 6)}", self.word()]
        count = self.randint(1, 3)
        body = "".join(f" {self.words(1, 2, '-')}: {self.choice(values)};" for _ in range(count))
        return f"{self.choice('.#')}{self.word()} {{{body} }}"

    def departure(self):
        def airport():
            return self.code(string.ascii_uppercase, 3)

        flight = f"{self.code(string.ascii_uppercase, 2)}{self.randint(1, 9999)}"
        state = self.choice(["on time", "boarding", f"delayed {self.randint(5, 180)} min"])
        return f"{flight} | {airport()}-{airport()} | {self.clock()} | {state}"

    def fact(self):
        terms = (self.choice([self.word(), self.one_of(PEOPLE), "7"]) for _ in range(3))
        return f"{self.word()}({', '.join(list(terms)[: self.randint(1, 3)])})."

    def order(self):
        lines = [
            {"sku": self.code(string.ascii_uppercase, 4), "count": self.randint(1, 9)}
            for _ in range(self.randint(1, 3))
        ]
        value = {"buyer": {"name": self.one_of(PEOPLE), "vip": self.random() < 0.3}, "lines": lines}
        return json.dumps(value | {"coupon": self.choice([None, self.word()])})

    def broken(self, text):
        at = self.choice([at for at, one in enumerate(text) if not one.isalnum()])
        fields = re.split("([ ,;|])", text)
        first, second = (self.randrange(0, len(fields), 2) for _ in range(2))
        swapped = list(fields)
        swapped[first], swapped[second] = fields[second], fields[first]
        return self.choice(
            [
                text[:at] + text[at + 1 :],
                text[: at + 1] + text[at:],
                text[:at] + self.choice("|~;") + text[at + 1 :],
                "".join(fields[:first] + fields[first + 2 :]),
                "".join(swapped),
                re.sub(r"\d+", "abc", text, count=1),
                text[:at],
            ]
        )


_IP, _DAY = r"\d+(\.\d+){3}", r"\d{4}-\d\d-\d\d"
_LINE = r'\{ ?"sku": ?"[^"]*", ?"count": ?\d+ ?\}'
PATTERNS = {
    "compiler_message": r"[\w/]+\.\w+:\d+:\d+: [a-z]+: .+",
    "metric": r'\w+(\{\w+="[^"]*"(,\w+="[^"]*")*\})? \d+(\.\d+)?',
    "machine_code": r"MOV r\d+, #\d+|ADD r\d+, r\d+, r\d+|LDR r\d+, \[r\d+\]|JMP \w+",
    "bank_row": r"\d\d\.\d\d\.\d{4};[^;]+;-?\d+,\d\d;[A-Z]{3}",
    "task": rf"- \[[ x]\] [A-Za-z ]+( #\w+)*( due:{_DAY})?",
    "firewall_log": rf"{_DAY}T\d\d:\d\d:\d\dZ [A-Z]+ [a-z]+ {_IP}:\d+ -> {_IP}:\d+ \(\d+ bytes\)",
    "style_rule": r"[.#]\w+ \{( [-a-z]+: #?\w+;)+ \}",
    "departure": r"[A-Z]{2}\d+ \| [A-Z]{3}-[A-Z]{3} \| \d\d:\d\d \| ([a-z ]+|delayed \d+ min)",
    "fact": r"\w+\(\w+(, \w+)*\)\.",
    "order": (
        r'\{ ?"buyer": ?\{ ?"name": ?"[^"]*", ?"vip": ?(true|false) ?\}, ?"lines": ?'
        rf'\[ ?({_LINE}(, ?{_LINE})*)? ?\], ?"coupon": ?(null|"[^"]*") ?\}}'
    ),
}


def score(name, seed, tried=TRIED):
    """The share of valid texts that are taken, and of broken ones that are refused."""
    from gbnf_lab.constraints.dialects import build
    from gbnf_lab.constraints.judge import Verdict, judge
    from gbnf_lab.infer.grammar import infer_grammar

    writer = Writer(seed)
    write = getattr(writer, name)
    constraint = build(infer_grammar([write() for _ in range(SAMPLES)]))

    def share_taken(texts):
        return statistics.mean(judge(constraint, text).verdict is Verdict.MATCH for text in texts)

    broken = []
    while len(broken) < tried:
        if not re.fullmatch(PATTERNS[name], text := writer.broken(write())):
            broken.append(text)
    return share_taken([write() for _ in range(tried)]), 1 - share_taken(broken)


def measure(corpus):
    for name in PATTERNS:
        taken, refused = zip(*(score(name, seed) for seed in range(SEEDS)), strict=True)
        ours = f"takes {statistics.mean(taken):.1%}, refuses {statistics.mean(refused):.1%}"
        worst = f"at worst {min(taken):.0%} and {min(refused):.0%}"
        yield Row(name.replace("_", " "), f"{ours}; {worst}", "", "", "90% and 95%")
