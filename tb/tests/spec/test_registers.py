import time
from concurrent.futures import ThreadPoolExecutor

from systemrdl import RDLCompiler

from lanner_spec.registers import address_map


def test_threads_compile_their_maps_one_at_a_time(monkeypatch):
    compile_file, events = RDLCompiler.compile_file, []

    def slowly(compiler, path):
        events.append("start")
        time.sleep(0.1)
        compile_file(compiler, path)
        events.append("end")

    monkeypatch.setattr(RDLCompiler, "compile_file", slowly)
    address_map.cache_clear()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(address_map, ["neue", "sapphire"]))
    assert events == ["start", "end"] * 2
