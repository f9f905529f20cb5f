// Makes any Rust allocator visible as `--heap pool`. It needs no crate and no library.
// Build: rustc -O -g global_alloc.rs
// The system's allocator, jemalloc, tcmalloc and mimalloc are seen without it.

/// include/heapprof.h's calls for pools. Copy this module.
mod heapprof {
    use std::alloc::{GlobalAlloc, Layout};
    use std::ffi::{c_char, c_void};
    use std::ptr::null_mut;
    use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

    #[repr(C)]
    struct Calls {
        allocated: extern "C" fn(pool: usize, block: *mut u8, size: usize),
        freed: extern "C" fn(pool: usize, block: *mut u8),
        reset: extern "C" fn(pool: usize),
    }

    /// `heapprof attach` finds it by its signature.
    #[repr(C)]
    struct Link([u8; 16], AtomicPtr<Calls>);

    #[used]
    static LINK: Link = Link(*b"heapprof-pools1\0", AtomicPtr::new(null_mut()));

    #[used]
    #[link_section = ".init_array"]
    static AT_START: unsafe extern "C" fn() = link;

    unsafe extern "C" fn link() {
        extern "C" {
            fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
        }
        let calls = dlsym(null_mut(), b"heapprof_api_pool_calls\0".as_ptr().cast());
        LINK.1.store(calls.cast(), Relaxed);
    }

    pub struct Reported<A>(pub A);

    impl<A> Reported<A> {
        #[inline(always)]
        fn allocated(&self, block: *mut u8, size: usize) -> *mut u8 {
            if let Some(calls) = unsafe { LINK.1.load(Relaxed).as_ref() } {
                (calls.allocated)(self as *const Self as usize, block, size);
            }
            block
        }

        #[inline(always)]
        fn freed(&self, block: *mut u8) {
            if let Some(calls) = unsafe { LINK.1.load(Relaxed).as_ref() } {
                (calls.freed)(self as *const Self as usize, block);
            }
        }
    }

    unsafe impl<A: GlobalAlloc> GlobalAlloc for Reported<A> {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            self.allocated(self.0.alloc(layout), layout.size())
        }

        unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
            self.allocated(self.0.alloc_zeroed(layout), layout.size())
        }

        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            self.freed(block);
            self.0.dealloc(block, layout)
        }

        unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
            self.freed(block);
            let resized = self.0.realloc(block, layout, size);
            if resized.is_null() {
                self.allocated(block, layout.size());
            }
            self.allocated(resized, size)
        }
    }
}

// Put your own allocator in System's place.
#[global_allocator]
static ALLOCATOR: heapprof::Reported<std::alloc::System> = heapprof::Reported(std::alloc::System);

#[inline(never)]
fn open_session(sessions: &mut Vec<Vec<u8>>) {
    sessions.push(vec![1; 30_000]);
}

fn main() {
    let mut sessions = Vec::new();
    for _ in 0..2000 {
        open_session(&mut sessions);
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    std::hint::black_box(&sessions);
}
