#include "schema/job.h"

#include <array>

#include "schema/options.h"

namespace tracegraph::schema {
namespace {

struct Launcher {
  const char* rank;
  const char* local_rank;
  const char* world_size;
};

constexpr auto kLaunchers = std::to_array<Launcher>({
    {"RANK", "LOCAL_RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_SIZE"},
    {"PMI_RANK", "MPI_LOCALRANKID", "PMI_SIZE"},
    {"SLURM_PROCID", "SLURM_LOCALID", "SLURM_NTASKS"},
});

std::string Text(const char* variable) { return GetVariable(variable).value_or(""); }

std::optional<int64_t> Number(const char* variable) {
  const std::optional<int64_t> number = ParseInteger(Text(variable));
  return number && *number >= 0 ? number : std::nullopt;
}

std::string JobFromEnvironment() {
  // Without a step, several unrelated runs may share one Slurm allocation.
  if (!Text("SLURM_JOB_ID").empty() && !Text("SLURM_STEP_ID").empty()) {
    return "slurm-" + Text("SLURM_JOB_ID") + "." + Text("SLURM_STEP_ID");
  }
  // torchrun's id is "none" unless its rendezvous has one.
  if (const std::string id = Text("TORCHELASTIC_RUN_ID"); !id.empty() && id != "none") return "torchrun-" + id;
  for (const char* variable : {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PMI_JOBID", "PMI_KVSNAME"}) {
    if (!Text(variable).empty()) return "mpi-" + Text(variable);
  }
  if (Number("RANK") && !Text("MASTER_PORT").empty()) return "torch-" + Text("MASTER_ADDR") + "-" + Text("MASTER_PORT");
  return "";
}

}  // namespace

Placement PlacementFromEnvironment() {
  Placement placement;
  placement.job = JobFromEnvironment();
  for (const Launcher& launcher : kLaunchers) {
    placement.rank = Number(launcher.rank);
    if (!placement.rank) continue;
    placement.local_rank = Number(launcher.local_rank);
    placement.world_size = Number(launcher.world_size);
    break;
  }
  return placement;
}

std::string FileNamePart(std::string_view text) {
  constexpr size_t kLongest = 64;
  std::string part(text.substr(0, kLongest));
  for (char& c : part) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    if (!plain && c != '.' && c != '-') c = '_';
  }
  return part;
}

}  // namespace tracegraph::schema
