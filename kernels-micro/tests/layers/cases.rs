//! Random layers. Each case runs an instruction set's kernels, the portable ones and a naive definition, and says whether
//! all three agree and nothing else was written. It needs no heap, so it runs on the emulated cores too.

use rushlight_kernels_micro::pack::{self, Filters};
use rushlight_kernels_micro::*;

pub const SEEDS: u32 = 400;

const MOST_CHANNELS: usize = 40;
const CAPACITY: usize = 8192;
const GUARD: u8 = 0xA5;

pub type Case = fn(&mut Random) -> bool;

pub fn all<K: Microkernels>() -> [(&'static str, Case); 11] {
    [
        ("convolution", convolution::<K>),
        ("linear", linear::<K>),
        ("depthwise", depthwise::<K>),
        ("add", add::<K>),
        ("quantize", quantize::<K>),
        ("dequantize", dequantize::<K>),
        ("max_pool", max_pool::<K>),
        ("average_pool", average_pool),
        ("float_convolution", float_convolution),
        ("float_pools", float_pools),
        ("float_softmax", float_softmax),
    ]
}

pub struct Random(u64);

impl Random {
    pub fn new(seed: u32) -> Self {
        Self(u64::from(seed).wrapping_mul(0x9E37_79B9_7F4A_7C15))
    }

    fn word(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 32) as u32
    }

    fn within(&mut self, least: usize, most: usize) -> usize {
        least + self.word() as usize % (most + 1 - least)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.within(0, choices.len() - 1)]
    }

    fn int8(&mut self) -> i8 {
        let any = self.word() as i8;
        self.pick(&[-128, 127, any, any, any, any, any, any])
    }

    /// Random int8 that start at any alignment.
    fn bytes(&mut self, len: usize) -> Buffer {
        let mut buffer = Buffer::new(self.within(0, 3), len);
        buffer.get_mut().fill_with(|| self.int8() as u8);
        buffer
    }

    /// Random float32 that are small whole numbers, whose sums are exact in any order.
    fn floats(&mut self, len: usize) -> Buffer {
        let mut buffer = Buffer::new(0, 0);
        buffer.extend((0..len).flat_map(|_| f32::from(self.int8() / 8).to_le_bytes()));
        buffer
    }

    /// Mostly a scale that leaves results in range, and else an extreme one that `isa` takes.
    fn scale(&mut self, isa: Isa, usual_shift: i32) -> Scale {
        let any = (self.word() >> 2 | 1 << 30) as i32;
        let multiplier = self.pick(&[0, 1 << 30, 1 << 30, i32::MAX, any, any, any, any]);
        let extreme = self.pick(&[-2, -3, -23, -24, -25, -30, -31, -32, -33, -63, i32::MIN, -1, 0, 3]);
        let scale = Scale { multiplier, shift: self.pick(&[extreme, usual_shift, usual_shift - 1]) };
        if isa == Isa::Portable || scale.suits_assembly() { scale } else { Scale { shift: -2, ..scale } }
    }

    fn output(&mut self) -> Output {
        let (a, b) = (self.int8(), self.int8());
        let (least, most) = self.pick(&[(-128, 127), (-128, 127), (a.min(b), a.max(b))]);
        Output { zero_point: self.int8().into(), least, most }
    }

    /// With `is_pool`, no window lies wholly in the padding.
    fn axis(&mut self, is_pool: bool) -> Axis {
        let (taps, stride) = (self.within(1, 3), self.within(1, 3));
        let dilation = if is_pool { 1 } else { self.pick(&[1, 1, 2]) };
        let most_padding = if is_pool { taps / 2 } else { self.pick(&[0, 1, 3]) };
        let (padding, after) = (self.within(0, most_padding), self.within(0, most_padding));
        let span = (taps - 1) * dilation + 1;
        let input_size = self.within(1, 5).max(span.saturating_sub(padding + after));
        let output_size = ((input_size + padding + after - span) / stride + 1).min(7);
        Axis { input_size, output_size, taps, stride, dilation, padding }
    }

    fn window(&mut self, channels: usize, is_pool: bool) -> Window {
        Window { images: self.within(1, 2), rows: self.axis(is_pool), columns: self.axis(is_pool), channels }
    }
}

/// Bytes between guards.
struct Buffer {
    memory: Aligned<CAPACITY>,
    start: usize,
    end: usize,
}

impl Buffer {
    fn new(misalignment: usize, len: usize) -> Self {
        Self { memory: Aligned([GUARD; CAPACITY]), start: 16 + misalignment, end: 16 + misalignment + len }
    }

    fn get(&self) -> &[u8] {
        &self.memory.0[self.start..self.end]
    }

    fn get_mut(&mut self) -> &mut [u8] {
        &mut self.memory.0[self.start..self.end]
    }

    fn int8(&self, index: usize) -> i32 {
        (self.get()[index] as i8).into()
    }

    fn float(&self, index: usize) -> f32 {
        bytemuck::cast_slice(self.get())[index]
    }

    fn has_its_guards(&self) -> bool {
        self.memory.0[..self.start].iter().chain(&self.memory.0[self.end..][..64]).all(|&byte| byte == GUARD)
    }
}

impl Extend<u8> for Buffer {
    fn extend<T: IntoIterator<Item = u8>>(&mut self, bytes: T) {
        for byte in bytes {
            self.memory.0[self.end] = byte;
            self.end += 1;
        }
    }
}

/// It writes a layer's output.
type Run<'a> = &'a dyn Fn(&mut [u8]) -> Result;

/// Whether both `runs` write the `len` bytes that `want` gives, and no others.
fn agree(len: usize, misalignment: usize, runs: [Run<'_>; 2], want: impl Fn(usize) -> u8) -> bool {
    let [mut ours, mut portable] = [(); 2].map(|()| Buffer::new(misalignment, len));
    let ran = runs[0](ours.get_mut()).and(runs[1](portable.get_mut())).is_ok();
    let is_right = portable.get().iter().copied().eq((0..len).map(want));
    ran && is_right && ours.get() == portable.get() && ours.has_its_guards() && portable.has_its_guards()
}

/// The two roundings: halves go up, and then away from zero.
fn scaled(value: i32, Scale { multiplier, shift }: Scale) -> i32 {
    let high = (((i128::from(value) * i128::from(multiplier)) << shift.max(0)) + (1 << 30)) >> 31;
    let right = shift.saturating_neg().clamp(0, 100);
    (high.signum() * ((high.abs() + (1 << right >> 1)) >> right)) as i32
}

fn activated(value: i32, output: Output) -> u8 {
    value.wrapping_add(output.zero_point).clamp(output.least.into(), output.most.into()) as u8
}

fn input_len(window: &Window) -> usize {
    window.images * window.rows.input_size * window.columns.input_size * window.channels
}

/// Each tap of an output pixel that is not in the padding, and where its first channel is in the input.
fn taps(window: &Window, pixel: usize) -> impl Iterator<Item = (usize, usize)> {
    let Window { rows, columns, channels, .. } = *window;
    let source = |axis: Axis, at: usize, tap: usize| {
        (at * axis.stride + tap * axis.dilation)
            .checked_sub(axis.padding)
            .filter(|&position| position < axis.input_size)
    };
    let (line, column) = (pixel / columns.output_size, pixel % columns.output_size);
    (0..window.taps()).filter_map(move |tap| {
        let row =
            line / rows.output_size * rows.input_size + source(rows, line % rows.output_size, tap / columns.taps)?;
        Some((tap, (row * columns.input_size + source(columns, column, tap % columns.taps)?) * channels))
    })
}

fn convolution<K: Microkernels>(random: &mut Random) -> bool {
    let groups = random.pick(&[1, 1, 2, 3]);
    let (inputs, outputs) = (groups * random.within(1, 12), groups * random.within(1, 9));
    let window = random.window(inputs, false);
    convolves::<K>(random, window, outputs, groups, false)
}

fn linear<K: Microkernels>(random: &mut Random) -> bool {
    let channels = random.within(1, 40) * random.pick(&[1, 4]);
    let window =
        Window { images: 1, rows: Axis::pointwise(1), columns: Axis::pointwise(random.within(1, 8)), channels };
    let outputs = random.within(1, 19);
    convolves::<K>(random, window, outputs, 1, false)
}

fn depthwise<K: Microkernels>(random: &mut Random) -> bool {
    let channels = random.within(K::ISA.lanes(), MOST_CHANNELS);
    let window = random.window(channels, false);
    convolves::<K>(random, window, channels, channels, true)
}

fn convolves<K: Microkernels>(
    random: &mut Random,
    window: Window,
    channels: usize,
    groups: usize,
    is_depthwise: bool,
) -> bool {
    let plan = Convolution { window, channels, groups, input_zero_point: random.int8(), output: random.output() };
    let (input, weights) = (random.bytes(input_len(&window)), random.bytes(channels * plan.k()));
    let biases: [i32; MOST_CHANNELS] = core::array::from_fn(|_| {
        let any = random.word() as i32;
        random.pick(&[i32::MIN, i32::MAX, any, any >> 16, any >> 18, any >> 20, any >> 20, 0])
    });
    let scales: [Scale; MOST_CHANNELS] = core::array::from_fn(|_| random.scale(K::ISA, -8));
    let weight = |channel: usize, k: usize| weights.int8(channel * plan.k() + k) as i8;
    let filters = Filters { weight: &weight, biases: &biases, scales: &scales };
    let ours = |output: &mut [u8]| run_convolution::<K>(&plan, is_depthwise, &filters, input.get(), output);
    let portable = |output: &mut [u8]| run_convolution::<Portable>(&plan, is_depthwise, &filters, input.get(), output);
    agree(window.pixels() * channels, random.within(0, 3), [&ours, &portable], |at| {
        let (channel, inputs) = (at % channels, window.channels / groups);
        let mut sum = biases[channel];
        for (tap, start) in taps(&window, at / channels) {
            for each in 0..inputs {
                let value = input.int8(start + channel / (channels / groups) * inputs + each)
                    - i32::from(plan.input_zero_point);
                sum = sum.wrapping_add(value * i32::from(weight(channel, tap * inputs + each)));
            }
        }
        activated(scaled(sum, scales[channel]), plan.output)
    })
}

fn run_convolution<K: Microkernels>(
    plan: &Convolution,
    is_depthwise: bool,
    filters: &Filters<'_>,
    input: &[u8],
    output: &mut [u8],
) -> Result {
    let mut packed = Buffer::new(0, 0);
    let depthwise = Depthwise { window: plan.window, input_zero_point: plan.input_zero_point, output: plan.output };
    let mut scratch = Buffer::new(0, if is_depthwise { depthwise.scratch_bytes() } else { plan.scratch_bytes(K::ISA) });
    if is_depthwise {
        pack::depthwise(&depthwise, K::ISA, filters, &mut packed);
        depthwise.run::<K>(packed.get(), input, output, scratch.get_mut())?;
    } else {
        pack::convolution(plan, K::ISA, filters, &mut packed);
        plan.run::<K>(packed.get(), input, output, scratch.get_mut())?;
    }
    if scratch.has_its_guards() { Ok(()) } else { Err(Error) }
}

fn add<K: Microkernels>(random: &mut Random) -> bool {
    let mut term_scale = || {
        let shift = random.pick(&[0, 0, -1, -2, -5, -29, -30, -31, -40]);
        Scale { shift, ..random.scale(K::ISA, 0) }
    };
    let plan = Add {
        scales: [term_scale(), term_scale()],
        zero_points: [random.int8().into(), random.pick(&[128, -128, 3])],
        scale: random.scale(K::ISA, -19),
        output: random.output(),
    };
    let period = random.within(0, 100);
    let len = period * random.within(1, 3);
    let terms = random.pick(&[[len, len], [period, len], [len, period]]).map(|len| random.bytes(len));
    let ours = |output: &mut [u8]| plan.run::<K>(terms[0].get(), terms[1].get(), output);
    let portable = |output: &mut [u8]| plan.run::<Portable>(terms[0].get(), terms[1].get(), output);
    agree(len, random.within(0, 3), [&ours, &portable], |at| {
        let value = |which: usize| terms[which].int8(at % terms[which].get().len());
        let term = |which: usize| scaled((value(which) - plan.zero_points[which]) << 20, plan.scales[which]);
        activated(scaled(term(0) + term(1), plan.scale), plan.output)
    })
}

fn quantize<K: Microkernels>(random: &mut Random) -> bool {
    let plan = Quantize { factor: random.pick(&[1.0, 0.5, 37.3, 1e-29, 1e29]), output: random.output() };
    let len = random.within(0, 100);
    let values: [f32; 100] = core::array::from_fn(|_| {
        let any = f32::from_bits(random.word());
        let tie = random.within(0, 1200) as f32 / 2.0 - 300.0;
        let special = random.pick(&[f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -0.0, 1e-40, -12_582_912.0]);
        random.pick(&[any, special, tie, tie / plan.factor])
    });
    let input = bytemuck::cast_slice(&values[..len]);
    agree(len, random.within(0, 3), [&|out| plan.run::<K>(input, out), &|out| plan.run::<Portable>(input, out)], |at| {
        let real = if values[at].is_nan() { -1000.0 } else { (values[at] * plan.factor).clamp(-1000.0, 1000.0) };
        let toward_zero = real as i32;
        let rest = (real - toward_zero as f32).abs();
        let is_nearer_away = rest > 0.5 || rest == 0.5 && toward_zero % 2 != 0;
        activated(toward_zero + if is_nearer_away { real.signum() as i32 } else { 0 }, plan.output)
    })
}

fn dequantize<K: Microkernels>(random: &mut Random) -> bool {
    let plan = Dequantize { scale: random.pick(&[1.0, 0.0123, 1e-29, 1e29]), zero_point: random.int8().into() };
    let len = random.within(0, 100);
    let input = random.bytes(len);
    agree(4 * len, 0, [&|out| plan.run::<K>(input.get(), out), &|out| plan.run::<Portable>(input.get(), out)], |at| {
        ((input.int8(at / 4) - plan.zero_point) as f32 * plan.scale).to_le_bytes()[at % 4]
    })
}

fn max_pool<K: Microkernels>(random: &mut Random) -> bool {
    let channels = random.within(1, MOST_CHANNELS);
    let plan = MaxPool { window: random.window(channels, true), output: Output { zero_point: 0, ..random.output() } };
    let input = random.bytes(input_len(&plan.window));
    let (ours, portable) =
        (|out: &mut [u8]| plan.run::<K>(input.get(), out), |out: &mut [u8]| plan.run::<Portable>(input.get(), out));
    agree(plan.window.pixels() * channels, random.within(0, 3), [&ours, &portable], |at| {
        let values = taps(&plan.window, at / channels).map(|(_, start)| input.int8(start + at % channels));
        activated(values.fold(-128, i32::max), plan.output)
    })
}

/// Small windows have many ties, which the definition's float32 errors decide.
fn average_pool(random: &mut Random) -> bool {
    let channels = random.within(1, 11);
    let scale = random.within(1, 100_000) as f32 / 77_777.0;
    let plan = AveragePool { window: random.window(channels, true), scale, zero_point: random.int8().into() };
    let input = random.bytes(input_len(&plan.window));
    let run = |output: &mut [u8]| plan.run(input.get(), output);
    agree(plan.window.pixels() * channels, 0, [&run, &run], |at| {
        let real = |(_, start): (usize, usize)| (input.int8(start + at % channels) - plan.zero_point) as f32 * scale;
        let sum: f32 = taps(&plan.window, at / channels).map(real).sum();
        let mean = sum / taps(&plan.window, at / channels).count() as f32 / scale;
        let rounded = (f64::from(mean) + (3u64 << 51) as f64 - (3u64 << 51) as f64) as i32;
        activated(rounded, Output { zero_point: plan.zero_point, least: -128, most: 127 })
    })
}

/// Whether `run` writes `len` float32 that are within `tolerance` of what `want` gives, or NaN with it, and no others.
fn floats_agree(len: usize, run: Run<'_>, tolerance: f32, want: impl Fn(usize) -> f32) -> bool {
    let mut output = Buffer::new(0, 4 * len);
    let ran = run(output.get_mut()).is_ok();
    let is_right = |(got, want): (f32, f32)| (got - want).abs() <= tolerance || got.is_nan() && want.is_nan();
    ran && output.has_its_guards() && (0..len).map(|at| (output.float(at), want(at))).all(is_right)
}

fn float_convolution(random: &mut Random) -> bool {
    let is_depthwise = random.pick(&[false, false, true]);
    let groups = if is_depthwise { random.within(1, 10) } else { random.pick(&[1, 1, 2]) };
    let (inputs, filters) = if is_depthwise { (1, 1) } else { (random.within(1, 5), random.within(1, 10)) };
    let window = random.window(groups * inputs, false);
    let activation = Activation { least: random.pick(&[None, Some(0.0)]), most: random.pick(&[None, Some(60.0)]) };
    let plan = FloatConvolution { window, channels: groups * filters, groups, activation };
    let (input, biases) = (random.floats(input_len(&window)), random.floats(plan.channels));
    let weights = random.floats(plan.channels * plan.k());
    let weight = |channel: usize, k: usize| weights.float(channel * plan.k() + k);
    let run = |output: &mut [u8]| {
        let mut packed = Buffer::new(0, 0);
        let biases = bytemuck::cast_slice(biases.get());
        if is_depthwise {
            let plan = FloatDepthwise { window, activation };
            pack::float_depthwise(&plan, &weight, biases, &mut packed);
            plan.run(packed.get(), input.get(), output)
        } else {
            pack::float_convolution(&plan, &weight, biases, &mut packed);
            plan.run(packed.get(), input.get(), output)
        }
    };
    floats_agree(window.pixels() * plan.channels, &run, 0.0, |at| {
        let channel = at % plan.channels;
        let mut sum = biases.float(channel);
        for (tap, start) in taps(&window, at / plan.channels) {
            for each in 0..inputs {
                sum += input.float(start + channel / filters * inputs + each) * weight(channel, tap * inputs + each);
            }
        }
        sum.clamp(activation.least.unwrap_or(f32::MIN), activation.most.unwrap_or(f32::MAX))
    })
}

/// One input is a NaN.
fn float_pools(random: &mut Random) -> bool {
    let channels = random.within(1, 9);
    let window = random.window(channels, true);
    let counts_padding = random.pick(&[false, true]);
    let mut input = random.floats(input_len(&window));
    bytemuck::cast_slice_mut(input.get_mut())[random.within(0, input_len(&window) - 1)] = f32::NAN;
    let input = &input;
    let values = |at: usize| taps(&window, at / channels).map(move |(_, start)| input.float(start + at % channels));
    let mean = |at| values(at).sum::<f32>() / if counts_padding { window.taps() } else { values(at).count() } as f32;
    let most = |at| values(at).find(|value| value.is_nan()).unwrap_or(values(at).fold(f32::MIN, f32::max));
    let len = window.pixels() * channels;
    floats_agree(len, &|output| FloatAveragePool { window, counts_padding }.run(input.get(), output), 0.0, mean)
        && floats_agree(len, &|output| FloatMaxPool { window }.run(input.get(), output), 0.0, most)
}

fn float_softmax(random: &mut Random) -> bool {
    let plan = FloatSoftmax { len: random.within(1, 7), inner: random.within(1, 3) };
    let slab = plan.len * plan.inner;
    let input = random.floats(2 * slab);
    // The inputs are whole numbers from -16 up, so their exponentials are in proportion to powers of e.
    let weight = |at: usize| (-16..input.float(at) as i32).fold(1.0, |power, _| power * core::f32::consts::E);
    floats_agree(2 * slab, &|output| plan.run(input.get(), output), 1e-5, |at| {
        let first = at / slab * slab + at % plan.inner;
        weight(at) / (0..plan.len).map(|index| weight(first + index * plan.inner)).sum::<f32>()
    })
}
