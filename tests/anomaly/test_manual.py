import re
from pathlib import Path

import monitor
from monitor import anomaly

MANUAL = (Path(__file__).parents[2] / "docs" / "library.md").read_text(encoding="utf-8")


def test_the_examples_print_what_their_comments_say(capsys):
    code = "".join(re.findall(r"^```python\n(.*?)^```", MANUAL, re.M | re.S))
    exec(code, {})
    said = re.findall(r"^print\(.*\)  # (.*)$", code, re.M)
    assert capsys.readouterr().out.splitlines() == said != []


def test_every_public_name_and_parameter_is_described():
    names = [*monitor.__all__, *anomaly.__all__, *anomaly.MILLOF().get_params()]
    assert [name for name in names if f"`{name}`" not in MANUAL] == []
