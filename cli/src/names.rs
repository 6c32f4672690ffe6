//! Finding the operator, dtype or memory format that a person means.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow, bail};
use rushlight::{DType, DTypeSet, MemoryFormat, Registry, Schema};

/// Overloads that a bare name means, although it has others.
const USUAL: [&str; 2] = ["aten::round.out", "aten::sort.values_stable"];

pub fn dtype(name: &str) -> Result<DType> {
    DType::from_name(name.trim_start_matches("torch.")).ok_or_else(|| {
        let names: Vec<_> = DTypeSet::ALL.iter().map(DType::name).collect();
        anyhow!("`{name}` is no dtype; they are {}", names.join(", "))
    })
}

pub fn memory_format(name: &str) -> Result<MemoryFormat> {
    Ok(match name.trim_start_matches("torch.").trim_end_matches("_format") {
        "contiguous" => MemoryFormat::Contiguous,
        "preserve" => MemoryFormat::Preserve,
        "channels_last" => MemoryFormat::ChannelsLast,
        "channels_last_3d" => MemoryFormat::ChannelsLast3d,
        _ => bail!("`{name}` is no memory format; they are contiguous, preserve, channels_last, channels_last_3d"),
    })
}

/// The operator called `name`, which may leave out its namespace and overload where one operator alone fits.
pub fn find_operator(registry: &Registry<'_>, name: &str) -> Result<&'static Schema> {
    if let Some(schema) = registry.schema(name) {
        return Ok(schema);
    }
    let known: BTreeSet<&str> = registry.kernels().map(|kernel| kernel.name()).collect();
    let mut fitting: Vec<&str> = known.iter().copied().filter(|full| spellings(full).contains(&name)).collect();
    // PyTorch's own operators, and our overloads of them, come before those of other libraries.
    let is_pytorchs = |full: &&str| full.starts_with("aten::") || full.starts_with("rushlight::");
    if fitting.iter().any(is_pytorchs) {
        fitting.retain(is_pytorchs);
    }
    if let Some(usual) = USUAL.into_iter().find(|usual| fitting.contains(usual)) {
        fitting = vec![usual];
    }
    match fitting[..] {
        [only] => find_operator(registry, only),
        [] => match closest(name, known.iter().flat_map(|full| spellings(full).map(|spelling| (spelling, *full)))) {
            near if near.is_empty() => bail!("there is no operator `{name}`; `rushlight ops` lists them"),
            near => bail!("there is no operator `{name}`; did you mean {}?", near.join(" or ")),
        },
        _ => bail!("`{name}` could be {}", fitting.join(" or ")),
    }
}

/// `aten::add.out`, `aten::add`, `add.out` and `add`.
fn spellings(full: &str) -> [&str; 4] {
    fn stem(name: &str) -> &str {
        name.split('.').next().unwrap_or(name)
    }
    let local = full.rsplit("::").next().unwrap_or(full);
    [full, stem(full), local, stem(local)]
}

/// The few candidates with a spelling near enough to `typed` to be a typo, nearest first.
fn closest<'a>(typed: &str, candidates: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<&'a str> {
    // Comparing takes time in proportion to its length, and no name is near so long a one.
    let typed = typed[..typed.floor_char_boundary(256)].to_lowercase();
    let distance = |spelling: &str| strsim::damerau_levenshtein(&typed, &spelling.to_lowercase());
    let scored: BTreeSet<_> = candidates.map(|(spelling, full)| (distance(spelling), full)).collect();
    let nearest = scored.first().map_or(0, |best| best.0).min(typed.len().div_ceil(3));
    scored.into_iter().take_while(|(distance, _)| *distance <= nearest).map(|(_, full)| full).take(3).collect()
}
