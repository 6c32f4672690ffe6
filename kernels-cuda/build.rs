//! Generates the kernel table from `functions.yaml`.

use rushlight_codegen::Error;
use rushlight_codegen::internal::{Backend, Device};

fn main() -> Result<(), Error> {
    Backend::build(Device::Cuda)
}
