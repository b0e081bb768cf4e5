#include <gtest/gtest.h>

#include "schema/api_names.h"
#include "schema/cupti_search.h"
#include "schema/demangle.h"
#include "schema/enum_names.h"
#include "schema/kernel_names.h"
#include "schema/range_names.h"
#include "schema/text.h"

namespace tracegraph::schema {
namespace {

enum class Three : uint8_t { kOne, kTwo, kFloat64 };

TEST(EnumNames, AListOfAnotherLengthWouldNotCompile) {
  EXPECT_FALSE((kHasSoManyValues<Three, 2>));
  EXPECT_TRUE((kHasSoManyValues<Three, 3>));
  EXPECT_FALSE((kHasSoManyValues<Three, 4>));
}

TEST(RangeNames, ConventionalNamesIgnoreCaseSeparatorsCountersAndPrefixes) {
  for (const char* text : {"ProfilerStep#12", "step", "Train Step 3", "training-step", "model/update-2", "ITER[4]",
                           "Batch 7/100", "iteration_10", "step 3, op_id = 9"}) {
    EXPECT_TRUE(ConventionalName(text)) << text;
  }
  for (const char* text :
       {"optimizer_step", "Optimizer.step#SGD.step", "step/forward", "steps", "batch_norm", "7", ""}) {
    EXPECT_FALSE(ConventionalName(text)) << text;
  }
}

TEST(ApiNames, PinningMappingAndAContextsWaitHaveRoles) {
  for (const char* name : {"cudaHostRegister_v4000", "cuMemHostRegister_v2", "cuMemMap", "cuMemSetAccess"})
    EXPECT_EQ(RoleOfApi(name), ApiRole::kAllocate) << name;
  for (const char* name : {"cudaHostUnregister_v4000", "cuMemUnmap"})
    EXPECT_EQ(RoleOfApi(name), ApiRole::kFree) << name;
  EXPECT_EQ(RoleOfApi("cuCtxWaitEvent"), ApiRole::kStreamWaitEvent);
}

TEST(CuptiSearch, GoesByTheProcesssCudaAndThenByTheDriver) {
  EXPECT_EQ(CuptiCandidates({.driver_version = "580.65.06"}).front(), "libcupti.so.13");
  EXPECT_EQ(CuptiCandidates({.driver_version = "550.54.15"}).front(), "libcupti.so.12");
  EXPECT_EQ(CuptiCandidates({.loaded = {"/x/libcudart.so.12"}, .driver_version = "580.65.06"}).front(),
            "/x/./libcupti.so.12");
}

TEST(RangeNames, OperatorSuffixesAreReadFromTheRight) {
  const OperatorText parts =
      SplitOperatorText("a, b = c, seq = 7, op_id = 9, sizes = [[8, 2], []], input_op_ids = [(1,0), (0,-1)]");
  EXPECT_EQ(parts.name, "a, b = c");
  EXPECT_EQ(parts.seq, "7");
  EXPECT_EQ(parts.op_id, "9");
  EXPECT_EQ(parts.sizes, "[[8, 2], []]");
  EXPECT_EQ(parts.input_op_ids, "[(1,0), (0,-1)]");
  EXPECT_EQ(SplitOperatorText("x, seq = later").name, "x, seq = later");
}

TEST(RangeNames, ASelectionNamesWholeRanges) {
  EXPECT_TRUE(RangeMatches("forward", "", "forward 3, seq = 1"));
  EXPECT_TRUE(RangeMatches("NCCL:ncclAllReduce", "NCCL", "ncclAllReduce"));
  EXPECT_TRUE(RangeMatches("layer_3", "", "layer_3"));
  EXPECT_FALSE(RangeMatches("layer_3", "", "layer_31"));
  EXPECT_FALSE(RangeMatches("forward", "", "forward_pass"));
}

TEST(ApiNames, RolesComeFromAnyVendorsSpelling) {
  EXPECT_EQ(BaseApiName("cudaGetDeviceProperties_v2_v12000"), "cudaGetDeviceProperties");
  EXPECT_EQ(RoleOfApi("cuLaunchKernelEx_ptsz"), ApiRole::kKernelLaunch);
  EXPECT_EQ(RoleOfApi("hipGraphLaunch"), ApiRole::kGraphLaunch);
  EXPECT_EQ(RoleOfApi("cuMemcpyHtoDAsync_v2"), ApiRole::kCopy);
  EXPECT_EQ(RoleOfApi("cudaMemcpy_v3020"), ApiRole::kBlockingCopy);
  EXPECT_EQ(RoleOfApi("cudaMallocAsync"), ApiRole::kOther);
  EXPECT_EQ(RoleOfApi("cudaLaunchHostFunc"), ApiRole::kOther);
}

TEST(KernelNames, ShortNamesDropTypesScopesAndArguments) {
  EXPECT_EQ(ShortKernelName("void at::native::(anonymous namespace)::softmax<float, 4>(float*, int)"), "softmax");
  EXPECT_EQ(ShortKernelName("void cutlass::Kernel2<cutlass_80_sgemm_nt>(T1::Params)"), "cutlass_80_sgemm_nt");
  EXPECT_EQ(ShortKernelName("std::enable_if<!(false), void>::type internal::gemvx::kernel<int, float>(P)"),
            "gemvx::kernel");
  EXPECT_EQ(ShortKernelName("std::enable_if<(((8)>(0)))&&vllm::C<T>::exists, void>::type vllm::add_norm<T, 8>(T*)"),
            "add_norm");
  EXPECT_EQ(ShortKernelName("std::enable_if_t<(N > 4), void> fill<8>(int*)"), "fill");
  EXPECT_EQ(ShortKernelName("void cutlass::device_kernel<vllm::enable_sm90_or_later<lib::fp8::GemmKernel<2> > >(P)"),
            "fp8::GemmKernel");
  EXPECT_EQ(ShortKernelName("void ck_tile::kentry<1, layers::Norm<float> >(Args)"), "Norm");
  EXPECT_EQ(ShortKernelName("ampere_sgemm_128x64_nn"), "ampere_sgemm_128x64_nn");
  EXPECT_EQ(KernelFunctor("void elementwise_kernel<4, BinaryFunctor<float, MulFunctor<float>>>(int)"), "MulFunctor");
  EXPECT_EQ(KernelFunctor("gemm_kernel<float>(int)"), "");
  EXPECT_TRUE(IsCommunicationKernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL(Args)"));
  EXPECT_FALSE(IsCommunicationKernel("reduce_kernel<nccl::Op>"));
  for (const char* name :
       {"void symm::two_shot_all_reduce_kernel<float>(P)", "hcom_allGather__12", "collective-permute-done.3",
        "void mori::ep::dispatch<8>(int*)", "std::enable_if<true, void>::type ops::reduce_scatter<4>(P)"})
    EXPECT_TRUE(IsCommunicationKernel(name)) << name;
  for (const char* name :
       {"triton_poi_fused_add_all_reduce_0", "block_all_reduce_sum_f32<256>(float*)", "vectorized_gather_kernel"})
    EXPECT_FALSE(IsCommunicationKernel(name)) << name;
  EXPECT_EQ(Demangle("_Z4normIDF16bDF16_EvPT_PT0_"), "void norm<__bf16, _Float16>(__bf16*, _Float16*)");
}

TEST(Text, StaysText) {
  std::string json;
  AppendJsonString(json, "a\"\\\n\xC3\xA9\xED\xA0\x80");
  EXPECT_EQ(json, "\"a\\\"\\\\\\u000a\xC3\xA9\xEF\xBF\xBD\xEF\xBF\xBD\xEF\xBF\xBD\"");
  EXPECT_EQ(Printable("\x1b[2J\xC2\x9B"), "\\x1b[2J\\xc2\\x9b");
  EXPECT_EQ(ShellQuote("l'\xe9t\xe9\\"), R"($'l\'\xe9t\xe9\\')");
  EXPECT_EQ(ShellQuote("it's"), "'it'\\''s'");
  EXPECT_EQ(Demangle("f"), "f");
  EXPECT_EQ(Demangle("_Z3addPfi"), "add(float*, int)");
}

}  // namespace
TEST(KernelNames, AWordThatOnlyEndsLikeACollectiveIsNone) {
  for (const char* name : {"small_reduce_kernel", "SmallReduce", "recall_gather_topk", "matmul_shmem"})
    EXPECT_FALSE(IsCommunicationKernel(name)) << name;
  for (const char* name :
       {"oneShotAllReduceKernel", "two_shot_all_reduce_", "pplx::dispatchKernel", "nvshmemi_barrier"})
    EXPECT_TRUE(IsCommunicationKernel(name)) << name;
}

TEST(KernelNames, OfSimulationCodesStayApart) {
  EXPECT_EQ(ShortKernelName("void fluid::update(float*)"), "fluid::update");
  EXPECT_EQ(ShortKernelName("void amrex::launch_global<256, Castro::hydro()::{lambda()#1}>(int)"), "hydro");
  EXPECT_EQ(KernelFunctor("void cub::detail::for_each::static_kernel<cub::policy, long, Heat>(long, Heat)"), "Heat");
  EXPECT_EQ(Demangle("_Z19multiply_decimal128Pf [clone .kd]"), "multiply_decimal128(float*)");
}

}  // namespace tracegraph::schema
