from typing import Literal

import pytest
from pydantic import field_validator

from svmrepro.common.validation import Count, Number, OneOrMore, Positive, Record, validated
from svmrepro.errors import InputError


class Disc(Record):
    center: OneOrMore[Number] | None = None
    radius: Positive


class Scene(Record):
    discs: OneOrMore[Disc] | None = None
    points: Count = 1
    fill: Literal["area", "radius"] = "area"

    @field_validator("points")
    @classmethod
    def _odd(cls, points):
        if points == 13:
            raise InputError("Thirteen is unlucky.")
        if points % 2 == 0:
            raise ValueError("must be odd")
        return points


def test_values_come_out_in_one_form():
    scene = validated(Scene, {"discs": {"center": 1, "radius": 2}, "points": 3.0})
    expected = {"discs": [{"center": [1.0], "radius": 2.0}], "points": 3, "fill": "area"}
    assert repr(scene.model_dump()) == repr(expected)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (3, "scene must have keys and values, but is 3."),
        ({"point": 1}, "Unknown key scene.point. Did you mean points? The choices are: discs, "),
        ({"discs": [{"radios": 1}]}, "Unknown key scene.discs.0.radios. Did you mean radius?"),
        ({"discs": [{}]}, "scene.discs.0.radius is missing."),
        ({"discs": []}, "scene.discs is an empty list."),
        ({"discs": {"radius": 0}}, "scene.discs.radius must be greater than 0, but is 0."),
        ({"discs": {"radius": True}}, "scene.discs.radius must be a finite number, but is True."),
        ({"discs": {"center": [1, "2"]}}, "scene.discs.center must be a finite number, but is '2'"),
        ({"points": 0}, "scene.points must be a whole number of at least 1, but is 0."),
        ({"points": 2}, "scene.points must be odd, but is 2."),
        ({"points": 13}, "Thirteen is unlucky."),
        ({"fill": "are"}, "Unknown scene.fill 'are'. Did you mean area?"),
    ],
)
def test_a_fault_is_a_sentence_that_names_its_key(data, message):
    with pytest.raises(InputError) as caught:
        validated(Scene, data, "scene")
    assert str(caught.value).startswith(message)
