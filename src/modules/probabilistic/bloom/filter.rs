//! A scalable Bloom filter (Almeida et al., 2007): when one layer is full, a larger and stricter one is added.

use std::f64::consts::LN_2;

use murmur2::murmur64a;

use crate::modules::probabilistic::storage::{self, Header};
use crate::modules::probabilistic::{preview, settings};
use crate::rdb::{self, Fault, ModuleReader, ModuleWriter, ensure};
use crate::types::{Elements, ModuleType};

/// The options that a stored filter has: exact sizes, 64-bit hashes, and whether it may not grow.
const EXACT_SIZES: u32 = 1;
const WIDE_HASHES: u32 = 4;
const NON_SCALING: u32 = 8;
const TIGHTENING: f64 = 0.5;
/// To the 15 digits that stored filters were sized with.
const LN_2_SQUARED: f64 = 0.480453013918201;

#[derive(Clone)]
pub struct Bloom {
    pub layers: Vec<Layer>,
    pub items: u64,
    options: u32,
    expansion: u32,
    bytes: usize,
}

#[derive(Clone)]
pub struct Layer {
    pub bits: Vec<u8>,
    pub capacity: u64,
    pub items: u64,
    pub error_rate: f64,
    pub hashes: u32,
    bits_per_item: f64,
    /// Unless zero, only the first 2 to this power of the bits are used, as in old filters.
    power: u8,
}

/// What a new filter is to be like.
#[derive(Clone, Copy)]
pub struct Shape {
    pub capacity: u64,
    pub error_rate: f64,
    pub expansion: u32,
    pub scales: bool,
}

pub enum Refusal {
    Full,
    TooLarge,
    ErrorRateTooSmall,
}

/// Every bit of an item follows from two hashes (Kirsch and Mitzenmacher, 2006).
#[derive(Clone, Copy)]
struct Hashes(u64, u64);

impl Hashes {
    fn of(item: &[u8]) -> Hashes {
        let first = murmur64a(item, 0xc6a4_a793_5bd1_e995);
        Hashes(first, murmur64a(item, first))
    }
}

fn hashes_for(bits_per_item: f64) -> u32 {
    (LN_2 * bits_per_item).ceil() as u32
}

impl Layer {
    fn new(capacity: u64, error_rate: f64, held: usize) -> Result<Layer, Refusal> {
        if error_rate <= 0.0 {
            return Err(Refusal::ErrorRateTooSmall);
        }
        let bits_per_item = -error_rate.ln() / LN_2_SQUARED;
        let words = ((capacity as f64 * bits_per_item) as u64).div_ceil(64).max(1);
        let bits = storage::reserve(8 * words, held).ok_or(Refusal::TooLarge)?;
        let hashes = hashes_for(bits_per_item);
        Ok(Layer { bits, capacity, items: 0, error_rate, hashes, bits_per_item, power: 0 })
    }

    /// The byte and the mask of each bit of an item.
    fn places(&self, Hashes(first, step): Hashes) -> impl Iterator<Item = (usize, u8)> + use<> {
        let size = if self.power > 0 { 1 << self.power } else { 8 * self.bits.len() as u64 };
        (0..u64::from(self.hashes)).map(move |turn| {
            let bit = first.wrapping_add(turn.wrapping_mul(step)) % size;
            ((bit / 8) as usize, 1 << (bit % 8))
        })
    }

    fn contains(&self, hashes: Hashes) -> bool {
        self.places(hashes).all(|(byte, mask)| self.bits[byte] & mask != 0)
    }

    /// Whether a layer that was read can be used, given how many bits it was said to have.
    fn is_sound(&self, bits: u64) -> bool {
        const MAX_HASHES: u32 = 1100; // what the smallest error rate needs
        bits == 8 * self.bits.len() as u64
            && self.power < 64
            && 1 << self.power <= bits
            && settings::is_error_rate(self.error_rate)
            && self.hashes == hashes_for(self.bits_per_item)
            && (1..=MAX_HASHES).contains(&self.hashes)
    }
}

impl Bloom {
    pub fn new(shape: Shape) -> Result<Bloom, Refusal> {
        // The layers' error rates halve, so that they add up to the one asked for.
        let (share, option) = if shape.scales { (TIGHTENING, 0) } else { (1.0, NON_SCALING) };
        let layer = Layer::new(shape.capacity, shape.error_rate.min(settings::MAX_ERROR_RATE) * share, 0)?;
        let options = EXACT_SIZES | WIDE_HASHES | option;
        Ok(Bloom {
            bytes: layer.bits.len(),
            layers: vec![layer],
            items: 0,
            options,
            expansion: shape.expansion,
        })
    }

    pub fn contains(&self, item: &[u8]) -> bool {
        self.contains_hashes(Hashes::of(item))
    }

    fn contains_hashes(&self, hashes: Hashes) -> bool {
        self.layers.iter().rev().any(|layer| layer.contains(hashes))
    }

    /// Returns whether the item seems new.
    pub fn add(&mut self, item: &[u8]) -> Result<bool, Refusal> {
        let hashes = Hashes::of(item);
        if self.contains_hashes(hashes) {
            return Ok(false);
        }
        let layer = self.layer_with_room()?;
        for (byte, mask) in layer.places(hashes) {
            layer.bits[byte] |= mask;
        }
        layer.items = layer.items.wrapping_add(1);
        self.items = self.items.wrapping_add(1);
        Ok(true)
    }

    fn layer_with_room(&mut self) -> Result<&mut Layer, Refusal> {
        let last = self.layers.last().expect("a filter has a layer");
        if last.items >= last.capacity {
            let capacity = last.capacity.saturating_mul(self.expansion().ok_or(Refusal::Full)?.into());
            let layer = Layer::new(capacity, last.error_rate * TIGHTENING, self.bytes)?;
            self.bytes += layer.bits.len();
            self.layers.push(layer);
        }
        Ok(self.layers.last_mut().expect("a filter has a layer"))
    }

    pub fn expansion(&self) -> Option<u32> {
        (self.options & NON_SCALING == 0).then_some(self.expansion)
    }

    /// The facts that BF.INFO gives before the expansion.
    pub fn facts(&self) -> [(&'static str, u64); 4] {
        [
            ("Capacity", self.layers.iter().fold(0, |sum, layer| layer.capacity.wrapping_add(sum))),
            ("Size", self.heap_size() as u64),
            ("Number of filters", self.layers.len() as u64),
            ("Number of items inserted", self.items),
        ]
    }

    /// Everything but the bits, as BF.SCANDUMP gives it first.
    pub fn header(&self) -> Vec<u8> {
        let layers = self.layers.iter().flat_map(|layer| {
            let bytes = layer.bits.len() as u64;
            [
                (bytes, 8),
                (8 * bytes, 8),
                (layer.items, 8),
                (layer.error_rate.to_bits(), 8),
                (layer.bits_per_item.to_bits(), 8),
                (layer.hashes.into(), 4),
                (layer.capacity, 8),
                (layer.power.into(), 1),
            ]
        });
        let count = self.layers.len() as u64;
        let own = [(self.items, 8), (count, 4), (self.options.into(), 4), (self.expansion.into(), 4)];
        storage::header(own.into_iter().chain(layers))
    }

    /// A filter with no bit set.
    pub fn from_header(header: &[u8]) -> Option<Bloom> {
        let mut header = Header(header);
        let (items, count) = (header.unsigned::<8>()?, header.unsigned::<4>()?);
        let mut bloom = Bloom::without_layers(items, header.unsigned::<4>()?, header.unsigned::<4>()?);
        for _ in 0..count {
            let (bytes, bits) = (header.unsigned::<8>()?, header.unsigned::<8>()?);
            let layer = Layer {
                items: header.unsigned::<8>()?,
                error_rate: header.double()?,
                bits_per_item: header.double()?,
                hashes: header.unsigned::<4>()? as u32,
                capacity: header.unsigned::<8>()?,
                power: header.unsigned::<1>()? as u8,
                bits: storage::reserve(bytes, bloom.bytes)?,
            };
            bloom.push_read(layer, bits)?;
        }
        (header.0.is_empty() && bloom.is_sound()).then_some(bloom)
    }

    fn without_layers(items: u64, options: u64, expansion: u64) -> Bloom {
        Bloom { layers: Vec::new(), items, options: options as u32, expansion: expansion as u32, bytes: 0 }
    }

    fn push_read(&mut self, layer: Layer, bits: u64) -> Option<()> {
        self.bytes += layer.bits.len();
        layer.is_sound(bits).then(|| self.layers.push(layer))
    }

    fn is_sound(&self) -> bool {
        let items = self.layers.iter().try_fold(0, |sum, layer| layer.items.checked_add(sum));
        let known_options = self.options < 2 * NON_SCALING && self.options & WIDE_HASHES != 0;
        !self.layers.is_empty() && items == Some(self.items) && known_options
    }
}

impl ModuleType for Bloom {
    const NAME: &str = "MBbloom--";
    const VERSION: u16 = 4;
    const COPIES: bool = false;

    fn length(&self) -> usize {
        self.items as usize
    }

    fn heap_size(&self) -> usize {
        32 + 64 * self.layers.len() + self.bytes
    }

    fn save(&self, out: &mut ModuleWriter) {
        for number in [self.items, self.layers.len() as u64, self.options.into(), self.expansion.into()] {
            out.unsigned(number);
        }
        for layer in &self.layers {
            out.unsigned(layer.capacity);
            out.double(layer.error_rate);
            out.unsigned(layer.hashes.into());
            out.double(layer.bits_per_item);
            out.unsigned(8 * layer.bits.len() as u64);
            out.unsigned(layer.power.into());
            out.string(&layer.bits);
            out.unsigned(layer.items);
        }
    }

    fn load(input: &mut ModuleReader, version: u16) -> rdb::Result<Bloom> {
        const UNSOUND: &str = "a Bloom filter does not add up";
        ensure(version == Self::VERSION, "a Bloom filter is in an unknown encoding")?;
        let (items, count) = (input.unsigned()?, input.unsigned()?);
        let mut bloom = Bloom::without_layers(items, input.unsigned()?, input.unsigned()?);
        for _ in 0..count {
            let (capacity, error_rate, hashes) =
                (input.unsigned()?, input.double()?, input.unsigned()? as u32);
            let (bits_per_item, size, power) = (input.double()?, input.unsigned()?, input.unsigned()? as u8);
            let (bits, items) = (input.string()?.to_vec(), input.unsigned()?);
            let layer = Layer { bits, capacity, items, error_rate, hashes, bits_per_item, power };
            bloom.push_read(layer, size).ok_or(Fault::Corrupt(UNSOUND))?;
        }
        ensure(bloom.is_sound(), UNSOUND)?;
        Ok(bloom)
    }

    fn elements(&self) -> Elements<'_> {
        preview(self.facts())
    }
}
