// Rushlight's kernels as ExecuTorch's. It is shipped as source, since it must be compiled as your ExecuTorch was.

#include <executorch/runtime/core/device_allocator.h>
#include <executorch/runtime/core/event_tracer_hooks.h>
#include <executorch/runtime/kernel/kernel_includes.h>
#include <executorch/runtime/kernel/operator_registry.h>
#include <executorch/runtime/kernel/thread_parallel_interface.h>
#include <executorch/runtime/platform/runtime.h>
#include <rushlight.h>
#include <rushlight_executorch.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <limits>
#include <utility>

namespace {

using executorch::aten::SizesType;
using executorch::aten::Tensor;
using executorch::runtime::Error;
using executorch::runtime::EValue;
using executorch::runtime::Kernel;
using executorch::runtime::KernelRuntimeContext;
using executorch::runtime::OpFunction;
using executorch::runtime::Span;
using executorch::runtime::Tag;

struct Operator {
    const char* name;
    // What ExecuTorch's own kernels call their events in an ETDump.
    const char* event;
    size_t param_count;
    uint64_t written;
    bool uses_scratch;

    bool writes(size_t param) const { return (written >> param & 1) != 0; }
};

constexpr Operator kOperators[] = {
#include "operators.inc"
};

constexpr size_t most_params() {
    size_t most = 0;
    for (const Operator& op : kOperators) most = std::max(most, op.param_count);
    return most;
}

Error error_of(rushlight_status status) {
    switch (status) {
        case RUSHLIGHT_OK: return Error::Ok;
        case RUSHLIGHT_ERROR_INVALID_ARGUMENT:
        case RUSHLIGHT_ERROR_DIM_ORDER:
        case RUSHLIGHT_ERROR_CAPACITY: return Error::InvalidArgument;
        case RUSHLIGHT_ERROR_OPERATOR_MISSING: return Error::OperatorMissing;
        case RUSHLIGHT_ERROR_MEMORY: return Error::MemoryAllocationFailed;
        default: return Error::Internal;
    }
}

// ExecuTorch's own threads, where it has any.
rushlight_parallel threads() {
    const auto run = [](void*, size_t workers, rushlight_work work, void* job) {
        const auto share = [&](int64_t, int64_t) { work(job); };
        if (!executorch::extension::parallel_for(0, static_cast<int64_t>(workers), 1, share)) work(job);
    };
    return {sizeof(rushlight_parallel), static_cast<size_t>(executorch::extension::get_thread_count()), run, nullptr};
}

// ExecuTorch gives kernels no random state, so each call draws from a sequence of its own.
uint64_t next_seed() {
    static std::atomic<size_t> calls{0};
    return calls.fetch_add(1, std::memory_order_relaxed);
}

// An argument's tensor as both libraries see it.
struct Operand {
    rushlight_tensor ours;
    executorch::aten::TensorImpl* theirs;
    bool is_written;

    void describe() {
        ours = {};
        ours.struct_size = sizeof ours;
        ours.data = theirs->mutable_data();
        ours.capacity = theirs->nbytes();
        ours.dtype = static_cast<rushlight_dtype>(theirs->scalar_type());
        ours.device = theirs->device().is_cpu() ? RUSHLIGHT_DEVICE_CPU : RUSHLIGHT_DEVICE_CUDA;
        ours.flags = is_written && is_dynamic() ? RUSHLIGHT_TENSOR_BOUNDED : 0;
        // Rushlight refuses a rank past its limit, and reads no further.
        ours.rank = static_cast<uint32_t>(theirs->dim());
        const size_t rank = std::min<size_t>(ours.rank, RUSHLIGHT_MAX_RANK);
        std::copy_n(theirs->sizes().data(), rank, ours.shape);
        if (theirs->dim_order().data() != nullptr) std::copy_n(theirs->dim_order().data(), rank, ours.dim_order);
    }

    bool is_dynamic() const { return theirs->shape_dynamism() != executorch::aten::TensorShapeDynamism::STATIC; }

    // Gives ExecuTorch's tensor the shape of ours.
    Error resize() {
        SizesType sizes[RUSHLIGHT_MAX_RANK];
        for (size_t dim = 0; dim < ours.rank; ++dim) {
            ET_CHECK_OR_RETURN_ERROR(ours.shape[dim] <= size_t{std::numeric_limits<SizesType>::max()}, InvalidArgument,
                                     "An output's size of %zu is past ExecuTorch's limit", ours.shape[dim]);
            sizes[dim] = static_cast<SizesType>(ours.shape[dim]);
        }
        const Error error = executorch::runtime::resize_tensor(Tensor(theirs), {sizes, ours.rank});
        describe();
        return error == Error::Ok ? Error::Ok : Error::InvalidArgument;
    }
};

class Call {
public:
    Call(const Operator& op, const rushlight_operator* kernel, KernelRuntimeContext& runtime)
        : op_(op), kernel_(kernel), runtime_(runtime) {
        error_ = {sizeof error_, message_, sizeof message_, 0};
        context_.struct_size = sizeof context_;
        context_.flags = RUSHLIGHT_CONTEXT_ANY_DIM_ORDER;
        context_.seed = next_seed();
        context_.parallel = &threads_;
    }

    Error run(Span<EValue*> stack) {
        ET_CHECK_OR_RETURN_ERROR(stack.size() >= op_.param_count, InvalidProgram, "%s: takes %zu arguments, not %zu",
                                 op_.name, op_.param_count, stack.size());
        for (size_t param = 0; param < op_.param_count; ++param) {
            ET_CHECK_OK_OR_RETURN_ERROR(describe(*stack[param], op_.writes(param), args_[param]));
        }
        // Most calls need no scratch, and fit in their outputs as those are.
        if (op_.uses_scratch) ET_CHECK_OK_OR_RETURN_ERROR(prepare());
        rushlight_status status = call();
        if (status == RUSHLIGHT_ERROR_CAPACITY) {
            const size_t needed = error_.needed;
            ET_CHECK_OK_OR_RETURN_ERROR(prepare());
            if (!depends_on_data_ || grow(needed)) status = call();
        }
        ET_CHECK_OK_OR_RETURN_ERROR(reported(status));
        const auto settle = [](Operand& out) { return out.is_dynamic() ? out.resize() : Error::Ok; };
        ET_CHECK_OK_OR_RETURN_ERROR(for_each_output(settle));

        // The stack ends with the value returned. For an operator that works in place, that is not its first argument.
        EValue* returned = stack[stack.size() - 1];
        if (op_.written == 1 && returned != stack[0] && stack.size() > op_.param_count) *returned = *stack[0];
        return Error::Ok;
    }

private:
    // The tensors of one argument.
    struct Group {
        Operand* operands;
        size_t count;
    };

    Error describe(EValue& given, bool is_written, rushlight_value& value) {
        value = {};
        const auto list = [&](rushlight_value_kind kind, const auto& items, auto& member) {
            ET_CHECK_OK_OR_RETURN_ERROR(items.error());
            value.kind = kind;
            value.count = items->size();
            member = reinterpret_cast<std::remove_reference_t<decltype(member)>>(items->data());
            return Error::Ok;
        };
        switch (given.tag) {
            case Tag::None: return Error::Ok;
            case Tag::Bool: value = {RUSHLIGHT_VALUE_BOOL, {given.toBool()}, 0}; return Error::Ok;
            case Tag::Int: value = {RUSHLIGHT_VALUE_INT, {given.toInt()}, 0}; return Error::Ok;
            case Tag::Double:
                value.kind = RUSHLIGHT_VALUE_FLOAT;
                value.as.real = given.toDouble();
                return Error::Ok;
            case Tag::String: return list(RUSHLIGHT_VALUE_STRING, given.tryToString(), value.as.text);
            case Tag::ListBool: return list(RUSHLIGHT_VALUE_BOOLS, given.tryToBoolList(), value.as.bools);
            case Tag::ListInt: return list(RUSHLIGHT_VALUE_INTS, given.tryToIntList(), value.as.integers);
            case Tag::ListDouble: return list(RUSHLIGHT_VALUE_FLOATS, given.tryToDoubleList(), value.as.reals);
            case Tag::Tensor: return describe_tensor(given.toTensor(), is_written, value);
            case Tag::ListTensor: return describe_list(given.tryToTensorList(), is_written, value);
            case Tag::ListOptionalTensor: return describe_list(given.tryToListOptionalTensor(), is_written, value);
            default: return Error::InvalidType;
        }
    }

    Error describe_tensor(const Tensor& tensor, bool is_written, rushlight_value& value) {
        Operand* operand = operand_count_ < operands_.size() ? &operands_[operand_count_++] : allocate<Operand>(1);
        if (operand == nullptr) return Error::MemoryAllocationFailed;
        value.kind = RUSHLIGHT_VALUE_TENSOR;
        value.as.tensor = adopt(*operand, tensor, is_written);
        if (is_written) outputs_[output_count_++] = {operand, 1};
        return Error::Ok;
    }

    template <typename List>
    Error describe_list(const List& list, bool is_written, rushlight_value& value) {
        ET_CHECK_OK_OR_RETURN_ERROR(list.error());
        const size_t count = list->size();
        const bool fits = count <= operands_.size() - operand_count_;
        Operand* operands = fits ? operands_.data() + operand_count_ : allocate<Operand>(count);
        rushlight_tensor** pointers = fits ? pointers_.data() + operand_count_ : allocate<rushlight_tensor*>(count);
        if (operands == nullptr || pointers == nullptr) return Error::MemoryAllocationFailed;
        operand_count_ += fits ? count : 0;
        for (size_t index = 0; index < count; ++index) {
            const std::optional<Tensor> tensor = (*list)[index];
            if (!tensor && is_written) return Error::InvalidType;
            pointers[index] = tensor ? adopt(operands[index], *tensor, is_written) : nullptr;
        }
        value.kind = RUSHLIGHT_VALUE_TENSORS;
        value.as.tensors = pointers;
        value.count = count;
        if (is_written) outputs_[output_count_++] = {operands, count};
        return Error::Ok;
    }

    static rushlight_tensor* adopt(Operand& operand, const Tensor& tensor, bool is_written) {
        operand.theirs = tensor.unsafeGetTensorImpl();
        operand.is_written = is_written;
        operand.describe();
        return &operand.ours;
    }

    // Resizes the outputs whose shapes follow from the arguments, and takes the scratch.
    Error prepare() {
        rushlight_requirements needs{};
        needs.struct_size = sizeof needs;
        const auto ask = [&] {
            return rushlight_operator_requirements(kernel_, &context_, args_, op_.param_count, &needs, &error_);
        };
        rushlight_status status = ask();
        if (status == RUSHLIGHT_ERROR_MEMORY && reserve(error_.needed)) status = ask();
        ET_CHECK_OK_OR_RETURN_ERROR(reported(status));

        depends_on_data_ = (needs.flags & RUSHLIGHT_REQUIREMENTS_DEPEND_ON_DATA) != 0;
        ET_CHECK_OK_OR_RETURN_ERROR(for_each_output([&](Operand& out) {
            if (!depends_on_data_ && out.is_dynamic()) return out.resize();
            out.describe();
            return Error::Ok;
        }));
        // Without the minimum, the call says so itself.
        if (!reserve(needs.preferred_scratch)) reserve(needs.minimum_scratch);
        return Error::Ok;
    }

    // Long lists and copies in another dim order take scratch too, which the errors ask for.
    rushlight_status call() {
        for (;;) {
            const auto status = rushlight_operator_call(kernel_, &context_, args_, op_.param_count, &error_);
            const bool wants_more = status == RUSHLIGHT_ERROR_MEMORY && error_.needed > context_.scratch_bytes;
            if (!wants_more || !reserve(error_.needed)) return status;
        }
    }

    // A tensor keeps its last result's shape, and hides its capacity. Resizing it is the way to learn that it has room.
    bool grow(size_t elements) {
        return Error::Ok == for_each_output([&](Operand& out) {
                   if (!out.is_dynamic() || out.ours.rank == 0) return Error::InvalidArgument;
                   std::fill_n(out.ours.shape, out.ours.rank, 1);
                   out.ours.shape[0] = elements;
                   return out.resize();
               });
    }

    bool reserve(size_t bytes) {
        if (bytes <= context_.scratch_bytes) return true;
        // Kernels are faster when their scratch starts on a cache line, but need no alignment.
        void* scratch = allocate<unsigned char>(bytes, 64);
        if (scratch == nullptr) return false;
        context_.scratch = scratch;
        context_.scratch_bytes = bytes;
        return true;
    }

    template <typename T>
    T* allocate(size_t count, size_t alignment = alignof(T)) {
        const auto memory = runtime_.allocate_temp(count * sizeof(T), alignment);
        return memory.ok() ? static_cast<T*>(*memory) : nullptr;
    }

    template <typename Action>
    Error for_each_output(const Action& action) {
        for (size_t group = 0; group < output_count_; ++group) {
            for (size_t index = 0; index < outputs_[group].count; ++index) {
                ET_CHECK_OK_OR_RETURN_ERROR(action(outputs_[group].operands[index]));
            }
        }
        return Error::Ok;
    }

    Error reported(rushlight_status status) const {
        if (status != RUSHLIGHT_OK) ET_LOG(Error, "%s", message_);
        return error_of(status);
    }

    const Operator& op_;
    const rushlight_operator* kernel_;
    KernelRuntimeContext& runtime_;
    const rushlight_parallel threads_ = threads();
    rushlight_context context_{};
    rushlight_error error_;
    char message_[256];
    rushlight_value args_[most_params()];
    // Only a long list of tensors needs the temp allocator for these.
    std::array<Operand, 10> operands_;
    std::array<rushlight_tensor*, 10> pointers_;
    size_t operand_count_ = 0;
    Group outputs_[most_params()];
    size_t output_count_ = 0;
    bool depends_on_data_ = false;
};

// The copies round a delegate that runs on a device. Only that delegate's allocator can reach its memory.
Error copy_between_devices(const Tensor& from, const Tensor& to) {
    const bool uploads = from.unsafeGetTensorImpl()->device().is_cpu();
    const auto device = (uploads ? to : from).unsafeGetTensorImpl()->device();
    auto* allocator = executorch::runtime::get_device_allocator(device.type());
    ET_CHECK_OR_RETURN_ERROR(allocator != nullptr, NotFound, "No allocator is registered for the tensor's device");
    ET_CHECK_OR_RETURN_ERROR(from.scalar_type() == to.scalar_type() && from.dim_order().equals(to.dim_order()),
                             InvalidArgument, "A copy between devices can't change the dtype or the dim order");
    ET_CHECK_OK_OR_RETURN_ERROR(executorch::runtime::resize_tensor(to, from.sizes()));
    if (from.nbytes() == 0) return Error::Ok;
    void* target = to.mutable_data_ptr();
    return uploads ? allocator->copy_host_to_device(target, from.const_data_ptr(), from.nbytes(), device.index())
                   : allocator->copy_device_to_host(target, from.const_data_ptr(), from.nbytes(), device.index());
}

bool crosses_devices(const Operator& op, Span<EValue*> stack) {
    const auto is_on_host = [&](size_t at) { return stack[at]->toTensor().unsafeGetTensorImpl()->device().is_cpu(); };
    return std::strncmp(op.name, "et_copy::", std::strlen("et_copy::")) == 0 && stack.size() >= 2 &&
           stack[0]->isTensor() && stack[1]->isTensor() && is_on_host(0) != is_on_host(1);
}

const rushlight_operator* kernels[std::size(kOperators)];

ET_NOINLINE void dispatch(size_t index, KernelRuntimeContext& runtime, Span<EValue*> stack) {
    namespace tracing = executorch::runtime::internal;
    const Operator& op = kOperators[index];
    const tracing::EventTracerProfileOpScope event(runtime.internal_event_tracer(), op.event);
    const Error error = crosses_devices(op, stack) ? copy_between_devices(stack[0]->toTensor(), stack[1]->toTensor())
                                                   : Call(op, kernels[index], runtime).run(stack);
    if (error != Error::Ok) return runtime.fail(error);
    for (size_t param = 0; param < op.param_count && param < stack.size(); ++param) {
        if (op.writes(param)) tracing::event_tracer_log_evalue(runtime.internal_event_tracer(), *stack[param]);
    }
}

// ExecuTorch calls plain functions, so each operator needs one of its own.
template <size_t... Index>
constexpr std::array<OpFunction, sizeof...(Index)> entry_points(std::index_sequence<Index...>) {
    return {[](KernelRuntimeContext& runtime, Span<EValue*> stack) { dispatch(Index, runtime, stack); }...};
}

// `registry_has_op_function` would log every miss, and overlook a kernel that has a key.
bool is_registered(const char* name) {
    const auto registered = executorch::runtime::get_registered_kernels();
    const auto has_name = [&](const Kernel& kernel) { return std::strcmp(kernel.name_, name) == 0; };
    return std::any_of(registered.begin(), registered.end(), has_name);
}

// ExecuTorch aborts when its registry overflows, and does not export the capacity.
#ifdef MAX_KERNEL_NUM
constexpr size_t kRegistryCapacity = MAX_KERNEL_NUM;
#else
constexpr size_t kRegistryCapacity = 2000;
#endif

// How many more kernels fit. ExecuTorch's prim operators may register themselves after us, so they are left room.
size_t registry_room() {
    constexpr size_t kPrimOperators = 40;
    const size_t kept = is_registered("executorch_prim::et_view.default") ? 0 : kPrimOperators;
    return kRegistryCapacity - std::min(kRegistryCapacity, executorch::runtime::get_registered_kernels().size() + kept);
}

}  // namespace

size_t rushlight_executorch_register(void) {
    static constexpr auto kEntryPoints = entry_points(std::make_index_sequence<std::size(kOperators)>());
    const size_t room = registry_room();
    size_t count = 0, left_out = 0;
    for (size_t index = 0; index < std::size(kOperators); ++index) {
        const char* name = kOperators[index].name;
        // ExecuTorch aborts on a duplicate.
        if (is_registered(name)) continue;
        // The library may have been built with only some operators.
        if (rushlight_operator_find(nullptr, name, RUSHLIGHT_DEVICE_CPU, &kernels[index], nullptr) != RUSHLIGHT_OK) {
            continue;
        }
        if (count == room) {
            ++left_out;
        } else if (executorch::runtime::register_kernel(Kernel(name, kEntryPoints[index])) == Error::Ok) {
            ++count;
        }
    }
    if (left_out > 0) {
        // This may run before anything else has set logging up.
        executorch::runtime::runtime_init();
        ET_LOG(Error, "ExecuTorch's registry has no room for %zu of Rushlight's operators: raise MAX_KERNEL_NUM",
               left_out);
    }
    return count;
}

#ifndef RUSHLIGHT_EXECUTORCH_MANUAL
[[maybe_unused]] static const size_t registered_on_load = rushlight_executorch_register();
#endif
