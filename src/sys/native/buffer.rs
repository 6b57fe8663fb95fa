//! A view of shared bytes, like a `Uint8Array`.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

#[derive(Clone)]
pub struct Buffer {
    /// Empty once it is freed, so that a use after `free` goes as wrong as it does in the product.
    memory: Rc<RefCell<Vec<u8>>>,
    range: Range<usize>,
}

impl Buffer {
    pub(super) fn new(bytes: Vec<u8>) -> Self {
        Self { range: 0..bytes.len(), memory: Rc::new(RefCell::new(bytes)) }
    }

    pub fn copy_of(bytes: &[u8]) -> Self {
        Self::new(bytes.to_vec())
    }

    pub fn zeroed(length: usize) -> Self {
        Self::new(vec![0; length])
    }

    pub fn concat<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        Self::new(parts.into_iter().map(Self::to_vec).collect::<Vec<_>>().concat())
    }

    pub fn set(&self, offset: usize, part: &Self) {
        let part = part.to_vec();
        self.memory.borrow_mut()[self.range.start + offset..][..part.len()].copy_from_slice(&part);
    }

    pub fn len(&self) -> usize {
        if self.memory.borrow().is_empty() { 0 } else { self.range.len() }
    }

    pub fn slice(&self, start: usize, end: usize) -> Self {
        Self { memory: self.memory.clone(), range: self.range.start + start..self.range.start + end }
    }

    pub fn free(self) {
        if self.len() == self.memory.borrow().len() {
            self.memory.take();
        }
    }

    pub fn to_vec(&self) -> Vec<u8> {
        self.memory.borrow().get(self.range.clone()).unwrap_or_default().to_vec()
    }
}

impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        self.to_vec() == other.to_vec()
    }
}
