from gazekit.dataset.reasons import Reason, meaning

OF_PROTOCOLS = ["too_early", "too_late", "repeated", "interrupted", "screen_changed", "no_caret"]


def test_each_reason_has_words_of_its_own():
    reasons = [*Reason, *OF_PROTOCOLS, "one of a later version"]
    assert len({meaning(reason) for reason in reasons}) == len(reasons)
