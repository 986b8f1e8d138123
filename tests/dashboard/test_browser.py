import re
import socket
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect
from support.awkward import AWKWARD
from support.browser import chromium, new_tab, serving, settle

from moodwire.stream.sample import SAMPLE_DATASET

SAMPLE = f"dataset={SAMPLE_DATASET}"


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def tab(browser):
    # Far from the dataset's zone, so that a chart in the browser's own would show.
    with new_tab(browser, locale="en-US", timezone_id="America/Los_Angeles") as opened:
        yield opened


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory, fill):
    with serving("dashboard", "--store", fill(tmp_path_factory.mktemp("store"))) as address:
        yield address


def go(tab, name):
    tab.get_by_role("link", name=name).click()
    expect(tab.locator(".mw-head h1")).to_have_text(name)
    settle(tab)


def marks(tab, chart, kind):
    return tab.locator(f".st-key-chart-{chart} .mark-{kind}.role-mark").first.locator("path")


def strip(tab, chart, position):
    """The part of a chart that takes a click."""
    return (
        tab.locator(f".st-key-chart-{chart} .mark-rect.role-mark")
        .last.locator("path")
        .nth(position)
    )


def button(tab, name):
    return tab.get_by_role("button", name=name)


def test_the_demos_charts_grow_with_no_reload(tab, tmp_path):
    with serving("demo", "--store", tmp_path / "store", "--speed", 15_000) as address:
        tab.goto(address)
        expect(tab.get_by_text("Synthetic sample")).to_be_visible()
        bars, total = marks(tab, "volume", "rect"), tab.locator(".mw-figure b").first
        expect(bars.first).to_be_attached()
        days, posts = bars.count(), total.inner_text()
        expect(bars.nth(days + 1)).to_be_attached()
        expect(marks(tab, "emotions", "symbol").nth(days)).to_be_attached()
        expect(total).not_to_have_text(posts)
        expect(tab.locator(".mw-status")).to_contain_text("posts a second")
        expect(tab.locator(".st-key-latest")).to_contain_text(re.compile("[一-鿿]"))
        expect(tab.locator(".st-key-top-emoji")).to_contain_text("😄")


def test_a_day_opens_its_posts_and_a_change_point_its_comparison(tab, site):
    tab.goto(f"{site}/evolution?{SAMPLE}")
    expect(tab.locator(".st-key-chart-positive")).to_contain_text("Typhoon lands")
    strip(tab, "scared", 14).click()
    dialog = tab.get_by_role("dialog")
    expect(dialog).to_contain_text("Day 2024-07-15")
    expect(dialog.locator(".mw-post").first).to_contain_text("2024-07-15")
    settle(tab)
    dialog.get_by_text("Newest").click()
    expect(dialog.locator(".mw-post").first).to_contain_text("2024-07-15 23:")
    settle(tab)
    dialog.get_by_role("button", name="Close").click()
    expect(dialog).to_be_hidden()
    settle(tab)
    with tab.expect_download() as download:
        tab.locator(".st-key-chart-positive").get_by_role("button", name="CSV").click()
    lines = download.value.path().read_text("utf-8").splitlines()
    assert (lines[0], len(lines)) == ("\ufeffperiod,posts,status,measure,share,low,high", 29)
    tab.get_by_role("textbox", name="Event").fill("Schools close")
    button(tab, "Add event").click()
    expect(tab.locator(".st-key-chart-positive")).to_contain_text("Schools close")
    settle(tab)
    button(tab, "Why?").first.click()
    expect(tab).to_have_url(re.compile(r"/compare\?.*a=2024-07-01\.\."))
    expect(tab.locator(".st-key-checks")).to_contain_text("Without news headlines")
    settle(tab)
    strip(tab, "shift", 0).click()
    expect(dialog.locator(".mw-post").first).to_be_visible()
    term = dialog.locator(".mw-chip").first.inner_text()
    expect(dialog.locator(".mw-post").first).to_contain_text(term, ignore_case=True)


def test_filters_follow_from_page_to_page_and_survive_a_reload(tab, site):
    tab.goto(f"{site}/?{SAMPLE}")
    settle(tab)
    button(tab, "Edit topics").click()
    tab.get_by_role("textbox", name="Topic name").fill("停电")
    tab.get_by_role("textbox", name="Keywords").fill("停电 OR (blackout")
    button(tab, "Save topic").click()
    expect(tab.get_by_text("an opening bracket has no closing one")).to_be_visible()
    tab.get_by_role("textbox", name="Keywords").fill("停电 OR blackout")
    button(tab, "Save topic").click()
    expect(tab.locator(".mw-head")).to_contain_text("停电")
    tab.keyboard.press("Escape")
    settle(tab)
    tab.get_by_text("Each author once a day").click()
    expect(tab.locator(".mw-head")).to_contain_text("once a day")
    go(tab, "Emoji")
    expect(marks(tab, "senses", "rect").first).to_be_attached()
    go(tab, "Alerts")
    go(tab, "Posts")
    tab.reload()
    expect(tab.locator(".mw-head")).to_contain_text(re.compile("停电.*once a day"))
    expect(tab.locator(".mw-post").first).to_contain_text(re.compile("停电|blackout"))
    tab.get_by_text("中文").click()
    expect(tab.locator(".mw-head")).to_contain_text(re.compile("帖子.*停电.*每位作者"))
    expect(tab.get_by_role("link", name="演变")).to_be_visible()


def test_a_post_and_a_sentence_are_explained_as_plain_text(tab, site):
    tab.goto(f"{site}/posts?{urlencode({'dataset': AWKWARD, 'q': 'bold'})}")
    expect(tab.locator(".mw-text").first).to_contain_text(AWKWARD)
    button(tab, "Why?").first.click()
    expect(tab.locator(".st-key-explanation")).to_contain_text("Negative")
    expect(tab.get_by_test_id("stMain").locator("img")).to_have_count(0)
    tab.get_by_text("Try a sentence").click()
    tab.get_by_role("textbox", name="A sentence").fill("今天真开心[哈哈]")
    tab.keyboard.press("Enter")
    expect(tab.locator(".mw-word").last).to_contain_text("[哈哈]")


def test_an_upload_is_replayed_and_its_bad_line_shown(tab, site, tmp_path):
    def upload(name, text):
        (tmp_path / name).write_text(text, "utf-8")
        tab.goto(f"{site}/data")
        settle(tab)
        tab.locator("input[type=file]").set_input_files(tmp_path / name)
        expect(tab.get_by_role("textbox", name="Dataset name")).to_have_value(name.split(".")[0])
        button(tab, "Replay").click()

    upload("prices.csv", "fruit,price\napple,3\n")
    expect(tab.locator(".mw-error")).to_contain_text(re.compile(r"^prices\.csv"))
    rows = [f"{n},2020-01-2{n} 10:00,今天真开心" for n in range(5)]
    upload("mine.csv", "\n".join(["id,created_at,text", *rows, "9,someday,坏的一行"]))
    expect(tab.get_by_text("Read 5 posts; rejected 1.")).to_be_visible()
    expect(tab.locator(".st-key-rejects")).to_contain_text(re.compile("mine.csv:7.*坏的一行"))
    button(tab, "Watch it on the Live page").click()
    expect(tab.locator(".mw-head")).to_contain_text(re.compile("Live.*mine"))
    expect(tab.locator(".mw-figure b").first).to_have_text("5")


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("localhost", "http://localhost", b"101"),
        ("elsewhere.test", "http://elsewhere.test", b"403"),
        ("localhost", "http://elsewhere.test", b"403"),
    ],
)
def test_the_server_talks_only_to_its_own_pages(site, host, origin, status):
    request = (
        f"GET /_stcore/stream HTTP/1.1\r\nHost: {host}\r\nOrigin: {origin}\r\n"
        "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", urlsplit(site).port), 60) as line:
        line.sendall(request.encode())
        assert line.recv(12).endswith(status)
