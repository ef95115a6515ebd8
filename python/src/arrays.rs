//! Arrays in and out.

use std::collections::VecDeque;
use std::path::PathBuf;

use numpy::{Element, IntoPyArray, PyArray1, PyArrayDyn, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;
use spikeglow::io::{Elements, LazyArray};
use spikeglow::{Cfa, Size};

use crate::errors::{Result, carried};

pub type Array<'py, T> = Bound<'py, PyArrayDyn<T>>;

#[derive(FromPyObject)]
pub enum Source {
    Path(PathBuf),
    Blocks(Blocks),
}

/// A `spikeglow._arrays.Blocks`.
#[derive(FromPyObject)]
pub struct Blocks {
    dtype: String,
    shape: Vec<u64>,
    around: Py<PyAny>,
}

/// Some of an array's bytes, which stay where NumPy has them.
struct Block {
    start: u64,
    bytes: *const [u8],
    _owner: Py<PyArray1<u8>>,
}

// SAFETY: the bytes are only read, and `_owner` keeps them alive.
unsafe impl Send for Block {}

impl Block {
    fn fetch(around: &Py<PyAny>, offset: u64) -> PyResult<Self> {
        Python::attach(|py| {
            let (start, array): (u64, PyReadonlyArray1<u8>) = around.bind(py).call1((offset,))?.extract()?;
            let block = Self { start, bytes: array.as_slice()?, _owner: (*array).clone().unbind() };
            let shrunk = || PyValueError::new_err("the array is shorter than it was; open it again");
            block.from(offset).is_some().then_some(block).ok_or_else(shrunk)
        })
    }

    fn from(&self, offset: u64) -> Option<&[u8]> {
        // SAFETY: see `Send`. As in NumPy's own functions, the caller must not write to an array that is being read.
        let bytes = unsafe { &*self.bytes };
        bytes.get(offset.checked_sub(self.start)? as usize..).filter(|rest| !rest.is_empty())
    }
}

/// The last two blocks that were fetched, as a frame is compared with its neighbour.
struct Held {
    around: Py<PyAny>,
    blocks: VecDeque<Block>,
}

impl Elements for Held {
    /// Only fetching a block takes the GIL.
    fn starting_at(&mut self, offset: u64) -> spikeglow::Result<&[u8]> {
        if self.blocks.iter().all(|block| block.from(offset).is_none()) {
            self.blocks.truncate(1);
            self.blocks.push_front(Block::fetch(&self.around, offset).map_err(carried)?);
        }
        Ok(self.blocks.iter().find_map(|block| block.from(offset)).expect("a fetched block holds its offset"))
    }
}

impl From<Blocks> for LazyArray {
    fn from(Blocks { dtype, shape, around }: Blocks) -> Self {
        Self { dtype, shape, elements: Box::new(Held { around, blocks: VecDeque::new() }) }
    }
}

/// `(n, H, W)`, or `(n, H, W, 3)` in colour.
pub fn images_shape(count: usize, size: Size, cfa: Cfa) -> Vec<usize> {
    [count, size.height() as usize, size.width() as usize].into_iter().chain((cfa != Cfa::None).then_some(3)).collect()
}

/// A new array, all of which `fill` writes without the GIL.
pub fn filled<'py, T: Element + Send>(
    py: Python<'py>,
    shape: Vec<usize>,
    fill: impl FnOnce(&mut [T]) -> Result<()> + Send,
) -> Result<Array<'py, T>> {
    // NumPy asks for huge pages, and raises MemoryError where Rust would abort.
    let array = py.import("numpy")?.call_method1("empty", (shape, T::get_dtype(py)))?;
    let array: Array<T> = array.cast_into().map_err(PyErr::from)?;
    let mut borrowed = array.readwrite();
    let values = borrowed.as_slice_mut().map_err(PyErr::from)?;
    py.detach(|| fill(values))?;
    drop(borrowed);
    Ok(array)
}

/// Room for so many more values, or MemoryError where Rust would abort.
pub fn reserve<T>(values: &mut Vec<T>, more: usize) -> spikeglow::Result<()> {
    if values.capacity() - values.len() < more {
        let too_large = |_| carried(PyMemoryError::new_err("the result is too large; ask for fewer frames"));
        values.try_reserve(more).map_err(too_large)?;
        #[cfg(target_os = "linux")]
        ask_for_huge_pages(values.as_mut_ptr().cast(), values.capacity() * size_of::<T>());
    }
    Ok(())
}

/// As NumPy does for its own arrays. Faults on small pages would take longer than computing the values.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(start: *mut libc::c_void, bytes: usize) {
    if bytes >= 4 << 20 {
        let lead = start.addr() % 4096;
        // SAFETY: the hint changes no content, and it is ignored where it can't be taken.
        unsafe { libc::madvise(start.wrapping_byte_sub(lead), lead + bytes, libc::MADV_HUGEPAGE) };
    }
}

/// Hands values over without a copy.
pub fn shaped<'py, T: Element>(py: Python<'py>, values: Vec<T>, shape: &[usize]) -> Result<Array<'py, T>> {
    Ok(values.into_pyarray(py).reshape(shape)?)
}
