from pathlib import Path

from monitor import mil

MANUAL = (Path(__file__).parents[2] / "docs" / "learners.md").read_text(encoding="utf-8")


def test_the_example_prints_what_its_comments_say(capsys):
    exec(MANUAL.split("```python")[1].split("```")[0], {})
    accuracy, *answers = capsys.readouterr().out.splitlines()
    assert float(accuracy) > 0.9
    assert answers == ["['healthy' 'leak']", "5"]


def test_every_public_name_is_described():
    assert [name for name in mil.__all__ if f"`{name}" not in MANUAL] == []
