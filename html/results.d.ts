// Generated from the analyzer's declarations of fields, by `scripts/test --update-snapshots`.

interface ReportData {
  /** The kind of document, and its version. */
  schema: "tracegraph/report/1";
  /** Where the recording came from. */
  provenance: {
    /** The format of the input. */
    format: string;
    /** The figures come from a simulation, not from a GPU. */
    simulated: boolean;
    /** Whether the program trains or infers, where the trace says. */
    phase: string | null;
    /** The program's command line, without credentials. */
    command: string | null;
    /** What `--tag` recorded. */
    tags: Record<string, unknown>;
    /** The date and time of the recording. */
    time: string | null;
    /** What to add to a time to get back to the source's clock. It is text, since it passes 2^53. */
    base_ns: string | null;
    /** The launcher's id for the job. */
    job: string | null;
    /** How many ranks were analysed. */
    processes: number;
    /** How many ranks the job had. */
    world_size: number | null;
    /** The rank, if only one was analysed. */
    rank: number | null;
    /** The process id, if only one rank was analysed. */
    pid: number | null;
    /** The machine of the first rank. */
    host: string | null;
    /** The models of GPU, over all ranks. */
    gpus: Array<string>;
    /** The version of the GPU driver. */
    driver_version: string | null;
    /** The version of CUDA. */
    cuda_version: string | null;
    /** The API version of the CUPTI that recorded it. */
    cupti_version: number | null;
    /** How many steps ran before the capture. */
    warmup_updates: number | null;
    /** The CPU cores that the process could use. */
    cores: number | null;
    /** How many threads it had. */
    threads: number | null;
    /** How many were running or ready to, on average, around the capture. */
    busy_threads: number | null;
  };
  /** Whether the input is sound. */
  health: {
    /** The input is sound. If it is not, it was read with `--salvage`. */
    valid: boolean;
    /** What was wrong with it. */
    errors: Array<{
      /** What is unsound. The manual lists the codes. */
      code: string;
      /** The first line of the input where it occurs. */
      line: number | null;
      /** How often it occurs. */
      count: number;
    }>;
  };
  /** All the steps after warm-up. */
  run: {
    /** How many whole steps there are after warm-up. */
    steps: number;
    /** Their mean time, which sets throughput. Of several ranks, the slowest counts. */
    mean_ns: number | null;
    /** Their median time. */
    p50_ns: number | null;
    /** The time that 99% of them do not exceed. */
    p99_ns: number | null;
    /** Samples a second on one rank, if those of every step are known. */
    samples_per_s: number | null;
    /** Tokens a second on one rank, if those of every step are known. */
    tokens_per_s: number | null;
    /** In serving, how long the GPU idles between one step's mark and the next, on average. */
    scheduler_wait_ns: number | null;
    /** How many steps at the start are left out as warm-up. */
    warmup_steps: number;
    /** Whether the times are host times, as in a dump, or include the GPU's work. */
    measure: "host" | "wall" | null;
    /** How many steps the findings about speed rest on. */
    analysed_steps: number;
    /** Those are a sample of the recorded steps, which has the slowest. */
    sampled: boolean;
    /** In serving, the wait for requests over the whole run. It is in no step's time. */
    idle_ns: number | null;
    /** The same figures for each kind of step. */
    kinds: Array<{
      /** The kind of step. */
      kind: "prefill" | "decode" | "mixed" | "train" | "eval";
      /** How many whole steps there are after warm-up. */
      steps: number;
      /** Their mean time, which sets throughput. Of several ranks, the slowest counts. */
      mean_ns: number | null;
      /** Their median time. */
      p50_ns: number | null;
      /** The time that 99% of them do not exceed. */
      p99_ns: number | null;
      /** Samples a second on one rank, if those of every step are known. */
      samples_per_s: number | null;
      /** Tokens a second on one rank, if those of every step are known. */
      tokens_per_s: number | null;
      /** In serving, how long the GPU idles between one step's mark and the next, on average. */
      scheduler_wait_ns: number | null;
    }>;
  };
  /** Which steps were analysed, and how they compare with the others. */
  updates: {
    /** How many steps the recording has. */
    count: number;
    /** The number of the first step that was analysed. */
    selected: number;
    /** How many steps were analysed. */
    selected_count: number;
    /** The state of the last of them. */
    state: "warmup" | "clean" | "armed" | "captured" | "probed" | "after" | "partial";
    /** How the recording was divided into steps. */
    mode: "auto" | "range" | "between" | "between_kernel" | "profiler_api" | "whole";
    /** The range or the kernel that marks a step. */
    marker: string | null;
    /** Why that way was chosen. */
    basis: "flag" | "capture" | "conventional_name" | "repeating_range" | "nothing_repeats" | "framework_mark" | "repeating_launches" | "repeating_operators";
    /** How the steps were found, in words. */
    found?: string;
    /** The step was chosen from several, as the one of median length. */
    typical: boolean;
    /** The step that gradients and tensors come from, if there is one. */
    probed: number | null;
    /** The steps that stand for the program: after warm-up, whole, and not slowed by the capture. */
    sample: {
      /** How many such steps there are. */
      count: number;
      /** Whether the times are the host's alone, or include the GPU's work. */
      measure: "host" | "wall";
      /** The shortest of them. */
      min_ns: number;
      /** Their lower median. */
      median_ns: number;
      /** Their mean. */
      mean_ns: number;
      /** The longest of them. */
      max_ns: number;
    } | null;
    /** How much longer the captured step took than their median. */
    capture_slowdown_percent: number | null;
  };
  /** What the analysed steps hold. */
  totals: {
    /** The length of the analysed steps with their GPU work, on the slowest rank. */
    wall_ns: number | null;
    /** Their time on the host, on the slowest rank. */
    host_ns: number | null;
    /** Spans that begin in them, over all ranks. */
    spans: number | null;
    /** Runtime and driver calls, over all ranks. */
    calls: number | null;
    /** Kernels that they launched, over all ranks. */
    kernels: number | null;
    /** The time of those kernels. Kernels that overlap count twice. */
    kernel_ns: number | null;
    /** Memcpys that they launched, over all ranks. */
    copies: number | null;
    /** The time of those memcpys. */
    copy_ns: number | null;
    /** Memsets that they launched, over all ranks. */
    fills: number | null;
    /** The time of those memsets. */
    fill_ns: number | null;
    /** CUDA graphs that were recorded whole, without their kernels. */
    graphs: number | null;
    /** The time of those graphs. */
    graph_ns: number | null;
    /** The same as `memory.peak_bytes`. */
    peak_bytes: number | null;
  };
  /** How each GPU spent the analysed steps. */
  devices: Array<{
    /** The rank that uses the GPU. */
    rank: number;
    /** The GPU's number in that process. */
    device: number | null;
    /** Time with any kernel, memcpy or memset running. */
    busy_ns: number;
    /** Time with a memset, a graph or a kernel other than a collective's running. */
    compute_ns: number | null;
    /** Time with a collective's kernel running. */
    comm_ns: number | null;
    /** Communication that compute does not overlap. */
    exposed_comm_ns: number | null;
    /** Memcpy time that neither compute nor communication overlaps. */
    exposed_copy_ns: number | null;
    /** Time with nothing running. With compute and both exposed times, it sums to the steps' length. */
    idle_ns: number | null;
    /** The most memory in use on it, in the measure of `memory`. */
    peak_bytes: number | null;
  }>;
  /** How far apart the bounds on any rank's clock are, at most. */
  cross_rank_uncertainty_ns: number | null;
  /** Memory in the analysed steps. */
  memory: {
    /** What the peak counts: tensors where they were recorded, and else the driver's allocations. */
    measure: "driver" | "tensor" | null;
    /** The most that was in use on the fullest GPU, or by tensors on the CPU if there is none. */
    peak_bytes: number | null;
    /** The most pinned memory, or tensors on the CPU, in use. */
    host_peak_bytes: number | null;
    /** The most that the driver had allocated on the fullest GPU. */
    driver_peak_bytes: number | null;
    /** The most that the stream-ordered allocator's pools held. */
    pool_peak_bytes: number | null;
    /** The most that a caching allocator held from the driver. */
    reserved_bytes: number | null;
    /** The most that this allocator ever had in use, by its own count. */
    allocator_peak_bytes: number | null;
    /** Allocated in the analysed steps and not freed in them, over all ranks. */
    outliving_bytes: number | null;
    /** Allocated earlier and freed in the analysed steps, over all ranks. */
    freed_older_bytes: number | null;
    /** The peak by category. It sums to `peak_bytes`. */
    live_at_peak: Array<{
      /** What the memory is for, such as `parameter` or `activation`. */
      category: string;
      /** How much of it was live at the peak. */
      bytes: number;
    }> | null;
  };
  /** Faults, then gains in time from the largest down, then waste, then warnings. */
  findings: Array<{
    /** Names the finding, the same in every run of the program. `whatif --fix` takes it. */
    id: string;
    /** The rule that raised it. The manual lists them. */
    code: string;
    /** Whether the program is wrong, slow or wasteful, or the measurement is doubtful. */
    category: "fault" | "speed" | "waste" | "warning";
    /** What was found, with its figures. */
    message: string;
    /** What its fix alone would save. With no `--step` or `--steps`, that is the mean for a step. Gains do not add. */
    gain_ns: number | null;
    /** The least that the fix is likely to save. */
    gain_low_ns: number | null;
    /** The most. */
    gain_high_ns: number | null;
    /** Where the fix is to run twice as fast: the gain at infinite speed. */
    ceiling_ns: number | null;
    /** What the fix does, as it was replayed. */
    assumes: string | null;
    /** The span path where most of it is. */
    path: string | null;
    /** The line of the user's code where most of it is, if that is known. */
    source: {
      /** The source file, as the trace names it. Without debug information, the binary. */
      file: string;
      /** The line. PyTorch's profiler gives the first line of the function. */
      line: number | null;
      /** The function. */
      function: string;
    } | null;
    /** The figures behind the message. Their names depend on the code. */
    evidence: Record<string, unknown>;
    /** For slow steps that were recorded, where their extra time goes. The rows sum to `evidence.extra_ns`. */
    parts: Array<{
      /** A span path, or `[remainder]`. */
      path: string;
      /** How much longer it is on a slow step's critical path than on a typical one's. */
      extra_ns: number;
    }>;
    /** Whether all the evidence that its rule needs was recorded. */
    coverage: "unavailable" | "partial" | "complete";
    /** The kinds of evidence that it needs and has only in part. */
    limited_by: Array<"spans" | "launches" | "device_work" | "waits" | "copy_memory" | "update_times" | "ranks" | "memory" | "tensors" | "gradients">;
    /** What to try. */
    advice: string;
    /** A command that shows more of its evidence. */
    query: string;
  }>;
  /** Up to four fixes of `whatif --try`, in the order that gains most. */
  plan: Array<{
    /** The fix, as `whatif --try` takes it. */
    try: "bf16" | "tf32" | "flash-attention" | "compile" | "cuda-graphs" | "fused-optimizer" | "prefetch" | "pinned-memory" | "no-syncs" | "streams";
    /** The expected time with it and all before it. */
    predicted_ns: number;
    /** On the last row, the shortest likely time. */
    predicted_low_ns: number | null;
    /** On the last row, the longest. */
    predicted_high_ns: number | null;
    /** What would then take most of the step. */
    limit: string;
  }>;
  /** How much of the GPU's peak the analysed steps use. */
  efficiency: {
    /** FLOPs of the GEMMs, convolutions and attention whose shapes are known, in one step on one rank. */
    flops: number | null;
    /** The share of the step that those would take at the GPU's peak for their precision. Recomputed work counts too. */
    mfu: number | null;
    /** The share of kernel time that is in operators with a formula and shapes. */
    covered_share: number | null;
    /** `mfu` is over 1, so a shape or a peak is wrong. */
    over_peak: boolean;
  };
  /** How much there is of each kind of evidence. */
  coverage: Array<{
    /** A kind of evidence. */
    evidence: "spans" | "launches" | "device_work" | "waits" | "copy_memory" | "update_times" | "ranks" | "memory" | "tensors" | "gradients";
    /** How much of it the analysed steps have. */
    state: "unavailable" | "partial" | "complete";
    /** What there is, or why it is lacking. */
    reason: string;
  }>;
  /** The span paths with the most host time of their own. */
  spans: Array<{
    /** The names of the span and of those around it, joined by `/`. */
    path: string;
    /** How many spans have this path. */
    count: number;
    /** Their host time, children included. */
    total_ns: number;
    /** Their host time, less children on the same thread. */
    self_ns: number | null;
    /** Kernels launched under it, children included. */
    kernels: number | null;
    /** The time of those kernels. Kernels that overlap count twice. */
    kernel_ns: number | null;
  }>;
  /** The kernels with the most time. */
  kernels: Array<{
    /** That name without template arguments, parameters and most namespaces. */
    short_name: string;
    /** For a generic kernel, the operation that it applies. */
    functor: string | null;
    /** How often it ran. */
    count: number;
    /** Its time on the GPU. Runs that overlap count twice. */
    total_ns: number;
  }>;
  /** The classes of kernels with the most time. */
  classes: Array<{
    /** What kind of work the kernels do, from their operator or else their name. */
    class: "other" | "gemm" | "attention" | "convolution" | "norm" | "elementwise" | "reduction" | "moe" | "kv_cache" | "quantization" | "sampling" | "optimizer" | "communication" | "copy";
    /** How many ran. */
    count: number;
    /** Their time on the GPU. */
    total_ns: number;
    /** Their share of all kernel time. */
    share: number;
  }>;
  /** The largest parts of the critical path. */
  critical_path: Array<{
    /** The name and the path together. */
    label: string;
    /** The span path that it is in. */
    path: string | null;
    /** The kernel or the call, if it is one. */
    name: string | null;
    /** The rank that it belongs to. */
    rank: number;
    /** Its time on the critical path. All rows sum to the length of the steps. */
    critical_ns: number;
    /** How many stretches of the path that is. */
    pieces: number;
    /** How much longer it could take without lengthening the step. */
    path_slack_ns: number | null;
    /** What the time is spent on. */
    cause: "host" | "call" | "device" | "launch_latency" | "stream_gap" | "sync_latency" | "queue_full" | "unrecorded" | "order" | "other_rank";
  }>;
  /** What the GPUs waited for longest. */
  idle: Array<{
    /** The name and the path together. */
    label: string;
    /** The span path that it is in. */
    path: string | null;
    /** The kernel or the call, if it is one. */
    name: string | null;
    /** The rank that it belongs to. */
    rank: number;
    /** The GPU that was idle. */
    device: number | null;
    /** How long it was idle for this. A GPU's rows sum to its idle time. */
    idle_ns: number;
    /** How many stretches that is. */
    pieces: number;
    /** The longest of them. */
    max_ns: number;
    /** What its next work was waiting for. `dependency` is work on another GPU. */
    cause: "host" | "call" | "dependency" | "launch_latency" | "stream_gap" | "sync_latency" | "queue_full" | "unrecorded" | "order" | "other_rank";
  }>;
  /** The calls that waited longest for the GPU. */
  syncs: Array<{
    /** The name and the path together. */
    label: string;
    /** The span path that makes the call. */
    path: string;
    /** The call: a sync, or a memcpy that blocks. */
    name: string;
    /** How often it was called. */
    count: number;
    /** The time in those calls. */
    total_ns: number;
    /** The mean duration of one. */
    avg_ns: number | null;
    /** The shortest duration. */
    min_ns: number | null;
    /** The longest duration. */
    max_ns: number | null;
    /** How many of them found the GPU's work unfinished. */
    blocking: number;
    /** How long they waited for that work. */
    waited_ns: number;
    /** How long no GPU was busy after them. */
    idle_after_ns: number;
    /** The line of the user's code that made the longest of them. */
    source: {
      /** The source file, as the trace names it. Without debug information, the binary. */
      file: string;
      /** The line. PyTorch's profiler gives the first line of the function. */
      line: number | null;
      /** The function. */
      function: string;
    } | null;
  }>;
  /** The span paths that launch most often. */
  launches: Array<{
    /** The span path that launches. */
    path: string;
    /** Its calls that gave the GPU work. A graph's launch counts once. */
    count: number;
    /** How many of them the GPU was already waiting for. */
    starved: number;
    /** The kernels, memcpys and memsets that they launched. */
    operations: number;
    /** Host time in those calls. */
    call_ns: number;
    /** GPU time of their work. */
    device_ns: number;
    /** The mean time from a call's return to the start of its work. */
    avg_queued_ns: number;
    /** The longest such time. */
    max_queued_ns: number;
  }>;
  /** The memcpys and memsets that took longest. */
  copies: Array<{
    /** The kind, the direction and the kinds of memory together. */
    name: string;
    /** `copy` for memcpy, and `fill` for memset. */
    kind: "kernel" | "copy" | "fill" | "graph";
    /** From where to where it copies. */
    direction: "unknown" | "host_to_device" | "device_to_host" | "device_to_device" | "host_to_host" | "peer_to_peer" | null;
    /** The kind of memory that it reads. */
    source: "unknown" | "pageable" | "pinned" | "device" | "array" | "managed" | "device_static" | "managed_static" | null;
    /** The kind of memory that it writes. */
    destination: "unknown" | "pageable" | "pinned" | "device" | "array" | "managed" | "device_static" | "managed_static" | null;
    /** How many there were. */
    count: number;
    /** Their time on the GPU. */
    total_ns: number;
    /** The mean duration of one. */
    avg_ns: number | null;
    /** The shortest duration. */
    min_ns: number | null;
    /** The longest duration. */
    max_ns: number | null;
    /** How much they moved; null if that of any is unknown. */
    bytes: number | null;
    /** Those bytes over that time. */
    bytes_per_second: number | null;
    /** Further ones whose times were not recorded. */
    untimed: number;
  }>;
  /** The runtime and driver functions that took longest. */
  api: Array<{
    /** The function. */
    name: string;
    /** The API that it belongs to. */
    api: "runtime" | "driver";
    /** How often it was called. */
    count: number;
    /** Host time in it. */
    total_ns: number;
    /** The mean duration of one. */
    avg_ns: number | null;
    /** The shortest duration. */
    min_ns: number | null;
    /** The longest duration. */
    max_ns: number | null;
    /** How many calls returned an error. */
    failed: number;
  }>;
  /** The largest allocations. */
  allocations: Array<{
    /** The allocation's size. */
    bytes: number;
    /** Where it was made; null if not in the analysed steps. */
    path: string | null;
    /** When it was made; null if before the recording. */
    start_ns: number | null;
    /** When it was freed; null if not in the recording. */
    end_ns: number | null;
    /** From the one to the other. */
    lifetime_ns: number | null;
    /** Where it was freed; null if not in the analysed steps. */
    freed_path: string | null;
    /** Whether it is the driver's allocation or a tensor's. The two must not be added. */
    measure: "driver" | "tensor";
    /** What it is for, as a probe says, or else by the phase that made it. */
    category: string;
    /** The kind of memory. */
    memory: "unknown" | "pageable" | "pinned" | "device" | "array" | "managed" | "device_static" | "managed_static";
    /** The rank that it belongs to. */
    rank: number;
    /** The GPU that it is on. */
    device: number | null;
    /** Its address, in hexadecimal. */
    address: string;
    /** It is from the stream-ordered allocator. */
    async: boolean;
    /** It was in use at the peak. */
    live_at_peak: boolean;
    /** It was made in the analysed steps, and not freed in them. */
    outlives: boolean;
  }>;
  /** The ranks that others waited for longest. */
  ranks: Array<{
    /** The rank. */
    rank: number;
    /** The machine that it ran on. */
    host: string | null;
    /** The length of the analysed steps on this rank. */
    wall_ns: number | null;
    /** Time that it spent in collectives, waiting for other ranks. */
    wait_ns: number | null;
    /** Time that other ranks spent waiting for it. */
    wait_caused_ns: number | null;
    /** The least that this can be, within the clocks' bounds. */
    wait_caused_min_ns: number | null;
    /** The most that it can be. */
    wait_caused_max_ns: number | null;
    /** In how many collectives it was the last to arrive. */
    came_last: number | null;
    /** How many of its collectives were matched with other ranks'. */
    collectives: number;
    /** How uncertain its GPUs' clocks are against its host's. */
    slack_ns: number | null;
    /** How uncertain its clock is against the first rank's. */
    offset_slack_ns: number | null;
  }>;
  /** The collectives with the longest waits. */
  collectives: Array<{
    /** Where the collective was launched. */
    path: string;
    /** The kind of collective. */
    name: "reduce_scatter" | "all_reduce" | "all_gather" | "all_to_all" | "broadcast" | "barrier" | "reduce" | "gather" | "scatter" | "send_recv" | "send" | "recv" | "other";
    /** The rank that it belongs to. */
    rank: number;
    /** Its communicator, or else the place of its stream among those that communicate. */
    group: string;
    /** How many ranks take part. */
    group_size: number | null;
    /** Its number in the group, if the trace has one. */
    sequence: number | null;
    /** The size of its buffer. */
    bytes: number | null;
    /** When it started, on the rank's own clock. */
    start_ns: number;
    /** Its time on this rank, waiting included. */
    duration_ns: number | null;
    /** The part before the last rank arrived. */
    wait_ns: number | null;
    /** The part after. */
    transfer_ns: number | null;
    /** The rank that arrived last. */
    last_rank: number | null;
    /** That rank is last wherever the clocks lie within their bounds. */
    certain: boolean | null;
    /** How it was matched with the other ranks' parts. */
    pairing: "identity" | "pinned" | "inferred" | null;
    /** The buffer's size over the transfer time. */
    bytes_per_second: number | null;
    /** What each link carried, as NCCL's own tests count it. */
    bus_bytes_per_second: number | null;
  }>;
  /** The first of the model's modules. */
  modules: Array<{
    /** The module's qualified name. */
    name: string;
    /** The model that it is part of. */
    root: string | null;
    /** How many modules lie above it. */
    depth: number;
    /** Elements of its parameters, children included. A tied parameter counts once. */
    parameters: number | null;
    /** Their size. */
    parameter_bytes: number | null;
    /** How often its forward pass ran. */
    calls: number | null;
    /** Host time of its forward pass. */
    forward_ns: number | null;
    /** Host time of its backward pass. */
    backward_ns: number | null;
    /** Time of the kernels launched in both. */
    kernel_ns: number | null;
    /** Memory allocated in both. */
    allocated_bytes: number | null;
    /** Its parameters whose gradient is missing, zero or not finite. */
    gradient_faults: number | null;
    /** Its class. */
    type: string;
  }>;
  /** The gradients with the smallest norms. */
  gradients: Array<{
    /** The parameter's name in its model. */
    key: string;
    /** That model. */
    root: string;
    /** Whether the gradient is there, and sound. `idle`: the parameter had no turn in this step. */
    state: "idle" | "present" | "missing" | "zero" | "non_finite";
    /** Its L2 norm, divided by the loss scale if there is one. */
    norm: number | null;
    /** What is wrong with the way in which it is trained. */
    fault: "none" | "not_in_optimizer" | "replaced" | "never_cleared" | null;
    /** The scale of mixed-precision training. */
    loss_scale: number | null;
    /** The rank that it belongs to. */
    rank: number;
  }>;
  /** Evidence that is missing, and how to get it. */
  gaps: Array<{
    /** A stable name for what is missing. The manual lists them. */
    code: string;
    /** What is missing, in words. */
    message: string;
    /** How to get it. It may be empty. */
    advice: string;
    /** How many things are missing or unusable, where they can be counted. */
    count: number | null;
  }>;
  /** What was left out of each list that was cut, by its name. */
  cut: Record<string, {
    /** How many rows were left out. Their sums stand beside it, for the fields that add. */
    rows: number;
    /** A command that shows them. */
    more?: string;
    /** The sum of this field over the rows left out, if it adds in that list. */
    count?: number | null;
    /** The sum of this field over the rows left out, if it adds in that list. */
    self_ns?: number | null;
    /** The sum of this field over the rows left out, if it adds in that list. */
    total_ns?: number | null;
    /** The sum of this field over the rows left out, if it adds in that list. */
    critical_ns?: number | null;
    /** The sum of this field over the rows left out, if it adds in that list. */
    pieces?: number | null;
    /** The sum of this field over the rows left out, if it adds in that list. */
    idle_ns?: number | null;
    /** The sum of this field over the rows left out, if it adds in that list. */
    blocking?: number | null;
    /** The sum of this field over the rows left out, if it adds in that list. */
    waited_ns?: number | null;
    /** The sum of this field over the rows left out, if it adds in that list. */
    idle_after_ns?: number | null;
    /** The sum of this field over the rows left out, if it adds in that list. */
    starved?: number | null;
    /** The sum of this field over the rows left out, if it adds in that list. */
    operations?: number | null;
    /** The sum of this field over the rows left out, if it adds in that list. */
    call_ns?: number | null;
    /** The sum of this field over the rows left out, if it adds in that list. */
    device_ns?: number | null;
    /** The sum of this field over the rows left out, if it adds in that list. */
    bytes?: number | null;
    /** The sum of this field over the rows left out, if it adds in that list. */
    untimed?: number | null;
    /** The sum of this field over the rows left out, if it adds in that list. */
    failed?: number | null;
    /** The sum of this field over the rows left out, if it adds in that list. */
    wait_ns?: number | null;
    /** The sum of this field over the rows left out, if it adds in that list. */
    wait_caused_ns?: number | null;
    /** The sum of this field over the rows left out, if it adds in that list. */
    came_last?: number | null;
    /** The sum of this field over the rows left out, if it adds in that list. */
    collectives?: number | null;
    /** The sum of this field over the rows left out, if it adds in that list. */
    duration_ns?: number | null;
    /** The sum of this field over the rows left out, if it adds in that list. */
    transfer_ns?: number | null;
  }>;
  /** Commands that are worth running next. */
  next: Array<string>;
}

interface ViewerData {
  /** Longer lists than the report has, by query kind. */
  tables: {
    /** a kernel name */
    kernels: {
      /** The first rows. */
      rows: Array<{
        /** The kernel's full name, demangled. */
        name: string;
        /** That name without template arguments, parameters and most namespaces. */
        short_name: string;
        /** For a generic kernel, the operation that it applies. */
        functor: string | null;
        /** The mangled name, if the trace has it. */
        mangled_name: string | null;
        /** How often it ran. */
        count: number;
        /** Its time on the GPU. Runs that overlap count twice. */
        total_ns: number;
        /** The mean duration of one. */
        avg_ns: number | null;
        /** The shortest duration. */
        min_ns: number | null;
        /** The longest duration. */
        max_ns: number | null;
        /** Further runs whose times were not recorded. */
        untimed: number;
        /** It is a collective's kernel, whose time includes waiting for other ranks. */
        communication: boolean;
      }>;
      /** How many rows there are. */
      total: number;
      /** The gaps that only this table has. */
      gaps: Array<{
        /** A stable name for what is missing. The manual lists them. */
        code: string;
        /** What is missing, in words. */
        message: string;
        /** How to get it. It may be empty. */
        advice: string;
        /** How many things are missing or unusable, where they can be counted. */
        count: number | null;
      }>;
      /** A command that shows all rows. */
      query: string;
    };
    /** memcpy by direction, and memset */
    copies: {
      /** The first rows. */
      rows: Array<{
        /** The kind, the direction and the kinds of memory together. */
        name: string;
        /** `copy` for memcpy, and `fill` for memset. */
        kind: "kernel" | "copy" | "fill" | "graph";
        /** From where to where it copies. */
        direction: "unknown" | "host_to_device" | "device_to_host" | "device_to_device" | "host_to_host" | "peer_to_peer" | null;
        /** The kind of memory that it reads. */
        source: "unknown" | "pageable" | "pinned" | "device" | "array" | "managed" | "device_static" | "managed_static" | null;
        /** The kind of memory that it writes. */
        destination: "unknown" | "pageable" | "pinned" | "device" | "array" | "managed" | "device_static" | "managed_static" | null;
        /** How many there were. */
        count: number;
        /** Their time on the GPU. */
        total_ns: number;
        /** The mean duration of one. */
        avg_ns: number | null;
        /** The shortest duration. */
        min_ns: number | null;
        /** The longest duration. */
        max_ns: number | null;
        /** How much they moved; null if that of any is unknown. */
        bytes: number | null;
        /** Those bytes over that time. */
        bytes_per_second: number | null;
        /** Further ones whose times were not recorded. */
        untimed: number;
      }>;
      /** How many rows there are. */
      total: number;
      /** The gaps that only this table has. */
      gaps: Array<{
        /** A stable name for what is missing. The manual lists them. */
        code: string;
        /** What is missing, in words. */
        message: string;
        /** How to get it. It may be empty. */
        advice: string;
        /** How many things are missing or unusable, where they can be counted. */
        count: number | null;
      }>;
      /** A command that shows all rows. */
      query: string;
    };
    /** a runtime or driver function */
    api: {
      /** The first rows. */
      rows: Array<{
        /** The function. */
        name: string;
        /** The API that it belongs to. */
        api: "runtime" | "driver";
        /** How often it was called. */
        count: number;
        /** Host time in it. */
        total_ns: number;
        /** The mean duration of one. */
        avg_ns: number | null;
        /** The shortest duration. */
        min_ns: number | null;
        /** The longest duration. */
        max_ns: number | null;
        /** How many calls returned an error. */
        failed: number;
      }>;
      /** How many rows there are. */
      total: number;
      /** The gaps that only this table has. */
      gaps: Array<{
        /** A stable name for what is missing. The manual lists them. */
        code: string;
        /** What is missing, in words. */
        message: string;
        /** How to get it. It may be empty. */
        advice: string;
        /** How many things are missing or unusable, where they can be counted. */
        count: number | null;
      }>;
      /** A command that shows all rows. */
      query: string;
    };
    /** one rank's part in a collective, split into waiting and transfer */
    collectives: {
      /** The first rows. */
      rows: Array<{
        /** Where the collective was launched. */
        path: string;
        /** The kind of collective. */
        name: "reduce_scatter" | "all_reduce" | "all_gather" | "all_to_all" | "broadcast" | "barrier" | "reduce" | "gather" | "scatter" | "send_recv" | "send" | "recv" | "other";
        /** The rank that it belongs to. */
        rank: number;
        /** Its communicator, or else the place of its stream among those that communicate. */
        group: string;
        /** How many ranks take part. */
        group_size: number | null;
        /** Its number in the group, if the trace has one. */
        sequence: number | null;
        /** The size of its buffer. */
        bytes: number | null;
        /** When it started, on the rank's own clock. */
        start_ns: number;
        /** Its time on this rank, waiting included. */
        duration_ns: number | null;
        /** The part before the last rank arrived. */
        wait_ns: number | null;
        /** The part after. */
        transfer_ns: number | null;
        /** The rank that arrived last. */
        last_rank: number | null;
        /** That rank is last wherever the clocks lie within their bounds. */
        certain: boolean | null;
        /** How it was matched with the other ranks' parts. */
        pairing: "identity" | "pinned" | "inferred" | null;
        /** The buffer's size over the transfer time. */
        bytes_per_second: number | null;
        /** What each link carried, as NCCL's own tests count it. */
        bus_bytes_per_second: number | null;
      }>;
      /** How many rows there are. */
      total: number;
      /** The gaps that only this table has. */
      gaps: Array<{
        /** A stable name for what is missing. The manual lists them. */
        code: string;
        /** What is missing, in words. */
        message: string;
        /** How to get it. It may be empty. */
        advice: string;
        /** How many things are missing or unusable, where they can be counted. */
        count: number | null;
      }>;
      /** A command that shows all rows. */
      query: string;
    };
    /** a rank, with the waiting that it did and caused */
    ranks: {
      /** The first rows. */
      rows: Array<{
        /** The rank. */
        rank: number;
        /** The machine that it ran on. */
        host: string | null;
        /** The length of the analysed steps on this rank. */
        wall_ns: number | null;
        /** Time that it spent in collectives, waiting for other ranks. */
        wait_ns: number | null;
        /** Time that other ranks spent waiting for it. */
        wait_caused_ns: number | null;
        /** The least that this can be, within the clocks' bounds. */
        wait_caused_min_ns: number | null;
        /** The most that it can be. */
        wait_caused_max_ns: number | null;
        /** In how many collectives it was the last to arrive. */
        came_last: number | null;
        /** How many of its collectives were matched with other ranks'. */
        collectives: number;
        /** How uncertain its GPUs' clocks are against its host's. */
        slack_ns: number | null;
        /** How uncertain its clock is against the first rank's. */
        offset_slack_ns: number | null;
      }>;
      /** How many rows there are. */
      total: number;
      /** The gaps that only this table has. */
      gaps: Array<{
        /** A stable name for what is missing. The manual lists them. */
        code: string;
        /** What is missing, in words. */
        message: string;
        /** How to get it. It may be empty. */
        advice: string;
        /** How many things are missing or unusable, where they can be counted. */
        count: number | null;
      }>;
      /** A command that shows all rows. */
      query: string;
    };
    /** a device's clock against its host's, or a rank's against the first rank's */
    clocks: {
      /** The first rows. */
      rows: Array<{
        /** The rank that it belongs to. */
        rank: number;
        /** The GPU whose clock it is; null for the rank's own clock. */
        device: number | null;
        /** The clock that it is placed against. */
        against: "host" | "first_rank";
        /** Whether the recorded times are possible, and how well the offset is bounded. */
        state: "consistent" | "shifted" | "one_sided" | "contradictory" | "unbounded";
        /** The least that can be added to its times to get the other clock's. */
        low_ns: number | null;
        /** The most that can be added. */
        high_ns: number | null;
        /** The distance between those two bounds. */
        slack_ns: number | null;
        /** How far its times were moved from where they were recorded. */
        shift_ns: number | null;
        /** The offset that is used for a rank's clock. */
        estimate_ns: number | null;
        /** Where that estimate comes from. */
        estimate_basis: "reference" | "same_host" | "aligned_ends" | "recorded_clock" | null;
        /** If the bounds contradict each other, the records that clash. */
        conflict: string | null;
      }>;
      /** How many rows there are. */
      total: number;
      /** The gaps that only this table has. */
      gaps: Array<{
        /** A stable name for what is missing. The manual lists them. */
        code: string;
        /** What is missing, in words. */
        message: string;
        /** How to get it. It may be empty. */
        advice: string;
        /** How many things are missing or unusable, where they can be counted. */
        count: number | null;
      }>;
      /** A command that shows all rows. */
      query: string;
    };
    /** a range name, in the trace or in the reports of --nsight-dir */
    nsight: {
      /** The first rows. */
      rows: Array<{
        /** The range's name. */
        name: string;
        /** Which side has it: `trace`, `reports` or `both`. */
        found_in: string;
        /** How often the whole trace has it. */
        count: number | null;
        /** Its host time in the trace. */
        total_ns: number | null;
        /** How often the reports have it. */
        nsight_count: number | null;
        /** Its host time in the reports. */
        nsight_total_ns: number | null;
        /** Its time on the GPU, as Nsight Systems projects it. */
        projected_ns: number | null;
      }>;
      /** How many rows there are. */
      total: number;
      /** The gaps that only this table has. */
      gaps: Array<{
        /** A stable name for what is missing. The manual lists them. */
        code: string;
        /** What is missing, in words. */
        message: string;
        /** How to get it. It may be empty. */
        advice: string;
        /** How many things are missing or unusable, where they can be counted. */
        count: number | null;
      }>;
      /** A command that shows all rows. */
      query: string;
    };
    /** an allocation, with its life and its owner */
    memory: {
      /** The first rows. */
      rows: Array<{
        /** The allocation's size. */
        bytes: number;
        /** Where it was made; null if not in the analysed steps. */
        path: string | null;
        /** When it was made; null if before the recording. */
        start_ns: number | null;
        /** When it was freed; null if not in the recording. */
        end_ns: number | null;
        /** From the one to the other. */
        lifetime_ns: number | null;
        /** Where it was freed; null if not in the analysed steps. */
        freed_path: string | null;
        /** Whether it is the driver's allocation or a tensor's. The two must not be added. */
        measure: "driver" | "tensor";
        /** What it is for, as a probe says, or else by the phase that made it. */
        category: string;
        /** The kind of memory. */
        memory: "unknown" | "pageable" | "pinned" | "device" | "array" | "managed" | "device_static" | "managed_static";
        /** The rank that it belongs to. */
        rank: number;
        /** The GPU that it is on. */
        device: number | null;
        /** Its address, in hexadecimal. */
        address: string;
        /** It is from the stream-ordered allocator. */
        async: boolean;
        /** It was in use at the peak. */
        live_at_peak: boolean;
        /** It was made in the analysed steps, and not freed in them. */
        outlives: boolean;
      }>;
      /** How many rows there are. */
      total: number;
      /** The gaps that only this table has. */
      gaps: Array<{
        /** A stable name for what is missing. The manual lists them. */
        code: string;
        /** What is missing, in words. */
        message: string;
        /** How to get it. It may be empty. */
        advice: string;
        /** How many things are missing or unusable, where they can be counted. */
        count: number | null;
      }>;
      /** A command that shows all rows. */
      query: string;
    };
    /** a module, with its parameters, time and memory */
    modules: {
      /** The first rows. */
      rows: Array<{
        /** The module's qualified name. */
        name: string;
        /** The model that it is part of. */
        root: string | null;
        /** How many modules lie above it. */
        depth: number;
        /** Elements of its parameters, children included. A tied parameter counts once. */
        parameters: number | null;
        /** Their size. */
        parameter_bytes: number | null;
        /** How often its forward pass ran. */
        calls: number | null;
        /** Host time of its forward pass. */
        forward_ns: number | null;
        /** Host time of its backward pass. */
        backward_ns: number | null;
        /** Time of the kernels launched in both. */
        kernel_ns: number | null;
        /** Memory allocated in both. */
        allocated_bytes: number | null;
        /** Its parameters whose gradient is missing, zero or not finite. */
        gradient_faults: number | null;
        /** Its class. */
        type: string;
      }>;
      /** How many rows there are. */
      total: number;
      /** The gaps that only this table has. */
      gaps: Array<{
        /** A stable name for what is missing. The manual lists them. */
        code: string;
        /** What is missing, in words. */
        message: string;
        /** How to get it. It may be empty. */
        advice: string;
        /** How many things are missing or unusable, where they can be counted. */
        count: number | null;
      }>;
      /** A command that shows all rows. */
      query: string;
    };
    /** a parameter's gradient */
    gradients: {
      /** The first rows. */
      rows: Array<{
        /** The parameter's name in its model. */
        key: string;
        /** That model. */
        root: string;
        /** Whether the gradient is there, and sound. `idle`: the parameter had no turn in this step. */
        state: "idle" | "present" | "missing" | "zero" | "non_finite";
        /** Its L2 norm, divided by the loss scale if there is one. */
        norm: number | null;
        /** What is wrong with the way in which it is trained. */
        fault: "none" | "not_in_optimizer" | "replaced" | "never_cleared" | null;
        /** The scale of mixed-precision training. */
        loss_scale: number | null;
        /** The rank that it belongs to. */
        rank: number;
      }>;
      /** How many rows there are. */
      total: number;
      /** The gaps that only this table has. */
      gaps: Array<{
        /** A stable name for what is missing. The manual lists them. */
        code: string;
        /** What is missing, in words. */
        message: string;
        /** How to get it. It may be empty. */
        advice: string;
        /** How many things are missing or unusable, where they can be counted. */
        count: number | null;
      }>;
      /** A command that shows all rows. */
      query: string;
    };
    /** an operator and its shapes, against the GPU's peaks */
    roofline: {
      /** The first rows. */
      rows: Array<{
        /** The operator. */
        name: string;
        /** What kind of work it does. */
        class: "other" | "gemm" | "attention" | "convolution" | "norm" | "elementwise" | "reduction" | "moe" | "kv_cache" | "quantization" | "sampling" | "optimizer" | "communication" | "copy";
        /** The shape of each of the operator's arguments. That of one which is no tensor is empty. */
        shapes: Array<Array<number>>;
        /** The type of its first tensor. */
        dtype: string | null;
        /** The format that it computes in, which decides its peak. */
        precision: "unknown" | "fp64" | "fp32" | "tf32" | "16-bit" | "fp8" | null;
        /** How often it ran. */
        count: number;
        /** The time of its kernels. Memsets are not in it. */
        kernel_ns: number | null;
        /** The FLOPs of all its calls, with two for a multiply-add. */
        flops: number | null;
        /** The least that all its calls must read and write. */
        bytes: number | null;
        /** The rate that it reached, in TFLOP/s. */
        tflops: number | null;
        /** The same for its bytes, in GB/s. */
        gbps: number | null;
        /** Which peak sets its least time. */
        bound: "compute" | "memory" | null;
        /** That least time over its time. 1 is the roofline. */
        efficiency: number | null;
        /** Its efficiency is over 1, so it used a cache or does less than its shapes say. */
        over_peak: boolean;
        /** The span path of its first call. */
        path: string;
      }>;
      /** How many rows there are. */
      total: number;
      /** The gaps that only this table has. */
      gaps: Array<{
        /** A stable name for what is missing. The manual lists them. */
        code: string;
        /** What is missing, in words. */
        message: string;
        /** How to get it. It may be empty. */
        advice: string;
        /** How many things are missing or unusable, where they can be counted. */
        count: number | null;
      }>;
      /** A command that shows all rows. */
      query: string;
    };
  };
  /** Memory in use over time. */
  curve: {
    /** The rank with the highest peak. */
    rank: number;
    /** Its fullest GPU; null for the CPU. */
    device: number | null;
    /** Pairs of a time in nanoseconds and the bytes then in use. */
    points: Array<Array<number>>;
  } | null;
  /** Which operation fed which. */
  dataflow: {
    /** The first operations, in order of time. None if the trace does not say which fed which. */
    steps: Array<{
      /** The operator. */
      name: string;
      /** The phase that it ran in. */
      phase: "unknown" | "forward" | "backward" | "optimizer" | "data_loader";
      /** The row of its path, or -1. */
      path: number;
      /** Its host time. */
      ns: number | null;
      /** The places in this list of the operations that fed it. */
      inputs: Array<number>;
    }>;
    /** How many operations there are. */
    total: number;
    /** How to record a dataflow. */
    advice: string;
  };
  /** It is known which span launched what. */
  attributed: boolean;
  /** The row of the path of each of the report's findings, or -1. */
  places: Array<number>;
  /** The tree of span paths, as one list for each field. */
  paths: {
    /** The parent's row, which is an earlier one; -1 for the root, which is row 0. */
    parent: Array<number>;
    /** The last name of the path. */
    name: Array<string>;
    /** How many spans have it. */
    count: Array<number>;
    /** Their host time, children included. */
    host: Array<number>;
    /** Their host time, less children. */
    self: Array<number>;
    /** The time of the GPU work launched under it, children included. */
    device: Array<number>;
    /** Its time on the critical path, children included. */
    critical: Array<number>;
  };
  /** The critical path by cause. */
  causes: Array<{
    /** What the time is spent on. */
    cause: "host" | "call" | "device" | "launch_latency" | "stream_gap" | "sync_latency" | "queue_full" | "unrecorded" | "order" | "other_rank";
    /** Its time on the critical path. */
    critical_ns: number;
  }>;
  /** The tree of call stacks, as one list for each field. */
  stacks: {
    /** The caller's row, which is an earlier one; -1 for the root, which is row 0. */
    parent: Array<number>;
    /** The function, with its file and line. */
    name: Array<string>;
    /** Its CPU time, callees included. */
    host: Array<number>;
    /** The time of the kernels that it launched, callees included. */
    device: Array<number>;
  };
  /** The roofs of the roofline plot. */
  peaks: {
    /** The GPU's memory bandwidth in GB/s. */
    gbps: number;
    /** Its peak in TFLOP/s, for each format that the step multiplies matrices in. */
    tflops: Record<string, number>;
  } | null;
  /** The row of the path of each of the roofline's operators, or -1. */
  operator_places: Array<number>;
  /** Where this step's critical path differs from the typical step's. */
  differences: Array<{
    /** A span path, or `[remainder]`. */
    path: string;
    /** How much longer it is on a slow step's critical path than on a typical one's. */
    extra_ns: number;
  }>;
  /** The lines under the summary's first. */
  context: Array<string>;
  /** The rows of the timeline. */
  timeline: {
    /** The rows, from the top. */
    rows: Array<{
      /** The rank; null for the critical path. */
      rank: number | null;
      /** What the track shows. */
      kind: "critical_path" | "thread" | "stream" | "idle" | "collectives";
      /** Rows with the same name in a row are one track, outer events first. */
      track: string;
      /** How many events the row has. */
      count: number;
    }>;
    /** The texts that events refer to by number. */
    names: Array<string>;
    /** The kinds of event, by number. */
    looks: Array<string>;
    /** The classes of kernel, whose numbers follow those. */
    classes: Array<string>;
    /** How many events there were before any merging. */
    events: number;
    /** Neighbours that are shorter than this, and closer, were merged. */
    merged_below_ns: number;
    /** How many events were left out for their depth. */
    too_deep: number;
  };
}

interface RunData {
  /** A short name for what was recorded. */
  job: string;
  /** The first line of the summary. */
  headline: string;
  /** The input and its flags, as they would be typed. */
  input: string;
  /** The warning on simulated input. */
  stamp: string | null;
  /** The comparison with `--baseline`. */
  comparison: {
    /** The kind of document, and its version. */
    schema: "tracegraph/compare/1";
    /** The figures come from a simulation, not from a GPU. */
    simulated: boolean;
    /** Whether the mean step changed by more than the noise and the tolerance. */
    verdict: "regressed" | "improved" | "equivalent" | "inconclusive" | "incomparable";
    /** Why that is the verdict. */
    reason: string;
    /** What would give a better one. */
    advice: string | null;
    /** Whether the noise is judged between runs, or between the steps of one run a side. */
    basis: "runs" | "updates" | null;
    /** What the verdict is on: the step's time or, if the work in a step differs, throughput. */
    metric: "step_time" | "samples_per_s" | "tokens_per_s";
    /** Both sides' throughput, if the verdict is on that. */
    throughput: {
      /** The baseline's samples or tokens a second, as `metric` says. */
      baseline: number;
      /** The candidate's. */
      candidate: number;
      /** The change, as a share of the baseline's. More is better. */
      change_percent: number;
    } | null;
    /** For serving, the change in each kind of step, at sizes that both sides have. */
    kinds: Array<{
      /** The kind of step. */
      kind: "prefill" | "decode" | "mixed" | "train" | "eval";
      /** The candidate's time less the baseline's. */
      delta_ns: number;
      /** Its time in a step of the baseline. */
      baseline_ns: number;
      /** Its time in a step of the candidate. */
      candidate_ns: number;
      /** The change, as a share of the baseline's. */
      change_percent: number;
    }>;
    /** Faults that only the candidate has. They make it `incomparable`. */
    new_faults: Array<{
      /** The finding. */
      id: string;
      /** The rule that raised it. */
      code: string;
      /** What is wrong. */
      message: string;
    }>;
    /** The change in the time for the work of one step of the baseline, as a share of that time. */
    change_percent: number | null;
    /** The candidate's mean step less the baseline's. */
    delta_ns: number | null;
    /** The confidence interval of that change. */
    interval: {
      /** The interval's level of confidence. */
      confidence_percent: number;
      /** The lower end, as a change in the step's time. */
      low_ns: number;
      /** The upper end. */
      high_ns: number;
      /** The lower end, as a share of the baseline's mean. */
      low_percent: number | null;
      /** The upper end, as such a share. */
      high_percent: number | null;
    } | null;
    /** A smaller change counts as none. */
    tolerance_percent: number;
    /** For an inconclusive verdict, how many more runs a side should settle it. */
    more_runs: number | null;
    /** The step times before the change. */
    baseline: {
      /** The path that was read. */
      input: string;
      /** How many runs it holds. */
      runs: number;
      /** How many steps the verdict rests on, over all its runs. */
      updates: number;
      /** How many steps the explanation rests on, over all its runs. */
      explained_updates: number;
      /** Whether the times are the host's alone, or include the GPU's work. */
      measure: "host" | "wall" | null;
      /** The mean over its runs of their mean step. */
      mean_ns: number | null;
      /** The lower median of its steps. */
      median_ns: number | null;
      /** Its shortest step. */
      min_ns: number | null;
      /** Its longest step. */
      max_ns: number | null;
      /** From the start of a run to the end of its warm-up. */
      before_ns: number | null;
      /** From the end of a run's last whole step to its last event. */
      after_ns: number | null;
    };
    /** The step times after it. */
    candidate: {
      /** The path that was read. */
      input: string;
      /** How many runs it holds. */
      runs: number;
      /** How many steps the verdict rests on, over all its runs. */
      updates: number;
      /** How many steps the explanation rests on, over all its runs. */
      explained_updates: number;
      /** Whether the times are the host's alone, or include the GPU's work. */
      measure: "host" | "wall" | null;
      /** The mean over its runs of their mean step. */
      mean_ns: number | null;
      /** The lower median of its steps. */
      median_ns: number | null;
      /** Its shortest step. */
      min_ns: number | null;
      /** Its longest step. */
      max_ns: number | null;
      /** From the start of a run to the end of its warm-up. */
      before_ns: number | null;
      /** From the end of a run's last whole step to its last event. */
      after_ns: number | null;
    };
    /** Reasons to doubt the verdict. */
    warnings: Array<{
      /** A stable name for it. */
      code: "blind_to_run_noise" | "alternating_updates" | "time_outside_updates" | "lost_work" | "unreserved_tag" | "unmatched_updates" | "assumed_batch_size" | "idle_changed";
      /** The same in words, with its figures. */
      message: string;
    }>;
    /** Settings and tags that are not the same in all runs. */
    differences: Array<{
      /** The setting, or `tag:` and a tag's key. */
      field: string;
      /** Its values in the baseline's runs, joined by ` | `. */
      baseline: string | null;
      /** Its values in the candidate's runs. */
      candidate: string | null;
    }>;
    /** Reasons why the sides cannot be compared, even if `--allow-different` overrode them. */
    incomparable: Array<{
      /** A stable name for it. */
      code: "different_workloads" | "different_tags" | "cpu_and_gpu" | "simulated_and_real" | "new_faults";
      /** The same in words, with its figures. */
      message: string;
    }>;
    /** The change in the critical path of a step. */
    explained_delta_ns: number | null;
    /** That change by cause, largest first. The rows sum to it. */
    causes: Array<{
      /** What time on the critical path is spent on. */
      cause: "host" | "call" | "device" | "launch_latency" | "stream_gap" | "sync_latency" | "queue_full" | "unrecorded" | "order" | "other_rank";
      /** The candidate's time less the baseline's. */
      delta_ns: number;
      /** Its time in a step of the baseline. */
      baseline_ns: number;
      /** Its time in a step of the candidate. */
      candidate_ns: number;
    }>;
    /** That change by span path, largest first. The rows sum to it. */
    contributions: Array<{
      /** The span path, or `[remainder]` for all that are not listed. */
      path: string;
      /** What changed there. */
      change: "added" | "removed" | "count_changed" | "kernel_changed" | "time_changed" | "path_moved" | "remainder";
      /** The candidate's time less the baseline's. */
      delta_ns: number;
      /** Its time in a step of the baseline. */
      baseline_ns: number;
      /** Its time in a step of the candidate. */
      candidate_ns: number;
      /** The part of the change that is host code and calls. */
      host_delta_ns: number;
      /** The part that is GPU work. */
      device_delta_ns: number;
      /** The change in the GPU work that it launches, on the critical path or off it. */
      busy_delta_ns: number;
      /** How often it runs in a step of the baseline. */
      baseline_count: number | null;
      /** How often it runs in a step of the candidate. */
      candidate_count: number | null;
      /** How many paths the row stands for. A subtree that only one side has is one row. */
      paths: number;
    }>;
    /** `delta_ns` less `explained_delta_ns`. */
    unexplained_ns: number | null;
    /** Totals for one step, on both sides. */
    totals: {
      /** Kernels in a step. */
      kernels: {
        /** The mean over the baseline's runs. */
        baseline: number | null;
        /** The mean over the candidate's runs. */
        candidate: number | null;
        /** The candidate's less the baseline's. */
        delta: number | null;
      };
      /** The time of those kernels. */
      kernel_ns: {
        /** The mean over the baseline's runs. */
        baseline: number | null;
        /** The mean over the candidate's runs. */
        candidate: number | null;
        /** The candidate's less the baseline's. */
        delta: number | null;
      };
      /** Launches of kernels and graphs in a step. */
      launches: {
        /** The mean over the baseline's runs. */
        baseline: number | null;
        /** The mean over the candidate's runs. */
        candidate: number | null;
        /** The candidate's less the baseline's. */
        delta: number | null;
      };
      /** Calls that wait for the GPU in a step. */
      syncs: {
        /** The mean over the baseline's runs. */
        baseline: number | null;
        /** The mean over the candidate's runs. */
        candidate: number | null;
        /** The candidate's less the baseline's. */
        delta: number | null;
      };
      /** Memcpys in a step. */
      copies: {
        /** The mean over the baseline's runs. */
        baseline: number | null;
        /** The mean over the candidate's runs. */
        candidate: number | null;
        /** The candidate's less the baseline's. */
        delta: number | null;
      };
      /** What those memcpys move. */
      copied_bytes: {
        /** The mean over the baseline's runs. */
        baseline: number | null;
        /** The mean over the candidate's runs. */
        candidate: number | null;
        /** The candidate's less the baseline's. */
        delta: number | null;
      };
      /** The most memory in use on the fullest GPU. */
      peak_bytes: {
        /** The mean over the baseline's runs. */
        baseline: number | null;
        /** The mean over the candidate's runs. */
        candidate: number | null;
        /** The candidate's less the baseline's. */
        delta: number | null;
      };
    };
    /** The kernels whose time changed most. */
    kernels: Array<{
      /** The kernel's full name, demangled. */
      name: string;
      /** That name without namespaces, template arguments and parameters. */
      short_name: string;
      /** For a generic kernel, the operation that it applies. */
      functor: string | null;
      /** What changed about it. */
      change: "added" | "removed" | "count_changed" | "kernel_changed" | "time_changed" | "path_moved" | "remainder";
      /** The candidate's time less the baseline's. */
      delta_ns: number;
      /** Its time in a step of the baseline. */
      baseline_ns: number;
      /** Its time in a step of the candidate. */
      candidate_ns: number;
      /** How often it runs in a step of the baseline. */
      baseline_count: number;
      /** How often it runs in a step of the candidate. */
      candidate_count: number;
    }>;
    /** The parameters whose gradient changed its state. */
    gradients: Array<{
      /** The parameter. */
      key: string;
      /** Its gradient's worst state in the baseline; null if that lacks it. */
      baseline: "idle" | "present" | "missing" | "zero" | "non_finite" | null;
      /** The same in the candidate. */
      candidate: "idle" | "present" | "missing" | "zero" | "non_finite" | null;
    }>;
    /** The findings that only one side has. */
    findings: Array<{
      /** The finding. */
      id: string;
      /** The rule that raised it. */
      code: string;
      /** Whether only the candidate has it, or only the baseline. */
      change: "new" | "gone";
      /** What was found. */
      message: string;
      /** What its fix was expected to save. */
      predicted_gain_ns: number | null;
      /** For one that is gone, what the step gained from all changes together. */
      seen_gain_ns: number | null;
    }>;
    /** What was left out of each list that was cut, by its name. */
    cut: Record<string, {
      /** How many rows were left out. Their sums stand beside it, for the fields that add. */
      rows: number;
      /** A command that shows them. */
      more?: string;
      /** The sum of this field over the rows left out, if it adds in that list. */
      delta_ns?: number;
    }>;
    /** Evidence that is missing, and how to get it. */
    gaps: Array<{
      /** A stable name for what is missing. The manual lists them. */
      code: string;
      /** What is missing, in words. */
      message: string;
      /** How to get it. It may be empty. */
      advice: string;
      /** How many things are missing or unusable, where they can be counted. */
      count: number | null;
      /** The side that has it. */
      side: "baseline" | "candidate" | "both";
    }>;
  } | null;
  /** The run's steps, on the first rank. */
  steps: Array<{
    /** The step's number. */
    number: number;
    /** What was recorded of it, and whether it is whole. */
    state: "warmup" | "clean" | "armed" | "captured" | "probed" | "after" | "partial";
    /** What kind of work it does. */
    kind: "prefill" | "decode" | "mixed" | "train" | "eval" | null;
    /** Its time, as the run's figures measure it. */
    time_ns: number;
    /** What a step of its kind and size takes, if it counts in those figures. */
    typical_ns: number | null;
    /** It is one of the run's slow steps. */
    slow: boolean;
    /** The trace has its events. */
    recorded: boolean;
  }>;
  /** The steps that are embedded in full. The viewer opens on the first. */
  pages: Array<{
    /** Its step, or the first of them. */
    number: number;
    /** The typical step of its kind, if that is embedded. */
    typical: number | null;
  }>;
}
