// The library's side of `tracegraph snap`: looks for a request in the run's folder, and answers it.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "inject/capture/order.h"
#include "schema/snap.h"

namespace tracegraph::inject {

class Session;

// Only one thread at a time may use it.
class SnapListener {
 public:
  explicit SnapListener(Session& session) : session_(session) {}

  // With `ending`, this is the process's last answer.
  void Poll(bool ending);
  bool has_request() const { return request_.has_value(); }

 private:
  std::optional<schema::SnapRequest> ReadRequest() const;
  schema::SnapState Act(const schema::SnapRequest& request, int64_t open_step, bool ending);
  void WriteAnswer(const schema::SnapRequest& request, const schema::SnapAnswer& answer) const;

  Session& session_;
  std::optional<schema::SnapRequest> request_;
  std::shared_ptr<Order> order_;
  std::optional<schema::SnapState> answered_;
};

}  // namespace tracegraph::inject
