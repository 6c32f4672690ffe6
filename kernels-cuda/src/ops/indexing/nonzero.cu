// `nonzero` and `nonzero_static`. The first pass reads the input once and keeps a bit for each element and a count
// for each tile. The second turns bits into coordinates, and already knows the total, which a column-major `out` needs.
#include "common/block.cuh"
#include "common/status.cuh"
#include "common/walk.cuh"

// A tile is `steps` times this many elements: in each step, every thread decodes one word of bits.
constexpr u32 STEP_BITS = 32 * THREADS;
constexpr u32 MAX_STEPS = 8;

struct Tiles {
    u32* bits;
    u64* starts;  // of each tile's rows in `out`, then the total
    u64 count;
    u32 steps;
    u32 lead;  // unused bits before the first element's, which align the loads
};

struct NonzeroMark {
    const void* input;
    u64 elements;
    u64 magnitude;  // eight bytes of elements with every bit set but the signs of floats
    u64 packed;     // whether elements are in logical order and aligned to their size
    Tiles tiles;
    Reporter reporter;
    Walk walk;
};

struct NonzeroWrite {
    i64* out;
    u64 rank;
    u64 max_rows;
    u64 is_static;  // whether `out` has `max_rows` rows whatever the total
    i64 fill_value;
    u64 column_major;
    Tiles tiles;
    struct {
        Divisor stride, size;
    } dims[16];
};

// One bit for each of the elements in 16 bytes.
template <u32 WIDTH> u32 bits_of_vector(uint4 vector, u64 magnitude) {
    const u32 low = magnitude, high = magnitude >> 32;
    const u32 word[4] = {vector.x & low, vector.y & high, vector.z & low, vector.w & high};
    u32 bits = 0;
#pragma unroll
    for (u32 i = 0; i < 4; i++) {
        if constexpr (WIDTH == 1) {
            // The sum carries into the top bit of each non-zero byte, and the product lines those four up.
            const u32 tops = (((word[i] & 0x7f7f7f7f) + 0x7f7f7f7f) | word[i]) & 0x80808080;
            bits |= (tops * 0x00204081) >> 28 << (4 * i);
        } else if constexpr (WIDTH == 2) {
            bits |= (u32((word[i] & 0xffff) != 0) | u32(word[i] > 0xffff) << 1) << (2 * i);
        } else {
            bits |= u32(word[i] != 0) << (4 * i / WIDTH);
        }
    }
    return bits;
}

// The same for elements that are scattered, unaligned or partly past either end.
template <u32 WIDTH> u32 bits_one_by_one(const NonzeroMark& p, u64 first) {
    // A complex number is aligned only to its parts.
    constexpr u32 PARTS = WIDTH >= 4 ? 2 : 1;
    using Part = Word<WIDTH / PARTS>;
    u32 bits = 0;
#pragma unroll 4
    for (u32 i = 0; i < 16 / WIDTH; i++) {
        if (first + i >= p.elements) continue;
        const Part* parts = static_cast<const Part*>(p.input) + p.walk.offset(first + i) * PARTS;
        u64 any = parts[0] & p.magnitude;
        if constexpr (PARTS == 2) any |= parts[1] & p.magnitude >> (4 * WIDTH % 64);
        bits |= u32(any != 0) << i;
    }
    return bits;
}

// Writes this block's tile of bits, and returns how many are set.
template <u32 WIDTH> u32 mark_tile(const NonzeroMark& p) {
    constexpr u32 PER_VECTOR = 16 / WIDTH;
    constexpr u32 LANES_PER_BYTE = larger(8 / PER_VECTOR, 1u);
    using Stored = Choose<WIDTH == 1, u16, u8>;

    const u32 tile_bits = p.tiles.steps * STEP_BITS, vectors = tile_bits / PER_VECTOR;
    const u64 first_bit = u64(blockIdx.x) * tile_bits;
    const u64 first = first_bit - p.tiles.lead;  // wraps in the first tile, and then fails the bounds checks
    Stored* stored = reinterpret_cast<Stored*>(p.tiles.bits + first_bit / 32);
    u32 count = 0;
    const auto store = [&](u32 v, u32 bits) {
        count += __popc(bits);
#pragma unroll
        for (u32 step = 1; step < LANES_PER_BYTE; step *= 2) bits |= shuffle_xor(bits, step) << (step * PER_VECTOR);
        if (v % LANES_PER_BYTE == 0) stored[v / LANES_PER_BYTE] = bits;
    };
    const uint4* input = reinterpret_cast<const uint4*>(u64(p.input) + first * WIDTH);
    const auto is_inside = [&](u64 from, u32 len) { return p.packed && from < p.elements && len <= p.elements - from; };

    u32 v = threadIdx.x;
    if (is_inside(first, tile_bits)) {
        constexpr u32 IN_FLIGHT = 4;
        for (; v + (IN_FLIGHT - 1) * THREADS < vectors; v += IN_FLIGHT * THREADS) {
            uint4 loaded[IN_FLIGHT];
#pragma unroll
            for (u32 i = 0; i < IN_FLIGHT; i++) loaded[i] = __ldcs(input + v + i * THREADS);
#pragma unroll
            for (u32 i = 0; i < IN_FLIGHT; i++) store(v + i * THREADS, bits_of_vector<WIDTH>(loaded[i], p.magnitude));
        }
    }
    for (; v < vectors; v += THREADS) {
        const u64 from = first + v * PER_VECTOR;
        store(v, is_inside(from, PER_VECTOR) ? bits_of_vector<WIDTH>(input[v], p.magnitude)
                                             : bits_one_by_one<WIDTH>(p, from));
    }
    return block_reduce(count, Add{}, THREADS);
}

// Where each lane writes. A lane keeps to one column, so its two divisors stay in registers.
struct Column {
    i64* top;
    u64 row_stride;
    u32 first_row;
    u32 rows_per_warp;
    Divisor stride, size;

    Column(const NonzeroWrite& p, u64 rows) {
        const u32 rank = p.rank, column = lane() % rank;
        top = p.out + column * (p.column_major ? rows : 1);
        row_stride = p.column_major ? 1 : rank;
        rows_per_warp = WARP / rank;
        first_row = lane() / rank;
        stride = p.dims[column].stride;
        size = p.dims[column].size;
    }

    bool is_idle() const { return first_row == rows_per_warp; }
};

// Writes the rows of this block's tile that come before row `rows`.
template <class Index> void write_tile(const NonzeroWrite& p, const Column& column, u64 tile_start, u64 rows) {
    constexpr u32 WARP_BITS = 32 * WARP;
    __shared__ u16 found_by_warp[THREADS / WARP][WARP_BITS];
    u16* found = found_by_warp[warp()];

    const u32 steps = p.tiles.steps;
    const u64 first_word = (u64(blockIdx.x) * THREADS + warp() * WARP) * steps;
    u32 word[MAX_STEPS], count = 0;
#pragma unroll
    for (u32 s = 0; s < MAX_STEPS; s++) word[s] = s < steps ? p.tiles.bits[first_word + s * WARP + lane()] : 0;
#pragma unroll
    for (u32 s = 0; s < MAX_STEPS; s++) count += __popc(word[s]);
    u64 row = tile_start + __shfl_sync(ALL_LANES, block_scan(count, Add{}).before, 0);

    // Positions pass through shared memory so that neighbouring lanes write neighbouring words.
    const Index first = first_word * 32 - p.tiles.lead;
    u32 pending = 0;
    const auto flush = [&] {
        __syncwarp();
        const u32 kept = column.is_idle() || row >= rows ? 0 : smaller<u64>(pending, rows - row);
        i64* target = column.top + (row + column.first_row) * column.row_stride;
#pragma unroll 2
        for (u32 r = column.first_row; r < kept; r += column.rows_per_warp) {
            Index above = column.stride.quotient(Index(first + found[r]));
            *target = column.size.split(above);
            target += column.rows_per_warp * column.row_stride;
        }
        row += pending;
        pending = 0;
        __syncwarp();
    };
#pragma unroll
    for (u32 s = 0; s < MAX_STEPS; s++) {
        if (s >= steps) break;
        const Scan<u32> scan = warp_scan<u32>(__popc(word[s]), Add{});
        if (pending + scan.total > WARP_BITS) flush();
        u16* next = found + pending + scan.before;
        for (u32 bits = word[s]; bits != 0; bits &= bits - 1) *next++ = s * WARP_BITS + lane() * 32 + __ffs(bits) - 1;
        pending += scan.total;
    }
    flush();
}

template <class Index> void write_rows(const NonzeroWrite& p, u64 tile_start, u64 total) {
    if (p.rank == 0 || (!p.is_static && total > p.max_rows)) return;
    const u64 rows = p.is_static ? p.max_rows : total;
    const Column column(p, rows);
    if (blockIdx.x < p.tiles.count && tile_start < rows) write_tile<Index>(p, column, tile_start, rows);
    if (total >= rows || column.is_idle()) return;
    const u32 rows_per_block = THREADS / WARP * column.rows_per_warp;
    const u64 first = total + u64(blockIdx.x) * rows_per_block + warp() * column.rows_per_warp + column.first_row;
    for (u64 row = first; row < rows; row += u64(gridDim.x) * rows_per_block) {
        column.top[row * column.row_stride] = p.fill_value;
    }
}

template <u32 WIDTH> __global__ void __launch_bounds__(THREADS) nonzero_mark(const __grid_constant__ NonzeroMark p) {
    const u32 count = mark_tile<WIDTH>(p);
    if (threadIdx.x == 0) p.tiles.starts[blockIdx.x] = count;
    if (!is_last_block(&p.reporter.status->arrivals)) return;
    const u64 total = sizes_to_starts(p.tiles.starts, p.tiles.count);
    if (threadIdx.x == 0) p.reporter.mailbox->total = total;
}

// Blocks past the last tile only help with the padding.
template <class Index> __global__ void __launch_bounds__(THREADS) nonzero_write(const __grid_constant__ NonzeroWrite p) {
    write_rows<Index>(p, p.tiles.starts[smaller<u64>(blockIdx.x, p.tiles.count)], p.tiles.starts[p.tiles.count]);
}

struct NonzeroSmall {
    NonzeroMark mark;
    NonzeroWrite write;
};

// Both passes in one launch, for one tile.
template <u32 WIDTH> __global__ void __launch_bounds__(THREADS) nonzero_small(const __grid_constant__ NonzeroSmall p) {
    const u32 total = mark_tile<WIDTH>(p.mark);
    if (threadIdx.x == 0) p.mark.reporter.mailbox->total = total;
    write_rows<u32>(p.write, 0, total);
}
