"""The viewer with a million events, in headless Chromium: its size, how soon it can be used, and how fast it pans."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import simulate
from measure import TRACEGRAPH

PAN = """async () => {
  const canvas = document.querySelector("canvas.timeline"), began = performance.now();
  for (let frame = 0; frame < 120; frame++) {
    canvas.dispatchEvent(new WheelEvent("wheel", { deltaX: frame < 60 ? 4 : -4, cancelable: true }));
    await new Promise(requestAnimationFrame);
  }
  return 120000 / (performance.now() - began);
}"""


def report() -> None:
    chromium = shutil.which("chromium")
    if chromium is None:
        print("viewer: chromium was not found")
        return
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        (rank,) = simulate.write(simulate.Job(ranks=1, layers=100, steps=270), Path(scratch, "run"))
        events = sum(record["kind"] in ("span", "call", "kernel", "copy") for record in rank.records)
        viewer = Path(scratch, "viewer.html")
        command: list[str | Path] = [TRACEGRAPH, "view", Path(scratch, "run"), "--whole"]
        subprocess.run([*command, "--output", viewer], check=True, capture_output=True)
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 1280, "height": 800})
        began = time.perf_counter()
        page.goto(viewer.as_uri() + "#view=trace")
        page.wait_for_selector("canvas.timeline[data-drawn]")
        usable = time.perf_counter() - began
        rates = []
        for _ in range(4):  # From nearly all events on the screen to a few hundred.
            page.locator("canvas.timeline").press("w")
            rates.append(page.evaluate(PAN))
            for _ in range(6):
                page.locator("canvas.timeline").press("w")
        size = viewer.stat().st_size / 1e6
    print(f"viewer of {events:,} events: {size:.1f} MB, usable in {usable:.1f} s, pans at {min(rates):.0f} frames/s")
