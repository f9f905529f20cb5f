mod store {
    pub struct Cache(pub Vec<Vec<u8>>);

    impl Cache {
        #[inline(never)]
        pub fn grow(&mut self, size: usize) {
            self.0.push(make_block(size));
        }
    }

    #[inline(always)]
    fn make_block(size: usize) -> Vec<u8> {
        Vec::with_capacity(size)
    }
}

fn main() {
    let mut cache = store::Cache(Vec::new());
    cache.grow(1000002 + std::env::args().count());
    println!("{:p}", cache.0[0].as_ptr());
}
