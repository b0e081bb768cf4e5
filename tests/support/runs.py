"""Writes runs of many steps, whose times are given. Times are in microseconds."""

from support.traces import Kineto


def training(times, extras=None):
    """Each step launches one kernel and waits for it. `extras` has the name and time of a span that follows it."""
    trace, now = Kineto(), 1000.0
    for index, time in enumerate([*times, times[-1]]):
        name, extra = (extras or {}).get(index, (None, 0))
        trace.span(f"ProfilerStep#{index}", now, time + extra)
        trace.span("forward", now + 1, time - 2).launch("gemm", now + 2, now + 10, time - 20)
        trace.call("cudaDeviceSynchronize", now + 8, time - 15)
        if name:
            trace.span(name, now + time, extra)
        now += time + extra
    return trace


def vllm(prompts, tokens, decodes):
    return f"execute_context_{prompts}({tokens})_generation_{decodes}({decodes})"


def sglang(prompts, tokens, decodes):
    return f"step[EXTEND bs={prompts} toks={tokens}]" if prompts else f"step[DECODE bs={decodes}]"


def tensorrt_llm(prompts, tokens, decodes):
    return f"[Executor] _forward_step 7: {prompts} ctx reqs, {tokens} ctx tokens, {decodes} gen reqs"


SCHEDULER = 300


def serving(steps, mark=vllm, trace=None):
    """Each of `steps` is a batch (prompts, their tokens, decodes), its GPU time, and the wait for requests after it.
    A step takes its GPU time, 20 us around that, and SCHEDULER."""
    trace, now = trace or Kineto(), 1000.0
    for batch, time, idle in [*steps, steps[-1]]:
        if isinstance(trace, Kineto):
            trace.span(mark(*batch), now, time + 20).launch("gemm", now + 2, now + 10, time)
            trace.call("cudaDeviceSynchronize", now + 8, time + 7)
        else:
            trace.range(mark(*batch), now, now + time + 20).launch("gemm", now + 2, now + 10, now + 10 + time)
            trace.sync(now + 8, now + time + 15, stream=7)
        now += time + 20 + SCHEDULER + idle
    return trace
