#include "elementwise/map.cuh"

struct Arange {
    i64 operator()(i64 position, i64 start, i64 step) const { return plus(start, times(step, position)); }
    double operator()(i64 position, double start, double step) const { return start + rounded_product(step, double(position)); }
};

struct CosineWindow {
    double operator()(i64 position, double offset, double amplitude, double step) const {
        return offset - amplitude * cos(double(position) * step);
    }
};
