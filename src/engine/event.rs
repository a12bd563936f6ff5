//! Keyspace notifications: their classes, and how they are published.

use super::Context;
use super::pubsub::Topic;

/// A set of the letters in notify-keyspace-events.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Classes(u32);

impl Classes {
    /// In the order that CONFIG GET shows them.
    const LETTERS: &[u8] = b"g$lshzxetdanocKEmSTIV";
    /// The classes that the letter A stands for.
    const ALL: Classes = Classes((1 << 11) - 1);

    const fn of(letter: u8) -> Classes {
        let mut bit = 0;
        while Classes::LETTERS[bit] != letter {
            bit += 1;
        }
        Classes(1 << bit)
    }

    pub fn parse(letters: &[u8]) -> Option<Classes> {
        letters.iter().try_fold(Classes(0), |classes, letter| match letter {
            b'A' => Some(Classes(classes.0 | Classes::ALL.0)),
            _ => Classes::LETTERS.contains(letter).then(|| Classes(classes.0 | Classes::of(*letter).0)),
        })
    }

    pub fn letters(self) -> Vec<u8> {
        // Redis shows no other event class beside A, not even n, o and c, which A does not include.
        let (mut letters, rest) = if self.has(Classes::ALL) {
            (vec![b'A'], Classes(self.0 & !(Classes::of(b'K').0 - 1)))
        } else {
            (vec![], self)
        };
        letters.extend(Classes::LETTERS.iter().filter(|&&letter| rest.has(Classes::of(letter))));
        letters
    }

    #[inline]
    fn has(self, other: Classes) -> bool {
        self.0 & other.0 == other.0
    }
}

/// What happened to a key, as in `Event::hash("hset")`.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    class: Classes,
    name: &'static str,
}

macro_rules! event_classes {
    ($($class:ident $letter:literal),*) => {$(
        #[inline]
        pub const fn $class(name: &'static str) -> Event {
            Event { class: const { Classes::of($letter) }, name }
        }
    )*};
}

impl Event {
    event_classes!(generic b'g', string b'$', list b'l', set b's', hash b'h', sorted_set b'z', stream b't', array b'a', module b'd');

    pub const DEL: Event = Event::generic("del");
    pub const EXPIRE: Event = Event::generic("expire");
    pub const EXPIRED: Event = Event { class: Classes::of(b'x'), name: "expired" };
    pub const EVICTED: Event = Event { class: Classes::of(b'e'), name: "evicted" };
    pub const KEY_MISS: Event = Event { class: Classes::of(b'm'), name: "keymiss" };
    pub const NEW: Event = Event { class: Classes::of(b'n'), name: "new" };
    pub const OVERWRITTEN: Event = Event { class: Classes::of(b'o'), name: "overwritten" };
    pub const TYPE_CHANGED: Event = Event { class: Classes::of(b'c'), name: "type_changed" };

    pub fn name(self) -> &'static str {
        self.name
    }
}

impl Context<'_> {
    /// Announces an event and does nothing else. A write calls [`Context::changed`], which calls this.
    #[inline]
    pub fn notify(&mut self, key: &[u8], event: Event) {
        self.notify_fields(key, event, []);
    }

    #[inline]
    pub fn notify_fields<'f>(
        &mut self,
        key: &[u8],
        event: Event,
        fields: impl IntoIterator<Item = &'f [u8]>,
    ) {
        if self.state.config.notify_keyspace_events.has(event.class) {
            self.publish_event(key, event.name.as_bytes(), &Vec::from_iter(fields));
        }
    }

    #[cold]
    fn publish_event(&mut self, key: &[u8], event: &[u8], fields: &[&[u8]]) {
        let (classes, db) = (self.state.config.notify_keyspace_events, self.db);
        let mut publish = |letter, prefix: &str, subject: &[&[u8]], message: &[&[u8]]| {
            if classes.has(Classes::of(letter)) {
                let channel = [format!("__{prefix}@{db}__:").as_bytes(), &subject.concat()].concat();
                self.state.publish(Topic::Channel, &channel, &message.concat());
            }
        };
        publish(b'K', "keyspace", &[key], &[event]);
        publish(b'E', "keyevent", &[event], &[key]);
        if fields.is_empty() {
            return;
        }
        let sized = |word: &[u8]| [format!("{}:", word.len()).as_bytes(), word].concat();
        let listed = fields.iter().map(|field| sized(field)).collect::<Vec<_>>().join(&b',');
        publish(b'S', "subkeyspace", &[key], &[event, b"|", &listed]);
        publish(b'T', "subkeyevent", &[event], &[&sized(key), b"|", &listed]);
        // A line break separates key and field, so a key that has one would be ambiguous.
        for field in fields.iter().filter(|_| !key.contains(&b'\n')) {
            publish(b'I', "subkeyspaceitem", &[key, b"\n", field], &[event]);
        }
        publish(b'V', "subkeyspaceevent", &[event, b"|", key], &[&listed]);
    }
}
