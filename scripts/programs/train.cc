// The demo: trains a two-layer network to imitate a fixed random linear map. Its ranges are plain NVTX, and its
// probes tell tracegraph of its tensors and gradients.
//
//   tracegraph-demo [STEPS]
#include <tracegraph/probe.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <nvtx3/nvtx3.hpp>
#include <random>
#include <string_view>

#include "scripts/programs/backend.h"

namespace demo {
namespace {

constexpr int kBatch = 128;
constexpr int kInputs = 64;
constexpr int kHidden = 256;
constexpr int kOutputs = 8;
constexpr float kLearningRate = 0.05F;

using Range = nvtx3::scoped_range;

const char* device_name = "cpu";

void Describe(const char* name, Matrix matrix, const char* category) {
  const std::array<int64_t, 2> shape = {matrix.rows, matrix.columns};
  const auto bytes = static_cast<int64_t>(matrix.size() * sizeof(float));
  const tracegraph_tensor tensor{name,
                                 "float32",
                                 device_name,
                                 category,
                                 shape.data(),
                                 2,
                                 matrix.data,
                                 matrix.data,
                                 bytes,
                                 bytes,
                                 static_cast<int>(std::string_view(category) == "parameter")};
  tracegraph_record_tensor(&tensor);
  tracegraph_record_existing(matrix.data, bytes, device_name, category);
  if (tensor.requires_grad != 0) tracegraph_record_parameter(&tensor);
}

void Record(const char* operation, Matrix first, Matrix second, Matrix output) {
  const std::array<const void*, 2> inputs = {first.data, second.data};
  const void* result = output.data;
  tracegraph_record_operation(operation, inputs.data(), 2, &result, 1, -1);
}

class Trainer {
 public:
  explicit Trainer(Backend& backend) : backend_(backend) {
    backend_.Upload(Noise(w1_.size(), 1 / std::sqrt(float{kInputs})), w1_);
    backend_.Upload(Noise(w2_.size(), 1 / std::sqrt(float{kHidden})), w2_);
  }

  float Step() {
    const Range step("step");
    if (tracegraph_capturing() != 0) DescribeTensors();
    LoadBatch();
    Forward();
    const float loss = Loss();
    Backward();
    if (tracegraph_capturing() != 0) RecordGradients();
    const Range optimizer("optimizer");
    AddScaled(-kLearningRate / kBatch, w1_gradient_, w1_);
    AddScaled(-kLearningRate / kBatch, w2_gradient_, w2_);
    return loss;
  }

 private:
  void DescribeTensors() {
    Describe("inputs", x_, "input");
    Describe("targets", target_, "input");
    Describe("hidden", hidden_, "activation");
    Describe("error", error_, "activation");
    Describe("hidden_layer.weight", w1_, "parameter");
    Describe("output_layer.weight", w2_, "parameter");
    Describe("hidden.grad", hidden_gradient_, "gradient");
    Describe("hidden_layer.weight.grad", w1_gradient_, "gradient");
    Describe("output_layer.weight.grad", w2_gradient_, "gradient");
  }

  // It reads them back from the device, so it is done only in the captured step.
  void RecordGradients() {
    const Range range("gradient_norms");
    for (const auto& [key, gradient] :
         {std::pair("hidden_layer.weight", w1_gradient_), {"output_layer.weight", w2_gradient_}}) {
      double sum = 0;
      for (const double value : backend_.Download(gradient)) sum += value * value;
      const double norm = std::sqrt(sum);
      tracegraph_record_gradient(key, &norm);
    }
  }

  void Multiply(Matrix a, Matrix b, Matrix product) {
    backend_.Multiply(a, b, product);
    Record("multiply", a, b, product);
  }

  void Gate(Matrix gate, Matrix values) {
    backend_.Gate(gate, values);
    Record("gate", gate, values, values);
  }

  void AddScaled(float scale, Matrix from, Matrix to) {
    backend_.AddScaled(scale, from, to);
    Record("add_scaled", from, to, to);
  }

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
      Multiply(x_, w1_, hidden_);
      Gate(hidden_, hidden_);
    }
    const Range layer("output_layer");
    Multiply(hidden_, w2_, error_);
  }

  float Loss() {
    const Range range("loss");
    AddScaled(-1, target_, error_);
    float sum = 0;
    for (const float error : backend_.Download(error_)) sum += error * error;
    return sum / static_cast<float>(error_.size());
  }

  void Backward() {
    const Range range("backward");
    {
      const Range layer("output_layer");
      Multiply(hidden_.Transposed(), error_, w2_gradient_);
      Multiply(error_, w2_.Transposed(), hidden_gradient_);
    }
    const Range layer("hidden_layer");
    Gate(hidden_, hidden_gradient_);
    Multiply(x_.Transposed(), hidden_gradient_, w1_gradient_);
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
  if (std::unique_ptr<Backend> gpu = MakeCudaBackend()) {
    device_name = "cuda:0";
    return gpu;
  }
#endif
  return MakeCpuBackend();
}

}  // namespace
}  // namespace demo

int main(int argc, char** argv) {
  const long steps = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 60;
  const std::unique_ptr<demo::Backend> backend = demo::BestBackend();
  std::printf("training on %s\n", backend->Name().c_str());
  tracegraph_tag("phase", "train");
  demo::Trainer trainer(*backend);
  for (long step = 1; step <= steps; ++step) {
    const float loss = trainer.Step();
    if (step == 1 || step == steps) std::printf("step %ld: loss %.4f\n", step, loss);
  }
}
