// The rows of findings and of coverage, which `query` and the packet share.
#pragma once

#include "analyzer/evidence/findings/findings.h"
#include "analyzer/evidence/queries/queries.h"

namespace tracegraph {

QueryTable TableOfFindings(const Paths& paths, Findings findings);
QueryTable TableOfCoverage(const Coverage& coverage);

}  // namespace tracegraph
