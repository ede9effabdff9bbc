"""An asyncio server run beside a test."""

import asyncio
import threading

from tests.servers.ports import free_port


class BackgroundServer:
    def __init__(self):
        self.port = free_port()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    async def _start(self):
        raise NotImplementedError

    async def _stop(self):
        raise NotImplementedError

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(120)

    def start(self):
        self.run(self._start())

    def stop(self):
        self.run(self._stop())

    def __enter__(self):
        self._thread.start()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
