// The names every kernel uses. NVRTC has no standard headers, and treats every function as `__device__`.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;

constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = ~0u;
// The size of a block, unless a kernel says otherwise.
constexpr u32 THREADS = 256;
constexpr u32 MAX_THREADS = 1024;
constexpr u32 CACHE_LINE = 128;

// The host follows each kernel's source with one of these for every field of its parameter.
#define ASSERT_FIELD(Struct, field, offset, size) \
    static_assert(u64(__INTADDR__(&((Struct*)0)->field)) == offset && sizeof(((Struct*)0)->field) == size, #field)

template <bool CONDITION, class Then, class Else> struct Choice { using Type = Then; };
template <class Then, class Else> struct Choice<false, Then, Else> { using Type = Else; };
template <bool CONDITION, class Then, class Else> using Choose = typename Choice<CONDITION, Then, Else>::Type;

template <class A, class B> constexpr bool IS_SAME = false;
template <class A> constexpr bool IS_SAME<A, A> = true;

// An opaque value of 1, 2, 4, 8 or 16 bytes: all that moving data needs to know of a dtype.
template <u32 BYTES>
using Word = Choose<BYTES == 1, u8, Choose<BYTES == 2, u16, Choose<BYTES == 4, u32, Choose<BYTES == 8, u64, uint4>>>>;

// Neighbouring values that one instruction loads or stores.
template <class T, u32 N> struct alignas(sizeof(T) * N) Pack { T at[N]; };

// In one instruction if the address allows. Kernels share out their work alike either way, so that sums round alike.
template <u32 N, class T> Pack<T, N> load_pack(const T* first, bool is_aligned) {
    if (N > 1 && is_aligned) return *reinterpret_cast<const Pack<T, N>*>(first);
    Pack<T, N> pack;
#pragma unroll
    for (u32 i = 0; i < N; i++) pack.at[i] = first[i];
    return pack;
}

template <class T> constexpr T smaller(T a, T b) { return b < a ? b : a; }
template <class T> constexpr T larger(T a, T b) { return a < b ? b : a; }
template <class T> constexpr T div_ceil(T a, T b) { return (a + b - 1) / b; }

inline u32 lane() { return threadIdx.x % WARP; }
inline u32 warp() { return threadIdx.x / WARP; }

// The thread's number in the grid.
inline u64 thread_number() { return u64(blockIdx.x) * THREADS + threadIdx.x; }

// A kernel whose `Params` say `STARTS_EARLY` may start while the one before it still runs. Every thread calls this before
// it touches global memory or returns. Such a kernel has no use for `__ldg`, which the compiler may move above it.
inline void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Stands in for that wait in a kernel that shares no memory with those still running. One block must wait before it ends.
inline void join_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
    // The fence drops what the L1 cache has from before the finished kernels' writes.
#if __CUDACC_VER_MAJOR__ >= 13
    asm volatile("fence.acquire.gpu;" ::: "memory");
#else
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
#endif
#endif
}

// Stores past the cache's working set, which leaves room for inputs that are read again.
template <class T> void stream_store(T* address, const T& value) {
    using Bits = Word<sizeof(T)>;
    __stcs(reinterpret_cast<Bits*>(address), reinterpret_cast<const Bits&>(value));
}

inline void prefetch_line(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

// A group of `threads` asks for memory that it will soon read in several rounds, to wait for the DRAM only once.
inline void prefetch(const void* address, u32 bytes, u32 threads = THREADS) {
#pragma unroll 1
    for (u32 offset = threadIdx.x % threads * CACHE_LINE; offset < bytes; offset += threads * CACHE_LINE) {
        prefetch_line(static_cast<const char*>(address) + offset);
    }
}

// The shared memory whose size the launch gives.
template <class T> T* launch_shared() {
    extern __shared__ uint4 launch_memory[];
    return reinterpret_cast<T*>(launch_memory);
}
