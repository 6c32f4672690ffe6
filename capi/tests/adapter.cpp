// What exported programs do not show of the ExecuTorch adapter. `.ci/link` runs it, with none of ExecuTorch's kernels.

#include <executorch/devtools/etdump/etdump_flatcc.h>
#include <executorch/extension/memory_allocator/malloc_memory_allocator.h>
#include <executorch/extension/tensor/tensor.h>
#include <executorch/runtime/core/device_allocator.h>
#include <executorch/runtime/kernel/kernel_runtime_context.h>
#include <executorch/runtime/kernel/operator_registry.h>
#include <rushlight.h>
#include <rushlight_executorch.h>

#include <cstdio>
#include <cstring>
#include <deque>
#include <string>

using executorch::aten::Tensor;
using executorch::aten::TensorShapeDynamism;
using executorch::extension::make_tensor_ptr;
using executorch::extension::TensorPtr;
using namespace executorch::runtime;

namespace {

Error call(const char* name, std::vector<EValue> args, bool has_temp_allocator = true, EventTracer* tracer = nullptr) {
    executorch::extension::MallocMemoryAllocator allocator;
    KernelRuntimeContext context(tracer, has_temp_allocator ? &allocator : nullptr);
    std::vector<EValue*> stack;
    for (EValue& arg : args) stack.push_back(&arg);
    get_op_function_from_registry(name).get()(context, {stack.data(), stack.size()});
    return context.failure_state();
}

TensorPtr floats(std::vector<int> shape, std::vector<float> data) { return make_tensor_ptr(shape, data); }

template <typename T>
bool holds(const TensorPtr& tensor, std::vector<int> shape, std::vector<T> data) {
    return std::equal(shape.begin(), shape.end(), tensor->sizes().begin(), tensor->sizes().end()) &&
           std::equal(data.begin(), data.end(), tensor->const_data_ptr<T>());
}

void every_operator_is_registered_once() {
    for (size_t index = 0; const rushlight_operator* op = rushlight_operator_at(nullptr, index); ++index) {
        rushlight_operator_info info{};
        info.struct_size = sizeof info;
        ET_CHECK(rushlight_operator_describe(op, &info, nullptr) == RUSHLIGHT_OK);
        const bool is_internal = std::strncmp(info.name, "fused::", std::strlen("fused::")) == 0;
        ET_CHECK(info.device != RUSHLIGHT_DEVICE_CPU || is_internal || registry_has_op_function(info.name));
    }
    ET_CHECK(rushlight_executorch_register() == 0);
}

void an_output_shrinks_and_grows_again_within_its_bound() {
    const TensorPtr out = make_tensor_ptr({3, 1}, std::vector<int64_t>(3));
    ET_CHECK(call("aten::nonzero.out", {*floats({4}, {0, 0, 0, 0}), *out}) == Error::Ok);
    ET_CHECK(holds<int64_t>(out, {0, 1}, {}));
    ET_CHECK(call("aten::nonzero.out", {*floats({4}, {1, 1, 1, 1}), *out}) == Error::InvalidArgument);
    ET_CHECK(call("aten::nonzero.out", {*floats({4}, {1, 0, 1, 1}), *out}) == Error::Ok);
    ET_CHECK(holds<int64_t>(out, {3, 1}, {0, 2, 3}));
}

void a_long_list_takes_the_temp_allocator() {
    constexpr int kCount = 100;
    std::vector<TensorPtr> owners;
    std::vector<EValue> items;
    std::vector<float> expected;
    for (int index = 0; index < kCount; ++index) {
        items.emplace_back(*owners.emplace_back(floats({1}, {expected.emplace_back(index)})));
    }
    std::vector<EValue*> wrapped;
    for (EValue& item : items) wrapped.push_back(&item);
    std::vector<Tensor> unwrapped(kCount, *owners[0]);
    BoxedEvalueList<Tensor> list(wrapped.data(), unwrapped.data(), kCount);
    const TensorPtr out = floats({kCount}, std::vector<float>(kCount));
    ET_CHECK(call("aten::cat.out", {EValue(&list), int64_t{0}, *out}, false) == Error::MemoryAllocationFailed);
    ET_CHECK(call("aten::cat.out", {EValue(&list), int64_t{0}, *out}) == Error::Ok && holds(out, {kCount}, expected));
}

void a_kernel_that_only_prefers_scratch_runs_without_any() {
    const TensorPtr ones = floats({40, 40}, std::vector<float>(1600, 1));
    const TensorPtr out = floats({40, 40}, std::vector<float>(1600));
    ET_CHECK(call("aten::mm.out", {*ones, *ones, *out}, false) == Error::Ok);
    ET_CHECK(holds(out, {40, 40}, std::vector<float>(1600, 40)));
}

void random_numbers_differ_from_call_to_call() {
    EValue size(int64_t{2}), *wrapped = &size;
    int64_t unwrapped;
    BoxedEvalueList<int64_t> shape(&wrapped, &unwrapped, 1);
    const TensorPtr first = floats({2}, {0, 0}), second = floats({2}, {0, 0});
    ET_CHECK(call("aten::rand.out", {EValue(&shape), *first}) == Error::Ok);
    ET_CHECK(call("aten::rand.out", {EValue(&shape), *second}) == Error::Ok);
    ET_CHECK(first->const_data_ptr<float>()[0] != second->const_data_ptr<float>()[0]);
}

void bad_arguments_are_errors() {
    const TensorPtr input = floats({2}, {1, 2});
    const TensorPtr fixed = make_tensor_ptr({3}, std::vector<float>(3), {}, {}, executorch::aten::ScalarType::Float,
                                            TensorShapeDynamism::STATIC);
    ET_CHECK(call("aten::neg.out", {*input}) == Error::InvalidProgram);
    ET_CHECK(call("aten::neg.out", {int64_t{1}, *input}) == Error::InvalidArgument);
    ET_CHECK(call("aten::neg.out", {*input, *input}) == Error::InvalidArgument);
    ET_CHECK(call("aten::neg.out", {*input, *fixed}) == Error::InvalidArgument);
    ET_CHECK(call("aten::neg.out", {*input, *floats({1}, {0})}) == Error::InvalidArgument);
}

void a_call_is_an_event_in_an_etdump() {
    executorch::etdump::ETDumpGen tracer;
    tracer.create_event_block("test");
    ET_CHECK(call("aten::neg.out", {*floats({1}, {1}), *floats({1}, {0})}, true, &tracer) == Error::Ok);
    const auto dump = tracer.get_etdump_data();
    ET_CHECK(std::string(static_cast<char*>(dump.buf), dump.size).find("native_call_neg.out") != std::string::npos);
    std::free(dump.buf);
}

// A device whose memory is the host's.
struct CountingAllocator : DeviceAllocator {
    int uploads = 0, downloads = 0;

    Result<void*> allocate(size_t, etensor::DeviceIndex, size_t) override { return Error::NotSupported; }
    void deallocate(void*, etensor::DeviceIndex) override {}
    etensor::DeviceType device_type() const override { return etensor::DeviceType::CUDA; }

    Error copy_host_to_device(void* to, const void* from, size_t bytes, etensor::DeviceIndex) override {
        ++uploads;
        std::memcpy(to, from, bytes);
        return Error::Ok;
    }

    Error copy_device_to_host(void* to, const void* from, size_t bytes, etensor::DeviceIndex) override {
        ++downloads;
        std::memcpy(to, from, bytes);
        return Error::Ok;
    }
};

void copies_round_a_delegate_go_through_its_allocator() {
    static CountingAllocator allocator;
    register_device_allocator(&allocator);
    float memory[2];
    int32_t sizes[] = {2}, strides[] = {1};
    uint8_t dim_order[] = {0};
    etensor::TensorImpl on_device(executorch::aten::ScalarType::Float, 1, sizes, memory, dim_order, strides,
                                  TensorShapeDynamism::STATIC, etensor::DeviceType::CUDA, 0);
    const TensorPtr back = floats({2}, {0, 0});
    ET_CHECK(call("et_copy::_h2d_copy.out", {*floats({2}, {1, 2}), Tensor(&on_device)}) == Error::Ok);
    ET_CHECK(call("et_copy::_d2h_copy.out", {Tensor(&on_device), *back}) == Error::Ok);
    ET_CHECK(allocator.uploads == 1 && allocator.downloads == 1 && holds<float>(back, {2}, {1, 2}));
}

void a_full_registry_is_no_crash() {
    constexpr size_t kCapacity = 2000, kRoom = 5;
    static std::deque<std::string> names;
    while (get_registered_kernels().size() < kCapacity - kRoom) {
        const char* name = names.emplace_back("filler::" + std::to_string(names.size())).c_str();
        ET_CHECK(register_kernel(Kernel(name, [](KernelRuntimeContext&, Span<EValue*>) {})) == Error::Ok);
    }
    ET_CHECK(rushlight_executorch_register() == kRoom);
}

}  // namespace

// The adapter is compiled with RUSHLIGHT_EXECUTORCH_MANUAL. Nothing leaves a registry, so filling it is a run of its
// own.
int main(int argument_count, char**) {
    if (argument_count > 1) {
        a_full_registry_is_no_crash();
        std::puts("the full registry's test passed");
        return 0;
    }
    ET_CHECK(rushlight_executorch_register() > 0);
    every_operator_is_registered_once();
    an_output_shrinks_and_grows_again_within_its_bound();
    a_long_list_takes_the_temp_allocator();
    a_kernel_that_only_prefers_scratch_runs_without_any();
    random_numbers_differ_from_call_to_call();
    bad_arguments_are_errors();
    a_call_is_an_event_in_an_etdump();
    copies_round_a_delegate_go_through_its_allocator();
    std::puts("the adapter's tests passed");
}
