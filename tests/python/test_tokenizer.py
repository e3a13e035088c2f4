"""Compares token ids and decoded text with those of the `tokenizers` package."""

import json
import random
import subprocess

import pytest
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

CONTROLS = ["<unk>", "<s>", "</s>"]
BEHAVIORS = ["isolated", "removed", "merged_with_previous", "merged_with_next", "contiguous"]
LLAMA3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)

# Only characters of Unicode 9 or older: the libraries on the two sides differ on later ones.
ATOMS = [
    *["the", " the", "The", " cat", "ing", "a", "aa", "b", "ab", "x", "_", "'s", "'LL", "'\u017f", "'"],
    *[" ", " ", "  ", "\n", "\n\n", "\r\n", "\t", "\v", "\x1c", "\x85", "\xa0", "\u180e", "\u2003", "\u2028"],
    *["\u3000", "\u200b", "\u200d", "\ufeff", "\0", "\x7f", "\xad", "\u2581", "\u0120", "\ufffd"],
    *["1", "23", "4567", "\xb2", "\xbd", "\u0663", "\u2167", ".", "...", ",", "-", "$", "^", "|", "\xbf"],
    *["\xe9", "e\u0301", "\u0323", "\u0307", "\u0338", "\u212b", "\u0958", "\u0344", "\ufb01", "\ufdfa"],
    *["\u0130", "\u03a3", "\xdf", "\u1e9e", "\u01c5", "\u24b6", "\u1100", "\u1161", "\u11a7", "\u11a8"],
    *["\uac00", "日本", "語", "。", "かな", "привет", "नमस्ते", "\u0bc6\u0bbe", "😀", "🏽", "\U0010ffff"],
    *["<", ">", "<s", "<0x41>", "[", "]"],
]


def random_texts(seed, count, extra=()):
    generator = random.Random(seed)
    atoms = [*ATOMS, *extra, *extra]
    return ["".join(generator.choices(atoms, k=generator.randrange(12))) for _ in range(count)]


@pytest.fixture
def probe(build):
    """Returns a summary of the tokenizer and an answer to each (mode, text, *marked bounds)."""

    def run(paths, requests):
        lines = "".join(" ".join([m, t.encode().hex(), *map(str, b)]) + "\n" for m, t, *b in requests)
        command = [build / "bin" / "encode_text", *paths]
        done = subprocess.run(command, input=lines, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        summary, *answers = map(json.loads, done.stdout.splitlines())
        assert len(answers) == len(requests)
        return summary, answers

    return run


@pytest.fixture
def compare(probe, tmp_path):
    """Checks that a tokenizer.json gives the reference's ids, and optionally its decoded text."""

    def run(source, texts=None, decoding=False):
        path = tmp_path / "tokenizer.json"
        path.write_text(json.dumps(source) if isinstance(source, dict) else source.to_str(), "utf-8")
        reference = Tokenizer.from_file(str(path))
        texts = texts or ATOMS + random_texts(1, 300, CONTROLS)
        requests = [(mode, text) for text in texts for mode in ["parse", "add"]]
        summary, answers = probe([path], requests)
        assert summary["size"] == max(reference.get_vocab().values()) + 1
        for (mode, text), answer in zip(requests, answers, strict=True):
            ids = reference.encode(text, add_special_tokens=mode == "add").ids
            assert answer["ids"] == ids, ascii(text)
            if decoding:
                assert bytes.fromhex(answer["decoded"]).decode() == reference.decode(ids), ascii(text)

    return run


def trained(normalizer=None, pre_tokenizer=None, decoder=None, alphabet=1000, **options):
    """With this many merges for so little text, a word boundary in the wrong place changes the ids."""
    tokenizer = Tokenizer(models.BPE(**{"unk_token": "<unk>", **options}))
    mapped = "ByteLevel" in repr(pre_tokenizer)
    tokenizer.normalizer = normalizer
    if mapped:
        tokenizer.pre_tokenizer = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    trainer = trainers.BpeTrainer(
        vocab_size=2500,
        special_tokens=CONTROLS,
        limit_alphabet=alphabet,
        initial_alphabet=pre.ByteLevel.alphabet() if mapped else [],
        show_progress=False,
    )
    corpus = ATOMS + random_texts(1, 300, CONTROLS)
    corpus += [text.replace(" ", "\u2581") for text in corpus[::2]]
    tokenizer.train_from_iterator([text.replace("s>", "").replace("unk>", "") for text in corpus], trainer)
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.decoder = decoder
    return tokenizer


def with_fallback_bytes(tokenizer, values=range(256)):
    source = json.loads(tokenizer.to_str())
    vocabulary = source["model"]["vocab"]
    for value in values:
        vocabulary.setdefault(f"<0x{value:02X}>", len(vocabulary))
    source["model"]["byte_fallback"] = True
    return source


def test_smollm2_on_wikitext(probe, smollm2, public_data):
    text = (public_data / "wiki.test.raw").read_text("utf-8")
    summary, [answer] = probe([smollm2 / "tokenizer.json"], [("plain", text)])
    assert answer["ids"] == Tokenizer.from_file(str(smollm2 / "tokenizer.json")).encode(text).ids
    assert bytes.fromhex(answer["decoded"]).decode() == text
    assert summary["section_bytes"] < 1_000_000


def test_smollm2_on_awkward_text(compare, smollm2):
    texts = ATOMS + random_texts(2, 2000, ["<|im_start|>", "<|im_end|>", "<|im_"])
    texts += [letter * 5000 for letter in " \na1"]
    compare(Tokenizer.from_file(str(smollm2 / "tokenizer.json")), texts, decoding=True)


def test_smollm2_keeps_messages_as_text(probe, smollm2):
    paths = [smollm2 / "tokenizer.json", smollm2 / "tokenizer_config.json"]
    reference, unparsed = (Tokenizer.from_file(str(paths[0])) for _ in range(2))
    unparsed.encode_special_tokens = True
    start, end = reference.token_to_id("<|im_start|>"), reference.token_to_id("<|im_end|>")
    messages = [text for text in random_texts(3, 300, ["<|im_end|>", "<|im_start|>"]) if text]
    begin = len("<|im_start|>user\n")
    prompts = [
        ("marked", f"<|im_start|>user\n{m}<|im_end|>", begin, begin + len(m.encode())) for m in messages
    ]
    _, marked = probe(paths, prompts)
    assert [a["ids"] for a in marked] == [[start, *unparsed.encode("user\n" + m).ids, end] for m in messages]
    _, plain = probe(paths, [("plain", message) for message in messages])
    assert [a["ids"] for a in plain] == [unparsed.encode(message).ids for message in messages]


NORMALIZERS = [
    *[norm.NFC(), norm.NFD(), norm.NFKC(), norm.NFKD(), norm.Lowercase(), norm.Prepend("\u2581")],
    *[norm.Strip(True, False), norm.Strip(False, True), norm.Replace(".", ""), norm.Replace("aa", "a b")],
    *[norm.Replace(Regex(r"\s{2,}"), " "), norm.Replace(Regex("^|b*"), "x")],
    norm.Sequence([norm.Strip(), norm.Sequence([norm.NFKD(), norm.Lowercase()]), norm.Prepend("x")]),
]


@pytest.mark.parametrize("normalizer", NORMALIZERS, ids=repr)
def test_normalizer(compare, normalizer):
    compare(trained(normalizer))


PATTERNS = [LLAMA3_WORDS, r"\w+", r"\W", r"[\w-]+|[^\S\n]", r"\d{,2}x?", r"\p{Han}+", r"^a|\s+$", r"\u0061."]
PATTERNS += [r" ?[^(\s|[.,!?。])]+", r"(?i)THE|\v|\x7f|\x{e9}|{"]
PRE_TOKENIZERS = [
    *[pre.Split(p, b, i) for p in [" ", Regex(r"\p{L}|\d*")] for b in BEHAVIORS for i in [False, True]],
    *[pre.Split(Regex(pattern), "isolated") for pattern in PATTERNS],
    *[pre.Punctuation(behavior) for behavior in BEHAVIORS],
    *[pre.Digits(True), pre.Digits(False), pre.Split("..", "removed")],
    *[pre.ByteLevel(add_prefix_space=p, use_regex=r) for p in [False, True] for r in [False, True]],
    *[pre.Metaspace(prepend_scheme=p, split=s) for p in ["always", "first", "never"] for s in [False, True]],
    pre.Sequence([pre.Punctuation("contiguous"), pre.ByteLevel(), pre.Digits()]),
    pre.Sequence([pre.Split(".", "removed"), pre.Digits(True), pre.Metaspace(prepend_scheme="first")]),
]


@pytest.mark.parametrize("pre_tokenizer", PRE_TOKENIZERS, ids=lambda stage: repr(stage)[:80])
def test_pre_tokenizer(compare, pre_tokenizer):
    compare(trained(None, pre_tokenizer))


@pytest.mark.parametrize("normalizer", [norm.Strip(), norm.NFKD(), norm.Replace("aa", "b")], ids=repr)
def test_first_means_first_before_normalising(compare, normalizer):
    compare(trained(normalizer, pre.Sequence([pre.Digits(), pre.Metaspace(prepend_scheme="first")])))


@pytest.mark.parametrize("fallback", [[], range(0xE0), range(256)], ids=len)
@pytest.mark.parametrize("options", [{}, {"fuse_unk": True}, {"unk_token": None}], ids=str)
def test_unknown_characters(compare, options, fallback):
    compare(with_fallback_bytes(trained(alphabet=40, **options), fallback))


@pytest.mark.parametrize("as_strings", [False, True])
@pytest.mark.parametrize("ignore_merges", [False, True])
def test_merges_that_list_every_cut(compare, as_strings, ignore_merges):
    generator = random.Random(4)
    words = ["".join(generator.choices("abc", k=generator.randint(2, 6))) for _ in range(300)]
    vocabulary = {word: i for i, word in enumerate(dict.fromkeys([*"abc", *words]))}
    cuts = [(word[:i], word[i:]) for word in words for i in range(1, len(word))]
    merges = [cut for cut in cuts if cut[0] in vocabulary and cut[1] in vocabulary]
    generator.shuffle(merges)
    source = json.loads(Tokenizer(models.BPE(vocabulary, [], ignore_merges=ignore_merges)).to_str())
    source["model"]["merges"] = [" ".join(merge) for merge in merges] if as_strings else merges
    compare(source, words + ["".join(generator.choices("abc", k=40)) for _ in range(200)], decoding=True)


def test_merges_of_fallback_bytes(compare):
    vocabulary = {"a": 0, "<0x62>": 1, "a<0x62>": 2}
    compare(Tokenizer(models.BPE(vocabulary, [("a", "<0x62>")], byte_fallback=True)), ["ab", "bab"])


@pytest.mark.parametrize("special", [False, True])
@pytest.mark.parametrize("normalizer", [None, norm.Lowercase(), norm.Prepend(" ")], ids=repr)
def test_added_tokens(compare, normalizer, special):
    tokenizer = trained(normalizer, pre.Metaspace(prepend_scheme="first"))
    options = {"[L]": "lstrip", "[R]": "rstrip", "[W]": "single_word", "[N]": "normalized"}
    tokens = [AddedToken(text, **{"normalized": False, option: True}) for text, option in options.items()]
    tokens += [AddedToken(text, normalized=False) for text in ["[L]x", "\n\n"]]
    (tokenizer.add_special_tokens if special else tokenizer.add_tokens)(tokens)
    compare(tokenizer, random_texts(5, 1500, [*options, "[n]", "[L]x", " ", " ", "\n\n"] * 4))


def test_llama2_style(compare):
    normalizer = norm.Sequence([norm.Prepend("\u2581"), norm.Replace(" ", "\u2581")])
    steps = [
        decoders.Replace("\u2581", " "),
        decoders.ByteFallback(),
        decoders.Fuse(),
        decoders.Strip(" ", 1),
    ]
    tokenizer = trained(normalizer, None, decoders.Sequence(steps), alphabet=40, fuse_unk=True)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    texts = [text for text in random_texts(6, 300, CONTROLS) if "<0x" not in text]
    compare(with_fallback_bytes(tokenizer), texts, decoding=True)


def test_llama3_style(compare):
    steps = [
        pre.Split(Regex(LLAMA3_WORDS), "isolated"),
        pre.ByteLevel(add_prefix_space=False, use_regex=False),
    ]
    tokenizer = trained(None, pre.Sequence(steps), decoders.ByteLevel(), ignore_merges=True)
    tokenizer.add_tokens(["[L]", "日本"])
    template = processors.TemplateProcessing("<s> <s> $A </s>", special_tokens=[("<s>", 1), ("</s>", 2)])
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), template])
    compare(tokenizer, decoding=True)


@pytest.mark.parametrize("scheme", ["always", "first", "never"])
def test_metaspace_decoder(compare, scheme):
    stages = pre.Metaspace(prepend_scheme=scheme), decoders.Metaspace(prepend_scheme=scheme)
    compare(trained(None, *stages), random_texts(7, 300), decoding=True)


def word_pieces(normalizer, **options):
    tokenizer = Tokenizer(models.WordPiece(unk_token="<unk>", **options))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre.BertPreTokenizer()
    trainer = trainers.WordPieceTrainer(
        vocab_size=600,
        special_tokens=CONTROLS,
        show_progress=False,
        continuing_subword_prefix=options.get("continuing_subword_prefix", "##"),
    )
    tokenizer.train_from_iterator([text for text in random_texts(8, 300) if "\u0663" not in text], trainer)
    tokenizer.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 1))
    return tokenizer


BERT_OPTIONS = ["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"]


@pytest.mark.parametrize("options", [{}, *[{option: False} for option in BERT_OPTIONS]], ids=str)
def test_bert_normalizer(compare, options):
    compare(trained(norm.BertNormalizer(**options)))
    compare(word_pieces(norm.BertNormalizer(**options)))


@pytest.mark.parametrize("cleanup", [False, True])
def test_word_piece_options(compare, cleanup):
    tokenizer = word_pieces(None, continuing_subword_prefix="@", max_input_chars_per_word=5)
    tokenizer.decoder = decoders.WordPiece("@", cleanup)
    compare(tokenizer, decoding=True)


def test_word_pieces_take_near_linear_time(probe, tmp_path):
    word_pieces(norm.BertNormalizer(), max_input_chars_per_word=10**6).save(str(tmp_path / "tokenizer.json"))
    requests = [("plain", atom * 200_000) for atom in ["a", "\n", "\u0301", "日", ".", "\0", "a "]]
    _, answers = probe([tmp_path / "tokenizer.json"], requests)
    assert len(answers[0]["ids"]) > 1000
    assert max(answer["seconds"] for answer in answers) < 5
