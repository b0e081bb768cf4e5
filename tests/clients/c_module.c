// A C shared object, with an NVTX instance of its own.
#include <nvtx3/nvToolsExt.h>

void RunCModule(void) {
  nvtxRangePushA("c outer");
  for (int i = 0; i < 3; ++i) {
    nvtxRangePushW(L"wide \u00e9\u4e16");
    nvtxMarkA("c mark");
    nvtxRangePop();
  }
  nvtxRangePop();
}
