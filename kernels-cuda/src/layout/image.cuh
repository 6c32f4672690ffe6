// Images and filters of two spatial dims, whose offsets and coordinates fit in 31 bits.
#pragma once
#include "layout/walk.cuh"

// An output position, or a tap of a filter.
struct Point {
    u32 outer, y, x;
};

// A tensor by its strides.
struct Image {
    void* data;
    u32 outer;  // between images, or between filters
    u32 channel, y, x;

    template <class Element> Element* elements() const { return static_cast<Element*>(data); }

    u32 offset(Point at, u32 c) const { return at.outer * outer + c * channel + at.y * y + at.x * x; }
};

// Along one dim a tap reads position `(origin + pixel * pixel_step + tap * tap_step) / spread`. These numbers wrap, so
// a position in the padding before the image is past its size too.
struct Slide {
    u32 size, origin, pixel_step, tap_step;
    Divisor out_size, taps;
    Divisor spread;  // a transposed convolution has input only at the multiples of its stride

    u32 start(u32 pixel) const { return origin + pixel * pixel_step; }

    // Divides `position` by the spread, and tells whether the input has it.
    template <bool SPREADS> bool locate(u32& position) const {
        if constexpr (SPREADS) {
            const bool is_negative = i32(position) < 0;
            if ((spread.split(position) != 0) | is_negative) return false;
        }
        return position < size;
    }
};

struct Window {
    Slide y, x;

    // Pixels are numbered in row-major order, through all images.
    Point pixel(u32 number) const {
        const u32 column = x.out_size.split(number);
        const u32 row = y.out_size.split(number);
        return {number, row, column};
    }

    // Where the first tap of a pixel falls.
    Point start(Point pixel) const { return {pixel.outer, y.start(pixel.y), x.start(pixel.x)}; }

    // Moves `at` from a start to a tap, and tells whether that is in the input. There must be no spread.
    bool locate(Point& at, Point tap) const {
        at.y += tap.y * y.tap_step;
        at.x += tap.x * x.tap_step;
        return y.locate<false>(at.y) & x.locate<false>(at.x);
    }
};
