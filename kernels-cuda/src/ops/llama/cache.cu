// Copies tokens' rows into their slots of a cache, with a block for each.
#include "gpu/status.cuh"

struct CacheUpdate {
    const void* value;
    void* cache;
    const i64* indices;  // or null, for the slots from `start` on
    u8* out;             // is cleared
    u64 out_bytes, rows, row_words, tokens, capacity, start;
    Reporter reporter;
};

template <u32 BYTES> __global__ void __launch_bounds__(THREADS) update_cache(const __grid_constant__ CacheUpdate p) {
    await_earlier_kernels();
    const u64 row = blockIdx.x;
    if (thread_number() < p.out_bytes) p.out[thread_number()] = 0;
    if (row >= p.rows) return;

    const u64 batch = row / p.tokens;
    u64 slot = p.start + row % p.tokens;
    if (p.indices != nullptr) {
        slot = p.indices[row];
        if (slot >= p.capacity) {
            if (threadIdx.x == 0) p.reporter.report(INDEX_OUT_OF_RANGE, row, slot, p.capacity);
            return;
        }
        // Of the tokens that name one slot, the last wins.
        bool is_overwritten = false;
        for (u64 later = row + 1 + threadIdx.x; later < (batch + 1) * p.tokens; later += THREADS) {
            is_overwritten |= u64(p.indices[later]) == slot;
        }
        if (__syncthreads_or(is_overwritten)) return;
    }
    const Word<BYTES>* from = static_cast<const Word<BYTES>*>(p.value) + row * p.row_words;
    Word<BYTES>* to = static_cast<Word<BYTES>*>(p.cache) + (batch * p.capacity + slot) * p.row_words;
    for (u64 word = threadIdx.x; word < p.row_words; word += THREADS) to[word] = from[word];
}
