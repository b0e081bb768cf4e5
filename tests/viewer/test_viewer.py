"""The viewer in Chromium. No page may log an error or make a request."""

import json
import re
import shutil
from urllib.parse import parse_qs

import pytest
from playwright.sync_api import expect, sync_playwright

import simulate
from support import pytorch, recordings, tool
from support.script import MS, Script

pytestmark = pytest.mark.xdist_group("viewer")
VIEWS = ["evidence", "trace", "costs", "memory", "gpu", "model", "compare"]
UNITS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
RTX = "kineto/rtx5080_pair/"


@pytest.fixture(scope="module")
def browser():
    chromium = tool.require(shutil.which("chromium"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def view(browser, tmp_path):
    page, file, trouble = browser.new_page(viewport={"width": 1280, "height": 800}), tmp_path / "viewer.html", []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", trouble.append)
    page.on("request", lambda request: request.url.startswith(file.as_uri()) or trouble.append(request.url))

    def open_viewer(*words):
        tool.tracegraph("view", *words, "--output", file)
        page.goto(file.as_uri())
        page.wait_for_selector("main[data-view]")
        return page

    yield open_viewer
    page.close()
    assert trouble == []


def show(page, name):
    page.keyboard.press(str(VIEWS.index(name) + 1))
    return page.wait_for_selector(f"main[data-view={name}]")


def figures(locator):
    found = [re.search(r"(-?[\d.]+) (\w+)$", text) for text in locator.all_text_contents()]
    return [float(match[1]) * UNITS[match[2]] for match in found if match]


def near(values):
    return pytest.approx([value for value in values if value is not None], rel=0.006)


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))


@pytest.mark.parametrize(
    ("source", "lacking"),
    [
        ("nsight/mnist-before", {"memory", "model", "compare"}),
        ("kineto/v100_dlrm_8ranks", {"memory", "model", "compare"}),
        (RTX + "baseline_eager.json.gz", {"model", "compare"}),
        ("kineto/cpu_only.json.gz", {"gpu", "memory", "model", "compare"}),
        ("nsight/wild/l20__cuda_gpu_kern_sum_cuda_gpu_kern_sum.csv", set(VIEWS)),
    ],
)
def test_every_view_shows_the_packets_figures_or_a_gap(source, lacking, view):
    page, packet = view(recordings.path(source)), tool.document("report", recordings.path(source))
    assert figures(page.locator(".gain")) == near(row["gain_ns"] for row in packet["findings"])
    assert sum(figures(page.locator(".key b"))) == pytest.approx(packet["totals"]["wall_ns"] or 0, rel=0.006)
    for name in VIEWS[1:]:
        panel = show(page, name)
        assert ("To fill it" in panel.inner_text()) == (name in lacking), name
        assert not re.search(r"NaN|undefined|\bnull\b", panel.inner_html()), name
        assert panel.evaluate("main => main.scrollWidth <= main.clientWidth"), name
    show(page, "gpu")
    assert figures(page.locator(".devices .number")) == near(row["busy_ns"] for row in packet["devices"])
    assert figures(card(page, "Kernels").locator("td:last-child"))[:8] == near(
        row["total_ns"] for row in packet["kernels"][:8]
    )
    show(page, "memory")
    assert (
        figures(page.locator(".tiles b"))[:1]
        == figures(page.locator("svg .strong"))
        == near([packet["totals"]["peak_bytes"]])
    )


def test_a_comparison(view):
    baseline, candidate = (
        recordings.path(RTX + name) for name in ("baseline_eager.json.gz", "candidate_cudagraph.json.gz")
    )
    page, comparison = view(candidate, "--baseline", baseline), tool.document("compare", baseline, candidate)
    show(page, "compare")
    expect(page.locator(".verdict")).to_contain_text(f"improved {comparison['change_percent']:.1f}%")
    first, *steps, last = figures(page.locator(".waterfall b"))
    assert [first, steps[0], last] == near(
        [
            comparison["baseline"]["mean_ns"],
            comparison["contributions"][0]["delta_ns"],
            comparison["candidate"]["mean_ns"],
        ]
    )
    assert first + sum(steps) == pytest.approx(last, rel=0.02)


def settled(page):
    """What the fragment says once it has caught up."""
    page.wait_for_function("() => location.hash.includes('to=')")
    state = {name: values[0] for name, values in parse_qs(page.evaluate("location.hash.slice(1)")).items()}
    page.evaluate("history.replaceState(null, '', location.hash.replace(/&?\\bto=\\d+/, ''))")
    return int(state["from"]), int(state["to"])


def test_from_a_finding_to_its_place_and_around_the_trace(view, tmp_path):
    simulate.write(simulate.Job(), tmp_path / "job")
    page = view(tmp_path / "job")
    expect(page.locator(".stamp")).to_contain_text("SIMULATED")
    page.locator(".finding button").first.click()
    inspector = page.locator(".inspector")
    expect(inspector).to_contain_text(re.compile("data_loader.*on rank 1.*on the critical path"))
    _, whole = settled(page)
    page.keyboard.press("w")
    start, end = settled(page)
    assert end - start == pytest.approx(whole / 1.4, abs=2)
    page.keyboard.press("d")
    assert settled(page)[0] > start
    page.mouse.move(700, 300)
    page.mouse.wheel(0, -400)
    start, end = settled(page)
    assert end - start < whole / 3
    page.mouse.down()
    page.mouse.move(800, 300)
    page.mouse.up()
    assert settled(page)[0] < start

    page.keyboard.press("/")
    page.keyboard.type("adam")
    page.keyboard.press("Enter")
    expect(page.locator(".toolbar")).to_contain_text("2 found")
    expect(inspector).to_contain_text(re.compile("multi_tensor_adam_kernel.*in step / optimizer"))
    inspector.get_by_role("button", name="go to its launch").click()
    expect(inspector).to_contain_text(re.compile("cudaLaunchKernel.*go to its work"))
    page.locator("canvas").press("ArrowLeft")
    expect(inspector).to_contain_text("cudaStreamWaitEvent")
    page.wait_for_timeout(400)
    page.reload()
    expect(inspector).to_contain_text("cudaStreamWaitEvent")


def test_the_tree_sorts_opens_and_leads_to_the_trace(view, tmp_path):
    simulate.write(simulate.Job(ranks=1), tmp_path / "job")
    page = view(tmp_path / "job")
    show(page, "costs")
    page.get_by_role("button", name="device", exact=True).first.click()
    expect(page.locator(".flame button").nth(2)).to_contain_text("backward")
    page.get_by_role("button", name="span", exact=True).click()
    page.locator("tbody tr").first.focus()
    for key in ("ArrowDown", "ArrowLeft", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".inspector h2")).to_have_text("data_loader")


def test_the_model_with_its_faults_and_its_dataflow(view, tmp_path):
    page = view(pytorch.Run(tmp_path, pytorch.SCRIPTS / "transformer.py", "detached").folder)
    show(page, "model")
    expect(page.locator("tr", has_text="side (Linear)")).to_contain_text("2 at fault")
    head = page.locator(".node", has_text="▸ head")
    head.press("Enter")
    expect(head).to_have_count(0)
    expect(page.locator(".node", has_text="aten::addmm in head")).to_contain_text("mean")
    page.get_by_role("button", name="backward", exact=True).last.click()
    expect(page.locator(".edge").first).to_be_attached()


def test_past_the_limit_detail_is_merged_and_the_page_says_so(view, tmp_path):
    simulate.write(simulate.Job(), tmp_path / "job")
    page = view(tmp_path / "job", "--max-events", 200)
    show(page, "trace")
    expect(page.locator(".trace .banner")).to_contain_text("are merged")


NAMES = ["</script><img src=x onerror=alert(1)>", "<!--<script>", 'a|b`c"d\x1b[31m', "__proto__"]


def test_names_stay_text(view, tmp_path):
    script = Script()

    def body(_):
        for name in NAMES:
            with script.range(name):
                script.wait(2 * MS).launch(name)

    folder = script.steps(8, body).play(tmp_path, tags="x=" + NAMES[0]).folder
    page = view(folder, "--baseline", folder)
    for name in VIEWS:
        text = show(page, name).inner_text()
        assert page.locator("img").count() == 0 and (name not in ("evidence", "costs", "gpu") or NAMES[0] in text)
    assert json.loads(page.locator("#packet").text_content())["provenance"]["tags"]["x"] == NAMES[0]


def test_open_and_the_bundle(tmp_path):
    simulate.write(simulate.Job(), tmp_path / "job")
    result = tool.tracegraph("view", tmp_path / "job", "-o", tmp_path / "v.html", "--open", env={"BROWSER": "echo"})
    assert result.stdout == f"{tmp_path / 'v.html'}\n"
    tool.tracegraph("report", tmp_path / "job", "--bundle", tmp_path / "bundle")
    assert "viewer.html" in (tmp_path / "bundle" / "manifest.sha256").read_text()
