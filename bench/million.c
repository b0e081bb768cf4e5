/* A million ranges, nested as a model's layers are. */
#include <nvtx3/nvToolsExt.h>

int main(void) {
  static const char* const kLayers[] = {"attention", "norm", "linear", "activation"};
  for (int block = 0; block < 200000; ++block) {
    nvtxRangePushA(block % 2 ? "encoder" : "decoder");
    for (int layer = 0; layer < 4; ++layer) {
      nvtxRangePushA(kLayers[layer]);
      nvtxRangePop();
    }
    nvtxRangePop();
  }
  return 0;
}
