//! What a client has queued since MULTI.

use smallvec::SmallVec;

use crate::protocol::Argv;

/// A larger queue is not kept for the next transaction.
const LARGEST_SPARE: usize = 4096;

#[derive(Default)]
pub struct Transaction {
    /// All its words, end to end.
    text: Vec<u8>,
    /// For each command: its number in the table, how many words it has, and the length of each.
    layout: Vec<usize>,
    commands: usize,
    size: usize,
    pub failed: bool,
    /// The flags of every queued command together.
    pub flags: u64,
}

impl Transaction {
    #[inline]
    pub fn push(&mut self, id: usize, argv: Argv) {
        self.commands += 1;
        self.size += Transaction::size_of(argv);
        self.layout.extend([id, argv.len()]);
        for word in argv {
            self.layout.push(word.len());
            self.text.extend_from_slice(word);
        }
    }

    /// What `read` makes of each command, given its number in the table.
    #[inline]
    pub fn map<T>(&self, mut read: impl FnMut(usize, Argv) -> T) -> impl ExactSizeIterator<Item = T> {
        let (mut text, mut layout, mut argv) =
            (&self.text[..], &self.layout[..], SmallVec::<[&[u8]; 8]>::new());
        (0..self.commands).map(move |_| {
            let (id, count) = (layout[0], layout[1]);
            if argv.len() < count {
                argv.resize(count, &[]);
            }
            let words = &mut argv[..count];
            for (word, &length) in words.iter_mut().zip(&layout[2..]) {
                (*word, text) = text.split_at(length);
            }
            layout = &layout[2 + count..];
            read(id, words)
        })
    }

    /// As new, but with its memory, unless that is too much to keep.
    #[inline]
    pub fn emptied(self) -> Option<Transaction> {
        let Transaction { mut text, mut layout, .. } = self;
        text.clear();
        layout.clear();
        (text.capacity().max(layout.capacity()) <= LARGEST_SPARE).then(|| Transaction {
            text,
            layout,
            ..Transaction::default()
        })
    }

    pub fn for_each(&self, visit: impl FnMut(usize, Argv)) {
        self.map(visit).for_each(drop);
    }

    pub fn command_count(&self) -> usize {
        self.commands
    }

    /// Of the words together.
    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    /// What it counts for against client-query-buffer-limit.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// What a command adds to `size`.
    #[inline]
    pub fn size_of(argv: Argv) -> usize {
        argv.iter().fold(0, |size, word| size + word.len() + size_of::<usize>())
    }

    /// The most that it allocates to take a command.
    pub fn growth(&self, argv: Argv) -> usize {
        let doubled = |length: usize, capacity: usize| if length > capacity { 2 * length } else { 0 };
        doubled(self.text.len() + argv.iter().map(|word| word.len()).sum::<usize>(), self.text.capacity())
            + doubled(self.layout.len() + 2 + argv.len(), self.layout.capacity()) * size_of::<usize>()
    }
}
