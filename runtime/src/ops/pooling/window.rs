//! A window that slides along one dim.

use core::ops::Range;

use crate::{Error, Result};

/// Every number is under 2^31, as PyTorch requires, so sums and products of two fit.
#[derive(Clone, Copy, Debug)]
pub struct Sliding {
    pub kernel: i64,
    pub stride: i64,
    pub padding: i64,
    pub dilation: i64,
    /// The input's size.
    pub size: i64,
}

impl Sliding {
    /// The input position of the first tap for output position `at`. It is negative in the padding.
    #[inline]
    pub fn origin(&self, at: usize) -> i64 {
        at as i64 * self.stride - self.padding
    }

    /// The taps for output position `at` that fall inside the input.
    #[inline]
    pub fn taps(&self, at: usize) -> Range<i64> {
        let reaching = |distance: i64| match self.dilation {
            ..=1 => distance.max(0),
            dilation => (distance.max(0) + dilation - 1) / dilation,
        };
        reaching(-self.origin(at))..reaching(self.size - self.origin(at)).min(self.kernel)
    }

    fn out_size(&self, ceil_mode: bool) -> Result<usize> {
        let slack = self.size + 2 * self.padding - self.dilation * (self.kernel - 1) - 1;
        // It is under the size plus the stride, so a 32-bit core is spared its routine for 64-bit division.
        let slack = usize::try_from(slack + if ceil_mode { self.stride - 1 } else { 0 });
        let mut count = slack.map_or(0, |slack| slack / (self.stride as usize).max(1) + 1);
        // The last window must start inside the input or its leading padding.
        if ceil_mode && count > 0 && self.origin(count - 1) >= self.size {
            count -= 1;
        }
        let too_small = || {
            Error::invalid("kernel_size", "is {}, too large for an input of size {}").with(self.kernel).with(self.size)
        };
        if count > 0 { Ok(count) } else { Err(too_small()) }
    }
}

/// A height and a width, or one number for both, each at least `least`.
pub fn pair(name: &'static str, items: &[i64], least: i64) -> Result<[i64; 2]> {
    let (&[height, width] | &[height @ width]) = items else {
        return Err(Error::invalid(name, "has {} items, but needs 1 or 2").with(items.len()));
    };
    match [height, width].into_iter().find(|item| !(least..=i32::MAX.into()).contains(item)) {
        Some(item) => {
            Err(Error::invalid(name, "has {}, but must be from {} to {}").with(item).with(least).with(i32::MAX))
        }
        None => Ok([height, width]),
    }
}

/// The windows along the height and the width, and the output's size.
pub fn sliding_windows(
    size: [usize; 2],
    kernel: &[i64],
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
    ceil_mode: bool,
) -> Result<([Sliding; 2], [usize; 2])> {
    let kernel = pair("kernel_size", kernel, 1)?;
    let stride = if stride.is_empty() { kernel } else { pair("stride", stride, 1)? };
    let (padding, dilation) = (pair("padding", padding, 0)?, pair("dilation", dilation, 1)?);
    let along = |dim: usize| Sliding {
        kernel: kernel[dim],
        stride: stride[dim],
        padding: padding[dim],
        dilation: dilation[dim],
        size: size[dim].min(usize::MAX >> 2) as i64,
    };
    let windows = [along(0), along(1)];
    if let Some(window) = windows.iter().find(|window| 2 * window.padding > window.kernel) {
        let error = Error::invalid("padding", "is {}, more than half a kernel of {}");
        return Err(error.with(window.padding).with(window.kernel));
    }
    Ok((windows, [windows[0].out_size(ceil_mode)?, windows[1].out_size(ceil_mode)?]))
}

/// The items for the depth, and those for the height and the width. One item stands for all three.
fn split_depth<'i>(name: &'static str, items: &'i [i64]) -> Result<[&'i [i64]; 2]> {
    match items.len() {
        1 => Ok([items; 2]),
        3 => Ok([&items[..1], &items[1..]]),
        len => Err(Error::invalid(name, "has {} items, but needs 1 or 3").with(len)),
    }
}

/// The `output_size` of an adaptive pool in three dims.
pub(super) fn volume_out_size(items: &[i64]) -> Result<[usize; 3]> {
    let [depth, plane] = split_depth("output_size", items)?;
    let ([depth, _], [height, width]) = (pair("output_size", depth, 0)?, pair("output_size", plane, 0)?);
    Ok([depth, height, width].map(|size| size as usize))
}

/// [`sliding_windows`] along the depth too.
pub(super) fn sliding_windows_3d(
    [depth, height, width]: [usize; 3],
    kernel: &[i64],
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
    ceil_mode: bool,
) -> Result<([Sliding; 3], [usize; 3])> {
    let kernel = split_depth("kernel_size", kernel)?;
    let stride = if stride.is_empty() { kernel } else { split_depth("stride", stride)? };
    let (padding, dilation) = (split_depth("padding", padding)?, split_depth("dilation", dilation)?);
    let part = |size, at: usize| sliding_windows(size, kernel[at], stride[at], padding[at], dilation[at], ceil_mode);
    let ([z_window, _], [out_depth, _]) = part([depth; 2], 0)?;
    let ([y_window, x_window], [out_height, out_width]) = part([height, width], 1)?;
    Ok(([z_window, y_window, x_window], [out_depth, out_height, out_width]))
}
