#include "analyzer/trace/digest_fields.h"

#include <algorithm>
#include <utility>

#include "analyzer/base/optional.h"

namespace tracegraph {

namespace {

void StoreTotals(const NamedTotals& totals, StoredDigest& stored) {
  for (const auto& [name, kernel] : totals.kernels) {
    StoredKernel& each = stored.kernels.emplace_back(StoredKernel{name, kernel.time});
    if (kernel.untimed > 0) each.untimed = kernel.untimed;
    if (!kernel.mangled.empty()) each.mangled = kernel.mangled;
  }
  std::vector<StoredCall>& calls = stored.calls_by_name.emplace();
  for (const auto& [name, call] : totals.calls) calls.push_back({call, name});
  std::vector<CopyTotal>& copies = stored.copies_by_name.emplace();
  for (const auto& [name, copy] : totals.copies) copies.push_back(copy);
}

NamedTotals TotalsFrom(const StoredDigest& stored) {
  NamedTotals totals;
  for (const StoredKernel& kernel : stored.kernels)
    AddTotal(totals.kernels, kernel.name, {kernel.time, kernel.untimed.value_or(0), kernel.mangled.value_or("")});
  for (const StoredCall& call : stored.calls_by_name.value_or(std::vector<StoredCall>()))
    AddTotal<CallTotal>(totals.calls, call.name, call);
  // The first release kept one sum for all copies, and one for all fills.
  const std::vector<CopyTotal> sums = {{{OpKind::kCopy}, stored.copies}, {{OpKind::kFill}, stored.fills}};
  for (const CopyTotal& copy : stored.copies_by_name.value_or(sums)) {
    if (copy.time.count > 0 || copy.untimed > 0) AddTotal(totals.copies, copy.sort.Name(), copy);
  }
  return totals;
}

}  // namespace

StoredDigest ToStored(Digest digest) {
  StoredDigest stored{.follow = std::move(digest.follow),
                      .provenance = std::move(digest.provenance),
                      .gpus = std::move(digest.gpus),
                      .device_tracing = digest.device_tracing,
                      .mode = digest.list.mode,
                      .marker = digest.list.marker,
                      .basis = digest.list.basis,
                      .first = digest.first,
                      .count = digest.count,
                      .spans = digest.spans,
                      .calls = digest.calls,
                      .copies = digest.copies,
                      .fills = digest.fills,
                      .graphs = digest.graphs,
                      .devices = std::move(digest.devices),
                      .gaps = std::move(digest.gaps),
                      .facts = std::move(digest.facts),
                      .has_host_times = digest.has_host_times,
                      .used_gpu = digest.used_gpu,
                      .extent = digest.extent,
                      .probed_step = digest.probed_step,
                      .pool_peak = digest.memory.pool_peak,
                      .reserve = digest.memory.reserve};
  if (!digest.unplaced_busy.empty()) stored.unplaced_busy = digest.unplaced_busy;
  if (!digest.list.blocks.empty()) stored.blocks = digest.list.blocks;
  for (const Step& step : digest.list.steps) {
    const schema::StepWork& work = step.work;
    stored.steps.push_back({step.number, step.state, step.host, step.window, work.kind, work.requests, work.tokens,
                            work.samples, If(work.chores != 0, work.ChoresText()), If(step.idle_ns > 0, step.idle_ns),
                            step.scheduler_wait_ns});
  }
  StoreTotals(digest.by_name, stored);
  if (const MemoryPeaks& peaks = digest.memory; peaks.measure) {
    stored.memory = {peaks.measure == MemoryMeasure::kTensor,
                     {},
                     peaks.host_peak,
                     peaks.outliving_bytes,
                     peaks.freed_older_bytes,
                     peaks.driver_peak};
    for (const auto& [device, bytes] : peaks.device_peaks) stored.memory->device_peaks.push_back({device, bytes});
  }
  return stored;
}

Digest FromStored(StoredDigest stored) {
  Digest digest{{.provenance = std::move(stored.provenance),
                 .has_host_times = stored.has_host_times.value_or(true),
                 .device_tracing = stored.device_tracing,
                 .used_gpu = stored.used_gpu.value_or(!stored.kernels.empty()),
                 .extent = stored.extent,
                 .list = {stored.mode, std::move(stored.marker), stored.basis},
                 .first = stored.first,
                 .count = stored.count,
                 .probed_step = stored.probed_step,
                 .spans = stored.spans,
                 .calls = stored.calls,
                 .copies = stored.copies,
                 .fills = stored.fills,
                 .graphs = stored.graphs,
                 .by_name = TotalsFrom(stored),
                 .devices = std::move(stored.devices),
                 .unplaced_busy = stored.unplaced_busy.value_or(std::vector<UnplacedBusyTime>()),
                 .gaps = std::move(stored.gaps)},
                std::move(stored.facts),
                std::move(stored.follow)};
  std::erase(stored.gpus, "");
  digest.gpus = std::move(stored.gpus);
  digest.list.steps.reserve(stored.steps.size());
  for (const StoredStep& step : stored.steps) {
    schema::StepWork work{step.requests, step.tokens, step.samples, step.kind};
    work.AddWords(step.chores.value_or(""));
    digest.list.steps.push_back({.number = step.number,
                                 .state = step.state,
                                 .host = step.host,
                                 .owns = step.host,
                                 .window = step.window,
                                 .work = work,
                                 .idle_ns = step.idle_ns.value_or(0),
                                 .scheduler_wait_ns = step.scheduler_wait_ns});
  }
  if (stored.blocks) digest.list.blocks = *std::move(stored.blocks);
  if (!std::ranges::is_sorted(digest.list.steps, {}, &Step::number))
    std::ranges::stable_sort(digest.list.steps, {}, &Step::number);
  if (const std::optional<StoredMemory>& memory = stored.memory) {
    digest.memory = {.followed = true,
                     .measure = memory->of_tensors ? MemoryMeasure::kTensor : MemoryMeasure::kDriver,
                     .host_peak = memory->host_peak,
                     .driver_peak = memory->driver_peak,
                     .outliving_bytes = memory->outliving_bytes,
                     .freed_older_bytes = memory->freed_older_bytes};
    for (const auto& [device, bytes] : memory->device_peaks) digest.memory.device_peaks[device] = bytes;
  }
  digest.memory.pool_peak = stored.pool_peak;
  digest.memory.reserve = stored.reserve;
  return digest;
}

}  // namespace tracegraph
