//! Users and what they may do. Reading rules and applying them needs the command table, and is done above.

use std::collections::{BTreeMap, VecDeque};

use sha2::{Digest, Sha256};

use crate::protocol::Bytes;

pub const DEFAULT_USER: &[u8] = b"default";

#[derive(Clone, PartialEq)]
pub struct KeyPattern {
    pub pattern: Bytes,
    pub read: bool,
    pub write: bool,
}

/// One set of permissions. A command is allowed if any one of a user's selectors allows all of it.
#[derive(Clone, Default)]
pub struct Selector {
    /// Whether `command_rules` start from every command or from none.
    pub from_all_commands: bool,
    /// In order, as in "+@read" or "-get", each subject at most once. The last that applies decides.
    pub command_rules: Vec<String>,
    pub all_keys: bool,
    pub keys: Vec<KeyPattern>,
    pub all_channels: bool,
    pub channels: Vec<Bytes>,
}

impl Selector {
    #[inline]
    pub fn allows_everything(&self) -> bool {
        self.from_all_commands && self.command_rules.is_empty() && self.all_keys && self.all_channels
    }
}

#[derive(Clone, Default)]
pub struct User {
    pub enabled: bool,
    pub needs_no_password: bool,
    pub skips_payload_checks: bool,
    /// SHA-256, in hex.
    pub passwords: Vec<String>,
    pub root: Selector,
    pub selectors: Vec<Selector>,
}

impl User {
    pub fn accepts(&self, password: &[u8]) -> bool {
        self.enabled && (self.needs_no_password || self.passwords.contains(&hash_password(password)))
    }
}

pub fn hash_password(password: &[u8]) -> String {
    Sha256::digest(password).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// An entry of ACL LOG.
pub struct Denial {
    pub id: u64,
    pub count: u64,
    pub reason: &'static str,
    pub context: &'static str,
    pub object: Bytes,
    pub user: Bytes,
    pub client_info: String,
    pub first_at: i64,
    pub last_at: i64,
}

pub struct Acl {
    pub default: User,
    pub others: BTreeMap<Bytes, User>,
    /// Newest first.
    pub log: VecDeque<Denial>,
    pub next_log_id: u64,
}

impl Default for Acl {
    fn default() -> Acl {
        let root =
            Selector { from_all_commands: true, all_keys: true, all_channels: true, ..Selector::default() };
        let default = User { enabled: true, needs_no_password: true, root, ..User::default() };
        Acl { default, others: BTreeMap::new(), log: VecDeque::new(), next_log_id: 0 }
    }
}

impl Acl {
    pub fn user(&self, name: &[u8]) -> Option<&User> {
        if name == DEFAULT_USER { Some(&self.default) } else { self.others.get(name) }
    }

    pub fn set_user(&mut self, name: &[u8], user: User) {
        if name == DEFAULT_USER {
            self.default = user;
        } else {
            self.others.insert(name.into(), user);
        }
    }

    /// Whether a new connection must authenticate before it may do anything.
    #[inline]
    pub fn requires_authentication(&self) -> bool {
        !self.default.needs_no_password || !self.default.enabled
    }

    /// The requirepass setting, which is the default user's only password.
    pub(super) fn require_password(&mut self, password: &[u8]) {
        self.default.needs_no_password = password.is_empty();
        self.default.passwords = Vec::from_iter((!password.is_empty()).then(|| hash_password(password)));
    }
}
