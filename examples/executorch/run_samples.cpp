// Runs a program on ExecuTorch, and compares its outputs with the expected ones. Nothing here names Rushlight: the
// link line alone decides whose kernels run.
//
//     run_samples MODEL.pte RTOL ATOL TIMED_RUNS SAMPLE_FOLDER...
//
// Each folder has input0.npy, ... and output0.npy, ..., in C order and in the program's dtypes.

#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>
#include <executorch/runtime/core/exec_aten/util/scalar_type_util.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <fstream>
#include <iostream>
#include <iterator>
#include <sstream>
#include <stdexcept>

namespace {

using executorch::aten::ScalarType;
using executorch::aten::SizesType;
using executorch::aten::Tensor;
using executorch::extension::Module;
using executorch::extension::TensorPtr;
using executorch::runtime::EValue;

template <typename T>
T expect(executorch::runtime::Result<T> result, const std::string& step) {
    if (!result.ok()) throw std::runtime_error(step + " failed with error " + std::to_string(int(result.error())));
    return std::move(*result);
}

struct Array {
    std::vector<SizesType> shape;
    std::string bytes;
};

// A version 1 .npy file, whose elements have `width` bytes.
Array read_array(const std::string& path, size_t width) {
    std::ifstream stream(path, std::ios::binary);
    const std::string file(std::istreambuf_iterator<char>(stream), {});
    const size_t open = file.find('(', 10), close = file.find(')', open), end = file.find('\n', close);
    if (end == std::string::npos) throw std::runtime_error(path + " is not a .npy file");
    Array array{{}, file.substr(end + 1)};
    std::istringstream sizes(file.substr(open + 1, close - open - 1));
    for (SizesType size; sizes >> size; sizes.ignore()) {
        array.shape.push_back(size);
        width *= static_cast<size_t>(size);
    }
    if (array.bytes.size() != width) throw std::runtime_error(path + " is not of the program's dtype");
    return array;
}

// Where the element at `index`, counted in C order, lies in the tensor's own dim order.
size_t offset_of(const Tensor& tensor, size_t index) {
    size_t offset = 0;
    for (ssize_t dim = tensor.dim(); dim-- > 0; index /= tensor.size(dim)) {
        offset += index % tensor.size(dim) * tensor.strides()[dim];
    }
    return offset;
}

TensorPtr read_input(const std::string& path, const executorch::runtime::TensorInfo& info) {
    const size_t width = executorch::runtime::elementSize(info.scalar_type());
    const Array array = read_array(path, width);
    if (array.shape.size() != info.sizes().size()) throw std::runtime_error(path + " is not of the program's rank");
    TensorPtr tensor = executorch::extension::make_tensor_ptr(array.shape, std::vector<uint8_t>(array.bytes.size()),
                                                              {info.dim_order().begin(), info.dim_order().end()}, {},
                                                              info.scalar_type());
    for (size_t index = 0; index < size_t(tensor->numel()); ++index) {
        char* element = tensor->mutable_data_ptr<char>() + offset_of(*tensor, index) * width;
        std::memcpy(element, &array.bytes[index * width], width);
    }
    return tensor;
}

template <typename T>
double number_at(const void* data, size_t index) {
    T value;
    std::memcpy(&value, static_cast<const char*>(data) + index * sizeof value, sizeof value);
    return static_cast<double>(value);
}

double number_at(ScalarType dtype, const void* data, size_t index) {
    switch (dtype) {
        case ScalarType::Bool:
        case ScalarType::Byte: return number_at<uint8_t>(data, index);
        case ScalarType::Char: return number_at<int8_t>(data, index);
        case ScalarType::Int: return number_at<int32_t>(data, index);
        case ScalarType::Long: return number_at<int64_t>(data, index);
        case ScalarType::Half: return number_at<executorch::aten::Half>(data, index);
        case ScalarType::Float: return number_at<float>(data, index);
        default: throw std::runtime_error("an output has a dtype that this example does not compare");
    }
}

void compare(const Tensor& got, const std::string& path, double rtol, double atol) {
    const Array want = read_array(path, got.element_size());
    bool is_close = std::equal(want.shape.begin(), want.shape.end(), got.sizes().begin(), got.sizes().end());
    for (size_t index = 0; is_close && index < size_t(got.numel()); ++index) {
        const double value = number_at(got.scalar_type(), got.const_data_ptr(), offset_of(got, index));
        const double wanted = number_at(got.scalar_type(), want.bytes.data(), index);
        is_close = value == wanted || std::abs(value - wanted) <= atol + rtol * std::abs(wanted);
    }
    if (!is_close) throw std::runtime_error("the result differs from " + path);
}

double median_microseconds(Module& module, const std::vector<EValue>& inputs, int runs) {
    std::vector<double> times;
    for (int run = 0; run < runs; ++run) {
        const auto start = std::chrono::steady_clock::now();
        expect(module.forward(inputs), "running");
        times.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
    }
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

void run_sample(Module& module, const std::string& folder, double rtol, double atol, int timed_runs) {
    const auto method = expect(module.method_meta("forward"), "loading");
    std::vector<TensorPtr> tensors;
    std::vector<EValue> inputs;
    for (size_t index = 0; index < method.num_inputs(); ++index) {
        const std::string path = folder + "/input" + std::to_string(index) + ".npy";
        inputs.emplace_back(*tensors.emplace_back(read_input(path, expect(method.input_tensor_meta(index), path))));
    }
    const auto outputs = expect(module.forward(inputs), "running");
    for (size_t index = 0; index < outputs.size(); ++index) {
        const std::string path = folder + "/output" + std::to_string(index) + ".npy";
        compare(expect(outputs[index].tryToTensor(), path), path, rtol, atol);
    }
    std::cout << folder << ": as expected";
    if (timed_runs > 0) std::cout << ", in " << median_microseconds(module, inputs, timed_runs) << " us";
    std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc < 6) throw std::runtime_error("usage: run_samples MODEL.pte RTOL ATOL TIMED_RUNS SAMPLE_FOLDER...");
    Module module(argv[1]);
    for (int sample = 5; sample < argc; ++sample) {
        run_sample(module, argv[sample], std::stod(argv[2]), std::stod(argv[3]), std::stoi(argv[4]));
    }
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
