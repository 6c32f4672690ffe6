# Each kernel_name is a path under src/ops. The schemas are in codegen/operators.

# binary

# comparison

# convolution

# copy

# cortex_m

# factory

# indexing

# matrix

# normalization

# padding

# pooling

# quantized

# random

# reduction

# repeat

# sampling

# sorting

# spectral

# symbolic

# unary
