// As mended.c, in Rust. Usage: mended NAME [mended]
use std::{env, thread, time::Duration};

#[inline(never)]
fn remember(history: &mut Vec<Vec<u8>>, mended: bool) {
    history.push(vec![1; 512 * 1024]);
    if mended && history.len() > 4 {
        history.remove(0);
    }
}

#[inline(never)]
fn start_waiter(mended: bool) {
    thread::spawn(move || {
        while !mended {
            thread::park();
        }
    });
}

fn main() {
    let name = env::args().nth(1).unwrap();
    let mended = env::args().count() > 2;
    let mut history = Vec::new();
    for _ in 0..100 {
        if name == "remember" {
            remember(&mut history, mended);
        } else {
            start_waiter(mended);
        }
        thread::sleep(Duration::from_millis(14));
    }
}
