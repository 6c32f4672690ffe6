# Each kernel_name is a path under src/ops. The schemas are in codegen/operators.

# indexing

# repeat

# sorting
