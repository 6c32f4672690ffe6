//! A damaged file gives an error or a result: never a panic or a hang.

use std::collections::BTreeMap;

use rushlight::{Context, OwnedTensor, Program, Result, Value};

use crate::fixtures::{Fixture, Memory, aligned};

/// Loads and runs whatever the bytes describe, unless it asks for an absurd amount of memory or work.
fn attempt(pte: &[u8], ptd: Option<&[u8]>, name: &str, inputs: &[OwnedTensor]) -> Result<()> {
    const MOST: usize = 1 << 20;
    let registry = rushlight::registry();
    let method = Program::parse(pte)?.with_data(ptd.as_slice())?.method(name)?;
    let largest_output = method.outputs().filter_map(|port| port.meta()).map(|meta| meta.nbytes()).max().unwrap_or(0);
    if method.arena_bytes().max(method.slot_bytes()).max(largest_output) > MOST {
        return Ok(());
    }
    let slots = &mut vec![std::mem::MaybeUninit::uninit(); method.slot_bytes()];
    if method.scratch_size(&registry, &mut Context::new(), slots)?.minimum() > MOST {
        return Ok(());
    }
    let memory = &mut Memory::exactly(&method, &registry)?;
    let mut executor = method.load(&registry, memory.arena.bytes_mut(), &mut memory.slots)?;
    executor.set_instruction_limit(1000);
    let inputs: Vec<_> = inputs.iter().map(OwnedTensor::as_tensor).collect();
    let inputs: Vec<_> = inputs.iter().map(Value::Tensor).collect();
    let mut unplanned: Vec<_> = memory.unplanned.iter_mut().map(OwnedTensor::as_tensor_mut).collect();
    let outputs = executor.run(&mut Context::new().with_scratch(&mut memory.scratch), &inputs, &mut unplanned)?;
    rushlight::Output::copies(&outputs).map(drop)
}

#[test]
fn every_truncation_that_loses_anything_is_refused() {
    for fixture in Fixture::runnable() {
        let (name, inputs) = fixture.first_call();
        let pte = fixture.pte.bytes();
        let ptd = fixture.ptd.as_ref().map(OwnedTensor::bytes);
        let cuts = (0..pte.len()).map(|len| (&pte[..len], ptd));
        let cuts = cuts.chain(ptd.into_iter().flat_map(|ptd| (0..ptd.len()).map(move |len| (pte, Some(&ptd[..len])))));
        // Only padding, or what this method never reads, can go unnoticed.
        let unnoticed = cuts.filter(|&(pte, ptd)| attempt(pte, ptd, name, &inputs).is_ok()).count();
        assert!(unnoticed <= 64, "{}: {unnoticed} truncations ran", fixture.name);
    }
}

/// `DAMAGE_ROUNDS` makes it longer.
#[test]
fn seeded_changes_give_an_error_or_a_result() {
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(400, |rounds| rounds.parse().unwrap());
    let mut outcomes = BTreeMap::<_, usize>::new();
    for (seed, fixture) in Fixture::all().into_iter().enumerate() {
        let rng = &mut fastrand::Rng::with_seed(seed as u64);
        let (name, inputs) = fixture.first_call();
        // The larger programs are slow to run unoptimised, so they get fewer rounds.
        for round in 0..if ["kws", "transformer"].iter().any(|slow| fixture.name.starts_with(slow)) {
            rounds / 40
        } else {
            rounds
        } {
            let mut files = [Some(&fixture.pte), fixture.ptd.as_ref()].map(|file| {
                let mut copy = aligned(file?.numel());
                copy.bytes_mut().copy_from_slice(file?.bytes());
                Some(copy)
            });
            let victim = if round % 4 == 0 { files.iter_mut().flatten().last() } else { files[0].as_mut() };
            let bytes = victim.unwrap().bytes_mut();
            for _ in 0..rng.usize(1..4) {
                // The structure comes first, and the weights after it.
                let at = rng.usize(..bytes.len().min(10_000));
                bytes[at] =
                    [0, 1, 0x7f, 0x80, 0xff, bytes[at] ^ 1 << rng.u8(..8), bytes[at].wrapping_add(1), rng.u8(..)]
                        [rng.usize(..8)];
            }
            let [pte, ptd] = files.each_ref().map(|file| file.as_ref().map(OwnedTensor::bytes));
            let outcome = attempt(pte.unwrap(), ptd, name, &inputs);
            *outcomes.entry(outcome.map_or_else(|error| error.kind().name(), |()| "result")).or_default() += 1;
        }
    }
    // The changes reach every layer, from the reader to the kernels.
    for outcome in ["result", "program", "operator_missing", "invalid_argument"] {
        assert!(outcomes.contains_key(outcome), "{outcomes:?}");
    }
}
