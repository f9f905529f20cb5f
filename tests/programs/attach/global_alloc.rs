// As tikv-jemallocator does it: a static jemalloc with prefixed names is the global allocator.
use std::alloc::{GlobalAlloc, Layout};
use std::hint::black_box;

extern "C" {
    fn _rjem_mallocx(size: usize, flags: i32) -> *mut u8;
    fn _rjem_rallocx(block: *mut u8, size: usize, flags: i32) -> *mut u8;
    fn _rjem_sdallocx(block: *mut u8, size: usize, flags: i32);
}

struct Jemalloc;

unsafe impl GlobalAlloc for Jemalloc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        _rjem_mallocx(layout.size(), 0)
    }
    unsafe fn realloc(&self, block: *mut u8, _: Layout, size: usize) -> *mut u8 {
        _rjem_rallocx(block, size, 0)
    }
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        _rjem_sdallocx(block, layout.size(), 0)
    }
}

#[global_allocator]
static ALLOCATOR: Jemalloc = Jemalloc;

#[inline(never)]
fn keeps() {
    black_box(Box::leak(vec![1u8; 40000].into_boxed_slice()));
}

#[inline(never)]
fn drops() {
    let mut bytes = black_box(vec![1u8; 1000]);
    bytes.reserve_exact(8000);
    black_box(&bytes);
}

fn main() {
    println!("ready");
    for _ in std::io::stdin().lines() {
        for _ in 0..100 {
            keeps();
            drops();
        }
        println!("done");
    }
}
