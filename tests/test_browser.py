"""The demo and every kind of report work in a browser that has no network."""

import shutil
from contextlib import chdir

import numpy as np
import pytest
from PIL import Image

from apperceive.bayesnet import Network
from apperceive.cli import main
from apperceive.vision import Architecture, BayesianHMAX, Matching, stimuli

COMMANDS = {
    "demo": "demo --out .",
    "reproduce": "reproduce dura-4 --jobs 1 --out .",
    "denoise": "signal denoise wave.npy clean.npy --frame-length 32 --report index.html",
    "detect": "radar detect sea.npz sea.npz sea.npz --report index.html",
    "evaluate": "radar evaluate sea.npz --split none --report index.html",
    "inject": "radar evaluate sea.npz --inject --method td --report index.html",
    "see one": "vision see cat.png --report index.html",
    "see several": "vision see cat.png key.png --report index.html",
    "see steps": "vision see cat.png --model network.npz --steps 3 --report index.html",
    "imagine": "vision imagine cat --report index.html",
    "infer": "network infer rain.bif -e wet=yes --report index.html",
}


def run(line):
    with pytest.raises(SystemExit) as stop:
        main(line.split())
    assert stop.value.code == 0


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Install Chromium (on Debian: apt-get install chromium) to test the pages.")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture(scope="module")
def inputs(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    with chdir(folder):
        np.save("wave.npy", np.sin(np.arange(600) / 5) + np.random.default_rng(0).random(600))
        run("radar simulate sea.npz --duration 12 --bins 7 --target-bin 1")
        for name in ("cat", "key"):
            Image.fromarray(np.uint8(255 * stimuli.shape(name))).save(f"{name}.png")
        small = BayesianHMAX(Architecture(s2=Matching(4, 20)))
        small.fit(["cat.png", "key.png"], ["cat", "key"]).save("network.npz")
        network = Network()
        network.add("rain", ["no", "yes"], [0.8, 0.2])
        network.add("wet", ["no", "yes"], [[0.9, 0.1], [0.1, 0.9]], ["rain"])
        network.write("rain.bif")
    return folder


def faults(browser, path):
    """Open a page offline, work its links and sliders, and return all that went wrong."""
    found, address = [], path.as_uri()
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.on("console", lambda message: found.append(f"console: {message.text}"))
        page.on("pageerror", lambda error: found.append(f"script: {error}"))
        page.on("request", lambda each: each.url == address or found.append(f"fetched {each.url}"))
        page.goto(address)
        drawn = page.evaluate("[...document.images].map(i => i.naturalWidth > 0 && i.alt != '')")
        if not drawn or not all(drawn):
            found.append("a picture is missing")
        if page.locator("button, input:not(.slider input), select, textarea, details").count():
            found.append("it has a kind of control that this test does not work yet")
        for link in page.locator("a").all():
            target = link.get_attribute("href")
            if not (target.startswith("#") and page.locator(target).count() == 1):
                found.append(f"the link {target} leads nowhere")
                continue
            link.click()
            top = page.locator(f"{target} h2").bounding_box()["y"]
            if not -1 <= top < page.viewport_size["height"]:
                found.append(f"the link {target} does not bring its section into view")
        for slider in page.locator(".slider").all():
            slider.locator("input").press("Home")
            for place in range(count := slider.locator("figure").count()):
                shown = [figure.is_visible() for figure in slider.locator("figure").all()]
                if shown != [each == place for each in range(count)]:
                    found.append(f"at {place}, a slider shows {shown}")
                page.keyboard.press("ArrowRight")
        page.set_viewport_size({"width": 380, "height": 700})
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            found.append("it is wider than a phone")
    return found


@pytest.mark.parametrize("kind", COMMANDS)
def test_a_page_needs_nothing_else_and_its_controls_work(
    browser, inputs, kind, tmp_path, monkeypatch
):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))
    monkeypatch.setenv("APPERCEIVE_CACHE", str(tmp_path))
    run(COMMANDS[kind])
    assert faults(browser, (tmp_path / "work" / "index.html").rename(tmp_path / "alone.html")) == []


def test_a_broken_page_would_be_noticed(browser, tmp_path):
    page = tmp_path / "broken.html"
    page.write_text('<img alt="x" src="lost.png"><a href="#lost">x</a><script>lost()</script>')
    found = " ".join(faults(browser, page))
    for fault in ("console:", "script:", "fetched", "picture is missing", "leads nowhere"):
        assert fault in found
