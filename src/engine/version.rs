//! The Redis release that an engine stands in for.

use crate::rdb;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u8, pub u8, pub u8);

impl Version {
    pub const LATEST: Version = Version(8, 8, 0);
    pub const FIRST_WITH_MODULES: Version = Version(8, 0, 0);
    pub const SUPPORTED: [&str; 9] = ["6.2", "7.0", "7.2", "7.4", "8.0", "8.2", "8.4", "8.6", "8.8"];

    /// One of `SUPPORTED`, with or without a patch number.
    pub fn supported(text: &str) -> Option<Version> {
        let release = Version::SUPPORTED.iter().find(|release| text.starts_with(*release))?;
        let patch = match &text[release.len()..] {
            "" => 0,
            rest => rest.strip_prefix('.')?.parse().ok()?,
        };
        Some(Version(release.as_bytes()[0] - b'0', release.as_bytes()[2] - b'0', patch))
    }

    /// Reads a constant such as "6.2.0".
    pub const fn of(text: &str) -> Version {
        let (text, mut parts, mut part, mut at) = (text.as_bytes(), [0; 3], 0, 0);
        while at < text.len() {
            match text[at] {
                b'.' => part += 1,
                digit => parts[part] = parts[part] * 10 + (digit - b'0'),
            }
            at += 1;
        }
        Version(parts[0], parts[1], parts[2])
    }

    /// The format that it writes, which is also the newest that it reads.
    pub fn dump_format(self) -> rdb::Format {
        rdb::format_of(self.0, self.1)
    }

    /// Whether this release has what came with `since`. Patch releases are not told apart.
    #[inline]
    pub fn has(self, since: Version) -> bool {
        u16::from_be_bytes([self.0, self.1]) >= u16::from_be_bytes([since.0, since.1])
    }
}

impl Default for Version {
    fn default() -> Version {
        Version::LATEST
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}
