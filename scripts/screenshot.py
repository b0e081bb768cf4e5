"""Makes the README's picture from the simulated viewer that scripts/demo writes."""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parent.parent

if __name__ == "__main__":
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto((ROOT / "build" / "demo-simulated.html").as_uri())
        page.locator(".finding button").first.click()
        page.wait_for_selector("canvas.timeline[data-drawn]")
        page.screenshot(path=ROOT / "docs" / "viewer.png")
