"""The HTML page, in a real browser."""
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from harness import estimate, statistical
from made_up import HOSTILE_NAMES, amounts, function, save, snapshot, stacks

pytestmark = pytest.mark.parallel

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage"]
CEILINGS = {"vector_bits": 256, "ceilings": {"scalar": {"value": 10}, "vector": {"value": 40},
                                             "l1": {"value": 200}, "memory": {"value": 10}}}


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium") or not shutil.which("chromedriver"):
        pytest.skip("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    yield driver
    driver.quit()


class Page:
    def __init__(self, browser, bench):
        self.browser = browser
        self.bench = bench
        self.path = bench.directory / "run.html"

    def open(self, data=None, width=1280):
        if data:
            result = self.bench.run("pftop", "report", "--format", "html", save(self.bench, "run.json", data))
            assert result.returncode == 0, result.stderr
            self.path.write_text(result.stdout, encoding="utf-8")
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                     {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False})
        self.browser.get(self.path.as_uri())

    def find(self, selector):
        """The first match, scrolled clear of the bar at the top."""
        element = self.browser.find_element(By.CSS_SELECTOR, selector)
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def each(self, selector, expression="e.textContent"):
        """Of the matches that are displayed."""
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].filter(e => e.getClientRects().length)"
            f".map(e => {expression})", selector)

    def press(self, section, label):
        self.find(section)
        self.browser.find_element(By.XPATH, f"//section[@id='{section[1:]}']//button[.='{label}']").click()

    def frames(self):
        """Each frame's left edge and width as drawn, in percent of the graph."""
        boxes = self.each(".flames rect", "[e.parentNode.textContent, e.getBoundingClientRect()]")
        left, whole = boxes[0][1]["x"], boxes[0][1]["width"]
        return {name: (round(100 * (box["x"] - left) / whole), round(100 * box["width"] / whole))
                for name, box in boxes}


@pytest.fixture
def page(browser, bench):
    yield Page(browser, bench)
    assert browser.get_log("browser") == []


def solver():
    functions = [function("flux", 5, 0.2, cycles=9e9, instructions=1e9, flop_count=5e9, load_bytes=5e10,
                          store_bytes=0),
                 function("halo", 3, cycles=1e10, instructions=1e9), function("copy", 2), function("main", 0),
                 function("step", 0)]
    timeline = [{"amounts": {**amounts(busy, source="os"), "real_time": {"sum": 5, "source": "os"}}} for busy in (2, 8)]
    return snapshot(10, functions, counts={"cycles": 3e10, "instructions": 2e10}, timeline=timeline,
                    gaps={"flop_count": "a made-up reason"}, roofline=CEILINGS,
                    stacks=stacks((None, 3, 0), (0, 4, 0), (1, 0, 5), (1, 1, 3), (0, 2, 2)))


def test_figures_say_where_they_came_from(page):
    page.open(solver())
    assert page.each(".headlines [data-metric=cpu_time] dd") == ["10.000 s", "source: os"]
    assert page.each(".headlines [data-metric=cpi] dd") == ["~1.50 ", "source: estimated"]
    assert page.each(".headlines [data-metric=mflops] dd") == ["n/a ", "a made-up reason"]
    assert page.each("#functions tbody tr:first-child td", "[e.textContent, e.title]")[1] == \
        ["5.000", "sampled, ±0.200 s"]
    assert page.each("#functions tbody tr:nth-child(2) .missing", "e.title").count("a made-up reason") == 1
    assert page.each("pre") == [page.bench.run("pftop", "report", "run.json").stdout]


def test_tables_sort_filter_and_change_mode(page):
    page.open(solver())
    names = "#functions tbody th span"
    page.press("#functions", "CPI")
    assert page.each(names)[:2] == ["halo", "flux"]
    page.press("#functions", "CPI")
    assert page.each(names)[:2] == ["flux", "halo"]
    page.press("#functions", "NAME")
    assert page.each(names) == ["copy", "flux", "halo", "main", "step"]
    page.find("#functions input").send_keys("L")
    assert page.each(names) == ["copy", "flux", "halo", "main", "step"], "the file, solver, matches"
    page.find("#functions input").send_keys("U")
    assert page.each(names) == ["flux"]
    assert "MFLOPS" in page.each("#functions thead th") and "B/F" not in page.each("#functions thead th")
    page.press("#functions", "MEM")
    row = dict(zip(page.each("#functions thead th"), page.each("#functions tbody tr > *"), strict=True))
    assert row["B/F"] == "~10.00" and "MFLOPS" not in row


def test_two_tables_of_one_section_have_their_own_controls(page):
    rows = [{**function(name, 0, module="job.py"), "python": {"path": "/job.py", "line": line, "amounts": amounts(5)}}
            for name, line in (("load", None), ("job.py:3", 3), ("solve", None), ("job.py:8", 8))]
    page.open(snapshot(10, [*rows, function("native", 10)],
                       stacks=stacks((None, 0, 0), (0, 1, 0), (1, 4, 5), (None, 2, 0), (3, 3, 0), (4, 4, 5))))
    page.find("#python [aria-label='Filter functions']").send_keys("load")
    page.find("#python [aria-label='Filter lines']").send_keys(":8")
    assert page.each("#python tbody th span") == ["load", "job.py:8"]
    page.find("#python [aria-label='Filter lines'] + .modes button:nth-child(2)").click()
    functions, lines = page.each("#python thead", "e.innerText.split(/\\s+/)")
    assert "MFLOPS" in functions and "B/F" not in functions
    assert "B/F" in lines and "MFLOPS" not in lines


def test_waits_sort_and_filter_by_their_kind(page):
    waits = [{"kind": kind, "call": "read", "function": name, "seconds": seconds, "samples": 100,
              "stack": [{"name": name, "module": "solver"}]}
             for kind, name, seconds in (("pipe", "first", 3), ("network", "second", 2))]
    page.open({**solver(), "waits": waits})
    page.press("#waits", "KIND")
    assert page.each("#waits tbody th span") == ["second", "first"]
    page.find("#waits input").send_keys("pipe")
    assert page.each("#waits tbody th span") == ["first"]
    on_cpu, blocked = page.each("#flame-graph output, #blocked-graph output", "e.getBoundingClientRect().height")
    assert on_cpu == blocked


def test_the_flame_graph_zooms_and_highlights(page):
    page.open(solver())
    whole = {"all": (0, 100), "main": (0, 100), "step": (0, 80), "flux": (0, 50), "halo": (50, 30), "copy": (80, 20)}
    assert page.frames() == whole
    page.find(".flames svg:nth-child(5) rect").click()
    assert page.frames() == {name: (0, 100) for name in ("all", "main", "step", "halo")}
    page.press("#flame-graph", "Reset zoom")
    assert page.frames() == whole
    page.find(".flames svg:nth-child(6) rect").click()
    assert page.frames() == {name: (0, 100) for name in ("all", "main", "copy")}
    assert page.each("#flame-graph output") == ["20.0% · 2.000 s · copy solver"]
    ActionChains(page.browser).send_keys(Keys.ESCAPE).perform()
    assert page.frames() == whole
    page.find("#flame-graph input").click()
    page.find("#flame-graph input").send_keys("l")
    assert page.each(".flames svg:not(.faded) text") == ["flux", "halo"]
    assert page.each("#flame-graph output")[0].startswith("80.0%")


def test_the_timeline_reads_out_a_stretch(page):
    page.open(solver())
    chart = page.find(".track[data-metric=cpu_percent] svg")
    for offset, readings in ((-100, ["40.0", "0.0–5.0 s"]), (100, ["160.0", "5.0–10.0 s"])):
        ActionChains(page.browser).move_to_element(chart).move_by_offset(offset, 0).perform()
        assert page.each(".timeline output") == readings


def test_a_function_that_saturates_memory_is_drawn_on_that_ceiling(page):
    page.open(solver())
    assert page.each("#roofline tbody tr > *") == ["1flux", "~0.10", "~1.00"]
    [[x, y]] = page.each(".point circle", "[e.cx, e.cy].map(length => length.baseVal.value)")
    [[x1, y1, x2, y2]] = page.each(".plot line.hue1", "[e.x1, e.y1, e.x2, e.y2].map(length => length.baseVal.value)")
    assert x1 < x < x2 and y == pytest.approx(y1 + (y2 - y1) * (x - x1) / (x2 - x1), abs=1)
    for label, place in (("0.1", f"e.x.baseVal[0].value - {x}"), ("1", f"e.y.baseVal[0].value - {y}")):
        assert label in page.each(".plot > svg > text", f"Math.abs({place}) < 1 && e.textContent")


def named_everywhere(name):
    row = amounts(9, cycles=2e9, instructions=1e9, flop_count=1e9, load_bytes=1e9, store_bytes=0, scalar_float_time=9,
                  samples=5000)
    return snapshot(9, [{"name": name, "module": name, "amounts": row}], roofline=CEILINGS,
                    run={**dict.fromkeys(("command", "host", "cpu_model", "kernel", "counts_from"), name),
                         "events": [name]},
                    threads=[{"pid": 1, "tid": 1, "name": name, "amounts": row}],
                    regions=[{"name": name, "amounts": row}],
                    ranks=[{"universe": 0, "rank": 0, "host": name, "amounts": row}],
                    notes=[{"topic": name, "text": name, "warning": True}],
                    gaps={"throttled_time": name, "l1i_miss": name}, stacks=stacks((None, 0, 9)))


def test_names_stay_text(page):
    structure = "return [...document.querySelectorAll('*')].map(e => e.tagName + e.getAttributeNames())"
    page.open(named_everywhere("plain"))
    plain = page.browser.execute_script(structure)
    name = " ".join(HOSTILE_NAMES)
    page.open(named_everywhere(name))
    assert page.browser.execute_script(structure) == plain
    assert page.browser.title == f"{name} · pftop"
    assert page.each("h1, #functions th span, #threads th span, #regions th span, #ranks th small, p.warning, "
                     ".flames svg:last-child text, .stacks span, #roofline th span") == [name] * 9
    assert page.each(".advice li")[-1].startswith(name)
    page.find(".flames svg:last-child text").click()
    assert page.each("#flame-graph output")[0].endswith(f"{name} {name}")


def test_a_large_profile_makes_a_small_page_that_adds_up(page):
    count = 5000
    functions = [function(f"f{i}_" + "x" * 2000 * (i < 200), (count - i) / 1000) for i in range(count)]
    total = count * (count + 1) / 2000
    page.open(snapshot(total, functions), width=360)
    assert page.path.stat().st_size < 1 << 20
    assert sum(page.each("#functions td:nth-child(3)", "+e.dataset.value")) == pytest.approx(total)
    assert page.each("#functions tfoot span") == ["[4800 more]"]
    assert page.browser.execute_script("return document.documentElement.scrollWidth") <= 360


def test_an_empty_run_explains_what_is_missing(page):
    page.open(snapshot(0))
    assert page.each("section:has(.absent) h2") == ["Timeline", "CPI stack", "Roofline"]


@statistical
def test_a_real_run_fits_and_loads_nothing(page, perf_events):
    result = page.bench.run("pftop", "-b", "--roofline", "-o", "run.html", "--", "demo", "2")
    assert result.returncode == 0, result.stderr
    for scheme, width in (("light", 1280), ("dark", 360)):
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia",
                                     {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
        page.open(width=width)
        with estimate():
            assert "vector_triad" in page.each("#functions th span") and "vector_triad" in page.frames()
        assert page.each(".plot line:not(.grid)") and page.each(".steps")
        assert page.browser.execute_script("return document.documentElement.scrollWidth") <= width
        assert page.browser.execute_script("return performance.getEntriesByType('resource')") == []
        [red] = page.each("body", "parseInt(getComputedStyle(e).backgroundColor.slice(4))")
        assert (red > 128) == (scheme == "light")
