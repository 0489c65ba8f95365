//! Compiled kernels on disk. Any failure here is only a miss.
//!
//! An entry is named by its key, and holds a checksum of key and code, then the code.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use sha2::{Digest, Sha256};

/// Room for some thousands of kernels.
const LIMIT_BYTES: u64 = 256 << 20;
/// Changes with the form of an entry.
const FORMAT: &str = "gridwave kernel 1";
/// Every file of ours starts with this, those still being written too. No other is ever removed.
const PREFIX: &str = "kernel-";

/// A hash of all that decides a kernel's code.
pub(crate) struct Key([u8; 32]);

impl Key {
    pub(crate) fn new(parts: &[&str]) -> Self {
        let mut hash = Sha256::new_with_prefix(FORMAT);
        for part in parts {
            hash.update((part.len() as u64).to_le_bytes());
            hash.update(part);
        }
        Self(hash.finalize().into())
    }

    fn checksum(&self, code: &[u8]) -> [u8; 32] {
        Sha256::new_with_prefix(self.0).chain_update(code).finalize().into()
    }
}

pub(crate) struct DiskCache {
    folder: PathBuf,
    limit: u64,
    /// The bytes that may still be stored before the folder is trimmed again.
    allowance: AtomicU64,
}

impl DiskCache {
    /// The user's cache, if the platform has a place for one.
    pub(crate) fn of_user() -> Option<Self> {
        let chosen = std::env::var_os("GRIDWAVE_CACHE_DIR").filter(|path| !path.is_empty());
        let root =
            chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("gridwave")))?;
        Some(Self::new(root.join("kernels"), LIMIT_BYTES))
    }

    fn new(folder: PathBuf, limit: u64) -> Self {
        Self { folder, limit, allowance: AtomicU64::new(0) }
    }

    pub(crate) fn load(&self, key: &Key) -> Option<Vec<u8>> {
        let path = self.path(key);
        // Opening a pipe would block.
        fs::symlink_metadata(&path).ok().filter(Metadata::is_file)?;
        let mut file = File::open(&path).ok()?;
        file.metadata().ok().filter(|entry| is_private(entry) && entry.len() <= self.limit)?;
        let (mut checksum, mut code) = ([0; 32], Vec::new());
        file.read_exact(&mut checksum).and_then(|()| file.read_to_end(&mut code)).ok()?;
        // The time marks the entry as recently used.
        File::options().write(true).open(path).and_then(|f| f.set_modified(SystemTime::now())).ok();
        (checksum == key.checksum(&code)).then_some(code)
    }

    pub(crate) fn store(&self, key: &Key, code: &[u8]) {
        let spend = |allowance: u64| allowance.checked_sub(code.len() as u64);
        if self.write(key, code).is_ok()
            && self.allowance.fetch_update(Relaxed, Relaxed, spend).is_err()
        {
            self.trim().ok();
        }
    }

    fn path(&self, key: &Key) -> PathBuf {
        let digits: String = key.0.iter().map(|byte| format!("{byte:02x}")).collect();
        self.folder.join(format!("{PREFIX}{digits}"))
    }

    /// Readers and other writers see the whole entry or none of it.
    fn write(&self, key: &Key, code: &[u8]) -> io::Result<()> {
        self.make_private_folder()?;
        let mut file = tempfile::Builder::new().prefix(PREFIX).tempfile_in(&self.folder)?;
        file.write_all(&key.checksum(code))?;
        file.write_all(code)?;
        file.persist(self.path(key))?;
        Ok(())
    }

    /// Removes the least recently used entries until the rest fit with room to spare. That room
    /// is filled before the next trim, since listing a full folder takes longer than a compilation.
    fn trim(&self) -> io::Result<()> {
        let spare = self.limit / 16;
        self.allowance.store(spare, Relaxed);
        let files = self.folder.read_dir()?.flatten();
        let ours = files.filter(|file| file.file_name().to_string_lossy().starts_with(PREFIX));
        let describe = |file: fs::DirEntry| {
            let metadata = file.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), file.path()))
        };
        let mut entries: Vec<_> = ours.filter_map(describe).collect();
        entries.sort_unstable();
        let mut kept = 0_u64;
        for (_, bytes, path) in entries.into_iter().rev() {
            kept = kept.saturating_add(bytes);
            if kept > self.limit - spare {
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }

    fn make_private_folder(&self) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::PermissionsExt;
            let owners_part = fs::metadata(&self.folder)?.permissions().mode() & 0o700;
            fs::set_permissions(&self.folder, fs::Permissions::from_mode(owners_part))?;
        }
        match is_private(&fs::metadata(&self.folder)?) {
            true => Ok(()),
            false => Err(io::ErrorKind::PermissionDenied.into()),
        }
    }
}

/// Whether the user owns a file, and no one else may use it.
#[cfg(unix)]
fn is_private(metadata: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: This is POSIX's declaration, and the function cannot fail.
    unsafe extern "C" {
        safe fn geteuid() -> u32;
    }
    metadata.uid() == geteuid() && metadata.mode() & 0o077 == 0
}

/// Windows keeps a user's local application data private by itself.
#[cfg(not(unix))]
fn is_private(_: &Metadata) -> bool {
    true
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn empty_cache(limit: u64) -> (tempfile::TempDir, DiskCache) {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("kernels");
        (root, DiskCache::new(folder, limit))
    }

    #[test]
    fn a_changed_shortened_or_misplaced_entry_is_a_miss() {
        let (_root, cache) = empty_cache(1000);
        let (key, other) = (Key::new(&["a", "bc"]), Key::new(&["ab", "c"]));
        cache.store(&key, b"machine code");
        assert_eq!(cache.load(&key).unwrap(), b"machine code");
        fs::copy(cache.path(&key), cache.path(&other)).unwrap();
        assert_eq!(cache.load(&other), None);
        let whole = fs::read(cache.path(&key)).unwrap();
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 1;
            for damaged in [&changed, &whole[..at]] {
                fs::write(cache.path(&key), damaged).unwrap();
                assert_eq!(cache.load(&key), None, "damage at byte {at}");
            }
        }
        cache.store(&key, b"machine code");
        assert!(cache.load(&key).is_some());
    }

    #[test]
    fn an_entry_of_another_version_or_of_random_bytes_is_a_miss() {
        let (_root, cache) = empty_cache(1000);
        let key = Key::new(&[]);
        cache.store(&key, b"code");
        let other_version = Key(Sha256::digest("gridwave kernel 0").into());
        fs::write(cache.path(&key), [&other_version.checksum(b"code")[..], b"code"].concat())
            .unwrap();
        assert_eq!(cache.load(&key), None);
        proptest!(|(bytes in vec(any::<u8>(), 0..2000))| {
            fs::write(cache.path(&key), bytes).unwrap();
            prop_assert_eq!(cache.load(&key), None);
        });
    }

    #[cfg(unix)]
    #[test]
    fn a_read_only_cache_still_serves_its_entries() {
        use std::os::unix::fs::PermissionsExt;
        let (_root, cache) = empty_cache(1000);
        let (key, other) = (Key::new(&["a"]), Key::new(&["b"]));
        cache.store(&key, b"code");
        let set_mode = |path: &PathBuf, mode| {
            fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
        };
        set_mode(&cache.path(&key), 0o400);
        set_mode(&cache.folder, 0o500);
        cache.store(&other, b"more");
        assert_eq!(cache.load(&key).unwrap(), b"code");
        assert_eq!(fs::metadata(&cache.folder).unwrap().permissions().mode() & 0o777, 0o500);
        set_mode(&cache.folder, 0o700);
    }

    #[test]
    fn the_least_recently_used_entry_goes_first_and_other_files_stay() {
        let (_root, cache) = empty_cache(300);
        let keys = ["a", "b", "c"].map(|text| Key::new(&[text]));
        for (seconds, key) in (1..).zip(&keys[..2]) {
            cache.store(key, &[0; 100]);
            let file = File::options().write(true).open(cache.path(key)).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
        }
        fs::write(cache.folder.join("notes"), [0; 1000]).unwrap();
        cache.load(&keys[0]).unwrap();
        cache.store(&keys[2], &[0; 100]);
        assert_eq!(keys.map(|key| cache.load(&key).is_some()), [true, false, true]);
        assert!(cache.folder.join("notes").exists());
    }

    #[test]
    fn a_folder_that_cannot_be_made_gives_misses() {
        let (_root, cache) = empty_cache(1000);
        fs::write(&cache.folder, "a file in the way").unwrap();
        cache.store(&Key::new(&[]), b"code");
        assert_eq!(cache.load(&Key::new(&[])), None);
    }

    #[test]
    fn racing_writers_leave_a_whole_entry() {
        let (_root, cache) = empty_cache(1 << 24);
        let (key, code) = (Key::new(&[]), vec![7; 100_000]);
        let race = || {
            for _ in 0..20 {
                cache.store(&key, &code);
                assert!(cache.load(&key).is_some_and(|found| found == code));
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(race))));
    }

    #[cfg(unix)]
    #[test]
    fn the_folder_is_private_and_an_entry_that_others_could_write_is_a_miss() {
        use std::os::unix::fs::PermissionsExt;
        let (_root, cache) = empty_cache(1000);
        let key = Key::new(&[]);
        cache.store(&key, b"code");
        assert_eq!(fs::metadata(&cache.folder).unwrap().permissions().mode() & 0o777, 0o700);
        fs::set_permissions(cache.path(&key), fs::Permissions::from_mode(0o666)).unwrap();
        assert_eq!(cache.load(&key), None);
    }
}
