import base64
import csv
import io
from html.parser import HTMLParser

import pytest
from click.testing import CliRunner
from support.awkward import AWKWARD

from moodwire.cli.main import main
from moodwire.stream.sample import SAMPLE_DATASET


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.links = [], "", {}
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        attributes = dict(attributes)
        for name in attributes.keys() & {"href", "src", "xlink:href"}:
            self.links[attributes.get("download")] = attributes[name]

    def handle_data(self, data):
        self.text += data

    def download(self, name):
        content = base64.b64decode(self.links[name].removeprefix("data:text/csv;base64,"))
        return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


@pytest.fixture(scope="module")
def location(tmp_path_factory, fill):
    return str(fill(tmp_path_factory.mktemp("store")))


def report(location, out, *arguments):
    return CliRunner().invoke(main, ["report", "--store", location, "--out", str(out), *arguments])


def test_the_report_is_one_page_with_its_charts_and_their_data(location, tmp_path):
    out = tmp_path / "report.html"
    result = report(location, out, "--dataset", SAMPLE_DATASET, "--split", "2024-07-17")
    assert result.exit_code == 0, result.output
    page = Page(out)
    assert page.tags.count("svg") == len(page.links) >= 12
    assert all(link.startswith("data:") for link in page.links.values())
    assert "script" not in page.tags
    assert "Synthetic sample" in page.text
    assert "Before 2024-07-17" in page.text
    assert sum(int(row["posts"]) for row in page.download("volume.csv")) == 2309


def test_names_stay_text_in_a_chinese_report(location, tmp_path):
    out = tmp_path / "report.html"
    assert report(location, out, "--dataset", AWKWARD, "--labels", "zh").exit_code == 0
    page = Page(out)
    assert "积极帖子的比例" in page.text
    assert page.text.count("<img src=x>") >= 3  # The title, the heading and the event.
    assert "img" not in page.tags


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--dataset", "nope"], "there is no dataset 'nope'"),
        (["--dataset", SAMPLE_DATASET, "--split", "1999-01-01"], "does not split them"),
        (["--dataset", SAMPLE_DATASET, "--topic", "zebra"], "no scored posts"),
        (["--dataset", SAMPLE_DATASET, "--topic", "a OR"], "a word should follow"),
    ],
)
def test_a_report_that_cannot_be_made_says_why_and_writes_nothing(
    location, tmp_path, arguments, message
):
    result = report(location, tmp_path / "report.html", *arguments)
    assert result.exit_code == 1
    assert message in result.output
    assert not (tmp_path / "report.html").exists()
