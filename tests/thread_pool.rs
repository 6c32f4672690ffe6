//! The pool that `std` provides.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use rushlight::{Parallel, ThreadPool};

#[test]
fn every_thread_comes_whether_it_was_awake_or_asleep() {
    let (pool, meeting) = (ThreadPool::new(3).unwrap(), Barrier::new(3));
    for pause in [0, 0, 20, 0] {
        thread::sleep(Duration::from_millis(pause));
        let leaders = AtomicUsize::new(0);
        pool.run(3, &|| _ = leaders.fetch_add(meeting.wait().is_leader().into(), Relaxed));
        assert_eq!(leaders.into_inner(), 1);
    }
}

#[test]
fn rival_and_nested_jobs_end_before_they_return() {
    let pool = ThreadPool::new(3).unwrap();
    let run_jobs = || {
        for round in 0..3000 {
            let (workers, [started, ended]) = (1 + round % 4, [0, 0].map(AtomicUsize::new));
            pool.run(workers, &|| {
                started.fetch_add(1, Relaxed);
                pool.run(2, &|| (0..round % 50).for_each(|_| std::hint::spin_loop()));
                ended.fetch_add(1, Relaxed);
            });
            assert!((1..=workers).contains(&started.load(Relaxed)));
            assert_eq!(started.load(Relaxed), ended.load(Relaxed));
        }
    };
    thread::scope(|scope| [scope.spawn(run_jobs), scope.spawn(run_jobs)].map(drop));
}

#[test]
fn a_panic_on_any_thread_reaches_the_caller_and_spares_the_pool() {
    let (pool, meeting, caller) = (ThreadPool::new(2).unwrap(), Barrier::new(2), thread::current().id());
    for on_caller in [true, false, true] {
        let work = || {
            meeting.wait();
            assert_ne!(thread::current().id() == caller, on_caller);
        };
        assert!(catch_unwind(AssertUnwindSafe(|| pool.run(2, &work))).is_err());
    }
}
