use std::path::PathBuf;

/// `$DUNNAGE_CACHE_DIR`, or else `dunnage` in the user's cache folder. It may not exist yet.
pub fn cache_dir() -> Option<PathBuf> {
    match std::env::var_os("DUNNAGE_CACHE_DIR").filter(|folder| !folder.is_empty()) {
        Some(folder) => std::path::absolute(folder).ok(),
        None => Some(dirs::cache_dir()?.join("dunnage")),
    }
}
