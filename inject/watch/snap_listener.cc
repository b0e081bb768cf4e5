#include "inject/watch/snap_listener.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "inject/capture/descriptors.h"
#include "inject/capture/launcher_link.h"
#include "inject/capture/process_info.h"
#include "inject/capture/session.h"

namespace tracegraph::inject {

using schema::SnapState;

void SnapListener::Poll(bool ending) {
  const std::optional<schema::SnapRequest> request = ReadRequest();
  if (request_ && (!request || request->id != request_->id)) {
    if (order_) session_.Withdraw(*order_);
    order_.reset();
    answered_.reset();
  }
  request_ = request;
  if (!request) return;
  const auto [step, step_ns] = session_.Progress();
  const SnapState state = Act(*request, step, ending);
  if (std::exchange(answered_, state) != state)
    WriteAnswer(*request, {request->id, state, session_.placement().world_size.value_or(1), step, step_ns});
}

std::optional<schema::SnapRequest> SnapListener::ReadRequest() const {
  std::array<char, 256> text{};
  ssize_t length = 0;
  WithOwnDescriptors([&] {
    // Opening the folder makes an NFS client check it again, instead of remembering that the file was not there.
    const int folder = open(session_.options().output.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return;
    const int file =
        openat(folder, std::string(schema::kSnapRequestFile).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    close(folder);
    if (file < 0) return;
    length = read(file, text.data(), text.size());
    close(file);
  });
  return schema::SnapRequest::Parse({text.data(), static_cast<size_t>(std::max<ssize_t>(length, 0))});
}

SnapState SnapListener::Act(const schema::SnapRequest& request, int64_t open_step, bool ending) {
  if (!session_.records()) return SnapState::kLeftOut;
  if (order_) return ending && order_->state < SnapState::kWritten ? SnapState::kEnded : order_->state.load();
  if (ending) return SnapState::kEnded;
  const bool by_steps = request.duration_ns == 0;
  if (by_steps && open_step == 0) return SnapState::kNoSteps;
  const bool with_others = by_steps && session_.placement().world_size > 1;
  if (with_others && request.first_step == 0) return SnapState::kReady;
  order_ = std::make_shared<Order>();
  order_->cause = Order::Cause::kSnap;
  order_->folder = request.FolderName();
  if (with_others) order_->first_step = request.first_step;
  order_->steps = request.steps;
  order_->duration_ns = request.duration_ns;
  session_.Place(order_);
  return order_->state;
}

void SnapListener::WriteAnswer(const schema::SnapRequest& request, const schema::SnapAnswer& answer) const {
  const std::filesystem::path folder = std::filesystem::path(session_.options().output) / request.FolderName();
  const std::string stem = FileStem(session_.placement());
  const std::filesystem::path draft = folder / (".draft." + stem);
  unlink(draft.c_str());
  if (AppendToSmallFile(draft, answer.Text()))
    std::rename(draft.c_str(), (folder / (std::string(schema::kSnapAnswerPrefix) + stem)).c_str());
}

}  // namespace tracegraph::inject
