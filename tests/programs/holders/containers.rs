// 10,000 things in each of the standard collections, and 10,000 cycles that are lost.
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Mutex;

pub struct User {
    pub avatar: Vec<u8>,
}

pub struct Peer {
    pub other: RefCell<Option<Rc<Peer>>>,
    pub buffer: [u8; 500],
}

struct Registry {
    by_name: HashMap<String, Box<User>>,
    by_id: BTreeMap<u32, User>,
}

static REGISTRY: Mutex<Option<Registry>> = Mutex::new(None);
static LOG: Mutex<Vec<String>> = Mutex::new(Vec::new());

#[inline(never)]
fn link_peers() {
    let first = Rc::new(Peer { other: RefCell::new(None), buffer: [1; 500] });
    let second = Rc::new(Peer { other: RefCell::new(Some(first.clone())), buffer: [1; 500] });
    *first.other.borrow_mut() = Some(second);
}

fn main() {
    *REGISTRY.lock().unwrap() = Some(Registry { by_name: HashMap::new(), by_id: BTreeMap::new() });
    for i in 0..10000 {
        let mut guard = REGISTRY.lock().unwrap();
        let registry = guard.as_mut().unwrap();
        registry.by_name.insert(format!("user {i}"), Box::new(User { avatar: vec![1; 1000] }));
        registry.by_id.insert(i, User { avatar: vec![1; 500] });
        LOG.lock().unwrap().push("l".repeat(300));
        link_peers();
    }
    println!("ready");
    loop {
        std::thread::park();
    }
}
