//! The rules of ACL SETUSER: reading them into a user, and writing a user out as rules.

use crate::dispatch::table;
use crate::engine::Options;
use crate::engine::acl::{KeyPattern, Selector, User, hash_password};
use crate::protocol::{Argv, Error, Result, text};

const SYNTAX: &str = "Syntax error";
const UNKNOWN: &str = "Unknown command or category name in ACL";

/// `blank` is what a new selector starts as.
pub fn apply(user: &mut User, mut words: Argv, blank: &Selector, options: &Options) -> Result<()> {
    let mut rules = Vec::new();
    while let [first, ..] = words {
        // A selector in parentheses may be spread over several words.
        let last = if first.starts_with(b"(") {
            words.iter().position(|word| word.ends_with(b")"))
        } else {
            Some(0)
        };
        let unmatched =
            || Error::quoting("ERR Unmatched parenthesis in acl selector starting at '", first, "'.");
        let rule;
        (rule, words) = words.split_at(last.ok_or_else(unmatched)? + 1);
        rules.push(rule.join(&b' '));
    }
    rules.iter().try_for_each(|rule| {
        apply_to_user(user, rule, blank, options).map_err(|cause| Error::acl_rule(rule, &cause))
    })
}

fn apply_to_user(user: &mut User, rule: &[u8], blank: &Selector, options: &Options) -> Result<(), String> {
    match &rule.to_ascii_lowercase()[..] {
        b"" => {}
        b"on" => user.enabled = true,
        b"off" => user.enabled = false,
        b"sanitize-payload" => user.skips_payload_checks = false,
        b"skip-sanitize-payload" => user.skips_payload_checks = true,
        b"nopass" => (user.needs_no_password, user.passwords) = (true, Vec::new()),
        b"resetpass" => (user.needs_no_password, user.passwords) = (false, Vec::new()),
        b"clearselectors" => user.selectors.clear(),
        b"reset" => *user = User { root: blank.clone(), ..User::default() },
        [b'>' | b'#', ..] => {
            let hash = password_hash(rule)?;
            if !user.passwords.contains(&hash) {
                user.passwords.push(hash);
            }
            user.needs_no_password = false;
        }
        [b'<' | b'!', ..] => {
            let hash = password_hash(rule)?;
            let place = user.passwords.iter().position(|own| *own == hash);
            user.passwords
                .remove(place.ok_or("The password you are trying to remove from the user does not exist")?);
        }
        [b'(', .., b')'] => {
            let mut selector = blank.clone();
            let words = rule[1..rule.len() - 1].split(|&byte| byte == b' ');
            words
                .filter(|word| !word.is_empty())
                .try_for_each(|word| apply_to_selector(&mut selector, word, options))?;
            user.selectors.push(selector);
        }
        _ => apply_to_selector(&mut user.root, rule, options)?,
    }
    Ok(())
}

fn password_hash(rule: &[u8]) -> Result<String, &'static str> {
    let is_hash =
        |hash: &[u8]| hash.len() == 64 && hash.iter().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
    match rule {
        [b'>' | b'<', password @ ..] => Ok(hash_password(password)),
        [_, hash @ ..] if is_hash(hash) => Ok(text(hash).into()),
        _ => Err(
            "The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters",
        ),
    }
}

fn apply_to_selector(selector: &mut Selector, rule: &[u8], options: &Options) -> Result<(), String> {
    let lower = rule.to_ascii_lowercase();
    match &lower[..] {
        b"allkeys" | b"~*" => (selector.all_keys, selector.keys) = (true, Vec::new()),
        b"resetkeys" => (selector.all_keys, selector.keys) = (false, Vec::new()),
        b"allchannels" | b"&*" => (selector.all_channels, selector.channels) = (true, Vec::new()),
        b"resetchannels" => (selector.all_channels, selector.channels) = (false, Vec::new()),
        b"allcommands" | b"+@all" => {
            (selector.from_all_commands, selector.command_rules) = (true, Vec::new())
        }
        b"nocommands" | b"-@all" => {
            (selector.from_all_commands, selector.command_rules) = (false, Vec::new())
        }
        [b'~' | b'%', ..] if selector.all_keys => return Err(after_star("keys", "patterns")),
        [b'~' | b'%', ..] => add_key_pattern(selector, rule)?,
        [b'&', ..] if selector.all_channels => return Err(after_star("channels", "channels")),
        [b'&', ..] => {
            let pattern = without_spaces(&rule[1..])?.into();
            if !selector.channels.contains(&pattern) {
                selector.channels.push(pattern);
            }
        }
        [sign @ (b'+' | b'-'), subject @ ..] => {
            check_subject(*sign, subject, options)?;
            // A rule replaces earlier ones about the same subject, and about its subcommands.
            let replaces = |old: &[u8]| matches!(old.strip_prefix(subject), Some([] | [b'|', ..]));
            selector.command_rules.retain(|old| !replaces(&old.as_bytes()[1..]));
            selector.command_rules.push(text(&lower).into());
        }
        _ => return Err(SYNTAX.into()),
    }
    Ok(())
}

fn after_star(what: &str, items: &str) -> String {
    format!(
        "Adding a pattern after the * pattern (or the 'all{what}' flag) is not valid and does not have any effect. \
         Try 'reset{what}' to start with an empty list of {items}"
    )
}

fn without_spaces(pattern: &[u8]) -> Result<&[u8], &'static str> {
    if pattern.iter().any(|byte| *byte == 0 || byte.is_ascii_whitespace()) {
        Err(SYNTAX)
    } else {
        Ok(pattern)
    }
}

fn add_key_pattern(selector: &mut Selector, rule: &[u8]) -> Result<(), &'static str> {
    let tilde = rule.iter().position(|&byte| byte == b'~').unwrap_or(rule.len());
    let rights = if tilde == 0 { b"RW".to_vec() } else { rule[1..tilde].to_ascii_uppercase() };
    if rights.is_empty() || rights.iter().any(|right| !b"RW".contains(right)) {
        return Err(SYNTAX);
    }
    let pattern = without_spaces(rule.get(tilde + 1..).unwrap_or_default())?.into();
    let (read, write) = (rights.contains(&b'R'), rights.contains(&b'W'));
    match selector.keys.iter_mut().find(|old| old.pattern == pattern) {
        Some(old) => (old.read, old.write) = (old.read || read, old.write || write),
        None => selector.keys.push(KeyPattern { pattern, read, write }),
    }
    Ok(())
}

fn check_subject(sign: u8, subject: &[u8], options: &Options) -> Result<(), &'static str> {
    let find =
        |name| table::find_by_full_name(name).filter(|command| command.exists_in(options)).ok_or(UNKNOWN);
    if let [b'@', name @ ..] = subject {
        return table::category_in(options, name).map(drop).ok_or(UNKNOWN);
    }
    let bar = subject.iter().rposition(|&byte| byte == b'|').filter(|_| sign == b'+');
    let Some(bar) = bar else { return find(subject).map(drop) };
    let (command, rest) = (find(&subject[..bar])?, &subject[bar + 1..]);
    match command.depth {
        2 => Err("Allowing first-arg of a subcommand is not supported"),
        _ if rest.is_empty() => Err(SYNTAX),
        _ if command.is_container() => command.subcommand(rest).map(drop).ok_or(UNKNOWN),
        _ => Ok(()),
    }
}

pub fn flags(user: &User) -> impl Iterator<Item = &'static str> {
    let payloads = if user.skips_payload_checks { "skip-sanitize-payload" } else { "sanitize-payload" };
    [if user.enabled { "on" } else { "off" }]
        .into_iter()
        .chain(user.needs_no_password.then_some("nopass"))
        .chain([payloads])
}

pub fn command_rules(selector: &Selector) -> String {
    let start = if selector.from_all_commands { "+@all" } else { "-@all" };
    selector.command_rules.iter().fold(start.into(), |all: String, rule| all + " " + rule)
}

pub fn key_rules(selector: &Selector) -> Vec<Vec<u8>> {
    let rule = |key: &KeyPattern| {
        let rights: &[u8] = match (key.read, key.write) {
            (true, true) => b"~",
            (true, false) => b"%R~",
            (false, _) => b"%W~",
        };
        [rights, &key.pattern].concat()
    };
    if selector.all_keys { vec![b"~*".into()] } else { selector.keys.iter().map(rule).collect() }
}

pub fn channel_rules(selector: &Selector) -> Vec<Vec<u8>> {
    let rules = selector.channels.iter().map(|pattern| [b"&", &pattern[..]].concat());
    if selector.all_channels { vec![b"&*".into()] } else { rules.collect() }
}

/// The rules that would make this user.
pub fn describe(user: &User) -> Vec<u8> {
    let permissions = |selector: &Selector| {
        let reset = Vec::from_iter((!selector.all_channels).then(|| b"resetchannels".to_vec()));
        [key_rules(selector), reset, channel_rules(selector), vec![command_rules(selector).into()]]
            .concat()
            .join(&b' ')
    };
    let mut rules: Vec<Vec<u8>> = flags(user).map(Vec::from).collect();
    rules.extend(user.passwords.iter().map(|hash| format!("#{hash}").into()));
    rules.push(permissions(&user.root));
    rules.extend(user.selectors.iter().map(|selector| [b"(", &permissions(selector)[..], b")"].concat()));
    rules.join(&b' ')
}
