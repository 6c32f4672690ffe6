// What both attention kernels share. A block takes some queries of one head through the keys, a tile at a time, and
// rescales its sums whenever a query's greatest score rises. So the scores are never written out.
#pragma once
#include "layout/walk.cuh"
#include "types/number.cuh"

constexpr u32 KEY_TILE = 64;

// A tensor of `[batch, head, row, column]` by its strides.
struct Heads {
    void* data;
    u64 batch, head, row, column;

    template <class Element> Element* matrix(u32 b, u32 h) const { return static_cast<Element*>(data) + b * batch + h * head; }
};

struct Attention {
    Heads query, key, value, mask, out;  // the mask may be null
    u64 queries, keys, head_size, value_size;
    // Blocks go through the tiles of queries, the tiles of a value's columns, the heads and the batch.
    Divisor query_tiles, value_tiles, heads;
    Divisor heads_each_key;
    u32 safe_softmax;
    float scale;

    // What turns a query's sums into its results.
    float normalizer(float total) const { return safe_softmax && total == 0 ? 0 : 1 / total; }
};

// One block's share.
template <class Element> struct Head {
    const Element *query, *key, *value, *mask;
    Element* out;
    u32 query_tile, value_tile;

    explicit Head(const Attention& p) {
        u32 batch = blockIdx.x;
        query_tile = p.query_tiles.split(batch);
        value_tile = p.value_tiles.split(batch);
        const u32 head = p.heads.split(batch);
        const u32 key_head = p.heads_each_key.quotient(head);
        query = p.query.matrix<Element>(batch, head);
        key = p.key.matrix<Element>(batch, key_head);
        value = p.value.matrix<Element>(batch, key_head);
        mask = p.mask.matrix<Element>(batch, head);
        out = p.out.matrix<Element>(batch, head);
    }
};

// What is taken off the scores before `exp`. While they are all minus infinity, every weight is 0.
inline float shift_for(float peak) { return peak == -infinity<float>() ? 0 : peak; }
