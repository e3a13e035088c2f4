"""Regular expressions against Python's `re`, and GBNF."""

import itertools
import json
import random
import re

import pytest
from grammar_support import GBNF, LIMIT, MALFORMED, REGEX, UNSUPPORTED, probe, schema_job


def random_regex(rng, depth):
    if depth == 0:
        return rng.choice(
            ["a", "b", "é", ".", r"\d", r"\W", "[^a]", "[a-é]", r"[\d\-]", r"\u00e9", "(?:^)", "(?:$)"]
        )
    left, right = (random_regex(rng, rng.randint(0, depth - 1)) for _ in range(2))
    repeat = rng.choice(["*", "+", "?", "{2}", "{0,2}", "{2,}", "*?"])
    return rng.choice([left + right, f"{left}|{right}", f"({left}){repeat}{right}", f"(?:{left}|){right}"])


def test_random_expressions_match_what_python_matches(build):
    rng = random.Random(1)
    texts = ["".join(letters) for length in range(5) for letters in itertools.product("abé1", repeat=length)]
    patterns = [
        rng.choice(["", "", "", "^(?!ab)", "^(?=.*1)"]) + f"({random_regex(rng, 4)})" for _ in range(150)
    ]
    quoted = [json.dumps(text, ensure_ascii=False) for text in texts]
    whole = probe(build, [{"kind": REGEX, "source": one, "texts": texts} for one in patterns])
    anywhere = probe(build, [schema_job({"pattern": one}, texts=quoted) for one in patterns])
    for pattern, *results in zip(patterns, whole, anywhere, strict=True):
        for find, result in zip((re.fullmatch, re.search), results, strict=True):
            expected = [bool(find(pattern, text, re.ASCII)) for text in texts]
            assert result.get("matches", [False] * len(texts)) == expected, (pattern, result)


def is_json_object(text):
    return isinstance(json.loads(text), dict)


# A text of each grammar, one that is nearly so, and an independent check of its random samples.
PUBLIC = {
    "arithmetic": ("(a+1 )*b= 3\n", "a+=3\n", r"[-+*/()=\sa-z0-9_]+\n"),
    "c": (
        "int f(int a){if(a<1){return g(a, -2);}/* b */}",
        "int f(){return;}",
        r"(?s)((int|float|char)\s.*\})?",
    ),
    "chess": ("1. e4 e5\n2. Nf3 O-O+\n", "1. e9 e5\n2. a3 a6\n", r"(\d\d?\. \S{2,7} \S{2,7}\n){2,}"),
    "japanese": ("こんにちは 世界", "こんにちは  世界", r"[、-ヿ一-鿿]+(\s[、-ヿ一-鿿]+)*"),
    "json": ('{"a": [1.5, "\\u00e9", null]}', '{"a": [1,]}', is_json_object),
    "list": ("- one\n- two\n", "- one\n\n", r"(- [^\r\n]+\n)+"),
}


def test_the_public_grammars(build, public_data):
    paths = sorted((public_data / "grammars").glob("*.gbnf"))
    assert [path.stem for path in paths] == list(PUBLIC)
    for path, (good, bad, check) in zip(paths, PUBLIC.values(), strict=True):
        (result,) = probe(
            build, [{"kind": GBNF, "source": path.read_text(), "texts": [good, bad], "samples": 50}]
        )
        assert result["matches"] == [True, False], path.name
        for sample in result["samples"]:
            assert re.fullmatch(check, sample) if isinstance(check, str) else check(sample), sample


def test_the_notation_of_gbnf(build):
    source = r"""# Any order, comments, and alternatives over several lines.
    pair ::= "\x41\u00e9\"#" [^\]a-c-] .  # Three escapes.
    root ::=
      pair{ 2 } |
      ( "x"
        "y"{,2} ){1,}
      | "z" nothing*
    nothing ::=
    """
    texts = ['Aé"#d\nAé"#😀😀', "xyyx", "z", 'Aé"#d.', 'Aé"#-.Aé"#d.', "xyyy", ""]
    for line_end in ("\n", "\r\n"):
        (result,) = probe(build, [{"kind": GBNF, "source": source.replace("\n", line_end), "texts": texts}])
        assert result["matches"] == [True] * 3 + [False] * 4


@pytest.mark.parametrize(
    ("kind", "source", "code", "words"),
    [
        (REGEX, "(a", MALFORMED, "not closed"),
        (REGEX, "a)", MALFORMED, "closes nothing"),
        (REGEX, "*a", MALFORMED, "nothing to repeat"),
        (REGEX, "[z-a]", MALFORMED, "out of order"),
        (REGEX, r"(a)\1", UNSUPPORTED, "back reference"),
        (REGEX, r"\bword", UNSUPPORTED, "column 3: a word boundary"),
        (REGEX, "(?i)a", UNSUPPORTED, "a flag"),
        (REGEX, "^(?=a)a|b", UNSUPPORTED, "only one alternative"),
        (REGEX, "((a{999}){999}){999}", LIMIT, "states"),
        (REGEX, "[ab]*a[ab]{40}", LIMIT, "states"),
        (GBNF, 'root ::= a\nb ::= "b"', MALFORMED, "line 1, column 10: there is no rule a"),
        (GBNF, 'start ::= "a"', MALFORMED, "no rule root"),
        (GBNF, 'root ::= "a', MALFORMED, "not closed"),
        (
            GBNF,
            'root ::= gap sum\ngap ::= " "?\nsum ::= gap sum "+" | "1"',
            UNSUPPORTED,
            "the rule sum leads back",
        ),
        (GBNF, "root ::= <think>", MALFORMED, "no such token"),
    ],
)
def test_a_refusal_names_the_cause(build, kind, source, code, words):
    (result,) = probe(build, [{"kind": kind, "source": source}])
    assert result["code"] == code
    assert words in result["error"]


def test_depth_takes_no_stack(build):
    chain = "".join(f"r{i} ::= r{i + 1}\n" for i in range(30000))
    jobs = [
        {"kind": REGEX, "source": "(" * 100000 + "a" + ")" * 100000},
        {"kind": GBNF, "source": f'root ::= r0\n{chain}r30000 ::= "a"'},
    ]
    assert [one["matches"] for one in probe(build, [job | {"texts": ["a", "b"]} for job in jobs])] == [
        [True, False]
    ] * 2
