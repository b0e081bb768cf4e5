// The few operations that the demo's network needs, on the CPU or on a GPU.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace demo {

// A view of a matrix in the backend's memory.
struct Matrix {
  float* data;
  int rows;
  int columns;
  int row_stride;
  int column_stride;

  Matrix Transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  int size() const { return rows * columns; }
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string Name() const = 0;
  virtual Matrix Allocate(int rows, int columns) = 0;
  virtual void Upload(const std::vector<float>& from, Matrix to) = 0;
  virtual std::vector<float> Download(Matrix from) = 0;

  virtual void Multiply(Matrix a, Matrix b, Matrix product) = 0;
  // Zeroes `values` wherever `gate` is not positive. With the two the same, this is ReLU.
  virtual void Gate(Matrix gate, Matrix values) = 0;
  virtual void AddScaled(float scale, Matrix from, Matrix to) = 0;
};

std::unique_ptr<Backend> MakeCpuBackend();
std::unique_ptr<Backend> MakeCudaBackend();  // Null if there is no GPU.

}  // namespace demo
