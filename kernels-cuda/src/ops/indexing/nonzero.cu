// `nonzero` and `nonzero_static`. The first pass reads the input once and keeps a bit for each element and a count
// for each tile. The second turns bits into coordinates, and already knows the total, which a column-major `out` needs.
#include "collective/block.cuh"
#include "gpu/status.cuh"
#include "layout/walk.cuh"

// A tile is `steps` times this many elements: in each step, every thread decodes one word of bits.
constexpr u32 STEP_BITS = 32 * THREADS;
constexpr u32 MAX_STEPS = 8;

struct Tiles {
    u32* bits;
    TileStarts rows;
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
    Divisor lane_columns;  // that a warp writes at once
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
            for (u32 i = 0; i < IN_FLIGHT; i++) loaded[i] = __ldg(input + v + i * THREADS);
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

// How a warp covers `out`, such that neighbouring lanes write neighbouring words and each keeps to one column.
struct Lanes {
    u32 columns;
    u32 column;
    u32 row;  // `rows` in a lane that is left over
    u32 rows;

    explicit Lanes(const NonzeroWrite& p)
        : columns(p.lane_columns.value), row(lane()), rows(p.lane_columns.quotient(WARP)) {
        column = p.lane_columns.split(row);
    }

    bool is_idle() const { return row == rows; }
};

// Positions that a warp has found, on their way to becoming rows.
struct Found {
    static constexpr u32 CAPACITY = 32 * WARP;
    u16 padded[CAPACITY + CAPACITY / 32];

    // The padding keeps the lanes on different banks when each finds many.
    u16& operator[](u32 i) { return padded[i + i / 64 * 2]; }
};

// A lane's neighbouring words of bits.
struct LaneBits {
    const u32* words;
    u32 count = 0;
    u32 nonempty = 0;  // a bit for each word

    LaneBits(const u32* warp_words, u32 lane_words) : words(warp_words + lane() * lane_words) {
#pragma unroll
        for (u32 i = 0; i < MAX_STEPS; i++) {
            const u32 word = i < lane_words ? words[i] : 0;
            count += __popc(word);
            if (word != 0) nonempty |= 1 << i;
        }
    }

    // Lists each set bit's position, plus `first`, from `found[begin]` on.
    // One loop for all the words keeps the lanes together. It runs downwards, since the top bit is the cheaper to find.
    void list(Found& found, u32 begin, u32 first) {
        const auto take_top = [](u32& bits) {
            const u32 top = 31 - __clz(bits);
            bits ^= 1u << top;
            return top;
        };
        for (u32 next = begin + count, bits = 0, word_first = 0; next != begin;) {
            if (bits == 0) {
                const u32 i = take_top(nonempty);
                bits = words[i], word_first = first + 32 * i;
            }
            found[--next] = word_first + take_top(bits);
        }
    }
};

// Writes `count` found positions, counted from `first`, as the rows from `row` on, but none from `rows` on.
template <class Index>
void write_found(const NonzeroWrite& p, Found& found, u32 count, Index first, u64 row, u64 rows) {
    const Lanes lanes(p);
    if (lanes.is_idle() || row >= rows) return;
    const i32 kept = smaller<u64>(count, rows - row);
    // Starting a few rows early aligns the warp's stores.
    const i32 first_row = lanes.row - (u32(row) & (lanes.rows - 1));
#pragma unroll 1
    for (u32 column = lanes.column; column < p.rank; column += lanes.columns) {
        const Divisor stride = p.dims[column].stride, size = p.dims[column].size;
        i64* target = p.out + column * (p.column_major ? rows : 1) + (row + first_row) * lanes.columns;
#pragma unroll 2
        for (i32 r = first_row; r < kept; r += lanes.rows, target += lanes.rows * lanes.columns) {
            if (r < 0) continue;
            Index above = stride.quotient(Index(first + found[r]));
            stream_store(target, i64(size.split(above)));
        }
    }
}

// Writes the rows of this block's tile that come before row `rows`.
template <class Index> void write_tile(const NonzeroWrite& p, u64 tile_start, u64 rows) {
    __shared__ Found found_by_warp[THREADS / WARP];
    __shared__ u32 count_by_warp[THREADS / WARP];
    Found& found = found_by_warp[warp()];

    const u32 steps = p.tiles.steps;
    const u64 first_word = (u64(blockIdx.x) * THREADS + warp() * WARP) * steps;
    const Index first = first_word * 32 - p.tiles.lead;
    LaneBits mine(p.tiles.bits + first_word, steps);
    Scan<u32> scan = warp_scan(mine.count, Add{});
    if (lane() == 0) count_by_warp[warp()] = scan.total;
    __syncthreads();
    if (scan.total == 0) return;
    u32 before = 0;
#pragma unroll
    for (u32 other = 0; other < THREADS / WARP; other++) before += other < warp() ? count_by_warp[other] : 0;

    // A warp that finds too many to hold at once goes a step at a time.
    const u32 lane_words = scan.total <= Found::CAPACITY ? steps : 1;
    u64 row = tile_start + before;
#pragma unroll 1
    for (u32 step = 0; step < steps; step += lane_words) {
        if (lane_words != steps) {
            mine = LaneBits(p.tiles.bits + first_word + step * WARP, 1);
            scan = warp_scan(mine.count, Add{});
        }
        mine.list(found, scan.before, (step * WARP + lane() * lane_words) * 32);
        __syncwarp();
        write_found(p, found, scan.total, first, row, rows);
        __syncwarp();
        row += scan.total;
    }
}

// The whole grid fills the rows from `total` to `rows`.
inline void pad(const NonzeroWrite& p, u64 total, u64 rows) {
    const u64 thread = u64(blockIdx.x) * THREADS + threadIdx.x, threads = u64(gridDim.x) * THREADS;
    const u64 spans = p.column_major ? p.rank : 1, width = p.column_major ? 1 : p.rank;
    for (u64 span = 0; span < spans; span++) {
        for (u64 i = total * width + thread; i < rows * width; i += threads) {
            stream_store(p.out + span * rows + i, p.fill_value);
        }
    }
}

template <class Index> void write_rows(const NonzeroWrite& p, u64 tile_start, u64 total) {
    if (p.rank == 0) return;
    const u64 rows = p.is_static ? p.max_rows : total <= p.max_rows ? total : 0;
    if (blockIdx.x < p.tiles.rows.count) write_tile<Index>(p, tile_start, rows);
    if (total < rows) pad(p, total, rows);
}

template <u32 WIDTH> __global__ void __launch_bounds__(THREADS) nonzero_mark(const __grid_constant__ NonzeroMark p) {
    const u32 count = mark_tile<WIDTH>(p);
    if (threadIdx.x == 0) p.tiles.rows.sizes[blockIdx.x] = count;
}

__global__ void __launch_bounds__(MAX_THREADS) nonzero_place(const __grid_constant__ NonzeroMark p) {
    if (p.tiles.rows.place()) p.reporter.mailbox->total = p.tiles.rows.total();
}

// Blocks past the last tile only help with the padding.
template <class Index>
__global__ void __launch_bounds__(THREADS) nonzero_write(const __grid_constant__ NonzeroWrite p) {
    const TileStarts& rows = p.tiles.rows;
    write_rows<Index>(p, rows.starts[smaller<u64>(blockIdx.x, rows.count)], rows.total());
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
