// Looks rows up in a quantized table, with a thread for each element of the result.
#include "gpu/status.cuh"
#include "types/data.cuh"

struct QuantizedEmbedding {
    Data weight, scales, zero_points, indices, out;
    u64 count, rows, columns, groups;
    Reporter reporter;
};

template <u32 BITS> __global__ void __launch_bounds__(THREADS) quantized_embedding(const __grid_constant__ QuantizedEmbedding p) {
    await_earlier_kernels();
    if (thread_number() >= p.count) return;
    const u64 position = thread_number() / p.columns, column = thread_number() % p.columns;
    const u64 row = p.indices.integer(position);
    if (row >= p.rows) {
        if (column == 0) p.reporter.report(INDEX_OUT_OF_RANGE, position, row, p.rows);
        return;
    }
    const u8 byte = p.weight.elements<u8>()[(row * p.columns + column) / (8 / BITS)];
    // Packed values are stored from 0 up: the high half of a byte first, but the low quarter first.
    i32 value = p.weight.code == I8 ? i32(i8(byte)) : i32(byte);
    if (BITS == 4) value = (column % 2 == 0 ? byte >> 4 : byte & 15) - 8;
    if (BITS == 2) value = (byte >> column % 4 * 2 & 3) - 2;
    const u64 group = row * p.groups + column / (p.columns / p.groups);
    p.out.set(thread_number(), (value - p.zero_points.get<float>(group)) * p.scales.get<float>(group));
}
