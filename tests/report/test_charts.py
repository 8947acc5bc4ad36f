"""Line charts of series that differ in length, and bar charts of counts."""

import re

import pytest

import fwguide


def table_rows(chart):
    rows = re.findall(r"<tr>(.*?)</tr>", chart.markup)[1:]
    return [re.findall(r"<t[hd][^>]*>(.*?)</t[hd]>", row) for row in rows]


@pytest.mark.parametrize("x", [None, [10, 20, 30], ["a", "b", "c"], [1, 2, 3, 4]])
def test_a_shorter_series_ends_earlier(x):
    series = {"jax": [7, 8], "pytorch": [4, 5, 6], "keras": []}
    chart = fwguide.line_chart(series, "Loss", "epoch", "loss", x)
    first, second, third = map(str, (x or [1, 2, 3])[:3])
    expected = [[first, "7", "4", ""], [second, "8", "5", ""], [third, "", "6", ""]]
    assert table_rows(chart) == expected
    assert "JAX goes from 7 to 8 and PyTorch goes from 4 to 6." in chart.markup


def test_series_without_values_draw_nothing():
    assert "Not run in this build" in fwguide.line_chart({"jax": []}, "Loss", "x", "y").markup


def test_a_series_longer_than_x_is_named():
    with pytest.raises(fwguide.InputError, match="'jax' has 3 values, and `x` has only 2"):
        fwguide.line_chart({"jax": [1, 2, 3]}, "Loss", "epoch", "loss", [1, 2])


def test_a_bar_chart_does_not_round_counts():
    markup = fwguide.bar_chart({"pytorch": 1541, "jax": 123456}, "Papers", "papers").markup
    assert "PyTorch has 1,541" in markup and "JAX has 123,456" in markup
    assert "1,540" not in markup
