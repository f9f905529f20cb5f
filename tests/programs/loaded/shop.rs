// A service with sessions that expire, which it drops as it ends. With "leak", it also keeps a
// receipt of every order. It reads one order's number from each line. Usage: shop [leak]
use std::collections::{HashMap, VecDeque};
use std::io::{self, BufRead};
use std::time::{Duration, Instant};

#[derive(Default)]
struct Shop {
    sessions: HashMap<u64, Vec<u8>>,
    deadlines: VecDeque<(Instant, u64)>,
    receipts: Vec<String>,
}

impl Shop {
    fn open_session(&mut self, id: u64) {
        let now = Instant::now();
        while self.deadlines.front().map_or(false, |first| first.0 < now) {
            self.sessions.remove(&self.deadlines.pop_front().unwrap().1);
        }
        self.sessions.insert(id, vec![1; 30000]);
        self.deadlines.push_back((now + Duration::from_millis(700), id));
    }

    fn keep_receipt(&mut self, id: u64) {
        self.receipts.push(format!("order {:6}", id).repeat(1000));
    }
}

fn main() {
    let leaks = std::env::args().len() > 1;
    let mut shop = Shop::default();
    for line in io::stdin().lock().lines() {
        let id = line.unwrap().parse().unwrap();
        shop.open_session(id);
        if leaks {
            shop.keep_receipt(id);
        }
        println!("{}", "page".repeat(5000).len());
    }
}
