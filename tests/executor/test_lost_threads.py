"""The threads that a rollback lost leave nothing behind that hangs or misleads."""

import pytest

PATIENCE = 30  # seconds, after which a cell that hangs is stopped, and fails

POOL = """struct Pool {
    std::mutex lock;
    std::condition_variable wake;
    bool done = false;
    int waiting = 0;
    std::vector<std::thread> workers;
    Pool() {
        for (int i = 0; i < 3; ++i)
            workers.emplace_back([this] {
                std::unique_lock held(lock);
                ++waiting;
                wake.wait(held, [&] { return done; });
            });
        while (std::lock_guard{lock}, waiting < 3) std::this_thread::yield();
    }
    ~Pool() {
        { std::lock_guard held(lock); done = true; }
        wake.notify_all();
        for (auto& each : workers) each.join();
        std::puts("joined");
    }
};"""


@pytest.fixture
def cell(run):
    headers = ("condition_variable", "future", "shared_mutex", "sys/syscall.h", "unistd.h")
    run("".join(f"#include <{each}>\n" for each in headers))
    return lambda code: run(code, interrupt=PATIENCE)


def test_a_join_returns_and_no_new_thread_is_mistaken_for_it(run, cell):
    cell("""std::thread running(pause), ended([] {});
        pthread_t with_result;
        std::atomic<pid_t> id;
        void* seven(void*) { id = syscall(SYS_gettid); return (void*)7; }
        pthread_create(&with_result, nullptr, seven, nullptr);
        while (!id || !syscall(SYS_tgkill, getpid(), id.load(), 0)) usleep(100);""")
    assert "lost in the rollback" in run.attempt("std::abort();").said
    run.fails("std::abort();")
    cell("""std::set ids{running.get_id(), ended.get_id(), std::thread::id(with_result)};
        for (int i = 0; i < 8; ++i) {
            std::thread fresh(pause);
            ids.insert(fresh.get_id());
            fresh.detach();
        }""")
    assert cell("ids.size()").result.endswith(" 11")
    joined = "running.join(); ended.join(); void* result; pthread_join(with_result, &result);"
    assert cell(f"{joined} long(result)").result == "(long) 7"


def test_a_pool_can_be_destroyed_and_made_again(run, cell):
    cell(POOL)
    cell("Pool pool;")
    run.fails("std::abort();")
    assert cell("Pool pool;").stdout == "joined\n"
    assert cell("Pool pool;").stdout == "joined\n"


def test_a_jthread_that_waits_for_its_stop_token(run, cell):
    start = """std::jthread waiter([](std::stop_token token) {
            std::unique_lock held(lock);
            waits = true;
            wake.wait(held, token, [] { return false; });
        });
        while (!waits.exchange(false)) usleep(100);
        std::lock_guard<std::mutex>{lock};"""
    cell("std::mutex lock; std::condition_variable_any wake; std::atomic<bool> waits;")
    cell(start + "usleep(20000);")
    run.fails("std::abort();")
    cell(
        "std::thread([] { volatile char fill[1 << 14]; for (auto& each : fill) each = 1; }).join();"
    )
    cell("waiter.request_stop(); waiter.join();")
    cell(start)


def test_its_future_is_a_broken_promise(run, cell):
    start = (
        "auto answer = std::async(std::launch::async, [] { while (!go) usleep(100); return 7; });"
    )
    cell(f"std::atomic<bool> go;\n{start}")
    run.fails("std::abort();")
    assert "Broken promise" in run.fails("answer.get()", interrupt=PATIENCE)
    cell(start)
    assert cell("go = true; answer.get()").result == "(int) 7"


def test_a_lock_that_it_held_is_an_error(run, cell):
    cell("""std::mutex plain; std::shared_mutex shared; std::atomic<bool> holds;
        std::thread([] { plain.lock(); shared.lock(); holds = true; pause(); }).detach();
        while (!holds) usleep(100);""")
    run.fails("std::abort();")
    for code in ("plain.lock();", "shared.lock();", "shared.lock_shared();"):
        assert "system_error" in run.fails(code, interrupt=PATIENCE)


def test_the_main_thread_keeps_its_locks(run, cell):
    cell("""std::recursive_mutex recursive; std::shared_mutex shared;
        recursive.lock(); shared.lock();
        bool are_free() {
            return std::async(std::launch::async, [] {
                bool first = recursive.try_lock(), second = shared.try_lock();
                if (first) recursive.unlock();
                if (second) shared.unlock();
                return first + second == 2;
            }).get();
        }""")
    for _ in range(2):
        run.fails("std::abort();")
    assert cell("recursive.lock(); recursive.unlock(); are_free()").result == "(bool) false"
    assert cell("recursive.unlock(); shared.unlock(); are_free()").result == "(bool) true"
