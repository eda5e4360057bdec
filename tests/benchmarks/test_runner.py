import pytest

from benchmarks import __main__ as runner

TOPIC = """
from benchmarks.harness import Row
def {name}():
    yield Row("a figure", 1, at_least=2)
    {then}
"""


def test_times_come_first_and_a_failure_stops_no_other_topic(save, monkeypatch, capfd):
    save(TOPIC.format(name="scores", then=""), "topics/a.py")
    broken = save(TOPIC.format(name="measure", then="raise ValueError"), "topics/b.py")
    monkeypatch.setattr(runner, "FOLDER", broken.parent)
    monkeypatch.setenv("PYTHONPATH", str(broken.parents[1]), prepend=":")
    with pytest.raises(SystemExit, match=r"^failed: b \(measure\)$"):
        runner.main([])
    rows = capfd.readouterr().out.splitlines()[2:]
    assert rows[::2] == [f"| {topic} | a figure | 1.00x | ≥ 2 **missed** |  |" for topic in "ba"]
    assert ["failed" in row for row in rows[1::2]] == [True, False]
