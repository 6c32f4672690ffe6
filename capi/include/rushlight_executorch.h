/* Registers Rushlight's kernels with the ExecuTorch runtime. */

#ifndef RUSHLIGHT_EXECUTORCH_H
#define RUSHLIGHT_EXECUTORCH_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Registers each of the library's operators whose name ExecuTorch does not have yet, and returns how many that was.
 * Those that its registry has no room for are left out, with a line in its log.
 *
 * The adapter calls this as it is loaded, unless it was compiled with RUSHLIGHT_EXECUTORCH_MANUAL. Like all of
 * ExecuTorch's registration, it must not run while another thread registers kernels or loads a method. */
size_t rushlight_executorch_register(void);

#ifdef __cplusplus
}
#endif

#endif /* RUSHLIGHT_EXECUTORCH_H */
