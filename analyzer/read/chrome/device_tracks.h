// Finds the device work in a Chrome trace that gives it no category: TensorFlow's, XLA's on a TPU, Ascend's and rpd's.
// These tell it only by the names of their processes and tracks.
#pragma once

#include "analyzer/read/chrome/layout.h"

namespace tracegraph::chrome {

// Turns the spans of device tracks into device work, and ties it to its launches by ids or by flow events. Spans that
// draw the same work again are dropped. So are those of a device track that is not understood, with a gap.
void ReadDeviceTracks(Layout& layout, Trace& trace);

}  // namespace tracegraph::chrome
