// Operands of any dtype. A kernel is either built for their element types, or asks for them as it runs.
#pragma once
#include "types/number.cuh"

enum DType : u32 {
    BOOL, U8, I8, I16, I32, I64, F16, BF16, F32, F64, COMPLEX32, COMPLEX64, COMPLEX128, U16,
    INTEGER_CONSTANT, FLOAT_CONSTANT, POSITION, ABSENT,
};

// These stand in for an element type.
struct Any {};       // a tensor or a constant, as its `code` says
struct Constant {};  // one number at every offset
struct Position {};  // the offset itself

// Calls `visit` with an element of a tensor's dtype.
template <class Visit> auto with_element(DType dtype, Visit visit) {
    switch (dtype) {
        case F32: return visit(float{});
        case I64: return visit(i64{});
        case BOOL: return visit(Bool{});
        case U8: return visit(u8{});
        case I8: return visit(i8{});
        case I16: return visit(i16{});
        case U16: return visit(u16{});
        case I32: return visit(i32{});
        case F16: return visit(Half{});
        case BF16: return visit(BFloat{});
        case F64: return visit(double{});
        case COMPLEX32: return visit(Complex<Half>{});
        case COMPLEX64: return visit(Complex<float>{});
        default: return visit(Complex<double>{});
    }
}

struct Data {
    u64 bits;  // an address, a constant, or the first position
    DType code;
    // A dtype narrower than the compute type that values pass through. A kernel built for the elements has none.
    DType through;

    template <class Element> Element* elements() const { return reinterpret_cast<Element*>(bits); }

    template <class T, class Element = Any> T get(u64 offset = 0) const {
        if constexpr (IS_SAME<Element, Constant>) {
            return rounded(code == FLOAT_CONSTANT ? cast<T>(__longlong_as_double(bits)) : cast<T>(i64(bits)));
        } else if constexpr (IS_SAME<Element, Any>) {
            if (code >= INTEGER_CONSTANT) return get<T, Constant>();
            return rounded(with_element(code, [&](auto element) { return get<T, decltype(element)>(offset); }));
        } else {
            return cast<T>(elements<Element>()[offset]);
        }
    }

    template <class Element = Any, class T> void set(u64 offset, T value) const {
        if constexpr (IS_SAME<Element, Any>) {
            if (code == ABSENT) return;
            with_element(code, [&](auto element) { set<decltype(element)>(offset, rounded(value)); });
        } else {
            elements<Element>()[offset] = cast<Element>(value);
        }
    }

    // An element of an int32 or int64 tensor.
    i64 integer(u64 offset) const { return code == I64 ? get<i64, i64>(offset) : get<i64, i32>(offset); }

    template <class T> T rounded(T value) const {
        if constexpr (IS_SAME<T, float>) {
            return through == F16 ? widen(cast<Half>(value)) : through == BF16 ? widen(cast<BFloat>(value)) : value;
        } else if constexpr (IS_SAME<T, i32>) {
            if (through == U16) return u16(value);
            return through == U8 ? u8(value) : through == I8 ? i8(value) : through == I16 ? i16(value) : value;
        } else {
            return value;
        }
    }
};
