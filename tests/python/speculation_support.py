"""Checks that a compiled model answers alike with and without speculation."""

OFF, LOOKUP = 1, 2


def assert_speculation_changes_nothing(linnet, compiled, **options):
    # Held to a few letters, a model repeats itself, and look-up is often right and often wrong.
    settings = {"max_tokens": 150, "temperature": 3, "top_k": 3, "has_seed": True, "ignore_end_tokens": True}
    settings["bias"] = [(token, 100) for token in range(97, 101)]
    outcomes = []
    for speculation in ({"speculation": OFF}, {"speculation": LOOKUP, "draft_depth": 5}):
        session = linnet.open(compiled, **options, **speculation)
        _, tokens = session.chat([{"role": "user", "content": "?"}], **settings)
        outcomes.append((tokens, session.logits([*session.tokens(), 1], 1).tolist()))
    assert outcomes[0] == outcomes[1]
    assert len(set(outcomes[0][0])) > 1
