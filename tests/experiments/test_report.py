import os
import shutil

import numpy as np
import pytest

NAMES = ["<script>", "</script><script>window.hit = 1</script>", '"><img src=x onerror="window.hit = 1">']
NAMES += ["b", "c", "d"]


@pytest.fixture
def page():
    chromium = os.environ.get("MLC_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on the PATH, or MLC_CHROMIUM")
    from playwright.sync_api import sync_playwright

    flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        yield browser.new_page(offline=True)
        browser.close()


def test_the_page_in_a_browser(cli, made_up_store, tmp_path, page):
    folds = np.random.default_rng(0).random((6, 3, 2))
    folds[:, 0] = np.array([9, 10, -2, 0.5, np.nan, 1])[:, None]
    store = made_up_store(folds, NAMES, ["<b>m</b>", "a&b", "c"])
    assert cli("report", store, "-o", tmp_path / "r.html").status == 0
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.goto((tmp_path / "r.html").as_uri())

    def column(number):
        return page.locator(f".means:visible tbody tr > :nth-child({number})").all_inner_texts()

    assert column(1) == NAMES and page.evaluate("window.hit") is None
    assert page.locator("script").count() == 1
    assert page.inner_text("h1") == "made <i>up</i>" and page.inner_text("#config") == "# </pre><b>"
    assert "<b>boom</b>" in page.inner_text("#failures") and "mlc 9" in page.inner_text("#reproduce")
    assert page.locator("#datasets tbody td:nth-child(3)").all_inner_texts()[:2] == ["100", "99"]
    for order in (
        ["-2.000", "0.500", "1.000", "9.000", "10.000"],
        ["10.000", "9.000", "1.000", "0.500", "-2.000"],
    ):
        page.click(".means:visible thead th:nth-child(2)")
        assert [text.split()[0] for text in column(2)] == [*order, "failed"]
    page.select_option("#measure", "hamming_loss")
    assert page.locator("[data-measure]:visible h2").all_inner_texts() == ["hamming_loss (lower is better)"]
    assert column(2)[0] == "-8.000 ± 0.000" and page.inner_text(".best:visible >> nth=0") == column(2)[0]
    for kind in ("critical-difference", "quality-time"):
        assert page.locator(f"figure.{kind}:visible svg").bounding_box()["width"] > 300
    assert errors == []
    assert [url for url in requests if not url.startswith("data:")] == [page.url.partition("#")[0]]


def test_diagrams_as_files_and_the_store_is_never_overwritten(cli, made_up_store, tmp_path):
    store = made_up_store(np.random.default_rng(0).random((2, 2, 1)))
    assert (
        cli("report", store, "--measure", "h_loss", "--plot", tmp_path / "p", "--plot-format", "pdf").status
        == 0
    )
    names = ["hamming_loss-critical-difference.pdf", "hamming_loss-quality-time.pdf"]
    assert sorted(file.name for file in (tmp_path / "p").iterdir()) == names
    assert "<option selected>hamming_loss" in store.with_suffix(".html").read_text()
    assert "would be overwritten" in cli("report", store, "-o", store).err


def test_a_study_in_which_all_failed_has_a_page(cli, made_up_store):
    store = made_up_store(np.full((1, 2, 1), np.nan))
    assert cli("report", store).status == 0
    assert "Folds done: 0 of 2" in store.with_suffix(".html").read_text()


def test_the_page_does_not_replace_a_config(cli, made_up_store, tmp_path):
    store, config = made_up_store(np.ones((1, 2, 2)), ["d"], ["a", "b"]), tmp_path / "study.toml"
    config.write_text("[experiment]")
    outcome = cli("report", store, "-o", config)
    assert outcome.status == 2 and ".html" in outcome.err and config.read_text() == "[experiment]"
