// Says what this machine has and lacks, and proves it by capturing scripts/programs/check.c.
#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include "analyzer/analysis/span_costs.h"
#include "analyzer/base/format.h"
#include "analyzer/base/temporary_path.h"
#include "analyzer/cli/capture.h"
#include "analyzer/cli/command.h"
#include "analyzer/cli/input.h"
#include "analyzer/cli/output.h"
#include "analyzer/cli/process/signals.h"
#include "analyzer/findings/gap_list.h"
#include "analyzer/render/text.h"
#include "schema/cupti_search.h"
#include "schema/job.h"
#include "schema/system.h"
#include "schema/text.h"

namespace tracegraph::cli {
namespace {

constexpr const char* kCheckProgram = "tracegraph-check";

// CUPTI is opened but never called: without a driver, CUPTI 13.2 crashes in any call. CheckCapture tests that it works.
MachineCheck CheckCupti() {
  const std::optional<std::string> wanted = schema::GetVariable(schema::VariableOf("cupti"));
  for (const std::string& candidate : wanted ? std::vector{*wanted} : schema::CuptiCandidates({})) {
    void* library = dlopen(candidate.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    Dl_info info{};
    if (library != nullptr && dladdr(dlsym(library, "cuptiGetVersion"), &info) != 0)
      return {"cupti", CheckState::kOk, info.dli_fname};
  }
  return {"cupti", CheckState::kMissing,
          "none is installed; a program that brings its own, as PyTorch does, needs none"};
}

MachineCheck CheckEnvironment() {
  const auto others = OtherInjectedTools();
  if (others.empty()) return {"environment", CheckState::kOk, "no other tool is injected"};
  const auto& [variable, other] = *others.begin();
  return {"environment", CheckState::kMissing, fmt::format("{} names another tool, {}", variable, other)};
}

std::string FirstLine(const std::string& text) { return text.substr(0, text.find('\n')); }

// The check program says on standard error which GPU it would use, or why there is none.
MachineCheck CheckGpu(const std::string& program, const std::string& scratch) {
  const ChildSpec spec{.command = {program, "describe"},
                       .environment = {{schema::kCudaInjectionVariable, std::nullopt}},
                       .error_file = scratch + "/describe"};
  const bool found = RunTool(spec) == 0;
  return {"gpu", found ? CheckState::kOk : CheckState::kMissing, FirstLine(schema::ReadTextFile(spec.error_file))};
}

// Each step of the check program has the spans "upload", "compute" and "download", with two kernels and two copies.
MachineCheck CheckCapture(const std::string& program, const std::string& scratch, bool gpu) {
  const std::string name = gpu ? "gpu_capture" : "nvtx_capture";
  const auto failed = [&name](const std::string& why) {
    return MachineCheck{name, CheckState::kFailed, FirstLine(why)};
  };
  ChildSpec spec{.command = {program, gpu ? "gpu" : "host"}, .error_file = scratch + "/" + name + ".log"};
  for (const schema::OptionSpec& option : schema::kSelectionOptions)
    spec.environment[schema::VariableOf(option.flag)] = std::nullopt;
  for (const char* flag : {"ranks", "stop-after"}) spec.environment[schema::VariableOf(flag)] = std::nullopt;
  const absl::StatusOr<Captured> captured = Capture(spec, scratch + "/" + name, /*grace=*/std::nullopt);
  if (!captured.ok()) return failed(std::string(captured.status().message()));
  if (captured->child.interrupt != 0) DieOf(captured->child.interrupt);
  if (captured->child.status != 0 || captured->dumps.empty()) {
    return failed(fmt::format("the test program ended with status {} and {}; {}", captured->child.status,
                              Counted(std::ssize(captured->dumps), "dump"), schema::ReadTextFile(spec.error_file)));
  }
  const absl::StatusOr<Engine> engine = Open(Args(), captured->dumps.front());
  if (!engine.ok()) return failed(std::string(engine.status().message()));

  const Selection& selection = engine->analysis().selection();
  const PathId compute = selection.paths.Find("step/compute");
  if (!compute || engine->analysis().lead().spans != 4) return failed("the dump lacks the test program's ranges");
  if (!gpu) return {name, CheckState::kOk, "a test program's ranges were captured"};
  const Column<PathNode, PathCost> costs = CostsByPath(selection);
  const WorkTotals& launched = costs[compute].all;
  if (launched.kernels != 2 || launched.kernel_ns == 0 || costs[Paths::kRoot].all.copies != 2) {
    const std::vector<Gap> gaps = ListGaps(engine->analysis());
    return failed(fmt::format("{} of 2 kernels and {} of 2 copies were captured{}", launched.kernels,
                              costs[Paths::kRoot].all.copies, gaps.empty() ? "" : ": " + gaps.front().message));
  }
  return {name, CheckState::kOk,
          fmt::format("2 kernels and 2 copies were captured under their ranges, with CUPTI version {}",
                      engine->analysis().lead().provenance.cupti_version.value_or(0))};
}

absl::StatusOr<std::vector<MachineCheck>> RunChecks() {
  const absl::StatusOr<std::string> library = FindInstalled(kLibraryName);
  const absl::StatusOr<std::string> program = FindInstalled(kCheckProgram);
  const std::optional<std::string> nsys = FindProgram("nsys");
  std::vector<MachineCheck> checks = {{"library", library.ok() ? CheckState::kOk : CheckState::kMissing,
                                       library.value_or(std::string(library.status().message()))},
                                      CheckEnvironment(),
                                      CheckCupti(),
                                      {"nsys", nsys ? CheckState::kOk : CheckState::kMissing,
                                       nsys.value_or("not on PATH; only .nsys-rep files need it")}};
  if (!library.ok() || !program.ok()) {
    checks.push_back({"nvtx_capture", CheckState::kSkipped, "the library and its test program are needed"});
    return checks;
  }
  TG_ASSIGN_OR_RETURN(const TemporaryPath scratch, TemporaryPath::MakeFolder());
  checks.push_back(CheckGpu(*program, scratch.path()));
  const bool gpu = checks.back().state == CheckState::kOk;
  checks.push_back(CheckCapture(*program, scratch.path(), /*gpu=*/false));
  checks.push_back(gpu ? CheckCapture(*program, scratch.path(), gpu)
                       : MachineCheck{"gpu_capture", CheckState::kSkipped, "needs a GPU"});
  return checks;
}

absl::StatusOr<int> Doctor(const Args& args) {
  DoctorResult doctor;
  TG_ASSIGN_OR_RETURN(doctor.checks, RunChecks());
  TG_RETURN_IF_ERROR(Emit(args, ToValue(doctor), [&doctor] { return DoctorText(doctor); }));
  return doctor.ok() ? kDone : kGateFailed;
}

}  // namespace

Command DoctorCommand() {
  return Command{.name = "doctor",
                 .help = "Say what this machine has and lacks, and try a small capture",
                 .footer = "Exits 1 if a capture that should work does not.\n\nExample:\n  tracegraph doctor",
                 .run = Doctor}
      .With(OutputFlags());
}

}  // namespace tracegraph::cli
