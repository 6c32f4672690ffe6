// The six relations.
#include "elementwise/map.cuh"

#define RELATION(Name, holds) \
    struct Name { template <class T> bool operator()(T a, T b) const { return holds; } }

RELATION(Equal, a == b);
RELATION(Unequal, a != b);
RELATION(Less, a < b);
RELATION(AtMost, a <= b);
RELATION(Greater, a > b);
RELATION(AtLeast, a >= b);
