import pytest

from connectors.errors import Unavailable
from connectors.layout import ReadingsSettings
from connectors.sources.file.settings import FileSettings
from connectors.sources.file.tickets import Tickets


def poll(path, position=None):
    source = Tickets(FileSettings(type="file", path=path), ReadingsSettings(), {"id": "id", "quantity": "m3"})
    return list(source.read(position))


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.csv", "", "is empty"),
        ("a.xlsx", "", "is empty"),
        ("a.csv", "<html><body>Log in</body></html>", "an HTML page"),
        ("a.lp", "Service unavailable\n", "gives no ticket"),
    ],
)
def test_a_failed_export_is_not_an_empty_list(tmp_path, name, content, words):
    (tmp_path / name).write_text(content)
    with pytest.raises(Unavailable, match=words):
        poll(tmp_path)


def test_a_pattern_must_have_matched_once_but_a_folder_may_wait(tmp_path):
    assert poll(tmp_path) == []
    with pytest.raises(Unavailable, match="no file matches"):
        poll(tmp_path / "*.csv")
    (tmp_path / "a.csv").write_text("id,m3\n")
    (listed,) = poll(tmp_path / "*.csv")
    (tmp_path / "a.csv").unlink()
    assert poll(tmp_path / "*.csv", listed.position) == []
