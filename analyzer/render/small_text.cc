#include <spdlog/fmt/fmt.h>

#include "analyzer/base/format.h"
#include "analyzer/render/text.h"
#include "analyzer/render/text_table.h"

namespace tracegraph {

std::string DoctorText(const DoctorResult& doctor) {
  std::string text;
  for (const MachineCheck& check : doctor.checks)
    text += fmt::format("{:<9}{:<14}{}\n", TextOf(check.state), check.name, TextOf(check.detail));
  return text;
}

std::string VerifyText(const VerifyResult& verify) {
  std::string text = verify.intact() ? fmt::format("intact: {}\n", Counted(verify.files, "file")) : "not intact\n";
  for (const auto& [file, problem] : verify.problems) text += fmt::format("  {:<9}{}\n", problem, TextOf(file));
  return text;
}

}  // namespace tracegraph
