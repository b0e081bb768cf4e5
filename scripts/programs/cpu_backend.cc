#include <algorithm>
#include <deque>

#include "scripts/programs/backend.h"

namespace demo {
namespace {

float& At(Matrix matrix, ptrdiff_t row, ptrdiff_t column) {
  return matrix.data[(row * matrix.row_stride) + (column * matrix.column_stride)];
}

class CpuBackend final : public Backend {
 public:
  std::string Name() const override { return "the CPU"; }

  Matrix Allocate(int rows, int columns) override {
    return {storage_.emplace_back(static_cast<size_t>(rows) * columns).data(), rows, columns, columns, 1};
  }

  void Upload(const std::vector<float>& from, Matrix to) override { std::ranges::copy(from, to.data); }
  std::vector<float> Download(Matrix from) override { return {from.data, from.data + from.size()}; }

  void Multiply(Matrix a, Matrix b, Matrix product) override {
    for (int row = 0; row < a.rows; ++row) {
      for (int column = 0; column < b.columns; ++column) {
        float sum = 0;
        for (int k = 0; k < a.columns; ++k) sum += At(a, row, k) * At(b, k, column);
        At(product, row, column) = sum;
      }
    }
  }

  void Gate(Matrix gate, Matrix values) override {
    for (int i = 0; i < values.size(); ++i) values.data[i] = gate.data[i] > 0 ? values.data[i] : 0;
  }

  void AddScaled(float scale, Matrix from, Matrix to) override {
    for (int i = 0; i < to.size(); ++i) to.data[i] += scale * from.data[i];
  }

 private:
  std::deque<std::vector<float>> storage_;
};

}  // namespace

std::unique_ptr<Backend> MakeCpuBackend() { return std::make_unique<CpuBackend>(); }

}  // namespace demo
