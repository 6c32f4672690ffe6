//! The devices that kernels run on.

use serde::Deserialize;

/// Where a kernel's tensors live. The variants are named as the runtime's.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
pub enum Device {
    /// `kernels-portable`
    Cpu,
    /// `kernels-cuda`
    Cuda,
}
