"""A real Jupyter kernel, and what a notebook would show of each cell."""

import re
import tempfile
import time


class Cell:
    def __init__(self, client, code):
        self.client, self.id = client, client.execute(code, stop_on_error=False)
        self.printed = self.live = self.traceback = ""
        self.notes, self.pages, self.errors = [], [], []
        self.value = self.status = None
        self.idle = False

    def take(self, kind, content):
        data = content.get("data", {})
        if kind == "stream":
            self.printed += content["text"]
        elif kind == "execute_result":
            self.value = data["text/plain"]
        elif kind == "error":
            self.errors.append(content["ename"])
            self.traceback += re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(content["traceback"]))
        elif content.get("transient"):
            self.live = data["text/plain"]
        elif "text/html" in data:
            self.pages.append(data["text/html"])
        elif data:
            self.notes.append(data["text/plain"])
        self.idle = content.get("execution_state") == "idle"

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert not self.idle and time.monotonic() < deadline, vars(self)
            message = self.client.get_iopub_msg(timeout=60)
            if message["parent_header"].get("msg_id") == self.id:
                self.take(message["msg_type"], message["content"])

    def finish(self):
        self.until(lambda: self.idle)
        while (reply := self.client.get_shell_msg(timeout=60))["parent_header"]["msg_id"] != self.id:
            pass
        self.status = reply["content"]["status"]
        return self


class Kernel:
    def __init__(self, python, env, folder):
        # These are imported late, so that the other tests can be collected where Jupyter is not installed.
        from jupyter_client.kernelspec import KernelSpec
        from jupyter_client.manager import KernelManager

        spec = KernelSpec(argv=[str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"])
        # Jupyter chooses its TCP ports before the kernel binds them, and another test can take one in between.
        self.sockets = tempfile.TemporaryDirectory()
        manager_class = type("Manager", (KernelManager,), {"kernel_spec": spec})
        self.manager = manager_class(transport="ipc", ip=f"{self.sockets.name}/kernel")
        self.manager.start_kernel(env=env, cwd=folder)
        self.pid = self.manager.provisioner.pid
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)
        self.sockets.cleanup()

    def start(self, code):
        return Cell(self.client, code)

    def run(self, code):
        return self.start(code).finish()
