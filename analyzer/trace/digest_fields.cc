#include "analyzer/trace/digest_fields.h"

#include <algorithm>
#include <utility>

namespace tracegraph {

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
                      .facts = std::move(digest.facts)};
  for (const Step& step : digest.list.steps) stored.steps.push_back({step.number, step.state, step.host, step.window});
  for (const auto& [name, kernel] : digest.by_name.kernels) {
    if (kernel.time.count > 0) stored.kernels.push_back({name, kernel.time});
  }
  if (const MemoryPeaks& peaks = digest.memory; peaks.measure) {
    stored.memory = {
        peaks.measure == MemoryMeasure::kTensor, {}, peaks.host_peak, peaks.outliving_bytes, peaks.freed_older_bytes};
    for (const auto& [device, bytes] : peaks.device_peaks) stored.memory->device_peaks.push_back({device, bytes});
  }
  return stored;
}

Digest FromStored(StoredDigest stored) {
  Digest digest{{.provenance = std::move(stored.provenance),
                 .device_tracing = stored.device_tracing,
                 .used_gpu = !stored.kernels.empty(),
                 .list = {stored.mode, std::move(stored.marker), stored.basis},
                 .first = stored.first,
                 .count = stored.count,
                 .spans = stored.spans,
                 .calls = stored.calls,
                 .copies = stored.copies,
                 .fills = stored.fills,
                 .graphs = stored.graphs,
                 .devices = std::move(stored.devices),
                 .gaps = std::move(stored.gaps)},
                std::move(stored.facts),
                std::move(stored.follow)};
  std::erase(stored.gpus, "");
  digest.gpus = std::move(stored.gpus);
  digest.list.steps.reserve(stored.steps.size());
  for (const auto& [number, state, host, window] : stored.steps)
    digest.list.steps.push_back({.number = number, .state = state, .host = host, .owns = host, .window = window});
  if (!std::ranges::is_sorted(digest.list.steps, {}, &Step::number))
    std::ranges::stable_sort(digest.list.steps, {}, &Step::number);
  for (const StoredTotal& kernel : stored.kernels) AddTotal(digest.by_name.kernels, kernel.name, {kernel.time});
  if (const std::optional<StoredMemory>& memory = stored.memory) {
    digest.memory = {.followed = true,
                     .measure = memory->of_tensors ? MemoryMeasure::kTensor : MemoryMeasure::kDriver,
                     .host_peak = memory->host_peak,
                     .outliving_bytes = memory->outliving_bytes,
                     .freed_older_bytes = memory->freed_older_bytes};
    for (const auto& [device, bytes] : memory->device_peaks) digest.memory.device_peaks[device] = bytes;
  }
  return digest;
}

}  // namespace tracegraph
