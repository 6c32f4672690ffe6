// `mode` of long slices: keys are dealt into buckets by a hash, and each bucket is counted in shared memory.
//
// Each bucket has one resident key, drawn from a sample, which is counted in passing and never dealt. A value
// frequent enough to unbalance the buckets is almost surely a resident. The hash is seeded afresh for each call, so
// no input collides by design; the result does not depend on the seed. One-byte keys are all residents.
#include "ops/sorting/mode.cuh"

constexpr u32 MAX_BUCKETS = 2048;
constexpr u32 ITEMS = 8;
constexpr u32 TILE = ITEMS * MAX_THREADS;

struct Candidate {
    u64 key;
    u64 count;
};

struct Best {
    Candidate operator()(Candidate a, Candidate b) const { return beats(b.count, b.key, a.count, a.key) ? b : a; }
};

inline Candidate shuffle_xor(Candidate value, u32 lanes) {
    return {shuffle_xor(value.key, lanes), shuffle_xor(value.count, lanes)};
}

struct ModeLong {
    Candidate* candidates;  // for each bucket: its resident, and at last its most frequent key
    u64* cursors;           // for each bucket: its size, then its start, and at last its end
    void* dealt;
    u64 first_slice;  // scratch may hold only some slices at a time
    u64 batch;
    u64 bucket_bits;
    u64 stage_len;  // the keys of a tile that fit in shared memory
    u64 slots;  // in the table that counts a bucket
    u64 seed;
    Divisor parts;  // the blocks that share a slice
    Mode mode;

    u32 buckets() const { return 1u << bucket_bits; }
    Candidate* candidates_of(u32 member) const { return candidates + (u64(member) << bucket_bits); }
    u64* cursors_of(u32 member) const { return cursors + u64(member) * (buckets() + 1); }
    template <class T> const T* slice(u32 member) const { return mode.slice<T>(first_slice + member); }

    // A bijection, so distinct keys always part in the end.
    u64 hash(u64 key) const {
        const u64 mixed = (key ^ seed) * 0x9e3779b97f4a7c15;
        return (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
    }

    template <class T> u32 bucket_of(SortKey<T> key) const {
        return sizeof(T) == 1 ? key : hash(key) >> (64 - bucket_bits);
    }

    // Loads this thread's keys of the tile at `first`, and returns how many of them are inside the slice.
    template <class T> u32 load_tile(const T* slice, u64 first, SortKey<T> (&key)[ITEMS]) const {
        const u32 left = smaller<u64>(mode.len - first, TILE);
        const u32 count = (left + MAX_THREADS - 1 - threadIdx.x) / MAX_THREADS;
        const T* next = slice + (first + threadIdx.x) * mode.stride;
#pragma unroll
        for (u32 i = 0; i < ITEMS; i++, next += MAX_THREADS * mode.stride) {
            key[i] = sort_key(*(i < count ? next : slice));
        }
        return count;
    }
};

template <class T> __global__ void __launch_bounds__(MAX_THREADS) mode_sample(const __grid_constant__ ModeLong p) {
    constexpr u32 SAMPLES_PER_BUCKET = 2;
    Candidate* candidates = p.candidates_of(blockIdx.x);
    for (u32 b = threadIdx.x; b < p.buckets(); b += blockDim.x) {
        candidates[b] = {sizeof(T) == 1 ? b : 0, 0};
        p.cursors_of(blockIdx.x)[b] = 0;
    }
    if (threadIdx.x == 0) p.mode.index(p.first_slice + blockIdx.x) = 0;
    if constexpr (sizeof(T) > 1) {
        __syncthreads();
        const T* slice = p.slice<T>(blockIdx.x);
#pragma unroll 4
        for (u32 sample = threadIdx.x; sample < SAMPLES_PER_BUCKET * p.buckets(); sample += blockDim.x) {
            const SortKey<T> key = sort_key(slice[__umul64hi(p.hash(~u64(sample)), p.mode.len) * p.mode.stride]);
            atomicExch(&candidates[p.bucket_of<T>(key)].key, u64(key));
        }
    }
}

// Counts each bucket's resident, and its other keys.
template <class T> __global__ void __launch_bounds__(MAX_THREADS) mode_measure(const __grid_constant__ ModeLong p) {
    __shared__ SortKey<T> resident[MAX_BUCKETS];
    __shared__ u32 tally[2][MAX_BUCKETS];
    u32 member = blockIdx.x;
    const u64 part = p.parts.split(member);
    Candidate* candidates = p.candidates_of(member);
    for (u32 b = threadIdx.x; b < p.buckets(); b += MAX_THREADS) {
        resident[b] = candidates[b].key;
        tally[0][b] = tally[1][b] = 0;
    }
    __syncthreads();
    const T* slice = p.slice<T>(member);
    for (u64 first = part * TILE; first < p.mode.len; first += p.parts.value * TILE) {
        SortKey<T> key[ITEMS];
        const u32 count = p.load_tile(slice, first, key);
#pragma unroll
        for (u32 i = 0; i < ITEMS; i++) {
            const u32 b = p.bucket_of<T>(key[i]);
            if (i < count) atomicAdd(&tally[sizeof(T) == 1 || key[i] == resident[b]][b], 1u);
        }
    }
    __syncthreads();
    for (u32 b = threadIdx.x; b < p.buckets(); b += MAX_THREADS) {
        if (tally[0][b] != 0) atomicAdd(p.cursors_of(member) + b, u64(tally[0][b]));
        if (tally[1][b] != 0) atomicAdd(&candidates[b].count, u64(tally[1][b]));
    }
}

__global__ void __launch_bounds__(MAX_THREADS) mode_place(const __grid_constant__ ModeLong p) {
    u64* cursors = p.cursors_of(blockIdx.x);
    const u64 total = place_sizes(cursors, cursors, 0, p.buckets());
    if (threadIdx.x == 0) cursors[p.buckets()] = total;
}

// A tile's keys, ordered by bucket in shared memory so that those of one bucket are stored together.
template <class T> struct Dealer {
    using Key = SortKey<T>;
    static constexpr u32 NOT_DEALT = ~0u;
    static constexpr u32 THREAD_BUCKETS = MAX_BUCKETS / MAX_THREADS;

    Key resident[MAX_BUCKETS];
    u32 tally[MAX_BUCKETS];
    u16 start[MAX_BUCKETS];  // in the ordered tile
    u64 shift[MAX_BUCKETS];  // from the ordered tile to the bucket

    // Turns the tallies into starts, reserves that much of each bucket, and returns their sum.
    u32 reserve(u64* cursors) {
        u32 size[THREAD_BUCKETS], sum = 0;
        u64 reserved[THREAD_BUCKETS];
#pragma unroll
        for (u32 i = 0, b = threadIdx.x; i < THREAD_BUCKETS; i++, b += MAX_THREADS) {
            sum += size[i] = tally[b];
            reserved[i] = size[i] == 0 ? 0 : atomicAdd(cursors + b, u64(size[i]));
            tally[b] = 0;
        }
        Scan<u32> scan = block_scan(sum, Add{}, MAX_THREADS);
#pragma unroll
        for (u32 i = 0, b = threadIdx.x; i < THREAD_BUCKETS; i++, b += MAX_THREADS) {
            start[b] = scan.before;
            shift[b] = reserved[i] - scan.before;
            scan.before += size[i];
        }
        return scan.total;
    }

    void deal_tile(const ModeLong& p, const T* slice, u64 first, u64* cursors, Key* dealt) {
        Key key[ITEMS];
        u32 place[ITEMS];  // at first the rank within the bucket, above the bucket
        const u32 count = p.load_tile(slice, first, key);
#pragma unroll
        for (u32 i = 0; i < ITEMS; i++) {
            const u32 b = p.bucket_of<T>(key[i]);
            place[i] = i < count && key[i] != resident[b] ? atomicAdd(&tally[b], 1u) * MAX_BUCKETS + b : NOT_DEALT;
        }
        __syncthreads();
        const u32 total = reserve(cursors), stage_len = p.stage_len;
        __syncthreads();
#pragma unroll
        for (u32 i = 0; i < ITEMS; i++) {
            if (place[i] != NOT_DEALT) place[i] = start[place[i] % MAX_BUCKETS] + place[i] / MAX_BUCKETS;
        }
        Key* stage = launch_shared<Key>();
        for (u32 done = 0; done < total; done += stage_len) {
            if (done != 0) __syncthreads();
#pragma unroll
            for (u32 i = 0; i < ITEMS; i++) {
                if (place[i] - done < stage_len) stage[place[i] - done] = key[i];
            }
            __syncthreads();
#pragma unroll 4
            for (u32 i = threadIdx.x; i < smaller(stage_len, total - done); i += MAX_THREADS) {
                dealt[shift[p.bucket_of<T>(stage[i])] + done + i] = stage[i];
            }
        }
    }
};

template <class T> __global__ void __launch_bounds__(MAX_THREADS) mode_deal(const __grid_constant__ ModeLong p) {
    __shared__ Dealer<T> dealer;
    u32 member = blockIdx.x;
    const u64 part = p.parts.split(member);
    u64* cursors = p.cursors_of(member);
    if (cursors[p.buckets()] == 0) return;
    for (u32 b = threadIdx.x; b < MAX_BUCKETS; b += MAX_THREADS) {
        dealer.resident[b] = b < p.buckets() ? p.candidates_of(member)[b].key : 0;
        dealer.tally[b] = 0;
    }
    __syncthreads();
    const T* slice = p.slice<T>(member);
    for (u64 first = part * TILE; first < p.mode.len; first += p.parts.value * TILE) {
        dealer.deal_tile(p, slice, first, cursors, static_cast<SortKey<T>*>(p.dealt) + member * p.mode.len);
    }
}

// An open-addressed table of counts in shared memory.
template <class Key, class Count> struct Table {
    static constexpr u32 MAX_PROBES = 96;

    Key* keys;
    Count* counts;
    u32 slots;
    Key vacant;
    // This thread's latest key. A frequent one then costs no compare-and-swap, which would queue up.
    Key recent;
    u32 recent_slot;

    void clear() {
        for (u32 slot = threadIdx.x; slot < slots; slot += blockDim.x) keys[slot] = vacant, counts[slot] = 0;
        recent = vacant;
    }

    // Returns false if the table is too full.
    bool add(Key key, u32 hash) {
        u32 slot = key == recent ? recent_slot : __umulhi(hash, slots);
        for (u32 probe = 0; probe < MAX_PROBES; probe++) {
            const Key found = key == recent ? key : atomicCAS(keys + slot, vacant, key);
            if (found == vacant || found == key) {
                atomicAdd(counts + slot, Count(1));
                recent = key, recent_slot = slot;
                return true;
            }
            slot = slot + 1 == slots ? 0 : slot + 1;
        }
        return false;
    }
};

// Counts those of `len` keys that fall to this `round` of `rounds`. Returns false if they are too many for the table.
template <class Key, class Count>
bool count_round(const ModeLong& p, Table<Key, Count>& table, const Key* keys, u64 len, u64 round, u64 rounds) {
    constexpr u32 IN_FLIGHT = 4;
    table.clear();
    __syncthreads();
    for (u64 first = 0; first < len; first += IN_FLIGHT * blockDim.x) {
        Key key[IN_FLIGHT];
#pragma unroll
        for (u32 i = 0; i < IN_FLIGHT; i++) {
            const u64 at = first + i * blockDim.x + threadIdx.x;
            key[i] = at < len ? keys[at] : table.vacant;
        }
        bool fits = true;
#pragma unroll
        for (u32 i = 0; i < IN_FLIGHT; i++) {
            const u64 hash = p.hash(key[i]);
            if (fits && key[i] != table.vacant && (hash & (rounds - 1)) == round) fits = table.add(key[i], hash >> 21);
            __syncwarp();  // or lanes that probed for different lengths would stay apart
        }
        if (__syncthreads_or(!fits)) return false;
    }
    return true;
}

// One block for each bucket. A bucket with more distinct keys than the table holds takes several rounds.
template <class Key, class Count>
__global__ void __launch_bounds__(MAX_THREADS) mode_count(const __grid_constant__ ModeLong p) {
    const u32 member = blockIdx.x >> p.bucket_bits, b = blockIdx.x & (p.buckets() - 1);
    const u64* ends = p.cursors_of(member);
    const u64 begin = b == 0 ? 0 : ends[b - 1], len = ends[b] - begin;
    Candidate best = p.candidates[blockIdx.x];
    if (len < best.count || len == 0) return;

    const Key* keys = static_cast<const Key*>(p.dealt) + member * p.mode.len + begin;
    Key* table_keys = launch_shared<Key>();
    // The resident is never dealt, so it can mark the vacant slots.
    Table<Key, Count> table = {table_keys, reinterpret_cast<Count*>(table_keys + p.slots),
                               u32(smaller(p.slots, 2 * len + WARP)), Key(best.key)};
    for (u64 round = 0, rounds = 1; round < rounds;) {
        if (!count_round(p, table, keys, len, round, rounds)) {
            round = 0, rounds *= 2;
            continue;
        }
        for (u32 slot = threadIdx.x; slot < table.slots; slot += blockDim.x) {
            if (table.counts[slot] >= best.count) best = Best{}(best, {table.keys[slot], table.counts[slot]});
        }
        round++;
    }
    best = block_reduce(best, Best{});
    if (threadIdx.x == 0) p.candidates[blockIdx.x] = best;
}

// Picks the best bucket, then looks for its key from the end of the slice.
template <class T> __global__ void __launch_bounds__(MAX_THREADS) mode_locate(const __grid_constant__ ModeLong p) {
    u32 member = blockIdx.x;
    const u64 part = p.parts.split(member);
    Candidate best = {};
    for (u32 b = threadIdx.x; b < p.buckets(); b += MAX_THREADS) best = Best{}(best, p.candidates_of(member)[b]);
    const SortKey<T> winner = block_reduce(best, Best{}, MAX_THREADS).key;

    const T* slice = p.slice<T>(member);
    u64* last = reinterpret_cast<u64*>(&p.mode.index(p.first_slice + member));
    for (i64 tile = div_ceil<u64>(p.mode.len, TILE) - 1 - part; tile >= 0; tile -= p.parts.value) {
        const u64 first = tile * TILE;
        const bool is_beaten = threadIdx.x == 0 && __ldcg(last) > first;
        SortKey<T> key[ITEMS];
        const u32 count = p.load_tile(slice, first, key);
        u32 found_end = 0;
#pragma unroll
        for (u32 i = 0; i < ITEMS; i++) {
            if (i < count && key[i] == winner) found_end = i * MAX_THREADS + threadIdx.x + 1;
        }
        if (!__syncthreads_or(found_end != 0 || is_beaten)) continue;
        found_end = block_reduce(found_end, Max{}, MAX_THREADS);
        if (threadIdx.x == 0 && found_end != 0) atomicMax(last, first + found_end - 1);
        return;
    }
}

template <class T> __global__ void __launch_bounds__(THREADS) mode_finish(const __grid_constant__ ModeLong p) {
    const u32 member = blockIdx.x * THREADS + threadIdx.x;
    if (member >= p.batch) return;
    const u64 s = p.first_slice + member;
    p.mode.write(s, p.slice<T>(member), p.mode.index(s));
}
