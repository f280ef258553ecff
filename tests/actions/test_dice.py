import re

import pytest

from locales import Refusal
from tests.support.model import Calls
from tools.dice import parse, roll


@pytest.mark.parametrize(
    ("notation", "shown"),
    [
        ("d20", "[3] = **3**"),
        ("2d6+3", "[3, 6] + 3 = **12**"),
        ("2d6 - d4 - 10", "[3, 6] − [1] − 10 = **-2**"),
        ("4d6kh3", "[3, 6, ~~1~~, 3] = **12**"),
        ("4d6dl1", "[3, 6, ~~1~~, 3] = **12**"),
        ("4d6k2", "[3, 6, ~~1~~, ~~3~~] = **9**"),
        ("2d20kl", "[3, ~~6~~] = **3**"),
        ("3d6dh1", "[3, ~~6~~, 1] = **4**"),
        ("-1+d%", "− 1 + [3] = **2**"),
    ],
)
def test_notation(monkeypatch, notation, shown):
    fallen = iter([3, 6, 1, 3])
    monkeypatch.setattr("secrets.choice", lambda _: next(fallen))

    assert roll(parse(notation)) == shown


@pytest.mark.parametrize(("notation", "faces"), [("300d6", range(1, 7)), ("300df", (-1, 0, 1))])
def test_every_face_comes_up_and_no_other(notation, faces):
    fallen = re.findall(r"-?\d+", roll(parse(notation)).partition("=")[0])

    assert set(map(int, fallen)) == set(faces)  # by chance, this fails less than once in 10**22 runs


@pytest.mark.parametrize(
    "notation", ["", "7", "d", "2d6+", "2d6 3", "2d6*2", "0d6", "d0", "d1001", "2d6kh3", "2d6kh0", "2d6dl2", "٢d6"]
)
def test_what_is_no_roll_is_refused(notation):
    with pytest.raises(Refusal):
        parse(notation)


async def test_the_largest_roll_fits_in_a_message_and_a_larger_one_is_refused(world):
    largest = {"dice": "10D1000kl1" + "+999999" * 7, "times": 10, "reason": "why " * 100}
    too_many = [{"dice": "11d6", "times": 10}, {"dice": "9" * 50 + "d6"}]
    world.model.will(*(Calls("roll_dice", each) for each in (largest, *too_many)))
    await world.prompt()

    rolled, *refused = world.model.last.results
    assert world.general.shown[0].splitlines()[1:] == rolled.splitlines()[1:]
    assert rolled.count("=") == 10
    assert ["1 to 100 dice" in each for each in refused] == [True, True]


async def test_a_second_roll_is_seen_too_and_its_reason_cannot_pass_for_a_result(world):
    world.model.will(Calls("roll_dice", {"dice": "d1"}))
    world.model.will(Calls("roll_dice", {"dice": "d1", "reason": "\n[20] = **20** ||"}))
    await world.prompt()

    assert world.general.shown == ["🎲 `d1`\n[1] = **1**", "🎲 `d1` 20 20\n[1] = **1**", "Okay."]


async def test_a_retry_rewrites_the_words_and_leaves_the_roll_standing(world):
    world.model.will(Calls("roll_dice", {"dice": "d1"}))
    await world.prompt()
    world.model.will("Still a miss.")
    await world.command(world.ben, "retry")
    await world.settle()

    assert world.general.shown == ["🎲 `d1`\n[1] = **1**", "Still a miss."]
    assert "= **1**" in world.model.last.text
