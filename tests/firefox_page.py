"""Firefox through Selenium, behind the few calls of Playwright's `Page` that the tests use.

Playwright drives only its own build of Firefox, and students use Mozilla's.
"""

import json
from types import SimpleNamespace

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

KEYS = {
    **{f"Arrow{way}": getattr(Keys, way.upper()) for way in ("Left", "Right", "Up", "Down")},
    **{name: getattr(Keys, name.upper()) for name in ("Home", "End", "Enter", "Escape", "Tab")},
    "PageUp": Keys.PAGE_UP,
    "Shift": Keys.SHIFT,
}
RUN = """const [source, given, done] = arguments;
const script = document.createElement("script");
script.textContent = `window.outcome = (async () => {
  const found = (${source});
  return JSON.stringify([await (typeof found === "function" ? found(${given}) : found)]);
})();`;
document.head.appendChild(script).remove();
window.outcome.then(done, (error) => done({ error: `${error} ${error.stack}` }));"""


def launch(firefox, geckodriver):
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = firefox, True
    options.add_argument("--headless")
    options.set_preference("ui.prefersReducedMotion", 1)
    return webdriver.Firefox(options, webdriver.FirefoxService(geckodriver))


class FirefoxPage:
    def __init__(self, driver, address, width, height):
        self.driver = driver
        size = {"width": width, "height": height}
        driver.browsing_context.set_viewport(context=driver.current_window_handle, viewport=size)
        driver.get(address)
        self.keyboard = SimpleNamespace(press=self._press)
        self.mouse = SimpleNamespace(
            move=lambda x, y, steps=1: self._point("move_to_location", round(x), round(y)),
            down=lambda: self._point("pointer_down"),
            up=lambda: self._point("pointer_up"),
        )

    def _point(self, action, *where):
        chain = ActionChains(self.driver, duration=0)
        getattr(chain.w3c_actions.pointer_action, action)(*where)
        chain.perform()

    def _press(self, combination):
        keys = [
            KEYS.get(key, key)
            for key in (combination.split("+") if combination[1:] else combination)
        ]
        chain = ActionChains(self.driver)
        for key in keys:
            chain.key_down(key)
        for key in reversed(keys):
            chain.key_up(key)
        chain.perform()

    def evaluate(self, source, given=None):
        """In a script element, since Selenium's own scripts do not see the page's constants."""
        found = self.driver.execute_async_script(RUN, source, json.dumps(given))
        assert isinstance(found, str), found
        return json.loads(found)[0]

    def locator(self, selector):
        return Locator(self, selector)

    def __getattr__(self, name):
        """`page.click(selector)` is `page.locator(selector).click()`, and so on."""
        return lambda selector, *more, **options: getattr(self.locator(selector), name)(*more)


class Locator:
    def __init__(self, page, selector, index=0):
        self.page, self.selector, self.index, self.first = page, selector, index, self

    @property
    def element(self):
        return self.page.driver.find_elements("css selector", self.selector)[self.index]

    def nth(self, index):
        return Locator(self.page, self.selector, index)

    def evaluate_all(self, source):
        every = f"[...document.querySelectorAll({json.dumps(self.selector)})]"
        return self.page.evaluate(f"({source})({every})")

    def evaluate(self, source):
        return self.evaluate_all(f"(all) => ({source})(all[{self.index}])")

    def count(self):
        return self.evaluate_all("(all) => all.length")

    def all_text_contents(self):
        return self.evaluate_all("(all) => all.map((x) => x.textContent)")

    def text_content(self):
        return self.evaluate("(x) => x.textContent")

    def input_value(self):
        return self.evaluate("(x) => x.value")

    def is_visible(self):
        return self.evaluate("(x) => x.checkVisibility({ visibilityProperty: true })")

    def bounding_box(self):
        box = self.evaluate("(x) => x.getBoundingClientRect()")
        return {side: box[side] for side in ("x", "y", "width", "height")}

    def get_attribute(self, name):
        return self.element.get_dom_attribute(name)

    def focus(self):
        self.evaluate("(x) => x.focus()")

    def click(self):
        """With the mouse, since WebDriver's own click cannot aim at an SVG group."""
        self.evaluate("(x) => x.scrollIntoView({ block: 'nearest' })")
        box = self.bounding_box()
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        ActionChains(self.page.driver, duration=0).click().perform()

    def press(self, key):
        self.focus()
        self.page.keyboard.press(key)

    def fill(self, text):
        self.evaluate("(x) => (x.focus(), x.select())")
        self.element.send_keys(text)

    def select_option(self, text):
        Select(self.element).select_by_visible_text(text)
