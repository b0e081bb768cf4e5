// The rows of findings and of coverage, which `query` and the packet share.
#pragma once

#include "analyzer/findings/findings.h"
#include "analyzer/results/queries/queries.h"

namespace tracegraph {

QueryTable TableOfFindings(const Paths& paths, Findings findings, const Speller& spell);
QueryTable TableOfCoverage(const Coverage& coverage);

}  // namespace tracegraph
