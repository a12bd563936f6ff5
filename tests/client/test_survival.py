"""What programs do to their interpreter does not crash it, hang it or leave redlet slow."""

import os

import pytest

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform cannot fork")
COUNT_CALLS = """
def calls_in(action):
    calls = []
    action(), action()
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    action()
    sys.setprofile(None)
    return calls[1:]
"""


@pytest.mark.parametrize("forgotten", [("redlet",), ("redis", "redlet")])
def test_redlet_can_be_imported_again(program, forgotten):
    source = f"""
        clients = []
        for _ in range(5):
            for name in [name for name in sys.modules if name.split(".")[0] in {forgotten}]:
                del sys.modules[name]
            import redis, redlet
            clients.append((redlet.Client(), redis.ResponseError))
            assert asyncio.run(redlet.AsyncClient().pipeline().incr("n").execute()) == [1]
            with redlet.patch():
                assert redis.Redis(port=0).incr("n") == 1
        for r, error in clients:
            assert r.pipeline().set("k", "text").execute() == [True]
            with pytest.raises(error):
                r.incr("k")
        print(calls_in(lambda: r.get("k")))
    """
    assert program(source, given=COUNT_CALLS) == "[]"


@pytest.mark.parametrize(
    "work",
    [
        "pipeline = r.pipeline(); [script(client=pipeline) for _ in range(10)]; pipeline.execute()",
        "Litter(); r.pipeline().time().lrange('none', 0, -1).execute()",
    ],
)
def test_daemon_threads_do_not_abort_the_exit(with_clients, work):
    source = f"""
        r = Sync()
        script = r.register_script("return 1")
        class Litter:
            def __init__(self): self.cycle = self
            def __del__(self, sleep=time.sleep): sleep(0)
        def work():
            while True:
                {work}
        for _ in range(2):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.05)
        print("leaving")
    """
    assert [with_clients(source) for _ in range(3)] == ["leaving"] * 3


@forks
@pytest.mark.parametrize("module", ["redlet.client.lazy", "what_redis_py_imports_for_a_client"])
def test_a_child_that_is_forked_during_an_import_can_import_too(program, module):
    source = f"""
        class Slow:
            def find_spec(self, name, path=None, target=None):
                if name == "{module}":
                    importing.set()
                    time.sleep(0.2)
        def importing_first(self, *args, **options):
            with contextlib.suppress(ImportError):
                import what_redis_py_imports_for_a_client
            init(self, *args, **options)
        init, redis.Redis.__init__ = redis.Redis.__init__, importing_first
        importing = threading.Event()
        sys.meta_path.insert(0, Slow())
        threading.Thread(target=lambda: redlet.Client().ping()).start()
        importing.wait()
        if os.fork() == 0:
            signal.alarm(20)
            os._exit(redlet.Client().incrby("n", 7))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert program(source) == "7"


@forks
def test_a_child_that_closes_its_descriptors_keeps_the_files_that_it_opens(program):
    source = """
        import gc, socket
        r = redlet.Client()
        r.blpop("none", 0.01)
        if os.fork() == 0:
            os.closerange(3, 100)
            pairs = [socket.socketpair() for _ in range(10)]
            with pytest.raises(redis.ConnectionError):
                r.ping()
            del r
            gc.collect()
            for one, other in pairs:
                one.send(b"mine"), other.send(b"mine")
                assert one.recv(99) == other.recv(99) == b"mine"
            os._exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert program(source) == "7"


@forks
@pytest.mark.parametrize("allows_unix_sockets", [True, False])
def test_waits_and_children_work_where_sockets_are_forbidden(program, allows_unix_sockets):
    source = f"""
        import pytest_socket
        r = redlet.Client()
        pytest_socket.disable_socket(allow_unix_socket={allows_unix_sockets})
        if os.fork() == 0:
            try: r.rpush("results", "from the child")
            finally: os._exit(0)
        print(r.blpop("results", 20)[1])
    """
    assert program(source) == "b'from the child'"


def test_the_fast_path_comes_back_after_thousands_of_mocks(program):
    source = """
        bare, pooled = redlet.Client(), redlet.Client.from_url("redis://any")
        for owner, name in (redis.Redis, "parse_response"), (redis.Connection, "read_response"):
            for _ in range(1100):
                with mock.patch.object(owner, name, None):
                    getattr(owner, name)
                getattr(owner, name)
            for r in bare, pooled:
                print(calls_in(lambda: r.get("k")), end=" ")
                with mock.patch.object(owner, name, return_value=7):
                    print(r.get("k"), end=" ")
                # The mock has left the reply unread.
                r.connection_pool.disconnect()
    """
    assert program(source, given=COUNT_CALLS) == "[] 7 [] 7 [] 7 [] 7"


def test_a_first_command_imports_nothing_that_a_fork_would_not_wait_for(program):
    source = """
        from redlet._fork_locks import importing, making_pool
        def spy(event, details):
            if event == "import" and not importing._is_owned() and not making_pool._is_owned():
                print(details[0])
        sys.addaudithook(spy)
        r = redlet.Client()
        print(r.ping(), r.pipeline().incr("n").execute())
    """
    assert program(source) == "True [1]"
