// Quantizing and dequantizing in `P`, with the roundings of PyTorch's definitions. Python reads the scale as a double.
#include "elementwise/map.cuh"

template <class P, bool SHIFTS_FIRST> struct Quantize {
    P operator()(double value, double scale, double zero_point, double least, double most) const {
        const P scaled = rounded_product(P(value), P(1 / scale));
        const P whole = SHIFTS_FIRST ? rint(scaled + P(zero_point)) : rint(scaled) + P(zero_point);
        return lesser(greater(whole, P(least)), P(most));
    }
};

template <class P> struct Dequantize {
    P operator()(double value, double scale, double zero_point) const { return (P(value) - P(zero_point)) * P(scale); }
};
