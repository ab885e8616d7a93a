//! The system's allocator is slow on the many small keys and values of JSON. Here those come from
//! one arena, and a freed block waits in a list for the next of its size.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::{Cell, UnsafeCell},
    mem::MaybeUninit,
    ptr::null_mut,
};

const STEP: usize = size_of::<u128>();
const SIZES: usize = 32;
const ARENA_STEPS: usize = (1 << 20) / STEP;

#[global_allocator]
static ALLOCATOR: Lists = Lists {
    arena: UnsafeCell::new(MaybeUninit::zeroed()),
    used_steps: Cell::new(0),
    is_on: Cell::new(false),
    free: [const { Cell::new(null_mut()) }; SIZES],
};

/// Not before the C library has started up: it frees by itself what it gets from the host.
pub fn turn_on() {
    ALLOCATOR.is_on.set(true);
}

struct Lists {
    arena: UnsafeCell<MaybeUninit<[u128; ARENA_STEPS]>>,
    used_steps: Cell<usize>,
    is_on: Cell<bool>,
    /// By steps, less one. Each free block starts with the address of the next.
    free: [Cell<*mut u8>; SIZES],
}

// SAFETY: a component has one thread.
unsafe impl Sync for Lists {}

impl Lists {
    fn holds(&self, block: *mut u8) -> bool {
        block.addr().wrapping_sub(self.arena.get().addr()) < ARENA_STEPS * STEP
    }
}

// SAFETY: a block of the arena is whole steps long and aligned to one, and is either in use or in one list.
unsafe impl GlobalAlloc for Lists {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (steps, used) = (layout.size().div_ceil(STEP), self.used_steps.get());
        match self.free.get(steps - 1).filter(|_| layout.align() <= STEP && self.is_on.get()) {
            Some(list) if !list.get().is_null() => {
                list.replace(unsafe { list.get().cast::<*mut u8>().read() })
            }
            Some(_) if used + steps <= ARENA_STEPS => {
                self.used_steps.set(used + steps);
                unsafe { self.arena.get().cast::<u128>().add(used).cast() }
            }
            _ => unsafe { System.alloc(layout) },
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match self.holds(block) {
            true => unsafe {
                block.cast::<*mut u8>().write(self.free[(layout.size() - 1) / STEP].replace(block))
            },
            false => unsafe { System.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        if !self.holds(block) {
            return unsafe { System.realloc(block, old, size) };
        }
        let moved = unsafe { self.alloc(Layout::from_size_align_unchecked(size, old.align())) };
        if !moved.is_null() {
            unsafe { moved.copy_from_nonoverlapping(block, size.min(old.size())) };
            unsafe { self.dealloc(block, old) };
        }
        moved
    }
}
