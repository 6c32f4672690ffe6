//! Compiled kernels on disk. The cache only ever saves time: whatever is wrong with it counts as a miss.

use std::ffi::CStr;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::nvrtc::{Binary, Recipe};
use super::sources::SOURCES;

/// A folder of files, each a checksum, a symbol and an image, named by a hash of all that went into it.
pub struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    /// `RUSHLIGHT_CACHE_DIR`, where an empty value means no cache, or else a folder in the user's cache.
    pub fn from_environment() -> Self {
        let folder = match env::var_os("RUSHLIGHT_CACHE_DIR") {
            Some(folder) => Some(folder).filter(|folder| !folder.is_empty()).map(PathBuf::from),
            None => dirs::cache_dir().map(|caches| caches.join("rushlight")),
        };
        Self { folder }
    }

    pub fn get(&self, recipe: &Recipe) -> Option<Binary> {
        let name = file_name(recipe);
        let file = fs::read(self.folder.as_ref()?.join(&name)).ok()?;
        let (stored, content) = file.split_first_chunk()?;
        if *stored != checksum(&name, content) {
            return None;
        }
        let symbol = CStr::from_bytes_until_nul(content).ok()?;
        Some(Binary { symbol: symbol.into(), image: content.get(symbol.count_bytes() + 1..)?.into() })
    }

    /// The file appears whole or not at all, so processes may fill the cache at the same time.
    pub fn put(&self, recipe: &Recipe, binary: &Binary) -> io::Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        fs::create_dir_all(folder)?;
        let name = file_name(recipe);
        let content = [binary.symbol.as_bytes_with_nul(), &binary.image].concat();
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(&checksum(&name, &content))?;
        file.write_all(&content)?;
        file.persist(folder.join(name))?;
        Ok(())
    }
}

fn file_name(recipe: &Recipe) -> String {
    static OF_SOURCES: LazyLock<Sha256> =
        LazyLock::new(|| SOURCES.iter().fold(Sha256::new(), |hash, (_, text)| hash.chain_update(text)));
    let parts = [&recipe.main, &recipe.instance, &recipe.architecture.to_string()];
    let hash = parts.into_iter().fold(OF_SOURCES.clone(), Sha256::chain_update).finalize();
    hash.iter().take(16).map(|byte| format!("{byte:02x}")).chain([".kernel".into()]).collect()
}

fn checksum(name: &str, content: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(name).chain_update(content).finalize().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recipe(architecture: u32) -> Recipe {
        Recipe { main: "#include \"a.cu\"".into(), instance: "a<4>".into(), architecture }
    }

    fn binary() -> Binary {
        Binary { symbol: c"a".into(), image: vec![1, 0, 2, 3] }
    }

    #[test]
    fn a_kernel_comes_back_only_for_its_own_recipe() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: Some(folder.path().join("not yet made")) };
        cache.put(&recipe(90), &binary()).unwrap();
        assert_eq!(cache.get(&recipe(90)), Some(binary()));
        assert_eq!(cache.get(&recipe(80)), None);
    }

    #[test]
    fn a_damaged_file_is_a_miss_and_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: Some(folder.path().into()) };
        cache.put(&recipe(90), &binary()).unwrap();
        let path = folder.path().join(file_name(&recipe(90)));
        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            for damaged in [&whole[..at], &flipped] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(cache.get(&recipe(90)), None, "damaged at {at}");
            }
        }
        cache.put(&recipe(90), &binary()).unwrap();
        assert_eq!(cache.get(&recipe(90)), Some(binary()));
    }

    #[test]
    fn a_folder_that_cannot_be_written_is_a_miss() {
        let file = NamedTempFile::new().unwrap();
        let cache = Cache { folder: Some(file.path().join("under a file")) };
        assert!(cache.put(&recipe(90), &binary()).is_err());
        assert_eq!(cache.get(&recipe(90)), None);
    }
}
