"""An ipykernel that does nothing: no kernel that is built on ipykernel can be quicker."""

from ipykernel.kernelapp import IPKernelApp
from ipykernel.kernelbase import Kernel


class EmptyKernel(Kernel):
    implementation = implementation_version = banner = "empty"

    async def do_execute(self, code, silent, *_, **__):
        return {"status": "ok", "execution_count": self.execution_count, "user_expressions": {}}


if __name__ == "__main__":
    IPKernelApp.launch_instance(kernel_class=EmptyKernel)
