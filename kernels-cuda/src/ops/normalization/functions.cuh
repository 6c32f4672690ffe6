// The elementwise steps of the norms, once their slices have been measured.
#include "elementwise/map.cuh"

struct Softmax {
    template <class T> T operator()(T x, T peak, T sum) const { return exp(x - peak) / sum; }
};

struct LogSoftmax {
    template <class T> T operator()(T x, T peak, T sum) const { return x - peak - log(sum); }
};

// `error` is what the mean loses by being rounded to `T`.
struct Normalize {
    template <class T> T operator()(T x, T mean, T error, T rstd, T weight, T bias) const {
        return (x - mean - error) * rstd * weight + bias;
    }
};

struct NormalizeFrozen {
    template <class T> T operator()(T x, T mean, T variance, T weight, T bias, T eps) const {
        return (x - mean) * (weight * rsqrt(variance + eps)) + bias;
    }
};

struct RoundingError {
    double operator()(double mean) const { return mean - float(mean); }
};

// `flat` is the result for a constant slice when there is no `eps` to divide by.
struct InverseDeviation {
    double operator()(double variance, double eps, double flat) const {
        return variance == 0 && eps == 0 ? flat : 1 / sqrt(variance + eps);
    }
};

struct Blend {
    double operator()(double earlier, double latest, double momentum, double correction) const {
        return momentum * (latest * correction) + (1 - momentum) * earlier;
    }
};
