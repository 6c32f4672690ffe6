// What the reductions compute.
#include "ops/reduction/reduce.cuh"

// Of bools, it tells whether any is true.
template <class T> struct Sum {
    using State = Total<T>;

    explicit Sum(T) {}
    State identity() const { return {}; }
    State next(State sum, T x, u64) const { return plus(sum, cast<State>(x)); }
    State merge(State a, State b) const { return plus(a, b); }
    void finish(const Reduce& p, State sum, Offsets<2> at) const { p.outs[0].set(at[0], sum); }
};

template <class T> struct Mean : Sum<T> {
    using Sum<T>::Sum;
    void finish(const Reduce& p, double sum, Offsets<2> at) const { p.outs[0].set(at[0], sum / p.divisor); }
    void finish(const Reduce& p, Complex<double> sum, Offsets<2> at) const {
        p.outs[0].set(at[0], Complex<double>{sum.re / p.divisor, sum.im / p.divisor});
    }
};

template <class T> struct Product : Sum<T> {
    using Sum<T>::Sum;
    Total<T> identity() const { return 1; }
    Total<T> next(Total<T> product, T x, u64) const { return merge(product, x); }
    Total<T> merge(Total<T> a, Total<T> b) const { return times(a, b); }
};

// The greatest or least element. A NaN beats every number. The first element serves as the identity.
template <class T, bool GREATEST> struct Extreme {
    using State = T;
    T first;

    explicit Extreme(T first) : first(first) {}
    T identity() const { return first; }
    T next(T best, T x, u64) const { return merge(best, x); }
    T merge(T a, T b) const { return GREATEST ? greater(a, b) : lesser(a, b); }
    void finish(const Reduce& p, T best, Offsets<2> at) const { p.outs[0].set(at[0], best); }
};

// The same, with the first place where it stands.
template <class T, bool GREATEST> struct Located {
    struct State { T value; u64 index; };
    T first;

    explicit Located(T first) : first(first) {}
    State identity() const { return {first, 0}; }
    State next(State best, T x, u64 index) const { return beats(x, best.value) ? State{x, index} : best; }
    static bool beats(T a, T b) { return b == b && !(GREATEST ? a <= b : a >= b); }
    State merge(State a, State b) const {
        return (b.index < a.index ? !beats(a.value, b.value) : beats(b.value, a.value)) ? b : a;
    }
    void finish(const Reduce& p, State best, Offsets<2> at) const {
        p.outs[0].set(at[0], best.value);
        p.outs[1].set<i64>(at[1], best.index);
    }
};

template <class T> using Max = Extreme<T, true>;
template <class T> using Min = Extreme<T, false>;
template <class T> using ArgMax = Located<T, true>;
template <class T> using ArgMin = Located<T, false>;

// The variance and the mean, from sums about the first element, so that a mean that dwarfs the spread costs nothing.
template <class T> struct Moments {
    struct State { double deviations, squares; };
    double centre;

    explicit Moments(T first) : centre(isfinite(first) ? first : 0) {}
    State identity() const { return {}; }
    State next(State sums, T x, u64) const { return merge(sums, {x - centre, (x - centre) * (x - centre)}); }
    State merge(State a, State b) const { return {a.deviations + b.deviations, a.squares + b.squares}; }
    void finish(const Reduce& p, State sums, Offsets<2> at) const {
        const double shift = sums.deviations / p.len;
        const double squares = p.len == 0 ? 0 : greater(sums.squares - shift * sums.deviations, 0.0);
        p.outs[0].set(at[0], squares / p.divisor);
        p.outs[1].set(at[1], centre + shift);
    }
};

// For softmax: the greatest element, and the sum of the exponentials of the elements less that one.
template <class T> struct Exponentials {
    struct State { T peak, sum; };

    explicit Exponentials(T) {}
    State identity() const { return {-infinity<T>(), 0}; }
    State next(State state, T x, u64) const { return merge(state, {x, x < infinity<T>() ? 1 : not_a_number<T>()}); }
    State merge(State a, State b) const {
        const State high = b.peak > a.peak ? b : a, low = b.peak > a.peak ? a : b;
        return {high.peak, high.sum + low.sum * (low.peak == -infinity<T>() ? 0 : exp(low.peak - high.peak))};
    }
    void finish(const Reduce& p, State state, Offsets<2> at) const {
        p.outs[0].set<T>(at[0], state.peak);
        p.outs[1].set<T>(at[1], state.sum);
    }
};
