//! Tests share the cache from many threads and processes at once.

use std::fs;
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;

use tickrv_testkit::Sandbox;
use tickrv_testkit::cache::cached;

#[test]
fn a_product_is_built_once_and_a_failed_attempt_leaves_nothing_behind() {
    let unique = Sandbox::new();
    let failed = catch_unwind(|| {
        cached("self-test", unique.root(), |folder| {
            fs::write(folder.join("half"), "").unwrap();
            panic!("interrupted");
        })
    });
    assert!(failed.is_err());

    let builds = AtomicU32::new(0);
    let product = || {
        cached("self-test", unique.root(), |folder| {
            builds.fetch_add(1, Ordering::Relaxed);
            fs::write(folder.join("whole"), "").unwrap();
        })
    };
    thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| assert!(product().join("whole").exists()));
        }
    });
    let folder = product();
    assert_eq!((builds.into_inner(), folder.join("half").exists()), (1, false));
    fs::remove_dir_all(&folder).and_then(|()| fs::remove_file(folder.with_added_extension("lock"))).unwrap();
}
