#include "elementwise/map.cuh"

// `margin` is how far left of the last kept diagonal an element is.
struct Tril {
    template <class T> T operator()(T value, i64 margin) const { return margin >= 0 ? value : T{}; }
};
