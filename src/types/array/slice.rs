//! The elements of one stretch of indexes. It changes form when Redis's does, which ARINFO shows.

use std::ops::Range;

use super::cell::Cell;
use crate::types::Thresholds;

const MIN_WINDOW: usize = 8;
const MIN_ROOM: usize = 4;

/// A cell with its offset.
#[derive(Clone, Copy)]
#[repr(Rust, packed(2))]
pub struct Located(u16, Cell);

#[derive(Clone)]
pub enum Slice {
    /// A few cells, in order of their offsets, with `room` for so many.
    Sparse { cells: Vec<Located>, room: u32 },
    /// A window of consecutive offsets from `start`. Its width is a power of two.
    Dense { start: u32, cells: Box<[Option<Cell>]>, len: u32 },
}

/// The settings that shape a slice.
#[derive(Clone, Copy)]
pub struct Shape {
    /// How many offsets there are.
    pub size: usize,
    /// A sparse slice holds up to this many cells.
    max_sparse: usize,
    /// A dense slice that falls to this many may turn sparse.
    min_dense: usize,
}

impl Shape {
    pub fn new(size: usize, thresholds: &Thresholds) -> Shape {
        let (max_sparse, min_dense) =
            (thresholds.array_sparse_kmax as usize, thresholds.array_sparse_kmin as usize);
        Shape { size, max_sparse, min_dense }
    }
}

impl Slice {
    pub fn new(shape: Shape) -> Slice {
        Slice::Sparse { cells: Vec::new(), room: MIN_ROOM.min(shape.max_sparse) as u32 }
    }

    pub fn len(&self) -> usize {
        match self {
            Slice::Sparse { cells, .. } => cells.len(),
            Slice::Dense { len, .. } => *len as usize,
        }
    }

    pub fn size(&self) -> usize {
        size_of::<(u64, Slice)>()
            + match self {
                Slice::Sparse { room, .. } => *room as usize * size_of::<Located>(),
                Slice::Dense { cells, .. } => size_of_val(&**cells),
            }
    }

    #[inline]
    pub fn get(&self, offset: usize) -> Option<Cell> {
        match self {
            Slice::Sparse { cells, .. } => find(cells, offset).ok().map(|at| cells[at].1),
            Slice::Dense { start, cells, .. } => *cells.get(offset.checked_sub(*start as usize)?)?,
        }
    }

    pub fn range(&self, offsets: Range<usize>) -> impl DoubleEndedIterator<Item = (usize, Cell)> {
        let places = match self {
            Slice::Sparse { cells, .. } => {
                let place = |offset| find(cells, offset).unwrap_or_else(|at| at);
                place(offsets.start)..place(offsets.end)
            }
            Slice::Dense { start, cells, .. } => {
                let start = *start as usize;
                offsets.start.saturating_sub(start)..offsets.end.saturating_sub(start).min(cells.len())
            }
        };
        places.filter_map(move |at| match self {
            Slice::Sparse { cells, .. } => Some((cells[at].0.into(), cells[at].1)),
            Slice::Dense { start, cells, .. } => Some((*start as usize + at, cells[at]?)),
        })
    }

    /// Turns dense if writing all of `offsets` would overfill a sparse slice.
    pub fn prepare(&mut self, offsets: Range<usize>, shape: Shape) {
        if let Slice::Sparse { cells, .. } = self {
            let ends = cells.first().zip(cells.last()).map(|(low, high)| (low.0.into(), high.0.into()));
            let (low, high) = ends.unwrap_or((offsets.start, offsets.start));
            if self.len() + offsets.len() - self.range(offsets).count() > shape.max_sparse {
                let width = (high - low + 1).next_power_of_two().max(MIN_WINDOW);
                self.move_to_window(low, width, shape);
            }
        }
    }

    fn move_to_window(&mut self, start: usize, width: usize, shape: Shape) {
        let width = width.min(shape.size);
        let (start, mut cells) = (start.min(shape.size - width), vec![None; width].into_boxed_slice());
        self.range(0..shape.size).for_each(|(offset, cell)| cells[offset - start] = Some(cell));
        *self = Slice::Dense { start: start as u32, cells, len: self.len() as u32 };
    }

    /// Writes an offset that `prepare` has been told of. Returns the cell that was there.
    pub fn set(&mut self, offset: usize, cell: Cell, shape: Shape) -> Option<Cell> {
        if let Slice::Dense { start, ref cells, .. } = *self {
            let (start, end) = (start as usize, start as usize + cells.len());
            if offset >= end {
                self.move_to_window(start, (offset + 1 - start).next_power_of_two(), shape);
            } else if offset < start {
                let width = (end - offset).next_power_of_two();
                self.move_to_window(end.saturating_sub(width), width, shape);
            }
        }
        match self {
            Slice::Sparse { cells, room } => match find(cells, offset) {
                Ok(at) => Some(std::mem::replace(&mut cells[at], Located(offset as u16, cell)).1),
                Err(at) => {
                    if cells.len() >= *room as usize {
                        *room = (*room as usize * 2).min(shape.max_sparse).max(cells.len() + 1) as u32;
                    }
                    cells.reserve_exact(*room as usize - cells.len());
                    cells.insert(at, Located(offset as u16, cell));
                    None
                }
            },
            Slice::Dense { start, cells, len } => {
                let old = cells[offset - *start as usize].replace(cell);
                *len += u32::from(old.is_none());
                old
            }
        }
    }

    pub fn remove(&mut self, offset: usize, shape: Shape) -> Option<Cell> {
        match self {
            Slice::Sparse { cells, .. } => find(cells, offset).ok().map(|at| cells.remove(at).1),
            Slice::Dense { start, cells, len } => {
                let old = cells.get_mut(offset.checked_sub(*start as usize)?)?.take()?;
                *len -= 1;
                let wasteful = cells.len() > MIN_WINDOW.max(4 * shape.min_dense);
                if wasteful && *len as usize <= shape.min_dense && shape.max_sparse > 0 {
                    let cells: Vec<_> = self
                        .range(0..shape.size)
                        .map(|(offset, cell)| Located(offset as u16, cell))
                        .collect();
                    *self = Slice::Sparse { cells, room: shape.min_dense as u32 };
                }
                Some(old)
            }
        }
    }
}

fn find(cells: &[Located], offset: usize) -> Result<usize, usize> {
    cells.binary_search_by_key(&offset, |cell| cell.0.into())
}
