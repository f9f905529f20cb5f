// Each function asks for a different number of bytes, in a different way.
use std::alloc::{alloc, alloc_zeroed, realloc, Layout};

static mut SINK: *mut u8 = std::ptr::null_mut();

fn keep(block: *mut u8) {
    unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(SINK), block) }
}

#[inline(never)]
fn boxed() {
    keep(Box::into_raw(Box::new([1u8; 10_000])).cast());
}

#[inline(never)]
fn zeroed() {
    keep(unsafe { alloc_zeroed(Layout::from_size_align(20_000, 8).unwrap()) });
}

#[inline(never)]
fn aligned() {
    keep(unsafe { alloc(Layout::from_size_align(30_000, 4096).unwrap()) });
}

#[inline(never)]
fn grown() {
    let layout = Layout::from_size_align(15_000, 8).unwrap();
    let block = unsafe { alloc(layout) };
    keep(block);
    keep(unsafe { realloc(block, layout, 25_000) });
}

#[inline(never)]
fn in_vector() {
    keep(vec![1u8; 50_000].leak().as_mut_ptr());
}

fn main() {
    boxed();
    zeroed();
    aligned();
    grown();
    in_vector();
}
