// `--stop-after` ends a program that has not asked to end, so what it has buffered would be lost.
#pragma once

namespace tracegraph::inject {

// Flushes the C library's streams, std::cout and, in Python, its files, and makes standard output line-buffered from
// here on. Returns within a few seconds even if one of them blocks.
void FlushProgramOutput();

}  // namespace tracegraph::inject
