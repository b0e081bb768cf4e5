"""The viewer in Chromium. No page may log an error or make a request."""

import json
import re
import shutil
import sys
from urllib.parse import parse_qs

import pytest
from playwright.sync_api import expect, sync_playwright

import simulate
from support import pytorch, recordings, runs, tool
from support.script import MS, Script

pytestmark = pytest.mark.xdist_group("viewer")
VIEWS = ["evidence", "trace", "costs", "memory", "gpu", "model", "compare"]
UNITS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
# The analyzer's own enum values, and mangled names.
RAW = re.compile(r"\b(host_to_device|launch_latency|stream_gap|optimizer_state|kv_cache|non_finite|_Z\w{6})")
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
        assert not RAW.search(panel.inner_text()), name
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
    page.keyboard.down("Shift")
    page.mouse.down()
    page.mouse.move(800, 300)
    page.mouse.up()
    page.keyboard.up("Shift")
    assert settled(page)[0] < start

    page.keyboard.press("/")
    page.keyboard.type("adam")
    page.keyboard.press("Enter")
    expect(page.locator(".toolbar")).to_contain_text("2 found")
    expect(inspector).to_contain_text(re.compile("multi_tensor_adam_kernel.*in step / optimizer"))
    inspector.get_by_role("button", name="go to its launch").click()
    expect(inspector).to_contain_text(re.compile("cudaLaunchKernel.*go to its work"))
    page.locator("canvas.timeline").press("ArrowLeft")
    expect(inspector).to_contain_text("cudaStreamWaitEvent")
    page.wait_for_timeout(400)
    page.reload()
    expect(inspector).to_contain_text("cudaStreamWaitEvent")


def test_the_run_marks_slow_steps_and_shows_their_difference(view, tmp_path):
    runs.training([1000] * 30, {12: ("save_checkpoint", 9000)}).save(tmp_path / "a long folder name.json")
    page = view(tmp_path / "a long folder name.json")
    expect(page.locator("h1")).to_have_text("a long folder name")
    assert page.locator(".steps .bar").count() == 31 and page.locator(".steps .dot").count() == 1
    page.locator('.bar[data-step="13"]').click()
    expect(page.locator(".detail")).to_contain_text(re.compile("Step 13.*9.00 ms more.*save_checkpoint.*\\+9.00 ms"))
    page.get_by_role("button", name="Open its timeline").click()
    page.wait_for_selector('main[data-view=trace][data-step="13"]')
    page.keyboard.press("/")
    page.keyboard.type("save_check")
    expect(page.locator(".toolbar")).to_contain_text("2 found")  # The span, and the GPU's idle time that waits for it.


def test_each_kind_of_serving_step_has_its_colour_and_a_typical_step(view, tmp_path):
    steps = [((2, 400, 0), 5000 + n, 0) if n % 5 == 0 else ((0, 0, 8), 1000 + n, 0) for n in range(30)]
    runs.serving(steps).save(tmp_path / "vllm.json")
    page = view(tmp_path / "vllm.json")
    options = " ".join(page.locator("option").all_text_contents())
    assert all(f"{role} {kind}" in options for role in ("typical", "slowest") for kind in ("prefill", "decode"))
    prefill, decode = (page.locator(f'.bar[data-step="{number}"]').get_attribute("fill") for number in (11, 12))
    assert prefill != decode


def test_a_dragged_region_has_its_totals_and_the_overview_zooms(view, tmp_path):
    simulate.write(simulate.Job(ranks=1), tmp_path / "job")
    page = view(tmp_path / "job")
    show(page, "trace")
    _, whole = settled(page)

    def drag(box, start, end, y):
        page.mouse.move(box["x"] + start, box["y"] + y)
        page.mouse.down()
        page.mouse.move(box["x"] + end, box["y"] + y, steps=3)
        page.mouse.up()

    box = page.locator("canvas.timeline").bounding_box()
    drag(box, 168, box["width"] - 0.1, 10)  # Along the axis, which takes all rows.
    page.locator(".inspector .more").click()
    row = page.locator(".inspector tr", has_text="cudaLaunchKernel").filter(has_text="main").first
    launches = tool.by("name", tool.query(tmp_path / "job", "api"))["cudaLaunchKernel"]
    assert figures(row.locator("td:last-child")) == near([launches["total_ns"]])
    step = page.locator(".inspector tr", has=page.get_by_role("cell", name="step", exact=True))
    own = tool.by("path", tool.query(tmp_path / "job", "spans"))["step"]
    assert figures(step.locator("td:nth-last-child(2)"))[0] <= own["self_ns"] * 1.006 < own["total_ns"] / 2
    box = page.locator(".strip").bounding_box()
    drag(box, box["width"] / 4, box["width"] / 2, 5)
    page.wait_for_function(f"() => Math.abs(new URLSearchParams(location.hash).get('to') / {whole} - 0.5) < 0.01")


def test_classes_the_plan_and_a_roofline_point_that_leads_to_its_operator(view):
    source = recordings.path("models/h100_bert_small.json.gz")
    page, summary = view(source), tool.summary(source)
    assert figures(card(page, "The plan").locator("b"))[-1:] == near([summary["plan"][-1]["predicted_ns"]])
    advice = page.locator(".finding p").all_text_contents()
    assert len(advice) == len(set(advice))
    show(page, "gpu")
    assert figures(card(page, "Kernel time by class").locator(".key b")) == near(
        row["total_ns"] for row in tool.query(source, "classes")
    )
    heaviest = next(row for row in tool.query(source, "roofline") if row["flops"] and row["bytes"])
    page.locator(".point").first.press("Enter")
    expect(page.locator(".inspector h2")).to_have_text(heaviest["name"])


def test_the_flame_graph_has_python_stacks(view):
    source = recordings.path("kineto/h100_forward_stack_memory.json.gz")
    page = view(source)
    show(page, "costs")
    titles = card(page, "Call stacks").locator(".flame button").evaluate_all("all => all.map((each) => each.title)")
    heaviest = tool.query(source, "sources", "--sort", "host_ns")[0]
    assert any(f"{heaviest['function']} (" in title and f":{heaviest['line']})" in title for title in titles)


def test_the_tree_sorts_opens_and_leads_to_the_trace(view, tmp_path):
    simulate.write(simulate.Job(ranks=1), tmp_path / "job")
    page = view(tmp_path / "job")
    show(page, "costs")
    page.locator(".choice").get_by_role("button", name="GPU", exact=True).first.click()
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


def test_names_stay_text_in_a_notebook(view, tmp_path):
    hostile = runs.training([1000] * 12, {number: (name, 5000) for number, name in enumerate(NAMES * 3)})
    hostile.save(tmp_path / "<img src=x>.json")
    page = view(tmp_path / "<img src=x>.json")
    source = f"""
import tracegraph
trace = tracegraph.open({str(tmp_path / "<img src=x>.json")!r}, whole=True)
print(*(each._repr_html_() for each in (trace.summary(), trace.query("spans"), trace)))
"""
    drawn = tool.execute([sys.executable, "-c", source], env={"PYTHONPATH": pytorch.PACKAGE}).stdout
    (tmp_path / "viewer.html").write_text('<meta charset="utf-8"><link rel="icon" href="data:,">' + drawn)
    page.reload()
    assert page.locator("img, script").count() == 0
    expect(page.locator("table")).to_contain_text(NAMES[1])
    inner = page.frame_locator("iframe")
    for title, name in (("Timeline", "trace"), ("Flame graph", "costs")):
        inner.get_by_role("tab", name=title).click()
        expect(inner.locator("main")).to_have_attribute("data-view", name)
    expect(inner.locator("main")).to_contain_text(NAMES[0])
    assert inner.locator("img").count() == 0


def test_open_and_the_bundle(tmp_path):
    simulate.write(simulate.Job(), tmp_path / "job")
    result = tool.tracegraph("view", tmp_path / "job", "-o", tmp_path / "v.html", "--open", env={"BROWSER": "echo"})
    assert result.stdout == f"{tmp_path / 'v.html'}\n"
    tool.tracegraph("report", tmp_path / "job", "--bundle", tmp_path / "bundle")
    assert "viewer.html" in (tmp_path / "bundle" / "manifest.sha256").read_text()
