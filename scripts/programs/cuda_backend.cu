#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

#include "scripts/programs/backend.h"

namespace demo {
namespace {

constexpr int kThreads = 256;

void Check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(result));
  std::exit(1);
}

int Blocks(Matrix matrix) { return (matrix.size() + kThreads - 1) / kThreads; }

__device__ int Element() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }

__global__ void multiply(Matrix a, Matrix b, Matrix product) {
  const int row = Element() / product.columns;
  const int column = Element() % product.columns;
  if (row >= product.rows) return;
  float sum = 0;
  for (int k = 0; k < a.columns; ++k) {
    sum += a.data[row * a.row_stride + k * a.column_stride] * b.data[k * b.row_stride + column * b.column_stride];
  }
  product.data[Element()] = sum;
}

__global__ void gate_elementwise(const float* gate, float* values, int size) {
  if (Element() < size && gate[Element()] <= 0) values[Element()] = 0;
}

__global__ void add_scaled_elementwise(float scale, const float* from, float* to, int size) {
  if (Element() < size) to[Element()] += scale * from[Element()];
}

class CudaBackend final : public Backend {
 public:
  std::string Name() const override {
    cudaDeviceProp properties{};
    Check(cudaGetDeviceProperties(&properties, 0));
    return properties.name;
  }

  Matrix Allocate(int rows, int columns) override {
    Matrix matrix{nullptr, rows, columns, columns, 1};
    Check(cudaMalloc(&matrix.data, sizeof(float) * matrix.size()));
    return matrix;
  }

  void Upload(const std::vector<float>& from, Matrix to) override {
    Check(cudaMemcpy(to.data, from.data(), sizeof(float) * from.size(), cudaMemcpyHostToDevice));
  }

  std::vector<float> Download(Matrix from) override {
    std::vector<float> values(from.size());
    Check(cudaMemcpy(values.data(), from.data, sizeof(float) * values.size(), cudaMemcpyDeviceToHost));
    return values;
  }

  void Multiply(Matrix a, Matrix b, Matrix product) override {
    multiply<<<Blocks(product), kThreads>>>(a, b, product);
    Check(cudaGetLastError());
  }

  void Gate(Matrix gate, Matrix values) override {
    gate_elementwise<<<Blocks(values), kThreads>>>(gate.data, values.data, values.size());
    Check(cudaGetLastError());
  }

  void AddScaled(float scale, Matrix from, Matrix to) override {
    add_scaled_elementwise<<<Blocks(to), kThreads>>>(scale, from.data, to.data, to.size());
    Check(cudaGetLastError());
  }
};

}  // namespace

std::unique_ptr<Backend> MakeCudaBackend() {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) return nullptr;
  return std::make_unique<CudaBackend>();
}

}  // namespace demo
