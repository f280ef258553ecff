import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.core.prompt import ELLIPSIS, clip, estimate_tokens
from tests.support.seeded import seeded


@pytest.mark.parametrize(
    ("text", "tokens"),  # as counted with cl100k, which takes more for these scripts than newer vocabularies
    [
        ("Shall we meet at the harbour on Saturday? I'll bring the sandwiches, and don't forget the rope.", 23),
        ("이번 주 토요일에 항구에서 만날까요? 제가 샌드위치를 가져갈게요. 밧줄 챙기는 거 잊지 마세요 ㅋㅋㅋ", 58),
        ("क्या हम शनिवार को बंदरगाह पर मिलें? मैं सैंडविच ले आऊँगा, और रस्सी लाना मत भूलना।", 85),
        ("我们星期六在港口见面好吗？我会带三明治，别忘了带绳子。", 33),
        ("土曜日に港で会いましょうか。サンドイッチを持っていきますね。ロープを忘れないでください。", 44),
        ("Να βρεθούμε το Σάββατο στο λιμάνι; Θα φέρω σάντουιτς, και μην ξεχάσεις το σκοινί.", 71),
        ("שניפגש בשבת בנמל? אני אביא כריכים, ואל תשכח את החבל.", 48),
        ("😂🎉🥳🧑‍🍳👍🏽❤️🔥🇵🇹✨🫠🦭", 42),
    ],
)
def test_the_estimate_is_on_the_safe_side_in_every_script(text, tokens):
    assert tokens <= estimate_tokens(text) <= tokens * 1.5


@seeded()
@given(st.text(), st.integers(2, 40))
def test_a_clipped_text_is_a_start_that_fits(text, tokens):
    clipped = clip(text, tokens)

    assert estimate_tokens(clipped) <= tokens
    assert text.startswith(clipped.removesuffix(ELLIPSIS))
