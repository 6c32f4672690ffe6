//! Reading the tensor that a path names, and writing a folder of results.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rushlight::{DType, Meta, OwnedTensor, Tensor};
use safetensors::Dtype;
use safetensors::tensor::Metadata;
use tempfile::TempPath;

use super::npy;

type Reader = fn(&str, Option<&str>) -> Result<OwnedTensor>;

/// Splits `FILE.npy`, `FILE.npz[:NAME]` or `FILE.safetensors[:NAME]`.
fn locate(text: &str) -> Option<(Reader, &str, Option<&str>)> {
    let lower = text.to_ascii_lowercase();
    let archives: [(&str, Reader); 2] = [(".npz", read_npz), (".safetensors", read_safetensors)];
    let in_archive = archives.into_iter().find_map(|(extension, reader)| match lower.find(&format!("{extension}:")) {
        Some(at) => Some((reader, &text[..at + extension.len()], Some(&text[at + extension.len() + 1..]))),
        None => lower.ends_with(extension).then_some((reader, text, None)),
    });
    in_archive.or(lower.ends_with(".npy").then_some((read_npy, text, None)))
}

pub fn names_tensor(text: &str) -> bool {
    let is_literal = text.starts_with(['[', '"', '\'']) || text.starts_with('(') && text.ends_with(')');
    !is_literal && locate(text).is_some()
}

/// Reads the tensor that `text` names. A file with no known extension is taken for `.npy`.
pub fn read(text: &str) -> Result<OwnedTensor> {
    let (reader, path, name) = locate(text).unwrap_or((read_npy, text, None));
    reader(path, name).with_context(|| path.to_owned())
}

fn read_npy(path: &str, _: Option<&str>) -> Result<OwnedTensor> {
    let file = File::open(path)?;
    // A pipe has no length to check the header against.
    let len = file.metadata().map(|about| if about.is_file() { about.len() } else { u64::MAX })?;
    npy::read(BufReader::new(file), len)
}

fn read_npz(path: &str, name: Option<&str>) -> Result<OwnedTensor> {
    let mut archive = zip::ZipArchive::new(BufReader::new(File::open(path)?))?;
    let members = archive.file_names().collect::<Result<Vec<_>, _>>()?;
    let name = choose(name, members.iter().filter_map(|member| member.strip_suffix(".npy")).collect())?;
    let member = format!("{name}.npy");
    let mut member = archive.by_name(&member)?;
    let len = member.size();
    let tensor = npy::read(&mut member, len)?;
    // The checksum is compared at the member's end.
    ensure!(member.read(&mut [0])? == 0, "holds more data than {} needs", *tensor);
    Ok(tensor)
}

/// Only the header and the one tensor are read, so that a large checkpoint costs no more than they do.
fn read_safetensors(path: &str, name: Option<&str>) -> Result<OwnedTensor> {
    let mut file = File::open(path)?;
    let header = read_safetensors_header(&mut file).context("not a whole safetensors file")?;
    let names = header.offset_keys();
    let name = choose(name, names.iter().map(String::as_str).collect())?;
    let stored = header.info(name).expect("the name is one of the header's");
    let dtype = match stored.dtype {
        Dtype::BOOL => DType::Bool,
        Dtype::U8 => DType::U8,
        Dtype::I8 => DType::I8,
        Dtype::I16 => DType::I16,
        Dtype::U16 => DType::U16,
        Dtype::I32 => DType::I32,
        Dtype::I64 => DType::I64,
        Dtype::F16 => DType::F16,
        Dtype::BF16 => DType::BF16,
        Dtype::F32 => DType::F32,
        Dtype::F64 => DType::F64,
        Dtype::C64 => DType::Complex64,
        other => bail!("holds {other}, which is none of our dtypes"),
    };
    let mut tensor = OwnedTensor::zeros(Meta::new(dtype, &stored.shape)?)?;
    file.seek_relative(stored.data_offsets.0.try_into()?)?;
    file.read_exact(tensor.bytes_mut())?;
    Ok(tensor)
}

/// Leaves `file` at the start of its data.
fn read_safetensors_header(file: &mut File) -> Result<Metadata> {
    /// The format's own limit.
    const MOST_BYTES: u64 = 100_000_000;
    let mut len = [0; 8];
    file.read_exact(&mut len)?;
    let len = u64::from_le_bytes(len);
    ensure!(len <= MOST_BYTES, "a header may have at most {MOST_BYTES} bytes, but this has {len}");
    let header: Metadata = serde_json::from_reader(BufReader::new(file.by_ref().take(len)))?;
    let data_len = file.metadata()?.len().saturating_sub(8 + len);
    ensure!(header.data_len() as u64 == data_len, "its tensors need {} bytes, but have {data_len}", header.data_len());
    Ok(header)
}

/// The tensor asked for, or the only one.
fn choose<'a>(asked: Option<&'a str>, mut names: Vec<&'a str>) -> Result<&'a str> {
    const SHOWN: usize = 8;
    names.sort_unstable();
    let more = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
    let listing = names[..names.len().min(SHOWN)].join(", ") + &more;
    match (asked, &names[..]) {
        (_, []) => bail!("holds no tensors"),
        (Some(name), _) if names.contains(&name) => Ok(name),
        (Some(name), _) => bail!("has no tensor `{name}`, only {listing}"),
        (None, [only]) => Ok(only),
        (None, _) => bail!("holds several tensors, so add :NAME to the path: {listing}"),
    }
}

/// Writes each tensor to its path under `folder`. Nothing appears until all are complete. Returns the paths.
pub fn write_all<'a>(
    folder: &Path,
    tensors: impl IntoIterator<Item = (PathBuf, Tensor<'a>)>,
) -> Result<BTreeSet<PathBuf>> {
    let stage = |path: &Path, tensor: &Tensor<'_>| -> Result<_> {
        let parent = path.parent().unwrap_or(folder);
        fs::create_dir_all(parent)?;
        // A file made by `File::create` has the usual permissions, where a plain temporary one is private.
        let mut file = tempfile::Builder::new().make_in(parent, |path| File::create_new(path))?;
        npy::write(file.as_file_mut(), tensor)?;
        Ok(file.into_temp_path())
    };
    let mut staged = Vec::new();
    for (name, tensor) in tensors {
        let path = folder.join(name);
        staged.push((stage(&path, &tensor).with_context(|| path.display().to_string())?, path));
    }
    let persist = |(file, path): (TempPath, PathBuf)| {
        file.persist(&path).with_context(|| path.display().to_string())?;
        Ok(path)
    };
    staged.into_iter().map(persist).collect()
}

/// What `folder` holds under the names `{stem}0{suffix}`, `{stem}1{suffix}` and so on.
pub fn numbered(folder: &Path, stem: &str, suffix: &str) -> Vec<PathBuf> {
    let is_numbered = |name: &str| {
        let number = name.strip_prefix(stem).and_then(|rest| rest.strip_suffix(suffix));
        number.is_some_and(|digits| digits.parse().is_ok_and(|number: usize| number.to_string() == digits))
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name().to_str().is_some_and(is_numbered)).map(|entry| entry.path()).collect()
}

/// Removes the files `{stem}N.npy` that an earlier command left in `folder`, which would pass for results of this one.
pub fn remove_stale(folder: &Path, stem: &str, written: &BTreeSet<PathBuf>) -> Result<()> {
    let mut stale = numbered(folder, stem, ".npy").into_iter().filter(|path| !written.contains(path));
    stale.try_for_each(|path| fs::remove_file(&path).with_context(|| path.display().to_string()))
}
