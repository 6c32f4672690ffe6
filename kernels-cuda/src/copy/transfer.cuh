// A copy in which one loop is contiguous in the output and another in the input.
#pragma once
#include "layout/loops.cuh"

constexpr u32 TILE_WORDS = 4096;

struct Transpose {
    void* out;
    const void* input;
    u64 rows;  // neighbours in the output
    u64 columns;  // neighbours in the input
    u64 row_stride;  // in the input
    u64 column_stride;  // in the output
    // Over the tiles: the output, the input, and the first row and column.
    Loops<4> tiles;
};

// A tile goes through shared memory, so that both sides are read and written in runs.
template <u32 WIDTH, u32 COLUMNS> __global__ void __launch_bounds__(THREADS) transpose(const __grid_constant__ Transpose p) {
    using W = Word<WIDTH>;
    constexpr u32 WORDS = TILE_WORDS / (WIDTH == 8 ? 2 : 1), ROWS = WORDS / COLUMNS, EACH = WORDS / THREADS;
    // An odd pitch, in banks, spreads a column over all of them.
    constexpr u32 PITCH = COLUMNS + (COLUMNS * WIDTH > 4 ? larger<u32>(4 / WIDTH, 1) : 0);
    __shared__ W tile[ROWS][PITCH];

    const Offsets<4> start = p.tiles(blockIdx.x);
    const u32 rows = smaller<u64>(ROWS, p.rows - start[2]), columns = smaller<u64>(COLUMNS, p.columns - start[3]);
    await_earlier_kernels();

    W words[EACH];
    const W* input = static_cast<const W*>(p.input) + start[1] + threadIdx.x / COLUMNS * p.row_stride + threadIdx.x % COLUMNS;
#pragma unroll
    for (u32 i = 0; i < EACH; i++) {
        const u32 row = i * THREADS / COLUMNS, column = i * THREADS % COLUMNS;
        const bool is_inside = row + threadIdx.x / COLUMNS < rows && column + threadIdx.x % COLUMNS < columns;
        words[i] = is_inside ? input[row * p.row_stride + column] : W{};
    }
#pragma unroll
    for (u32 i = 0; i < EACH; i++) {
        tile[i * THREADS / COLUMNS + threadIdx.x / COLUMNS][i * THREADS % COLUMNS + threadIdx.x % COLUMNS] = words[i];
    }
    __syncthreads();

    W* out = static_cast<W*>(p.out) + start[0] + threadIdx.x / ROWS * p.column_stride + threadIdx.x % ROWS;
#pragma unroll
    for (u32 i = 0; i < EACH; i++) {
        const u32 row = i * THREADS % ROWS, column = i * THREADS / ROWS;
        const u32 own_row = row + threadIdx.x % ROWS, own_column = column + threadIdx.x / ROWS;
        if (own_row < rows && own_column < columns) out[column * p.column_stride + row] = tile[own_row][own_column];
    }
}
