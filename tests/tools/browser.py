"""Opens a report in headless Chromium, and reads values off its charts as a reader would: by their axes."""

import csv
import json
import math
import re
import shutil
import unittest

from command_line_test import CommandTest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

PREFIXES = {"p": 1e-12, "n": 1e-9, "µ": 1e-6, "m": 1e-3, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15}
SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")

BOXES = """
return [...arguments[0].querySelectorAll(arguments[1])].map((node) => {
  const box = node.getBoundingClientRect();
  return {x: box.left + scrollX, x2: box.right + scrollX, y: box.top + scrollY, y2: box.bottom + scrollY,
          text: node.textContent, fill: node.getAttribute("fill"), stroke: node.getAttribute("stroke")};
});"""

PAINTS = """
const [figure, selector, places] = arguments;
const paths = [...figure.querySelectorAll(selector)];
const covers = (path, x, y) =>
  path.isPointInFill(new DOMPoint(x - scrollX, y - scrollY).matrixTransform(path.getScreenCTM().inverse()));
return places.map(([x, y]) => paths.findLast((path) => covers(path, x, y))?.getAttribute("fill"));"""


def middle(box, axis):
    return (box[axis] + box[axis + "2"]) / 2


def tick_value(label):
    plain = label.translate(SUPERSCRIPTS)
    return float(label.replace(",", "").replace("−", "-")) if plain == label else 10.0 ** int(plain[2:])


class Axis:
    """Turns pixels into base units, from nothing but an axis's ticks, their labels and its title."""

    def __init__(self, title, pixels, labels):
        self.title = title
        unit = re.search(r"\((.*)\)$", title)
        unit = unit[1] if unit else ""
        size = 0.01 if unit == "%" else 1
        if re.fullmatch(r".(s|J|W|Hz|B|B/s|FLOP/s)", unit):
            size = PREFIXES[unit[0]]
        values = [tick_value(label) * size for label in labels]
        self.is_log = len(values) > 2 and not math.isclose(values[1] - values[0], values[-1] - values[-2])
        ends = [math.log(value) if self.is_log else value for value in (values[0], values[-1])]
        self.first, self.origin = ends[0], pixels[0]
        self.slope = (ends[1] - ends[0]) / (pixels[-1] - pixels[0])

    def pixel(self, value):
        return self.origin + ((math.log(value) if self.is_log else value) - self.first) / self.slope


class Figure:
    def __init__(self, test, title):
        self.test, self.browser = test, test.browser
        self.node = self.browser.execute_script(
            "return [...document.querySelectorAll('figure')]"
            ".find((figure) => figure.querySelector('h3').textContent === arguments[0])", title)
        test.assertIsNotNone(self.node, title)

    def boxes(self, selector, within=None):
        return self.browser.execute_script(BOXES, within or self.node, selector)

    def marks(self, name):
        return self.boxes(f"g.role-mark.{name} > *")

    def points(self):
        """The centres of all points, where their shapes are anchored."""
        return self.browser.execute_script(
            "return [...arguments[0].querySelectorAll('g.mark-symbol.role-mark[class*=points] > path')]"
            ".map((node) => node.getScreenCTM()).map(({e, f}) => [e + scrollX, f + scrollY])", self.node)

    def paints(self, name, places):
        """The colour of the topmost of some paths at each place."""
        return self.browser.execute_script(PAINTS, self.node, f"g.role-mark.{name} > path", places)

    def axis_node(self, name):
        return self.node.find_element(By.CSS_SELECTOR, f"g.role-axis[aria-label^='{name.upper()}-axis']")

    def labels(self, name):
        return self.boxes(".role-axis-label text", self.axis_node(name))

    def axis(self, name):
        node = self.axis_node(name)
        ticks = [middle(tick, name) for tick in self.boxes(".role-axis-tick line", node)]
        return Axis(self.boxes(".role-axis-title text", node)[0]["text"], ticks,
                    [label["text"] for label in self.labels(name)])

    def press(self, text):
        button = self.node.find_element(By.XPATH, f".//button[.='{text}']")
        self.browser.execute_script("arguments[0].click()", button)
        self.test.settle()

    def choose(self, label, text):
        menu = self.node.find_element(By.XPATH, f".//label[text()='{label}']/select")
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", menu)
        Select(menu).select_by_visible_text(text)
        self.test.settle()

    def saved(self, kind):
        self.press(kind)
        pattern = f"*.{kind.lower()}"
        wait = WebDriverWait(self.browser, 30, poll_frequency=0.02)
        path = wait.until(lambda _: next((file for file in self.test.folder.glob(pattern)
                                          if file.stat().st_size > 0), None))
        text = path.read_bytes().decode("utf-8-sig")
        path.unlink()
        return text

    def csv(self):
        return list(csv.DictReader(self.saved("CSV").splitlines(keepends=True)))


class PageTest(CommandTest):
    browser = None

    @classmethod
    def setUpClass(cls):
        if PageTest.browser:
            return
        options = webdriver.ChromeOptions()
        for argument in ("--headless=new", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
                         "--window-size=1300,1000", "--disable-background-networking"):
            options.add_argument(argument)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        PageTest.browser = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        unittest.addModuleCleanup(PageTest.browser.quit)

    def settle(self):
        wait = WebDriverWait(self.browser, 120, poll_frequency=0.03)
        wait.until(lambda browser: browser.execute_script("return document.body.ariaBusy") != "true")
        self.assertEqual(self.browser.get_log("browser"), [])

    def open_report(self, *arguments):
        """Makes the page and opens it. It must draw every figure, log nothing and ask for nothing."""
        self.assertEqual(self.dfsim("report", *arguments, "-o", "page.html").stdout, "page.html\n")
        page = (self.folder / "page.html").as_uri()
        self.browser.get("about:blank")
        self.browser.get_log("performance")
        self.browser.execute_cdp_cmd("Browser.setDownloadBehavior",
                                     {"behavior": "allow", "downloadPath": str(self.folder)})
        self.browser.get(page)
        self.settle()
        events = [json.loads(entry["message"])["message"] for entry in self.browser.get_log("performance")]
        asked = {event["params"]["request"]["url"] for event in events
                 if event["method"] == "Network.requestWillBeSent"}
        self.assertEqual({url for url in asked if not url.startswith("data:")}, {page})
        plots = self.browser.execute_script(
            "return [...document.querySelectorAll('.plot')].map((plot) => plot.innerHTML)")
        for plot in plots:
            self.assertIn("<svg", plot)
            self.assertEqual(re.findall("NaN|undefined|Infinity", plot), [])
        self.assertNotRegex(self.text("main"), "NaN|undefined")

    def text(self, selector):
        return self.browser.execute_script("return document.querySelector(arguments[0]).innerText", selector)

    def titles(self):
        return self.browser.execute_script(
            "return [...document.querySelectorAll('figure h3')].map((title) => title.textContent)")

    def figure(self, title):
        return Figure(self, title)

    def assert_at(self, axis, pixel, value):
        self.assertAlmostEqual(pixel, axis.pixel(value), delta=1.01, msg=f"{value} on {axis.title}")

    def assert_points(self, figure, values):
        """The figure has a point at each of the (x, y) values, and no other."""
        x, y = figure.axis("x"), figure.axis("y")
        drawn = figure.points()
        self.assertEqual(len(drawn), len(values))
        for value in values:
            place = (x.pixel(value[0]), y.pixel(value[1]))
            self.assertLess(min(math.dist(place, point) for point in drawn), 1.5, value)
