from itertools import permutations

from hypothesis import given
from hypothesis import strategies as some

from app.dashboard.widgets.box_labels import Area, place_labels

PICTURE = Area(0, 0, 230, 150)


def spans(length):
    return some.lists(some.integers(0, length), min_size=2, max_size=2, unique=True).map(sorted)


BOXES = some.builds(lambda across, down: Area(across[0], down[0], across[1], down[1]), spans(230), spans(150))


@given(some.lists(BOXES, min_size=1, max_size=5))
def test_a_label_lies_in_the_picture_and_touches_its_box(boxes):
    for box, place in zip(boxes, place_labels([(box, "person 52%") for box in boxes], boxes, PICTURE), strict=True):
        assert place.share_under(PICTURE) > 0.999
        assert Area(box.left - 1, box.top - 1, box.right + 1, box.bottom + 1).share_under(place) > 0


def test_labels_leave_a_face_a_small_box_and_each_other_in_sight():
    person, skis = Area(120, 2, 155, 140), Area(75, 132, 190, 146)
    labelled = [(person, "person 52%"), (PICTURE, "whole picture 44%"), (skis, "skis 4%")]
    places = place_labels(labelled, [person, PICTURE, skis], PICTURE)
    assert not any(person.top_third.share_under(place) or skis.share_under(place) for place in places)
    assert not any(one.share_under(other) for one, other in permutations(places, 2))
