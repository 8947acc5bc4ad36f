import fwguide


def test_tables_and_charts_keep_text_as_text():
    name = '<img src=x> $a^$ "q"'
    for shown in (
        fwguide.table([name], [[name]], name),
        fwguide.line_chart({name: [1, 2]}, name, name, name),
        fwguide.bar_chart({name: 1}, name, name),
    ):
        assert "<img" not in shown.markup
        assert "&lt;img src=x&gt; $a^$" in shown.markup


def test_thousands_are_written_out():
    texts = [fwguide.number(value) for value in (1543.2, 999.7, -123456.0, 1.54e-3, 2e-7, 3e15)]
    assert texts == ["1,540", "1,000", "-123,000", "0.00154", "2e-7", "3e15"]
