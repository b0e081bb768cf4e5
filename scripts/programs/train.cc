// The demo: trains a two-layer network to imitate a fixed random linear map. It knows NVTX and nothing of tracegraph.
//
//   tracegraph-demo [STEPS]
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <nvtx3/nvtx3.hpp>
#include <random>

#include "scripts/programs/backend.h"

namespace demo {
namespace {

constexpr int kBatch = 128;
constexpr int kInputs = 64;
constexpr int kHidden = 256;
constexpr int kOutputs = 8;
constexpr float kLearningRate = 0.05F;

using Range = nvtx3::scoped_range;

class Trainer {
 public:
  explicit Trainer(Backend& backend) : backend_(backend) {
    backend_.Upload(Noise(w1_.size(), 1 / std::sqrt(float{kInputs})), w1_);
    backend_.Upload(Noise(w2_.size(), 1 / std::sqrt(float{kHidden})), w2_);
  }

  float Step() {
    const Range step("step");
    LoadBatch();
    Forward();
    const float loss = Loss();
    Backward();
    const Range optimizer("optimizer");
    backend_.AddScaled(-kLearningRate / kBatch, w1_gradient_, w1_);
    backend_.AddScaled(-kLearningRate / kBatch, w2_gradient_, w2_);
    return loss;
  }

 private:
  std::vector<float> Noise(int size, float deviation) {
    std::normal_distribution<float> normal(0, deviation);
    std::vector<float> values(static_cast<size_t>(size));
    for (float& value : values) value = normal(random_);
    return values;
  }

  void LoadBatch() {
    const Range range("load_batch");
    const std::vector<float> inputs = Noise(x_.size(), 1);
    std::vector<float> targets(static_cast<size_t>(target_.size()));
    for (size_t i = 0; i < targets.size(); ++i) {
      for (size_t k = 0; k < kInputs; ++k)
        targets[i] += inputs[(i / kOutputs * kInputs) + k] * truth_[(k * kOutputs) + (i % kOutputs)];
    }
    backend_.Upload(inputs, x_);
    backend_.Upload(targets, target_);
  }

  void Forward() {
    const Range range("forward");
    {
      const Range layer("hidden_layer");
      backend_.Multiply(x_, w1_, hidden_);
      backend_.Gate(hidden_, hidden_);
    }
    const Range layer("output_layer");
    backend_.Multiply(hidden_, w2_, error_);
  }

  float Loss() {
    const Range range("loss");
    backend_.AddScaled(-1, target_, error_);
    float sum = 0;
    for (const float error : backend_.Download(error_)) sum += error * error;
    return sum / static_cast<float>(error_.size());
  }

  void Backward() {
    const Range range("backward");
    {
      const Range layer("output_layer");
      backend_.Multiply(hidden_.Transposed(), error_, w2_gradient_);
      backend_.Multiply(error_, w2_.Transposed(), hidden_gradient_);
    }
    const Range layer("hidden_layer");
    backend_.Gate(hidden_, hidden_gradient_);
    backend_.Multiply(x_.Transposed(), hidden_gradient_, w1_gradient_);
  }

  Backend& backend_;
  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): every run should train alike.
  std::vector<float> truth_ = Noise(kInputs * kOutputs, 1 / std::sqrt(float{kInputs}));
  Matrix x_ = backend_.Allocate(kBatch, kInputs);
  Matrix target_ = backend_.Allocate(kBatch, kOutputs);
  Matrix hidden_ = backend_.Allocate(kBatch, kHidden);
  Matrix hidden_gradient_ = backend_.Allocate(kBatch, kHidden);
  Matrix error_ = backend_.Allocate(kBatch, kOutputs);
  Matrix w1_ = backend_.Allocate(kInputs, kHidden);
  Matrix w1_gradient_ = backend_.Allocate(kInputs, kHidden);
  Matrix w2_ = backend_.Allocate(kHidden, kOutputs);
  Matrix w2_gradient_ = backend_.Allocate(kHidden, kOutputs);
};

std::unique_ptr<Backend> BestBackend() {
#ifdef DEMO_HAS_CUDA
  if (std::unique_ptr<Backend> gpu = MakeCudaBackend()) return gpu;
#endif
  return MakeCpuBackend();
}

}  // namespace
}  // namespace demo

int main(int argc, char** argv) {
  const long steps = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 60;
  const std::unique_ptr<demo::Backend> backend = demo::BestBackend();
  std::printf("training on %s\n", backend->Name().c_str());
  demo::Trainer trainer(*backend);
  for (long step = 1; step <= steps; ++step) {
    const float loss = trainer.Step();
    if (step == 1 || step == steps) std::printf("step %ld: loss %.4f\n", step, loss);
  }
}
