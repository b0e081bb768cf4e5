/* Eight updates, with every probe. It prints how many it was told were captured. */
#include <locale.h>
#include <tracegraph/probe.h>

static char arena[64];

static void Update(int number) {
  const int64_t shape[] = {2, 3};
  const void* const ids[] = {arena + 1, arena + 2, arena + 3};
  const double norms[] = {2.5, 0, INFINITY};
  struct tracegraph_tensor tensor = {"we\"ight\n", "float32", "cuda:1", "parameter", shape, 2,
                                     ids[0],       ids[0],    24,       24,          1,     0};
  tracegraph_record_parameter(&tensor);
  tracegraph_record_tensor(&tensor);
  tracegraph_record_existing(ids[0], 24, "cuda:1", "parameter");
  tracegraph_record_allocator("cuda:1", 1LL << 30, 1LL << 20);

  nvtxRangePushA("net");
  tracegraph_phase("forward");
  tracegraph_record_alloc(ids[1], 1 << 20, "cuda:1", NULL);
  tensor = (struct tracegraph_tensor){"slice", "float32", "cuda:1", NULL, shape, 1, ids[1], ids[1], 8, 1 << 20, 0, 1};
  tracegraph_record_tensor(&tensor);
  tracegraph_record_operation("scale", ids, 1, ids + 1, 1, 700);
  tracegraph_record_statistics(ids[1], -1.5, 2, 0.25, 1, 0);
  tracegraph_record_operation("sum", ids + 1, 1, ids + 2, 1, -1);
  nvtxRangePop();

  tracegraph_record_free(ids[1], 1 << 20, "cuda:1");
  tracegraph_record_free(ids[2], 100, "cuda:1");
  tracegraph_record_alloc(arena + 10 + number, 4096, "cuda:1", "cache");
  tracegraph_record_gradient("fine", norms);
  tracegraph_record_gradient("flat", norms + 1);
  tracegraph_record_gradient("wild", norms + 2);
  tracegraph_record_gradient("lost", NULL);
}

int main(int argc, char** argv) {
  int captured = 0;
  setlocale(LC_ALL, "");
  tracegraph_tag("revision", argv[argc - 1]);
  for (int number = 1; number <= 8; ++number) {
    if (argc > 2) tracegraph_update();
    nvtxRangePushA(argc > 2 ? "body" : "step");
    captured += tracegraph_capturing();
    Update(number);
    nvtxRangePop();
  }
  tracegraph_tag("ended", "yes");
  printf("%d\n", captured);
  return 0;
}
