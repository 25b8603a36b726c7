import pytest

from gazekit.threads import ahead


def test_items_come_in_order_and_an_error_comes_in_its_place():
    def items():
        yield from (0, None, 2)
        raise OSError("cut")

    made = ahead(items())
    assert [next(made) for _ in range(3)] == [0, None, 2]
    with pytest.raises(OSError, match="cut"):
        next(made)


def test_it_stays_one_item_ahead():
    numbers = iter(range(100))
    made = ahead(numbers)
    next(made)
    made.close()
    assert next(numbers) == 2
