//! The transform of one contiguous line that is folded into all eight lanes, and so takes an eighth of the cache.
//!
//! Lane `l` holds every eighth number from the `l`-th on, and the lanes are transformed side by side. A transpose, a
//! twiddle and a butterfly of radix 8 then combine them.

use bytemuck::{Zeroable, cast};
use rushlight_runtime::internal::Scratch;
use rushlight_runtime::{Complex, Result};

use super::lanes::{Lanes, Precision, Stored, Vectors};
use super::line::Stage;
use super::passes::eight_point;
use super::transform::{Lines, Transform, fill_roots, padded};
use super::transpose::{TILE, tiles};
use crate::cast::elements_mut;
use crate::simd::{AHEAD, LINE, prefetch, with_isa};

/// From this many complex numbers on, eight lines side by side overflow the first-level cache.
const LONG_LINE: usize = 384;

pub(super) struct Folded<'s, P: Precision> {
    stage: Stage,
    /// The complex numbers that are transformed: half as many as a real line has.
    points: usize,
    transform: Transform<'s, P>,
    /// For each tile and each of its lanes. They also scale.
    twiddles: &'s [[Stored<P>; TILE]],
    /// `exp(-2πik/len)` up to a quarter turn, if the line is real.
    roots: &'s [Stored<P>],
}

fn take_lines<'s, T: bytemuck::Pod>(scratch: &mut Scratch<'s>, count: usize) -> Result<&'s mut [T]> {
    Ok(elements_mut(scratch.take_aligned(count * size_of::<T>(), LINE)?))
}

impl<'s, P: Precision> Folded<'s, P> {
    /// Whether `count` lines can be folded, and are faster so. Its scratch is then less than one thread's would be.
    pub(super) fn suits(stage: &Stage, count: usize) -> bool {
        let points = stage.points(false);
        let is_two_sided = stage.is_real && stage.frequencies == stage.len;
        let is_paired = !stage.is_real || stage.is_halved();
        let least = if count < TILE { TILE * TILE } else { LONG_LINE };
        P::LANES == TILE && is_paired && !is_two_sided && points.is_multiple_of(TILE) && points >= least
    }

    pub(super) fn new(stage: Stage, scratch: &mut Scratch<'s>) -> Result<Self> {
        let points = stage.points(false);
        let len = stage.len;
        let twiddles = take_lines::<[Stored<P>; TILE]>(scratch, (points / TILE).div_ceil(TILE))?;
        let roots = take_lines::<Stored<P>>(scratch, if stage.is_real { points / 2 / TILE + 1 } else { 0 })?;
        let turns = scratch.reborrow().take::<Complex<P>>(len)?;
        fill_roots(turns, len);
        let fill = |stored: &mut Stored<P>, first: usize, step: usize, scale: P| {
            for (lane, turn) in (0..TILE).map(|lane| (lane, turns[(first + lane) * step])) {
                (stored[0].as_mut()[lane], stored[1].as_mut()[lane]) = (turn.re * scale, turn.im * scale);
            }
        };
        let scale = P::of(if stage.is_real && !stage.is_inverse { 0.5 * stage.scale } else { stage.scale });
        for (tile, first) in twiddles.iter_mut().zip(tiles(points / TILE)) {
            tile.iter_mut().enumerate().for_each(|(row, stored)| fill(stored, first, row * (len / points), scale));
        }
        roots.iter_mut().enumerate().for_each(|(at, stored)| fill(stored, at * TILE, 1, P::ONE));
        Ok(Self { stage, points, transform: Transform::new(points / TILE, scratch)?, twiddles, roots })
    }

    /// What one thread needs for its [`Room`].
    pub(super) fn room_bytes(&self) -> usize {
        let lines = Lines::<P>::scratch_bytes(padded(self.points / TILE, false));
        lines + Scratch::bytes_for::<P>(2 * self.points + 2) + LINE
    }

    pub(super) fn room<'r>(&self, scratch: &mut Scratch<'r>) -> Result<Room<'r, P>> {
        let lines = Lines::new(padded(self.points / TILE, false), scratch)?;
        Ok(Room { lines, pairs: take_lines(scratch, 2 * self.points + 2)? })
    }

    /// Fills the line `target` from the one at the start of `source`, or else from itself.
    pub(super) fn run(&self, Room { lines, pairs }: &mut Room<'_, P>, source: Option<&[P]>, target: &mut [P]) {
        let source = source.unwrap_or(target);
        let end = 2 * self.points;
        match (self.stage.is_real, self.stage.is_inverse) {
            (true, false) => {
                self.fold(source, lines);
                self.unfold(lines, pairs);
                pairs.copy_within(..2, end);
                with_isa!(isa => self.untangle::<false>(isa, pairs, target));
                // A negative zero here would turn a phase of π into -π.
                (target[1], target[end + 1]) = (P::ZERO, P::ZERO);
            }
            (true, true) => {
                with_isa!(isa => self.untangle::<true>(isa, source, pairs));
                (pairs[0], pairs[1]) = (source[0] + source[end], source[0] - source[end]);
                self.fold(pairs, lines);
                self.unfold(lines, target);
            }
            (false, _) => {
                self.fold(source, lines);
                self.unfold(lines, target);
            }
        }
    }

    /// A complex inverse is a forward transform with the parts changed over, before and after.
    fn swaps_parts(&self) -> bool {
        self.stage.is_inverse && !self.stage.is_real
    }

    fn fold(&self, pairs: &[P], lines: &mut Lines<'_, P>) {
        let real = usize::from(self.swaps_parts());
        with_isa!(isa => for (value, pairs) in lines.values.iter_mut().zip(pairs[..2 * self.points].chunks_exact(2 * TILE)) {
            prefetch(pairs, AHEAD);
            [value[real], value[1 - real]] = Lanes::<_, P>::of_pairs(isa, pairs).stored();
        });
        self.transform.run(lines);
    }

    fn unfold(&self, lines: &Lines<'_, P>, pairs: &mut [P]) {
        match self.swaps_parts() {
            true => with_isa!(isa => self.combine_lanes::<true>(isa, lines.values, pairs)),
            false => with_isa!(isa => self.combine_lanes::<false>(isa, lines.values, pairs)),
        }
    }

    #[inline(always)]
    fn combine_lanes<const SWAPS_PARTS: bool>(&self, isa: impl Vectors, values: &[Stored<P>], pairs: &mut [P]) {
        let len = self.points / TILE;
        for (first, twiddles) in tiles(len).zip(self.twiddles) {
            let tile = &values[first..][..TILE];
            let mut parts = [[P::Vector::zeroed(); TILE]; 2];
            for part in 0..2 {
                for row in 0..TILE {
                    parts[part][row] = tile[row][part];
                }
                parts[part] = cast(isa.transpose(cast(parts[part])));
            }
            let mut inputs = [Lanes::<_, P>::new(isa, Zeroable::zeroed()); TILE];
            for row in 0..TILE {
                inputs[row] = Lanes::new(isa, [parts[0][row], parts[1][row]]).times(Lanes::new(isa, twiddles[row]));
            }
            let results = eight_point(inputs);
            for row in 0..TILE {
                let [re, im] = results[row].stored();
                let to = &mut pairs[2 * (row * len + first)..];
                prefetch(to, 2 * self.points * size_of::<P>());
                Lanes::<_, P>::new(isa, if SWAPS_PARTS { [im, re] } else { [re, im] }).write_pairs(to);
            }
        }
    }

    /// Goes between a real line's spectrum and that of its pairs, which for an inverse comes out reversed.
    #[inline(always)]
    fn untangle<const IS_INVERSE: bool>(&self, isa: impl Vectors, from: &[P], to: &mut [P]) {
        let ahead = 2 * self.points * size_of::<P>();
        for (at, &roots) in self.roots.iter().enumerate() {
            let [low, high] = [2 * at * TILE, 2 * (self.points + 1 - (at + 1) * TILE)];
            for place in [low, high] {
                prefetch(if IS_INVERSE { &from[place..] } else { &to[place..] }, ahead);
            }
            let rising = Lanes::<_, P>::of_pairs(isa, &from[low..]);
            let falling = Lanes::<_, P>::of_pairs(isa, &from[high..]).reversed();
            let (own, mirrored) = if IS_INVERSE { (falling, rising.conj()) } else { (rising, falling.conj()) };
            let [rising, falling] = (own + mirrored).with_turned((mirrored - own).times(Lanes::new(isa, roots)));
            falling.conj().reversed().write_pairs(&mut to[high..]);
            rising.write_pairs(&mut to[low..]);
        }
    }
}

/// One thread's memory.
pub(super) struct Room<'s, P: Precision> {
    lines: Lines<'s, P>,
    /// The spectrum of a real line's pairs.
    pairs: &'s mut [P],
}
