// What the name of a user's range says about its part in the program.
#pragma once

#include <optional>
#include <string_view>

#include "analyzer/trace/trace.h"
#include "schema/step_work.h"

namespace tracegraph {

// Whether it is part of a model, such as "layer_#", "attention" or "transformer.h.#". A '#' stands for a number.
bool NamesALayer(std::string_view name);

std::optional<schema::Chore> ChoreNamed(std::string_view name);

// Whether one forward or backward pass is around all of `time`.
bool IsWithinOnePass(const Trace& trace, ThreadId thread, Interval time);

}  // namespace tracegraph
