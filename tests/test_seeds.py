from streamshift._engine import Random, Teacher
from streamshift._parts.seeds import Draws
from streamshift.tracking import LinearClassifier


def test_all_parts_and_rounds_draw_other_numbers():
    draws = [
        part.generator(seed, *rounds).random()
        for part in Draws
        for seed in range(3)
        for rounds in ((), (0,), (1,))
    ]
    assert len(set(draws)) == len(draws)
    assert len({part.random(0).uniform() for part in Draws}) == len(Draws)


def test_the_engines_own_draws_have_their_place():
    random = Teacher.of(LinearClassifier(), 5).random
    assert isinstance(random, Random)
    assert random.uniform() == Draws.REPEATS.random(5).uniform()
